package spec

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/openapi/internal/tree"
)

func TestTargets(t *testing.T) {
	doc, err := tree.Parse([]byte(`{"a/b": {"~1": 1, "{c}": [2, 3], "100%": 4}, "components": {"schemas": {"S": {"$id": "s.json", "d": 5}}}}`))
	require.NoError(t, err)
	refs := NewRefs(doc.Root())
	for ref, want := range map[string]string{"#/a~1b/~01": "1", "#/a~1b/{c}/0": "2", "#/a~1b/%7Bc%7D/1": "3", "#/a~1b/100%": "4", "s.json#/d": "5"} {
		target, err := refs.Target(ref)
		require.NoError(t, err, ref)
		assert.Equal(t, want, target.Text(), ref)
	}
	for _, ref := range []string{"", "#", "#/a/b", "#/a~1b/{c}/2", "#name", "t.json#/a~1b", "file:///a"} {
		_, err := refs.Target(ref)
		assert.Error(t, err, ref)
	}
}
