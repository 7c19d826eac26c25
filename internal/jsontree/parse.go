package jsontree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The limits of a document. Validation does exact arithmetic on numbers, at a
// cost that grows with their size; every float64 is well within these.
const (
	MaxDepth        = 128
	MaxNumberLength = 400
	MaxExponent     = 400
)

// The causes of a ParseError that callers tell apart.
var (
	ErrCutOff    = errors.New("the text ends before the value does")
	ErrDuplicate = errors.New("the key appears twice in its object")
	ErrTrailing  = errors.New("more text follows the value")
	ErrDepth     = fmt.Errorf("values are nested more than %d levels deep", MaxDepth)
	ErrNumber    = fmt.Errorf("a number may have at most %d characters and an exponent within ±%d", MaxNumberLength, MaxExponent)
)

// A ParseError says where and why a text was refused.
type ParseError struct {
	Offset int64
	Path   []string
	Err    error
}

func (e *ParseError) Error() string { return fmt.Sprintf("%v, at byte %d", e.Err, e.Offset) }
func (e *ParseError) Unwrap() error { return e.Err }

// Parse reads exactly one JSON value. It refuses duplicate keys, invalid UTF-8
// and whatever is past the limits, with a *ParseError.
//
// The nodes are allocated together and share their strings with text, so keeping
// one of them keeps all of that.
func Parse(text string) (*Node, error) { return orError(build(text, false, nil), text) }

// ParseLean is Parse for a caller that never writes to a number of one digit. All
// trees share those nodes, so a list of them takes 4 times its text and not 40.
func ParseLean(text string) (*Node, error) { return orError(build(text, true, nil), text) }

var digits = func() (nodes [10]Node) {
	for i := range nodes {
		nodes[i] = Node{Kind: Number, Text: strconv.Itoa(i)}
	}
	return nodes
}()

func orError(doc *Node, text string) (*Node, error) {
	if doc == nil {
		return nil, firstError(text)
	}
	return doc, nil
}

// build returns the tree of text, or nil. Without an arena it allocates the nodes.
func build(text string, lean bool, arena *Arena) *Node {
	size, ok := measure(text)
	if !ok || !jsontext.Value(text).IsValid() {
		return nil
	}
	b := builder{tokens: tokens{text: text}, lean: lean}
	b.items.room, b.members.room = make([]*Node, size.values-size.members-1), make([]Member, size.members)
	if lean {
		size.values -= size.digits
	}
	if arena == nil {
		arena = &Arena{free: make([]Node, size.values)}
	}
	return b.value(b.next(), arena)
}

// tokens splits JSON into brackets and scalars. It checks nothing.
type tokens struct {
	text   string
	at     int
	colons int // that it has passed
}

// between holds the bytes that stand between tokens.
var between = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, ',': true, ':': true}

// next returns the next token, or "" at the end.
func (t *tokens) next() string {
	text, start := t.text, t.at
	for ; start < len(text) && between[text[start]]; start++ {
		if text[start] == ':' {
			t.colons++
		}
	}
	if start == len(text) {
		return ""
	}
	end := start + 1
	switch text[start] {
	case '[', ']', '{', '}':
	case '"':
		for ; end < len(text) && text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(text))
	default:
		for end < len(text) && !between[text[end]] && text[end] != ']' && text[end] != '}' {
			end++
		}
	}
	t.at = end
	return text[start:end]
}

type counts struct{ values, members, digits int }

func isDigit(token string) bool { return len(token) == 1 && '0' <= token[0] && token[0] <= '9' }

// measure counts what a text holds, and reports whether it is within the limits.
// Its answer is void unless the text is JSON.
func measure(text string) (n counts, ok bool) {
	t, depth := tokens{text: text}, 0
	for token := t.next(); token != ""; token = t.next() {
		switch token[0] {
		case ']', '}':
			depth--
			continue
		case '[', '{':
			if depth++; depth > MaxDepth {
				return n, false
			}
		case '"', 't', 'f', 'n':
		default:
			if isDigit(token) {
				n.digits++
			} else if !NumberInRange(token) {
				return n, false
			}
		}
		n.values++
	}
	n.values, n.members = n.values-t.colons, t.colons // a key is no value
	return n, true
}

// A builder makes the tree of a text that is known to be valid.
type builder struct {
	tokens
	lean    bool
	items   lists[*Node]
	members lists[Member]
}

func (b *builder) value(token string, arena *Arena) *Node {
	if b.lean && isDigit(token) {
		return &digits[token[0]-'0']
	}
	n := arena.node()
	switch token[0] {
	case '[':
		start := b.items.open
		for token = b.next(); token != "]"; token = b.next() {
			b.items.add(b.value(token, arena))
		}
		n.Kind, n.Items = Array, b.items.finish(start)
	case '{':
		start := b.members.open
		for token = b.next(); token != "}"; token = b.next() {
			b.members.add(Member{unquote(token), b.value(b.next(), arena)})
		}
		n.Kind, n.Members = Object, b.members.finish(start)
	case '"':
		n.Kind, n.Text = String, unquote(token)
	case 't', 'f':
		n.Kind, n.Text = Bool, token
	case 'n':
		n.Kind, n.Text = Null, token
	default:
		n.Kind, n.Text = Number, token
	}
	return n
}

func unquote(token string) string {
	if !strings.Contains(token, `\`) {
		return token[1 : len(token)-1]
	}
	contents, _ := jsontext.AppendUnquote(make([]byte, 0, len(token)), token) // it is valid
	return string(contents)
}

// lists builds nested lists in exactly the room that they take together. Open ones
// grow from its front, and each moves to its back when it is finished.
type lists[T any] struct {
	room []T
	open int // the elements of open lists
}

func (l *lists[T]) add(element T) {
	l.room[l.open] = element
	l.open++
}

// finish returns the list of the elements from start on, or nil if there are none.
func (l *lists[T]) finish(start int) []T {
	if start == l.open {
		return nil
	}
	rest := len(l.room) - (l.open - start)
	list := slices.Clip(l.room[rest:])
	copy(list, l.room[start:l.open])
	l.room, l.open = l.room[:rest], start
	return list
}

// firstError returns the error of a text that Parse refuses.
func firstError(text string) *ParseError {
	dec := jsontext.NewDecoder(bytes.NewBufferString(text))
	err := skipValue(dec, text)
	if err == nil {
		rest := strings.TrimLeft(text[dec.InputOffset():], " \t\r\n")
		return &ParseError{Offset: int64(len(text) - len(rest)), Err: ErrTrailing}
	}

	offset, at := dec.InputOffset(), dec.StackPointer()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, at, err = syntax.ByteOffset, syntax.JSONPointer, syntax.Err
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = ErrCutOff
	case errors.Is(err, jsontext.ErrDuplicateName):
		err = ErrDuplicate
	}
	return &ParseError{Offset: offset, Path: slices.Collect(at.Tokens()), Err: err}
}

// skipValue reads the value of text, as far as its first fault.
func skipValue(dec *jsontext.Decoder, text string) error {
	for {
		start := dec.InputOffset()
		token, err := dec.ReadToken()
		switch {
		case err != nil:
			return err
		case dec.StackDepth() > MaxDepth:
			return ErrDepth
		case token.Kind() == '0' && !NumberInRange(strings.TrimLeft(text[start:dec.InputOffset()], " \t\r\n,:")):
			return ErrNumber
		case dec.StackDepth() == 0:
			return nil
		}
	}
}
