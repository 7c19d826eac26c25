package pattern

import (
	"regexp"
	"strings"
)

// What ECMAScript means by \s, \S and a dot, as the insides of RE2 classes.
const (
	space    = `\t-\r \xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}`
	notSpace = `\x00-\x08\x0E-\x1F!-\x9F\xA1-\x{167F}\x{1681}-\x{1FFF}\x{200B}-\x{2027}\x{202A}-\x{202E}` +
		`\x{2030}-\x{205E}\x{2060}-\x{2FFF}\x{3001}-\x{FEFE}\x{FF00}-\x{10FFFF}`
	lineEnd  = `\n\r\x{2028}\x{2029}`
	anything = `\x00-\x{10FFFF}`
)

var (
	// Surrogates are left out, and so left to the other engine, which pairs them.
	codePoint  = regexp.MustCompile(`^\\u(?:([0-9A-Ca-cEFef][[:xdigit:]]{3}|[Dd][0-7][[:xdigit:]]{2})|\{([[:xdigit:]]+)\})`)
	posixClass = regexp.MustCompile(`^\[:\^?[a-z]+:\]`)
	dotAllFlag = regexp.MustCompile(`\(\?[imU]*s[imU]*[:)]`)
)

// toRE2 rewrites the constructs that RE2 reads differently or spells otherwise.
// Those that it lacks are left for its compiler to refuse.
func toRE2(source string) string {
	dotAll := strings.Contains(source, "(?") && dotAllFlag.MatchString(source)
	var b strings.Builder
	inClass := false
	for s := source; s != ""; {
		with, n := s[:1], 1
		switch {
		case s[0] == '\\' && len(s) > 1:
			with, n = escapeToRE2(s, inClass)
		case inClass:
			if s[0] == '[' && posixClass.MatchString(s) {
				with = posixClass.FindString(s)
				n = len(with)
			}
			inClass = s[0] != ']'
		case strings.HasPrefix(s, "[^]"):
			with, n = "["+anything+"]", 3
		case strings.HasPrefix(s, "[]"):
			with, n = "[^"+anything+"]", 2
		case s[0] == '[':
			inClass = true
		case s[0] == '.' && !dotAll:
			with = "[^" + lineEnd + "]"
		}
		b.WriteString(with)
		s = s[n:]
	}
	return b.String()
}

func escapeToRE2(s string, inClass bool) (with string, n int) {
	switch c := s[1]; {
	case c == 's' && inClass:
		// Between RE2's own \s, a subset, so that a hyphen beside it starts no range.
		return `\s` + space + `\s`, 2
	case c == 'S' && inClass:
		return `\d` + notSpace + `\d`, 2
	case c == 's':
		return "[" + space + "]", 2
	case c == 'S':
		return "[" + notSpace + "]", 2
	case c == 'b' && inClass:
		return `\x08`, 2
	case c == 'u':
		if m := codePoint.FindStringSubmatch(s); m != nil {
			return `\x{` + m[1] + m[2] + `}`, len(m[0])
		}
	case '1' <= c && c <= '9':
		return `\k`, 2 // a backreference, which RE2 might take for an octal code
	}
	return s[:2], 2
}
