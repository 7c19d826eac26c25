package fastpath

import (
	"strconv"
	"strings"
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
		if c := s.s[s.i]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.i++
	return true
}

// more reports whether another of n elements follows, and reads the comma before it.
func (s *scanner) more(n int, closer byte) bool {
	if n == 0 {
		return s.peek() != closer
	}
	return s.take(',')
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
	q, ok := s.quoted()
	if !ok || !s.take(':') {
		return -1, "", false
	}
	name = q.contents()
	if i, known := list.index[name]; known {
		return i, "", true
	}
	return -1, name, true
}

func (s *scanner) word(w string) bool {
	ok := strings.HasPrefix(s.s[s.i:], w)
	if ok {
		s.i += len(w)
	}
	return ok
}

// numeral reads a number, or returns "". plain says that it is spelled as an integer is.
func (s *scanner) numeral() (literal string, plain bool) {
	start := s.i
	s.word("-")
	if !s.word("0") && !s.digits() {
		return "", false
	}
	whole := s.i
	if s.word(".") && !s.digits() {
		return "", false
	}
	if s.word("e") || s.word("E") {
		if _ = s.word("+") || s.word("-"); !s.digits() {
			return "", false
		}
	}
	literal = s.s[start:s.i]
	return literal, s.i == whole && literal != "-0"
}

func (s *scanner) digits() bool {
	start := s.i
	for s.i < len(s.s) && '0' <= s.s[s.i] && s.s[s.i] <= '9' {
		s.i++
	}
	return s.i > start
}

// A quote is a string as it is written.
type quote struct {
	literal string
	extra   int // the bytes that its escapes take beyond one each
	wide    int // and that its other characters do
}

func (q quote) length() int { return len(q.literal) - 2 - q.extra - q.wide }

func (q quote) contents() string {
	s := q.literal[1 : len(q.literal)-1]
	if q.extra == 0 {
		return s
	}
	var b strings.Builder
	b.Grow(len(s) - q.extra)
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			b.WriteString(s)
			return b.String()
		}
		r, n := escape(s[i:])
		b.WriteString(s[:i])
		b.WriteRune(r)
		s = s[i+n:]
	}
}

// ordinary holds the bytes that stand for themselves in a string.
var ordinary = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// quoted reads the string that starts here.
func (s *scanner) quoted() (q quote, ok bool) {
	text, start := s.s, s.i
	for i, n := start+1, 1; n > 0; i += n {
		for i < len(text) && ordinary[text[i]] {
			i++
		}
		switch s.i = i; {
		case i == len(text) || text[i] < ' ':
			return q, false
		case text[i] == '"':
			s.i++
			q.literal = text[start:s.i]
			return q, true
		case text[i] == '\\':
			_, n = escape(text[i:])
			q.extra += n - 1
		default:
			if _, n = utf8.DecodeRuneInString(text[i:]); n == 1 {
				return q, false
			}
			q.wide += n - 1
		}
	}
	return q, false
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escape returns the meaning and the length of the escape that s starts with.
// The length is 0 if it is not valid, as half of a surrogate pair is not.
func escape(s string) (rune, int) {
	if len(s) > 1 && shortEscapes[s[1]] != 0 {
		return rune(shortEscapes[s[1]]), 2
	}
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
