// The tests of the package outline are here to save linking a test binary.

package paging_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/outline"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// rewritten writes a value from what its outline says of it.
func rewritten(v outline.Value) string {
	switch v.Kind() {
	case outline.Scalar:
		return v.Decode()
	case outline.String:
		return string(jsontree.AppendQuote(nil, v.Decode()))
	}
	entries := v.Entries()
	texts := make([]string, entries.Len())
	for i := range texts {
		e := entries.At(i)
		texts[i] = rewritten(e.Value)
		if v.Kind() == outline.Object {
			texts[i] = string(jsontree.AppendQuote(nil, e.Key())) + ":" + texts[i]
		}
	}
	return v.Text()[:1] + strings.Join(texts, ",") + v.Text()[len(v.Text())-1:]
}

func TestAnOutlineReachesEveryValue(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		text := testkit.Shapes().Draw(t, "text")
		root, ok := outline.Parse(" " + text + "\n")
		require.True(t, ok)
		require.Equal(t, testkit.Compact(text), rewritten(root))
	})
}

func TestAnOutlineTakesOnlyAnArrayAnObjectOrAString(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for text, want := range map[string]bool{
		`{"a":1,"a":2}`: true, "\"\xff\"": true, `"\\"`: true, nested(9999): true,
		``: false, `"`: false, `12`: false, `[1,]`: false, `{} {}`: false, `"a" "b"`: false, `[INFO] done [1]`: false, nested(10000): false,
	} {
		_, ok := outline.Parse(text)
		assert.Equal(t, want, ok, "%.40q", text)
	}
}

func TestDeepNestingKeepsTheIndexSmall(t *testing.T) {
	chain := strings.Repeat(`[1,{"a":`, 500) + `"` + strings.Repeat("x", 2000) + `"` + strings.Repeat("},[]]", 500)
	text := "[" + chain + "," + strings.Repeat("[", 3000) + chain + "," + chain + strings.Repeat("]", 3000) + "]"
	root, ok := outline.Parse(text)
	require.True(t, ok)
	assert.Equal(t, text, rewritten(root))
	assert.Positive(t, root.IndexBytes())
	assert.Less(t, root.IndexBytes(), len(text))
}
