package jsontree

import (
	"slices"
	"strings"
)

// EqualText returns a text that two JSON values share exactly when they are equal,
// whatever the order of their keys and the spelling of their strings and numbers.
// valid must be a text that Parse accepts. The journal's keys are made of the
// result, so its form is frozen.
func EqualText(valid string) string {
	t := tokens{text: valid}
	return string(t.appendEqual(make([]byte, 0, 2*len(valid)+16), t.next()))
}

func (t *tokens) appendEqual(dst []byte, token string) []byte {
	switch token[0] {
	case '[':
		dst = append(dst, '[')
		for token = t.next(); token != "]"; token = t.next() {
			dst = append(t.appendEqual(dst, token), ',')
		}
		return append(dst, ']')
	case '{':
		return append(t.appendSorted(append(dst, '{')), '}')
	case '"':
		return AppendQuote(dst, unquote(token))
	case 't', 'f', 'n':
		return append(dst, token...)
	default:
		return append(dst, ParseDecimal(token).String()...)
	}
}

// appendSorted appends the members of an object, in the order of their names.
func (t *tokens) appendSorted(dst []byte) []byte {
	type span struct {
		name     string
		from, to int
	}
	start, members := len(dst), make([]span, 0, 8)
	for token := t.next(); token != "}"; token = t.next() {
		name, from := unquote(token), len(dst)
		dst = append(t.appendEqual(AppendQuote(dst, name), t.next()), ',')
		members = append(members, span{name, from, len(dst)})
	}
	byName := func(a, b span) int { return strings.Compare(a.name, b.name) }
	if !slices.IsSortedFunc(members, byName) {
		slices.SortFunc(members, byName)
		end := len(dst) // the room after it serves every level
		for _, m := range members {
			dst = append(dst, dst[m.from:m.to]...)
		}
		dst = append(dst[:start], dst[end:]...)
	}
	return dst
}
