package scrub

import (
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxEncodings is how many layers of JSON or URL escapes a secret is seen through.
const maxEncodings = 2

// findSecrets returns where each secret stands in s.
func (r *Rules) findSecrets(s string) []stretch {
	if len(r.secrets) == 0 {
		return nil
	}
	return merge(r.findEncoded(s, maxEncodings))
}

func (r *Rules) findEncoded(s string, layers int) []stretch {
	found := r.findLiteral(s)
	if v := visible(s); v.ends != nil {
		found = append(found, v.back(r.findLiteral(v.text))...)
		if layers > 0 {
			found = append(found, v.back(r.findDecoded(v.text, layers))...)
		}
	} else if layers > 0 {
		found = append(found, r.findDecoded(s, layers)...)
	}
	return found
}

func (r *Rules) findDecoded(s string, layers int) []stretch {
	var found []stretch
	for _, v := range []view{decoded(s, '\\', jsonEscape), decoded(s, '%', urlEscape)} {
		if v.ends != nil {
			found = append(found, v.back(r.findEncoded(v.text, layers-1))...)
		}
	}
	return found
}

func (r *Rules) findLiteral(s string) []stretch {
	var found []stretch
	for _, secret := range r.secrets {
		for i := range occurrences(s, secret) {
			if last := len(found) - 1; last >= 0 && found[last].from <= i && i < found[last].to {
				found[last].to = max(found[last].to, i+len(secret))
			} else {
				found = add(found, i, i+len(secret))
			}
		}
	}
	return found
}

// occurrences yields each offset at which sub stands in s, overlaps included.
func occurrences(s, sub string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; {
			i := strings.Index(s[from:], sub)
			if i < 0 || !yield(from+i) {
				return
			}
			from += i + 1
		}
	}
}

// decoded returns s with the escapes undone that start with lead. unescape
// returns what one stands for and its length, or 0 if it is none.
func decoded(s string, lead byte, unescape func(string) (string, int)) view {
	var undone edits
	for from := 0; ; {
		i := strings.IndexByte(s[from:], lead)
		if i < 0 {
			return newView(s, undone)
		}
		from += i
		with, n := unescape(s[from:])
		if n > 0 {
			undone.add(from, from+n, with)
		}
		from += max(n, 1)
	}
}

func jsonEscape(s string) (string, int) {
	if len(s) < 2 {
		return "", 0
	}
	if i := strings.IndexByte(`"\/bfnrt`, s[1]); i >= 0 {
		return "\"\\/\b\f\n\r\t"[i : i+1], 2
	}
	r, ok := hexAfter(s, `\u`, 4)
	if !ok {
		return "", 0
	}
	if low, ok := hexAfter(s[6:], `\u`, 4); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		return string(utf16.DecodeRune(r, low)), 12
	}
	return string(r), 6
}

func urlEscape(s string) (string, int) {
	if b, ok := hexAfter(s, "%", 2); ok {
		return string([]byte{byte(b)}), 3
	}
	return "", 0
}

func hexAfter(s, prefix string, digits int) (rune, bool) {
	s, ok := strings.CutPrefix(s, prefix)
	if !ok || len(s) < digits {
		return 0, false
	}
	n, err := strconv.ParseUint(s[:digits], 16, 16)
	return rune(n), err == nil
}
