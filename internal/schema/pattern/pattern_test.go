package pattern_test

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"testing"

	"github.com/dlclark/regexp2/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg/internal/schema/pattern"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func drawPattern(t *rapid.T, depth int) string {
	pick := func(options string) string { return rapid.SampledFrom(strings.Split(options, " ")).Draw(t, "") }
	var b strings.Builder
	for range rapid.IntRange(1, 3).Draw(t, "terms") {
		switch kind := rapid.IntRange(0, 9).Draw(t, "kind"); {
		case kind < 4 && depth > 0:
			b.WriteString(pick(`( ( ( (?: (?: (?= (?! (?<= (?<! (?> (?i: (?m:`) + drawPattern(t, depth-1))
			if rapid.Bool().Draw(t, "alternative") {
				b.WriteString("|" + drawPattern(t, depth-1))
			}
			b.WriteString(")")
		case kind == 4:
			b.WriteString(pick(`^ $ \b \B \1 \1 \2 \A \z`))
			continue
		default:
			b.WriteString(pick(`a a b ab é . \n \w \s [^a] [aé] [[-] [\w-.] \p{L} \u{e9} \0 \- { ]`))
		}
		b.WriteString(pick(`     * + ? *? +? ?? {2} {0,2} {1,2}? {2,}`))
	}
	return b.String()
}

var texts = rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aaabbAéÉ \n-[")), 0, 7, -1), 20, 20)

func TestBacktrackingAgreesWithRegexp2(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		source := drawPattern(t, 2)
		p, compileErr := pattern.Backtracking(source)
		// Without its Unicode option, regexp2 reads these escapes as letters.
		hasUnicodeEscape := regexp.MustCompile(`\\[puAz]`).MatchString(source)
		peer, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
		if err != nil && !hasUnicodeEscape {
			peer, err = regexp2.Compile(source, regexp2.ECMAScript)
		}
		if err != nil {
			return
		}
		require.NoError(t, compileErr, source)
		for _, s := range texts.Draw(t, "texts") {
			if got, err := p.Match(s, new(100_000)); err == nil {
				require.Equal(t, testkit.Must(peer.MatchString(s)), got, "%s on %q", source, s)
			}
		}
	})
}

func TestTheAutomatonAgreesWithRegexp(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		source := pattern.ToRE2(drawPattern(t, 2))
		parsed, err := syntax.Parse(source, syntax.Perl)
		if err != nil {
			return
		}
		a, peer := pattern.Automaton(testkit.Must(syntax.Compile(parsed.Simplify()))), regexp.MustCompile(source)
		for _, s := range texts.Draw(t, "texts") {
			require.Equal(t, peer.MatchString(s), a.MatchString(s), "%s on %q", source, s)
		}
	})
}

func TestASmallPatternAgreesWithRegexp(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		source := drawPattern(t, 2)
		p, err := pattern.Compile(source)
		if err != nil || p.CanBeSlow() {
			return
		}
		peer := regexp.MustCompile(pattern.ToRE2(source))
		for _, s := range texts.Draw(t, "texts") {
			s = strings.Repeat(s, 1+len(s)%3)
			require.Equal(t, peer.MatchString(s), p.MatchString(s), "%s on %q", source, s)
		}
	})
	p := testkit.Must(pattern.Compile(`[a-z]{1,30}@\b`))
	long := strings.Repeat("a", 1<<20)
	assert.True(t, p.MatchString(long+"@a"))
	assert.False(t, p.MatchString(long+"@"))
}

func FuzzSmallPattern(f *testing.F) {
	f.Add(`^[A-Z]+-[0-9]+$`, "CRT-12")
	f.Add(`(?im)(^|\B)*k\b$|\pL{2}`, "\xff\n\u212a")
	f.Fuzz(func(t *testing.T, source, s string) {
		if p, err := pattern.Compile(source); err == nil && !p.CanBeSlow() {
			require.Equal(t, regexp.MustCompile(pattern.ToRE2(source)).MatchString(s), p.MatchString(s))
		}
	})
}

func TestAPortablePatternIsEqual(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		source := drawPattern(t, 1)
		p, err := pattern.Compile(source)
		portable, ok := pattern.Portable(source)
		if err != nil || !ok {
			return
		}
		again, _ := pattern.Portable(portable)
		require.Equal(t, portable, again)
		q := testkit.Must(pattern.Compile(portable))
		for _, s := range texts.Draw(t, "texts") {
			require.Equal(t, p.MatchString(s), q.MatchString(s), "%s and %s on %q", source, portable, s)
		}
	})
}

func TestMemoryIsBounded(t *testing.T) {
	long := strings.Repeat("ab", pattern.MaxFrames)
	assert.True(t, testkit.Must(pattern.Compile(`^(?!\s*$)(.|\n)*$`)).MatchString(long), "a choice of characters keeps no frames")
	_, err := testkit.Must(pattern.Compile(`^(?!x)(?:ab|ba)*$`)).Match(long, new(pattern.Steps(len(long))))
	assert.ErrorIs(t, err, pattern.ErrTooCostly)
}

// BenchmarkStep shows what a step takes in each kind of slow match.
func BenchmarkStep(b *testing.B) {
	const steps = 10_000_000
	for name, c := range map[string][2]string{
		"exponential": {`^(?=a)(a|a?)+\1$`, strings.Repeat("a", 60) + "!"},
		"quadratic":   {`(?=.*x)`, strings.Repeat("a", 1<<20)},
		"categories":  {`^(?!x)([\p{Lu}\p{N}\p{Lo}]+)+$`, strings.Repeat("漢", 60) + "!"},
		"references":  {`(.+)\1x`, strings.Repeat("a", 1<<20)},
		"automaton":   {`[a-z]{1,1000}@`, strings.Repeat("a", 1<<20)},
		"classes":     {`\pL{1,1000}@`, strings.Repeat("漢", 1<<20)},
	} {
		p := testkit.Must(pattern.Compile(c[0]))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := p.Match(c[1], new(steps))
				require.ErrorIs(b, err, pattern.ErrTooCostly)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/steps, "ns/step")
		})
	}
}

// BenchmarkClasses shows that a character costs the same, however many classes it is tried against.
func BenchmarkClasses(b *testing.B) {
	text := strings.Repeat("漢字", 1<<16)
	for _, n := range []int{1, 58} {
		var source strings.Builder
		for i := range n {
			fmt.Fprintf(&source, `[\pL\x{%x}]`, 0x2190+i)
		}
		p := testkit.Must(pattern.Compile(source.String() + "@"))
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for b.Loop() {
				require.False(b, p.MatchString(text))
			}
		})
	}
}
