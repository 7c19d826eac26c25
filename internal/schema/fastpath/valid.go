package fastpath

import "github.com/toolreg/toolreg/internal/jsontree"

// Valid reports whether text is certainly one JSON value with distinct keys. Every
// structured result is tested so, and there is no schema to slow the reading.
func Valid(text string) bool {
	s := scanner{s: text}
	return s.skipValue(jsontree.MaxDepth) && s.peek() == 0 && s.i == len(text)
}

// skipValue reads a value that has at most so many levels of arrays and objects.
func (s *scanner) skipValue(levels int) bool {
	switch s.peek() {
	case '"':
		_, ok := s.quoted(false)
		return ok
	case '{':
		return levels > 0 && s.skipObject(levels-1)
	case '[':
		return levels > 0 && s.skipArray(levels-1)
	case 't', 'f', 'n':
		return s.word("true") || s.word("false") || s.word("null")
	default:
		literal, _ := s.numeral()
		return literal != ""
	}
}

func (s *scanner) skipArray(levels int) bool {
	s.i++
	for n := 0; s.more(n, ']'); n++ {
		if !s.skipValue(levels) {
			return false
		}
	}
	return s.take(']')
}

func (s *scanner) skipObject(levels int) bool {
	s.i++
	var seen keySet
	for n := 0; s.more(n, '}'); n++ {
		if s.peek() != '"' {
			return false
		}
		key, ok := s.quoted(true)
		if !ok || !seen.add(key.text, -1) || !s.take(':') || !s.skipValue(levels) {
			return false
		}
	}
	return s.take('}')
}
