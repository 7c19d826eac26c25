package fastpath

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A scanner reads the tokens of JSON straight from a string. Unlike a
// jsontext.Decoder it needs no copy of its input, and can go back to try the
// next alternative of a union.
type scanner struct {
	s string
	i int
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.i < len(s.s); s.i++ {
		if c := s.s[s.i]; c > ' ' || !isSpace[c] {
			return c
		}
	}
	return 0
}

var isSpace = [256]bool{' ': true, '\n': true, '\t': true, '\r': true}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.i++
	return true
}

// more reports whether another of n elements follows, and reads the comma before it.
func (s *scanner) more(n int, closer byte) bool {
	c := s.peek()
	if n > 0 && c == ',' {
		s.i++
		return true
	}
	return n == 0 && c != closer
}

// A keyList numbers the keys that an object is expected to have.
type keyList struct {
	written []string // each as a JSON string, with its colon
	index   map[string]int
}

// add returns the number of a key, which is the next one if the key is new.
func (l *keyList) add(name string) int {
	if i, ok := l.index[name]; ok {
		return i
	}
	if l.index == nil {
		l.index = map[string]int{}
	}
	l.index[name] = len(l.written)
	l.written = append(l.written, string(jsontree.AppendQuote(nil, name))+":")
	return len(l.written) - 1
}

// key reads a key and its colon, and returns its number in the list, or else -1
// and its name. Models mostly write keys in the order that they were shown, so
// it tries the one after the last before it reads and looks up.
func (s *scanner) key(list *keyList, last int) (i int, name string, ok bool) {
	if s.peek() != '"' {
		return -1, "", false
	}
	if last+1 < len(list.written) && s.word(list.written[last+1]) {
		return last + 1, "", true
	}
	q, ok := s.quoted(true)
	if !ok || !s.take(':') {
		return -1, "", false
	}
	if i, known := list.index[q.text]; known {
		return i, "", true
	}
	return -1, q.text, true
}

func (s *scanner) word(w string) bool {
	ok := strings.HasPrefix(s.s[s.i:], w)
	if ok {
		s.i += len(w)
	}
	return ok
}

// next is take, where no white space may come first.
func (s *scanner) next(c byte) bool {
	ok := s.i < len(s.s) && s.s[s.i] == c
	if ok {
		s.i++
	}
	return ok
}

// numeral reads a number, or returns "". plain says that it is spelled as an integer is.
func (s *scanner) numeral() (literal string, plain bool) {
	start := s.i
	s.next('-')
	if !s.next('0') && !s.digits() {
		return "", false
	}
	whole := s.i
	if s.next('.') && !s.digits() {
		return "", false
	}
	if s.next('e') || s.next('E') {
		if _ = s.next('+') || s.next('-'); !s.digits() {
			return "", false
		}
	}
	literal = s.s[start:s.i]
	return literal, s.i == whole && literal != "-0"
}

func (s *scanner) digits() bool {
	start, i := s.i, s.i
	for i < len(s.s) && s.s[i]-'0' <= 9 {
		i++
	}
	s.i = i
	return i > start
}

// maxShared is the size of the longest text whose strings are used in place. A
// handler that keeps one keeps the whole text alive.
const maxShared = 4 << 10

// A quote is a string that has been read.
type quote struct {
	text   string // its contents, if it has no escapes or they were asked for
	length int    // in characters
	shared bool   // text is a part of the scanner's own
}

// owned returns the contents, fit to be kept.
func (s *scanner) owned(q quote) string {
	if q.shared && len(s.s) > maxShared {
		return strings.Clone(q.text)
	}
	return q.text
}

// ordinary returns how many of the bytes of w, from its lowest, stand for
// themselves in a string: printable ASCII other than a quote or a backslash.
func ordinary(w uint64) int {
	const each = 0x0101010101010101
	// A subtraction sets the high bit of the first byte that is too small, and of none before it.
	special := w | (w - each*' ') | ((w ^ each*'"') - each) | ((w ^ each*'\\') - each)
	return bits.TrailingZeros64(special&(each*0x80)) / 8
}

// load returns the eight bytes from i on, with zeros past the end. It is small
// enough to be inlined, and its conversion copies nothing.
func load(s string, i int) (w uint64) {
	if i+8 <= len(s) {
		return binary.LittleEndian.Uint64([]byte(s[i : i+8]))
	}
	for j := len(s) - 1; j >= i; j-- {
		w = w<<8 | uint64(s[j])
	}
	return w
}

// quoted reads the string that starts here, eight bytes at a time.
func (s *scanner) quoted(unescape bool) (q quote, ok bool) {
	text, start, wide := s.s, s.i+1, 0
	for i := start; ; {
		n := ordinary(load(text, i))
		if n == 8 {
			i += 8 // and not n, so that the next load need not wait for this one
			continue
		}
		i += n
		switch s.i = i; {
		case i == len(text) || text[i] < ' ':
			return q, false
		case text[i] == '"':
			s.i++
			return quote{text[start:i], i - start - wide, true}, true
		case text[i] == '\\':
			return s.escaped(text[start:i], wide, unescape)
		}
		if _, n = utf8.DecodeRuneInString(text[i:]); n == 1 {
			return q, false
		}
		i, wide = i+n, wide+n-1
	}
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// escaped reads the rest of a string, from its first escape on. head has come
// before that, with wide more bytes than characters.
func (s *scanner) escaped(head string, wide int, unescape bool) (q quote, ok bool) {
	text, pooled := s.s, buffers.Get().(*[]byte)
	defer buffers.Put(pooled)
	if room := len(head) + len(text) - s.i + 8; len(*pooled) < room {
		*pooled = make([]byte, room)
	}
	out := *pooled
	for i, end := s.i, copy(out, head); ; {
		w := load(text, i)
		binary.LittleEndian.PutUint64(out[end:], w)
		n := ordinary(w)
		if n == 8 {
			i, end = i+8, end+8
			continue
		}
		i, end = i+n, end+n
		var r rune
		switch c := byte(w >> (8 * n)); {
		case c == '\\' && i+1 < len(text) && shortEscapes[text[i+1]] != 0:
			out[end] = shortEscapes[text[i+1]]
			i, end = i+2, end+1
			continue
		case c == '"':
			if s.i, q.length = i+1, end-wide; unescape {
				q.text = string(out[:end])
			}
			return q, true
		case c == '\\':
			r, n = codePoint(text[i:])
		default:
			r, n = utf8.DecodeRuneInString(text[i:])
		}
		if n < 2 { // a control character, the end, or what is not valid
			s.i = i
			return q, false
		}
		size := utf8.EncodeRune(out[end:], r)
		i, end, wide = i+n, end+size, wide+size-1
	}
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// codePoint returns the meaning and the length of the \u escape that s starts with.
// The length is 0 if it is not valid, as half of a surrogate pair is not.
func codePoint(s string) (rune, int) {
	unit := codeUnit(s)
	switch {
	case unit < 0:
		return 0, 0
	case !utf16.IsSurrogate(unit):
		return unit, 6
	}
	if r := utf16.DecodeRune(unit, codeUnit(s[6:])); r != utf8.RuneError {
		return r, 12
	}
	return 0, 0
}

// codeUnit returns the value of the \u escape that s starts with, or -1.
func codeUnit(s string) rune {
	if len(s) < 6 || s[:2] != `\u` {
		return -1
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	if err != nil {
		return -1
	}
	return rune(n)
}
