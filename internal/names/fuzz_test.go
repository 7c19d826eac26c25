package names

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// FuzzPatterns holds the quick matches to the expressions that they stand for.
func FuzzPatterns(f *testing.F) {
	f.Add("get_*", "getUser")
	f.Add("*Entries*", "mcp__db__delete_entry")
	f.Add("dry_run", "dryRnu")
	f.Add("ſend*_boxes", "SEND.box")
	f.Fuzz(func(t *testing.T, text, name string) {
		if len(text) > 256 || !utf8.ValidString(text) || !utf8.ValidString(name) {
			return
		}
		p := NewPattern(text)
		glob := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*") + "$"
		require.Equal(t, regexp.MustCompile(glob).MatchString(name), p.Allows(name))

		unfiltered := p
		unfiltered.first = 0
		unfiltered.stems = nil
		require.Equal(t, unfiltered.Restricts(name), p.Restricts(name), "the quick test rules out no match")
		if !strings.Contains(text, "*") && Same(text, name) {
			require.True(t, p.Restricts(name), "case and separators do not matter")
		}
		require.Equal(t, NewKey(text).NearlyIs(NewKey(name)), NewKey(name).NearlyIs(NewKey(text)))
	})
}
