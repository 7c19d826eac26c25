package scrub

import (
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxEncodings is how many layers of JSON or URL escapes a secret is seen through.
const maxEncodings = 2

// findSecrets returns where each secret stands in s.
func (r *Rules) findSecrets(s string) []stretch {
	if !r.hasSecrets {
		return nil
	}
	return r.findEncoded(s, maxEncodings)
}

// findBeforeRemoval returns what removeHidden leaves of the secrets that it may
// make unknown: an unfinished terminal escape takes the next letter, and the bytes
// of a character that is split or half escaped are replaced.
func (r *Rules) findBeforeRemoval(s string) (found []stretch) {
	if r.beyondASCII && !utf8.ValidString(s) {
		found = r.findSecrets(s)
	} else {
		found = visible.changed(s, merge(r.findLiteral(nil, s))) // any other is found afterwards
	}
	if len(found) > 0 {
		removeHidden(s, found, nil)
	}
	return slices.DeleteFunc(found, func(f stretch) bool { return f.from == f.to })
}

func (r *Rules) findEncoded(s string, layers int) []stretch {
	text, differs := unsplit.of(s)
	found := r.findLiteral(nil, text)
	if r.hasLines {
		// Only the search reads line ends alike, since half of one may be still escaped.
		if lines, differs := lineFeeds.of(text); differs {
			inLines := merge(r.findLiteral(nil, lines))
			lineFeeds.back(text, inLines)
			found = append(found, inLines...)
		}
	}
	if layers > 0 {
		found = append(found, r.findDecoded(text, jsonEscapes, layers)...)
		found = append(found, r.findDecoded(text, urlEscapes, layers)...)
	}
	if differs {
		found = merge(found)
		unsplit.back(s, found)
		found = r.findLiteral(found, s) // one may stand inside a terminal escape
	}
	return merge(found)
}

func (r *Rules) findDecoded(s string, escapes reading, layers int) (found []stretch) {
	if decoded, differs := escapes.of(s); differs {
		found = r.findEncoded(decoded, layers-1)
		escapes.back(s, found)
	}
	return found
}

func (r *Rules) findLiteral(found []stretch, s string) []stretch {
	for _, added := range r.additions {
		found = added.secrets.find(found, s)
	}
	return found
}

// lineFeeds reads each line end as a line feed. A terminal that is given CRLF
// writes one more carriage return.
var lineFeeds = reading{&byteSet{'\r': 1}, func(s string, buf []byte) ([]byte, int) {
	for _, end := range []string{"\r\n", "\r\r\n"} {
		if strings.HasPrefix(s, end) {
			return append(buf, '\n'), len(end)
		}
	}
	return append(buf, '\n'), 1
}}

var jsonEscapes = reading{&byteSet{'\\': 1}, func(s string, buf []byte) ([]byte, int) {
	if len(s) < 2 {
		return nil, 0
	}
	if i := strings.IndexByte(`"\/bfnrt`, s[1]); i >= 0 {
		return append(buf, "\"\\/\b\f\n\r\t"[i]), 2
	}
	r, ok := hexAfter(s, `\u`, 4)
	if !ok {
		return nil, 0
	}
	if low, ok := hexAfter(s[6:], `\u`, 4); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		return utf8.AppendRune(buf, utf16.DecodeRune(r, low)), 12
	}
	return utf8.AppendRune(buf, r), 6
}}

var urlEscapes = reading{&byteSet{'%': 1}, func(s string, buf []byte) ([]byte, int) {
	if b, ok := hexAfter(s, "%", 2); ok {
		return append(buf, byte(b)), 3
	}
	return nil, 0
}}

// hexAfter does without strconv, which allocates an error for each "% " in a text.
func hexAfter(s, prefix string, digits int) (n rune, ok bool) {
	if s, ok = strings.CutPrefix(s, prefix); !ok || len(s) < digits {
		return 0, false
	}
	for _, c := range []byte(s[:digits]) {
		switch {
		case isDigit(c):
			n = n<<4 | rune(c-'0')
		case 'a' <= c|0x20 && c|0x20 <= 'f':
			n = n<<4 | rune(c|0x20-'a'+10)
		default:
			return 0, false
		}
	}
	return n, true
}
