package pattern_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/schema/pattern"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// BenchmarkSmallAgainstRegexp shows why small patterns are not left to package
// regexp. Each text is valid, and as long as arguments may be by default.
func BenchmarkSmallAgainstRegexp(b *testing.B) {
	const size = 8 << 20
	for _, c := range []struct{ name, source, text string }{
		{"base64", `^[A-Za-z0-9+/]*={0,2}$`, strings.Repeat("QUJD", size/4)},
		{"words", `^(?:\S+\s?)*$`, strings.Repeat("one two ", size/8)},
		{"count", `[a-z]{1,30}@`, strings.Repeat("a", size) + "@"},
		{"letters", `\p{L}{1,30}@`, strings.Repeat("漢", size/3) + "@"},
	} {
		for engine, match := range map[string]func(string) bool{
			"small":  testkit.Must(pattern.Compile(c.source)).MatchString,
			"regexp": regexp.MustCompile(pattern.ToRE2(c.source)).MatchString,
		} {
			b.Run(c.name+"/"+engine, func(b *testing.B) {
				for b.Loop() {
					require.True(b, match(c.text))
				}
			})
		}
	}
}
