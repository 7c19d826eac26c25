package pattern_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg/internal/schema/pattern"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// meanings has patterns, each with a text that it matches and one that it does not.
var meanings = []struct{ source, match, other string }{
	{`^\d{04}$`, "2031", "7{04}"},
	{`^a{00,02}b{01,}$`, "aabbb", "aaab"},
	{`^a{0000000000002}$`, "aa", "a"},
	{`^\d\{04\}[{04}]$`, "7{04}{", "20310"},
	{`^a{,2}{b}$`, "a{,2}{b}", "a{b}"},
	{`^[^\s\"\p{Cc}]{1,2000}$`, "web", "web\u00a0one"},
	{`^\p{L}\-\s$`, "é-\u00a0", "é-\u0085"},
	{`^\p{L}\-.$`, "é-x", "é-\r"},
	{`^\p{L}\-\b`, "é-a", "é-é"},
	{`^[\p{L}\w-.]+\u{e9}$`, "ß-.é", "p{L}é"},
	{`^\p{Script=Greek}\p{Greek}\pL\p{^lu}\P{ASCII}$`, "αβaaé", "αβaAé"},
	{`^\p{Zl}\P{Zl}\p{Any}$`, "\u2028a\n", "\u2028\u2028\n"},
	{`^\p{Nope}+[\p{Nope}]$`, "p{Nope}}N", "ab"},
	{`^(?s:.).$`, "\na", "\n\r"},
	{`^[[:alpha:]][[:^digit:]]\Q.*\E\x{41}\z`, "ab.*A", "a1.*A"},
	{`^[\w-_-.]+$`, "a-_.", "/"},
	{`^[a-\d]+$`, "a-1", "b"},
	{`^\cJ\0\101\8\xg\ug\k$`, "\n\x00A8xgugk", "A"},
	{`^\uD83D\uDE00[\uD800-\uE000]\uD800?$`, "😀\ue000", "😀\ufffd"},
	{`^\k<x>(?<x>a)(?P<y>b)(?P=y)\1$`, "abba", "abab"},
	{`^(?:(?<x>a)|(?<x>b))\k<x>$`, "bb", "ba"},
	{`^(a)?\1\-\p{L}$`, "-é", "a-é"},
	{`^(?:a|ab)++c(?#note)$`, "aac", "abc"},
	{"(?x) ^ a + # note\n [ ] $", "aa ", "aa"},
	{`^(?n)(a)(?<x>b)\1$`, "abb", "aba"},
	{`^(?i:a)a(?i)(b)\1(?-i)c$`, "AabBc", "AAbBc"},
	{`(?i)^[\u0100-\uffff]$`, "k", "a"}, // The Kelvin sign is a case of k.
	{`(?i)^[^\u0100-\uffff]$`, "a", "K"},
	{`(?i)^[\p{Lu}\u4e00-\u9fff]+$`, "a漢", "1"},
	{`(?i)^[^\p{Lu}\u4e00-\u9fff]+$`, "1-", "1a"},
	{`(?i)^\W\S$`, "-a", "ka"},
}

