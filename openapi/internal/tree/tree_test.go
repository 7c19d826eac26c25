package tree

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func rootOf(t *testing.T, text string) Node {
	doc, err := Parse([]byte(text))
	require.NoError(t, err, text)
	return doc.Root()
}

func TestYAMLBecomesJSON(t *testing.T) {
	for yaml, want := range map[string]string{
		"{z: 1, a: 2, 200: x, true: y}":                    `{"z":1,"a":2,"200":"x","true":"y"}`,
		"[+1, .5, 1., 1e3, 0x1F, 0o17, 1_000, -0.10]":      `[1,0.5,1,1e3,31,15,1000,-0.10]`,
		"[123456789012345678901234567890]":                 `[123456789012345678901234567890]`,
		"[007, .inf, 2026-01-02, 1:30, yes, '1', !!str 1]": `["007",".inf","2026-01-02","1:30","yes","1","1"]`,
		"[~, null, True, FALSE, '']":                       `[null,null,true,false,""]`,

		"[&a {x: 1, y: 1}, &b {y: 2, z: 2}, {<<: [*a, *b], x: 3}, {'<<': 1}]": `[{"x":1,"y":1},{"y":2,"z":2},{"y":1,"z":2,"x":3},{"<<":1}]`,
	} {
		assert.Equal(t, want, rootOf(t, yaml).JSON(), yaml)
	}
}

func TestLookups(t *testing.T) {
	root := rootOf(t, `{"a": [1, {"b": []}, "x"], "\u0063": 1, "d": 1, "d": 2, "e": null, "half": "\ud83d"}`)
	assert.Equal(t, "1", root.Get("c").Text())
	assert.Equal(t, "2", root.Get("d").Text())
	assert.Equal(t, "\uFFFD", root.Get("half").Text())
	assert.False(t, root.Get("e").Exists())
	assert.Equal(t, Absent, root.Get("a").Get("b").Get("c").Kind())
}

func TestAnExcerptEndsBetweenCharacters(t *testing.T) {
	for _, character := range []string{"é", `\u00e9`, `\ud83d\ude00`, "a"} {
		node := rootOf(t, `{"a":"`+strings.Repeat(character, 1000)+`"}`).Get("a")
		for limit := 10; limit < 30; limit++ {
			excerpt := node.Excerpt(limit)
			assert.LessOrEqual(t, len(excerpt), limit)
			assert.True(t, strings.HasPrefix(node.Text(), strings.TrimSuffix(excerpt, "…")), excerpt)
			assert.True(t, strings.HasSuffix(excerpt, "…") && utf8.ValidString(excerpt), excerpt)
		}
	}
}

func TestADocumentStopsReadersThatGoOnTooLong(t *testing.T) {
	doc, err := Parse([]byte(`{"a":1}`))
	require.NoError(t, err)
	require.NoError(t, doc.Err())
	assert.False(t, doc.Root().Spend(2*baseSteps))
	assert.False(t, doc.Root().Get("a").Exists())
	assert.ErrorIs(t, doc.Err(), ErrMultiplies)
}

// FuzzParse holds that whatever is read comes out as JSON, and that JSON keeps its meaning.
func FuzzParse(f *testing.F) {
	f.Add(`{"a": [1.0, "\u00e9\n", null, {}], "a": true}`)
	f.Add("a: &a {b: [0x1, .5]}\nc:\n  <<: *a\n  ? [d]\n  : |\n    text\n")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := Parse([]byte(text))
		if err != nil {
			return
		}
		written := doc.Root().JSON()
		require.True(t, json.Valid([]byte(written)), written)
		var want any
		if startOfJSON.MatchString(text) && json.Unmarshal([]byte(text), &want) == nil {
			assert.JSONEq(t, text, written)
		}
	})
}
