package scrub

import (
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This is what a model reads in place of each hidden character:
//   - It reads nothing for terminal escapes; BEL, BS, SO, SI, DEL and U+0080 to U+009F;
//     bidi overrides and isolates; and tag characters outside the flags of England,
//     Scotland and Wales.
//   - A vertical tab or U+0085 becomes a space, so that words stay apart.
//   - A tab, a line feed, a carriage return and a form feed stay as they are.
//   - Any other control character becomes its symbol, so that values stay apart. Those
//     that end the text are removed.
//   - Bytes that are not UTF-8 become U+FFFD.
//
// Joiners, direction marks, zero-width spaces and variation selectors stay, because
// honest text needs them. Tokens and secrets are recognised through them.

const (
	esc     = '\x1b'
	csi     = '\u009b' // ESC [ as one character
	flagLen = 7 * 4    // a black flag, five tag letters and the cancel tag
)

// removeHidden returns s as valid UTF-8 without hidden characters, and whether
// that changed it. A separator among them leaves its symbol, unless it ends the text,
// and white space leaves a vertical tab, for showSpaces.
// Merged stretches of s in moved are set to what is left of them. veiled says that a
// blank character, which stays, could be splitting a built-in token of s as it was given.
func removeHidden(s string, moved []stretch, t *trace) (clean string, changed, veiled bool) {
	var b strings.Builder
	copied, next := 0, 0 // next counts the edges that have been moved
	put := func(from, to int, with string) {
		if copied == 0 {
			b.Grow(len(s))
		}
		for ; next < 2*len(moved) && *edge(moved, next) < to; next++ {
			*edge(moved, next) = b.Len() + min(*edge(moved, next), from) - copied
		}
		b.WriteString(s[copied:from])
		t.removed(b.Len(), s[from:to], with)
		b.WriteString(with)
		copied = to
	}
	valuesEnd := len(strings.TrimRightFunc(s, isSeparator))
	for i := skipPlain(s, 0); i < len(s); i = skipPlain(s, i) {
		r, n := utf8.DecodeRuneInString(s[i:])
		switch {
		case r == '🏴' && isFlag(s[i:]):
			n = flagLen
		case r == utf8.RuneError && n == 1:
			put(i, i+1, "\uFFFD")
		case IsHidden(r) && unicode.IsSpace(r):
			put(i, i+n, "\v")
		case isSeparator(r) && i < valuesEnd:
			put(i, i+n, symbolOf(r))
		case IsHidden(r):
			n = hiddenLen(s[i:], r, n)
			put(i, i+n, "")
		case !veiled && isBlank(r):
			n = len(s[i:]) - len(strings.TrimLeftFunc(s[i:], func(r rune) bool { return isBlank(r) && !IsHidden(r) }))
			before, _ := utf8.DecodeLastRuneInString(s[:i])
			after, _ := utf8.DecodeRuneInString(s[i+n:])
			veiled = inTokens(before) && inTokens(after)
		}
		i += n
	}
	if copied == 0 {
		return s, false, veiled
	}
	for ; next < 2*len(moved); next++ {
		*edge(moved, next) += b.Len() - copied
	}
	b.WriteString(s[copied:])
	return b.String(), true, veiled
}

// showSpaces finishes what removeHidden began: each vertical tab becomes a space, and
// not a line end, which a JSON string could not hold. It is a step of its own
// because a secret is seen through a vertical tab, but a space splits it for good.
func showSpaces(s string) string { return strings.ReplaceAll(s, "\v", " ") }

func hasVerticalTab(s string) bool { return strings.Contains(s, "\v") }

// skipPlain returns the offset of the first byte from i on that is not
// printable ASCII, a tab, a form feed or a line end.
func skipPlain(s string, i int) int { return notPlain.next(s, i) }

var notPlain = func() (set byteSet) {
	for c := range rune(len(set)) {
		if c >= utf8.RuneSelf || IsHidden(c) {
			set[c] = 1
		}
	}
	return set
}()

// A byteSet has 1 for each of its members.
type byteSet [256]uint8

// next returns the offset of the first member from i on, or len(s). It looks at
// eight bytes in each turn, without a branch for each.
func (set *byteSet) next(s string, i int) int {
	for ; i+8 <= len(s); i += 8 {
		b := s[i : i+8]
		found := set[b[0]] | set[b[1]]<<1 | set[b[2]]<<2 | set[b[3]]<<3 | set[b[4]]<<4 | set[b[5]]<<5 | set[b[6]]<<6 | set[b[7]]<<7
		if found != 0 {
			return i + bits.TrailingZeros8(found)
		}
	}
	for i < len(s) && set[s[i]] == 0 {
		i++
	}
	return i
}

// IsHidden reports whether r is removed or replaced wherever it stands alone: a control
// character other than a tab, a form feed or a line end, a bidi override or isolate, or a tag.
func IsHidden(r rune) bool {
	switch {
	case r < ' ':
		return r != '\t' && r != '\n' && r != '\f' && r != '\r'
	case r < 0x202A:
		return 0x7F <= r && r <= 0x9F
	default:
		return r <= 0x202E || 0x2066 <= r && r <= 0x2069 || 0xE0000 <= r && r <= 0xE007F
	}
}

// isSeparator reports whether r is a control character that formats put between
// values, as find -print0 does NUL. Those that drive a terminal are not.
func isSeparator(r rune) bool {
	return r < ' ' && !strings.ContainsRune("\a\b\t\n\v\f\r\x0e\x0f\x1b", r)
}

// symbols holds Unicode's picture of each control character, in their order.
const symbols = "␀␁␂␃␄␅␆␇␈␉␊␋␌␍␎␏␐␑␒␓␔␕␖␗␘␙␚␛␜␝␞␟"

// symbolOf returns what is shown for a separator.
func symbolOf(separator rune) string {
	const size = len("␀")
	return symbols[int(separator)*size:][:size]
}

// isSymbol reports whether r is what is shown for a separator.
func isSymbol(r rune) bool { return r >= '␀' && isSeparator(r-'␀') }

// isBlank reports whether r takes no room on a page. Joiners, direction marks
// and variation selectors belong in honest text, so they are looked through
// rather than removed.
func isBlank(r rune) bool {
	if 0x370 <= r && r < 0x600 || 0x2070 <= r && r < 0xFE00 && r != 0x3164 || r == utf8.RuneError {
		return false // the bulk of most scripts, spared the table
	}
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// hiddenLen returns the length of what the hidden character r, of n bytes,
// starts: a whole terminal escape, or just itself.
func hiddenLen(s string, r rune, n int) int {
	switch {
	case r == csi:
		// Unlike ESC this may stand in a JSON string, so it takes no quote with it.
		if end := span(s, n, '0', '?'); end < len(s) && isLetter(s[end]) {
			return end + 1
		}
	case r != esc || len(s) < 2:
	case s[1] == '[':
		if end := span(s, 2, ' ', '?'); end < len(s) && '@' <= s[end] && s[end] <= '~' {
			return end + 1
		}
	case strings.IndexByte("]PX^_", s[1]) >= 0:
		// A title or a link. Left unterminated, its text stays and is seen.
		if end := 2 + strings.IndexAny(s[2:], "\a\x1b\n"); s[end] == '\a' {
			return end + 1
		} else if strings.HasPrefix(s[end:], "\x1b\\") {
			return end + 2
		}
	case strings.IndexByte("()*+#%", s[1]) >= 0 && len(s) > 2 && isWord(s[2]):
		return 3
	case strings.IndexByte("78=>DEHMc", s[1]) >= 0:
		return 2
	}
	return n
}

// span returns the offset of the first byte from i on that is outside lo..hi.
func span(s string, i int, lo, hi byte) int {
	for i < len(s) && lo <= s[i] && s[i] <= hi {
		i++
	}
	return i
}

// flags are the emoji that Unicode spells with tag characters. Any other
// sequence of tags is invisible, so a black flag before it excuses nothing.
var flags = func() (list [3]string) {
	for i, region := range []string{"gbeng", "gbsct", "gbwls"} {
		list[i] = "🏴" + strings.Map(func(r rune) rune { return r + 0xE0000 }, region+"\x7f")
	}
	return list
}()

func isFlag(s string) bool {
	return len(s) >= flagLen && (s[:flagLen] == flags[0] || s[:flagLen] == flags[1] || s[:flagLen] == flags[2])
}

// visible reads a text as it looks: without hidden or blank characters.
var visible = reading{&notPlain, func(s string, buf []byte) ([]byte, int) {
	if r, n := utf8.DecodeRuneInString(s); IsHidden(r) || isBlank(r) {
		return buf, hiddenLen(s, r, n)
	}
	return nil, 0
}}

// unsplit reads a text as secrets are sought in it. It is like visible, and also looks
// through form feeds and the symbols of separators, which leave a secret legible.
var unsplit = reading{&notPlainOrFormFeed, func(s string, buf []byte) ([]byte, int) {
	if r, n := utf8.DecodeRuneInString(s); r == '\f' || isSymbol(r) {
		return buf, n
	}
	return visible.undo(s, buf)
}}

var notPlainOrFormFeed = func() byteSet {
	set := notPlain
	set['\f'] = 1
	return set
}()
