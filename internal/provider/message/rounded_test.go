package message

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

type orderedMap struct{ entries *struct{ value any } }

func (*orderedMap) MarshalJSON() ([]byte, error) { return []byte("{}"), nil }

func TestLargeFloatsAreSoughtOnlyInWhatAReplyWrites(t *testing.T) {
	type metadata struct{ live map[string]any }
	reply := Reply{value: struct {
		Plain    map[string]any
		Ordered  orderedMap
		Metadata metadata
		Response any `json:"-"`
	}{
		Plain:    map[string]any{"id": 1e17, "small": 1.5},
		Ordered:  orderedMap{&struct{ value any }{2e17}},
		Metadata: metadata{map[string]any{"id": 3e17}},
		Response: 4e17,
	}}
	assert.Equal(t, map[float64]bool{1e17: true, 2e17: true}, reply.LargeFloats())
}
