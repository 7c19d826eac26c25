package style

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// The table of styles is tested on whole requests, in the package openapi.

func TestEveryCharacterSurvivesEscaping(t *testing.T) {
	characters := []rune{'\uFFFD', '漢', '😀'}
	for r := range rune(0x200) {
		characters = append(characters, r)
	}
	for _, r := range characters {
		value := "a" + string(r) + "z"
		assert.Regexp(t, `^[-A-Za-z0-9._~%]+$`, Escape(value))
		for _, s := range []Style{{}, {AllowReserved: true}} {
			query, err := url.ParseQuery(s.Query([]Pair{{Name: value, Values: []string{value}}})[0])
			require.NoError(t, err)
			assert.Equal(t, url.Values{value: {value}}, query)
		}
	}
}

func TestTheNamesOfADeepObjectCannotMultiply(t *testing.T) {
	doc, err := tree.ParseJSON([]byte(`{"` + strings.Repeat("k", 100_000) + `":[` + strings.Repeat("1,", 100_000) + `1]}`))
	require.NoError(t, err)
	_, err = Style{Deep: true}.Pairs("a", doc.Root())
	assert.ErrorContains(t, err, "16 MiB")
}
