package args

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/lazyregexp"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// maxWords is the length in bytes of the longest string that is matched loosely.
const maxWords = 256

// An enumIndex holds the strings of an enum by their loose form.
type enumIndex struct {
	members map[string][]string
	signed  bool // a hyphen before a digit is a sign, since a member has a plus there
}

var plusSign = lazyregexp.New(`\+\d`)

// resembling returns the members of the enum in f that its value matches apart
// from letter case and the separators between words.
func (p *planner) resembling(f *validate.Fault) []string {
	choices := f.Choices()
	if len(choices) == 0 || !f.Value.Is(jsontree.String) || len(f.Value.Text) > maxWords {
		return nil
	}
	var key any = &choices[0]
	if only, ok := choices[0].(string); ok && len(choices) == 1 {
		key = only
	} else if len(choices) == 1 {
		return nil
	}
	index := p.enums[key]
	if index == nil {
		if index = newEnumIndex(choices); p.enums == nil {
			p.enums = map[any]*enumIndex{}
		}
		p.enums[key] = index
	}
	return index.members[index.loose(f.Value.Text)]
}

func newEnumIndex(choices []any) *enumIndex {
	index := &enumIndex{members: map[string][]string{}}
	var members []string
	for _, choice := range choices {
		if s, ok := choice.(string); ok && len(s) <= maxWords {
			members, index.signed = append(members, s), index.signed || plusSign().MatchString(s)
		}
	}
	for _, s := range slices.Compact(slices.Sorted(slices.Values(members))) {
		key := index.loose(s)
		index.members[key] = append(index.members[key], s)
	}
	return index
}

var separators = lazyregexp.New(`[ _.-]+`)

// loose returns s in one case, without the separators between its words. Marks that
// can carry meaning stay: those at either end, as in "-1" and "A-", those between
// digits, as in "1-2" and "1.5", and a sign or a point before a digit.
func (e *enumIndex) loose(s string) string {
	var b strings.Builder
	done := 0
	for _, at := range separators().FindAllStringIndex(s, -1) {
		left, _ := utf8.DecodeLastRuneInString(s[:at[0]])
		right, _ := utf8.DecodeRuneInString(s[at[1]:])
		marks := s[at[0]:at[1]]
		ofNumber := unicode.IsDigit(right) && (unicode.IsDigit(left) || len(marks) > 1 || marks == "." || marks == "-" && e.signed)
		if isWordRune(left) && isWordRune(right) && !ofNumber {
			b.WriteString(s[done:at[0]])
			done = at[1]
		}
	}
	return validate.Fold(b.String() + s[done:])
}

func isWordRune(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }
