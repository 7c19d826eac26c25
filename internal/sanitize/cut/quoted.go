package cut

import "github.com/toolreg/toolreg/internal/sanitize/scrub"

// The functions here measure text as it stands in a JSON string, without the quotes.

// QuotedLen returns how many bytes s takes.
func QuotedLen(s string) int {
	n := 0
	for i := range len(s) {
		n += quotedLen(s[i])
	}
	return n
}

func quotedLen(c byte) int {
	switch {
	case c == '"' || c == '\\' || c == '\n' || c == '\r' || c == '\t' || c == '\b' || c == '\f':
		return len(`\n`)
	case c < ' ':
		return len(`\u0000`)
	default:
		return 1
	}
}

// HeadWithin returns the longest start of s that takes at most room bytes and ends with a whole character.
func HeadWithin(s string, room int) string {
	for i := range len(s) {
		room -= quotedLen(s[i])
		if room < 0 {
			return scrub.Head(s, i)
		}
	}
	return s
}

// TailWithin is like HeadWithin, for the end of s.
func TailWithin(s string, room int) string {
	for n := range len(s) {
		room -= quotedLen(s[len(s)-1-n])
		if room < 0 {
			return scrub.Tail(s, n)
		}
	}
	return s
}