func TestEachMatcherReadsAPatternAlike(t *testing.T) {
	for _, c := range meanings {
		for _, compile := range []func(string) (*pattern.Pattern, error){pattern.Compile, pattern.Backtracking} {
			p, err := compile(c.source)
			require.NoError(t, err, c.source)
			assert.True(t, p.MatchString(c.match), "%s on %q", c.source, c.match)
			assert.False(t, p.MatchString(c.other), "%s on %q", c.source, c.other)
		}
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	for cause, sources := range map[string][]string{
		"conditional":         {`(a)?(?(1)b|c)`, `(?(?=a)a|b)`, `(?<x>a)(?(x)b)`},
		"balancing group":     {`(?<o>a)(?<-o>b)`, `(?<o>a)(?<c-o>b)`, `(?'o'a)(?'-o'b)`},
		"( is not closed":     {`(a`, `(?:a`, `(?<x>`},
		"closes no group":     {`a)`},
		"[ is not closed":     {`[a`, `[a-`, `[\`, `[a-\`, `[^`},
		"reverse order":       {`[z-a]`, `[\w-.z-a]`, `a{2,1}`, `a{02,01}`},
		"nothing to repeat":   {`*a`, `a**`, `a{2}{3}`, `(|+)`, `{02}`, `a(?i)*`},
		"a count is over":     {`a{2147483648}`, `a{1,99999999999999999999}`},
		"ends in a backslash": {`a\`},
		"no group is named":   {`(?<x>a)\k<y>`, `(?P=y)`},
		"name must be":        {`(?<>a)`, `(?<a b>c)`, `(?<a`},
		"no known kind":       {`(?`, `(?R)`, `(?i`},
		"comment":             {`(?#a`},
	} {
		for _, source := range sources {
			_, err := pattern.Compile(source)
			assert.ErrorContains(t, err, cause, source)
		}
	}
}

func TestAWideRangeIsFoldedAsRegexpFoldsIt(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		first := rapid.Int32Range('A', 0x2200).Draw(t, "first")
		last := first + rapid.Int32Range(200, 0x2000).Draw(t, "width")
		source := fmt.Sprintf(`(?i)[%s\x{%x}-\x{%x}]`, rapid.SampledFrom([]string{"", "^"}).Draw(t, "sign"), first, last)
		p := testkit.Must(pattern.Compile(source))
		peer := regexp.MustCompile(source)
		for _, cased := range unicode.CaseRanges {
			for _, s := range []string{string(rune(cased.Lo)), string(rune(cased.Hi))} {
				require.Equal(t, peer.MatchString(s), p.MatchString(s), "%s on %q", source, s)
			}
		}
	})
}

// costlyTerms each take a library far more time or memory than their length suggests.
var costlyTerms = []string{`a{1000}`, `\p{L}`, `[\pL\pN]`, `(?i:[B-\u{1e942}])`, `(?i:(?=\S)\P{ASCII})`, `(?=(a)+)\1`}

func TestCompilingBuildsNoMatcher(t *testing.T) {
	for _, term := range costlyTerms {
		source := strings.Repeat(term, 1000)
		allocations := testing.AllocsPerRun(1, func() { testkit.Must(pattern.Compile(source)) })
		assert.Less(t, allocations, 20.0, term)
	}
}

// FuzzCompile checks that the libraries take each pattern that Compile does, and
// that the matchers agree on it.
func FuzzCompile(f *testing.F) {
	for _, c := range meanings {
		f.Add(c.source, c.match)
	}
	f.Fuzz(func(t *testing.T, source, s string) {
		p, err := pattern.Compile(source)
		if err != nil {
			return
		}
		got, err := p.Match(s, new(100_000))
		want, peerErr := testkit.Must(pattern.Backtracking(source)).Match(s, new(100_000))
		for _, err := range []error{err, peerErr} {
			if err != nil {
				require.ErrorIs(t, err, pattern.ErrTooCostly)
				return
			}
		}
		// RE2 and ECMAScript differ in what ends a line, and in how \P{Lu} ignores case.
		if !strings.ContainsAny(s, "\r\u2028\u2029") && !foldsNegatedProperty.MatchString(source) {
			require.Equal(t, want, got)
		}
	})
}

var foldsNegatedProperty = regexp.MustCompile(`(?s)\(\?\w*i.*(?:\\P|\\p\{\^)`)

// BenchmarkCostlyTerms shows what checking a pattern takes, beside building its matcher.
func BenchmarkCostlyTerms(b *testing.B) {
	for _, term := range costlyTerms {
		source := strings.Repeat(term, 100)
		b.Run("check/"+term, func(b *testing.B) {
			for b.Loop() {
				testkit.Must(pattern.Compile(source))
			}
		})
		b.Run("build/"+term, func(b *testing.B) {
			for b.Loop() {
				testkit.Must(pattern.Compile(source)).CanBeSlow()
			}
		})
	}
}

func TestAShorthandThatIgnoresCaseIsNotFoldedAnew(t *testing.T) {
	cost := func(source string) float64 {
		return testing.AllocsPerRun(1, func() { testkit.Must(pattern.Compile(source)).CanBeSlow() })
	}
	for _, shorthand := range []string{`\S`, `\W`, `[[:^alpha:]]`} {
		source := strings.Repeat(shorthand, 500)
		assert.Less(t, cost("(?i)"+source), 1.2*cost(source), shorthand)
	}
}
