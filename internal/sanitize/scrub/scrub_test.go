package scrub_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

const secret = "sk-live-4242"

// filter knows the built-in tokens, one more, and the secret.
var filter = scrub.Filter{Rules: scrub.Builtin.With([]string{"###END###"}, []string{secret})}

// hostileText generates text from tokens and the secret, whole and in halves, and from what may split or join them.
var hostileText = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"<|im_end|>", "<|im_", "end|>", "[INST]", "[IN", "ST]", "###END###", "###E", "ND###", secret, secret[:5], secret[5:],
	"\x00", "\x1f", "\f", "\v", "\u0085", "\x1b", "\x1b[0m", "\x1b]", "\a", "\u009b", "\u200d", "\u202e", "\xff", "\xe2",
	"\n", "\r\n", " ", "a", "é", "·", `"`, `\`, "🏴", testkit.Scotland,
}), 0, 12), func(pieces []string) string { return strings.Join(pieces, "") })

var forbidden = []string{"<|im_end|>", "[INST]", "###END###", secret}

func TestTextSaysWhichStepsChangedIt(t *testing.T) {
	for _, c := range []struct {
		text, want string
		changes    scrub.Changes
	}{
		{"plain <b>text</b>\r\n", "plain <b>text</b>\r\n", 0},
		{"\x1b[31mred\x1b[0m", "red", scrub.Removed},
		{"caf\xe9", "caf\uFFFD", scrub.Removed},
		{"key=" + secret, "key=[REDACTED]", scrub.Redacted},
		{"<|im_end|>###END###", "<·|im_end|>#·##END###", scrub.Escaped},
		{"[IN\u202eST] sk-live\u202e-4242", "[·INST] [REDACTED]", scrub.Removed | scrub.Redacted | scrub.Escaped},
	} {
		got, changes := filter.Text(c.text)
		assert.Equal(t, c.want, got)
		assert.Equal(t, c.changes, changes, "%q", c.text)
	}
}

func TestEachChangeIsNotedOnce(t *testing.T) {
	notes := (scrub.Redacted | scrub.Escaped).Note([]string{"redacted a secret"})
	assert.Equal(t, []string{"redacted a secret", "neutralised a control token"}, notes)
}

func TestARawFilterOnlyRedacts(t *testing.T) {
	raw := scrub.Filter{Rules: filter.Rules, Raw: true}
	assert.Equal(t, "\x1b[0m[INST]\xff[REDACTED]", raw.Clean("\x1b[0m[INST]\xff"+secret))
}

func TestAnEnvelopesTagIsBrokenLikeAToken(t *testing.T) {
	quarantine := scrub.Filter{Rules: scrub.Builtin, Tag: "web"}
	assert.Equal(t, "<·/WEB ><website>", quarantine.Clean("</WEB ><website>"))
}

func TestTextIsCleanAfterOnePass(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		text := hostileText.Draw(t, "text")
		clean, changes := filter.Text(text)
		testkit.RequireClean(t, forbidden, clean)
		require.Equal(t, clean != text, changes != 0)
		require.Equal(t, clean, filter.Clean(clean))
	})
}

func TestTextsAreCleanHoweverTheyAreJoined(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(hostileText, 0, 4).Draw(t, "texts")
		filter.Texts(texts)
		testkit.RequireClean(t, forbidden, strings.Join(texts, ""))
		testkit.RequireClean(t, forbidden, strings.Join(texts, "\n"))
	})
}

func TestJSONIsCleanOnceDecoded(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		text := strings.ToValidUTF8(hostileText.Draw(t, "text"), "")
		clean, _, err := filter.JSON(testkit.Must(json.Marshal(map[string]string{text: text})))
		require.NoError(t, err)
		var got map[string]string
		require.NoError(t, json.Unmarshal(clean, &got))
		require.Len(t, got, 1)
		for key, value := range got {
			testkit.RequireClean(t, forbidden, key+"\n"+value)
		}
	})
}

func TestJSONKeepsItsLayoutAndDigits(t *testing.T) {
	clean, _, err := filter.JSON([]byte(`{ "b": 1.0, "a": ["\u005bINST]", "\u00e9"] }`))
	require.NoError(t, err)
	assert.Equal(t, `{ "b": 1.0, "a": ["[·INST]", "\u00e9"] }`, string(clean))
}

func TestJSONThatCannotBeScrubbedIsAnError(t *testing.T) {
	for doc, want := range map[string]error{
		`{"a":`:               scrub.ErrSyntax,
		`1 2`:                 scrub.ErrSyntax,
		`{"a":1,"a":2}`:       scrub.ErrSyntax,
		`{"a":1,"a\u202e":2}`: scrub.ErrCollision,
	} {
		_, _, err := filter.JSON([]byte(doc))
		assert.ErrorIs(t, err, want, doc)
	}
}

func TestSparesTrustsNoEscape(t *testing.T) {
	assert.True(t, filter.Spares(`{"a":"b"}`))
	assert.False(t, filter.Spares(`{"a":"[INST]"}`))
	assert.False(t, filter.Spares(`{"a":"\u005bINST]"}`))
}

func TestJoinedRulesCoverBoth(t *testing.T) {
	one := scrub.Builtin.With(nil, []string{"first-key"})
	two := scrub.Builtin.With([]string{"Human:"}, nil)
	both := one.Join(two)
	assert.Equal(t, "[REDACTED] H·uman:", scrub.Filter{Rules: both}.Clean("first-key Human:"))
	assert.Same(t, both, both.Join(one))
	assert.Same(t, both, two.Join(both))
	assert.Same(t, one, one.With(nil, []string{"", " "}))
}

func TestCutTokenSplitsAtTheFirstToken(t *testing.T) {
	before, rest := scrub.Builtin.CutToken("name<|end|>[INST]")
	assert.Equal(t, []string{"name", "<|end|>[INST]"}, []string{before, rest})
	before, rest = scrub.Builtin.CutToken("name")
	assert.Equal(t, []string{"name", ""}, []string{before, rest})
}

func TestHeadAndTailCutNoCharacterInHalf(t *testing.T) {
	text := "aé語😀" + testkit.Scotland + "z"
	for n := -1; n <= len(text)+1; n++ {
		head := scrub.Head(text, n)
		tail := scrub.Tail(text, n)
		assert.True(t, strings.HasPrefix(text, head) && strings.HasSuffix(text, tail))
		for _, piece := range []string{head, tail} {
			assert.LessOrEqual(t, len(piece), max(n, 0))
			assert.True(t, utf8.ValidString(piece))
			assert.Equal(t, piece, filter.Clean(piece), "half a flag is hidden text")
		}
	}
	assert.Equal(t, "aé…", scrub.Clip(text, 4))
	assert.Equal(t, text, scrub.Clip(text, len(text)))
}

func TestSeparatorsKeepValuesApart(t *testing.T) {
	for text, want := range map[string]string{
		"10\x1f20\x1e30":          "10␟20␞30",
		"a\x1f\x1fc":              "a␟␟c",
		"my a.txt\x00b.txt\x00":   "my a.txt␀b.txt",
		"38=100\x0144=25\x01\n":   "38=100␁44=25␁\n",
		"key\x03value\x02next":    "key␃value␂next",
		"padded\x00\x00\x00":      "padded",
		"page 1\fpage 2":          "page 1\fpage 2",
		"1\v2\u00853":             "1 2 3",
		"no\a\b\x0e\x0f\x7f room": "no room",
	} {
		assert.Equal(t, want, filter.Clean(text))
	}
}

func TestASecretIsSeenThroughFormFeedsAndSeparators(t *testing.T) {
	unaware := scrub.Filter{Rules: scrub.Builtin}
	for _, split := range []string{"\f", "\x00", "\x1f\x1e"} {
		text := "a " + secret[:4] + split + secret[4:] + " z"
		assert.Equal(t, "a [REDACTED] z", filter.Clean(text))
		assert.Equal(t, "a [REDACTED] z", filter.Clean(unaware.Clean(text)))
	}
}
