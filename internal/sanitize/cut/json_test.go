package cut_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg/internal/outline"
	"github.com/toolreg/toolreg/internal/sanitize/cut"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func shortened(t require.TestingT, text string, room int, whole cut.Whole) string {
	root, ok := outline.Parse(text)
	require.True(t, ok)
	return cut.Shortener{Decode: outline.Value.Decode, Whole: whole}.Shorten(root, room)
}

func TestShortenedJSONFitsAndSaysWhatIsMissing(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		text := testkit.Shapes().Draw(t, "text")
		room := rapid.IntRange(cut.MinRoom, 3000).Draw(t, "room")
		short := shortened(t, text, room, cut.Whole{})
		require.LessOrEqual(t, len(short), room)
		require.True(t, jsontext.Value(short).IsValid(), short)
		require.Equal(t, text[0], short[0])
		if cut.Marks(short) == nil {
			require.Equal(t, testkit.Compact(text), testkit.Compact(short))
		}
	})
}

func TestWhatShorteningKeeps(t *testing.T) {
	tens := func(n int, item string) string { return strings.Repeat(item+",", 10*n-1) + item }
	long := "start " + strings.Repeat("x", 1000) + " end"
	for name, c := range map[string]struct{ text, want string }{
		"the first items, whole": {`[` + tens(9, `{"id":1234567}`) + `]`,
			`[{"id":1234567},{"id":1234567},{"id":1234567},{"id":1234567},"(… 86 items cut …)"]`},
		"the small members after a large one": {`{"rows":[` + tens(9, "1234567890") + `],"next":"abc"}`,
			`{"rows":[1234567890,1234567890,1234567890,1234567890,"(… 86 items cut …)"],"next":"abc"}`},
		"both ends of a string": {`"` + long + `"`,
			`"start xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx(… 936 bytes cut …)xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx end"`},
		"the layout":          {"[\n  " + tens(9, "12345678901234567890\n  ") + "]", "[\n  12345678901234567890,12345678901234567890,12345678901234567890,\"(… 87 items cut …)\"\n  ]"},
		"no part of a number": {`[` + strings.Repeat("7", 1000) + `]`, `["(… 1000 bytes cut …)"]`},
		"no part of a key":    {`{"a":1,"` + long + `":2}`, `{"a":1,"(… 1 member cut …)":null}`},
	} {
		assert.Equal(t, c.want, shortened(t, c.text, 100, cut.Whole{}), name)
	}
}

func TestOnlyTheFirstCutLeadsToTheWhole(t *testing.T) {
	list := "[" + strings.Repeat("1234567890,", 99) + "0]"
	whole := cut.Whole{Spill: `C:\out "1"`, Ref: "res_1", IsJSON: true}
	assert.Equal(t, `{"a/b":[1234567890,1234567890,"(… 98 items cut; the whole output is at C:\\out \"1\"; `+
		`to read on, call read_result {\"ref\":\"res_1\",\"path\":\"/a~1b\",\"offset\":2} …)"],"c":[1234567890,1234567890,"(… 98 items cut …)"]}`,
		shortened(t, `{"a/b":`+list+`,"c":`+list+`}`, 130, whole))
}

func TestShare(t *testing.T) {
	assert.Equal(t, 100, cut.Share([]int{10, 20}, 100))
	assert.Equal(t, 45, cut.Share([]int{500, 10, 60}, 100))
	assert.Equal(t, 33, cut.Share([]int{500, 40, 60}, 100))
}
