package jsontree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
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
func Parse(text string) (*Node, error) {
	dec := jsontext.NewDecoder(bytes.NewBufferString(text))
	n, err := parse(dec)
	if err == nil {
		end := dec.InputOffset()
		if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
			return nil, &ParseError{Offset: int64(len(text) - len(strings.TrimLeft(text[end:], " \t\r\n"))), Err: ErrTrailing}
		}
		return n, nil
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
	return nil, &ParseError{Offset: offset, Path: slices.Collect(at.Tokens()), Err: err}
}

func parse(dec *jsontext.Decoder) (*Node, error) {
	tok, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	switch tok.Kind() {
	case '"':
		return NewString(tok.String()), nil
	case '0':
		literal := tok.String()
		if !NumberInRange(literal) {
			return nil, ErrNumber
		}
		return &Node{Kind: Number, Text: literal}, nil
	case '[':
		return parseContainer(dec, NewArray(), ']')
	case '{':
		return parseContainer(dec, NewObject(), '}')
	case 'n':
		return NewNull(), nil
	default:
		return NewBool(tok.Bool()), nil
	}
}

func parseContainer(dec *jsontext.Decoder, n *Node, closer jsontext.Kind) (*Node, error) {
	if dec.StackDepth() > MaxDepth {
		return nil, ErrDepth
	}
	for dec.PeekKind() != closer {
		var name string
		if n.Kind == Object {
			tok, err := dec.ReadToken()
			if err != nil {
				return nil, err
			}
			name = tok.String()
		}
		v, err := parse(dec)
		if err != nil {
			return nil, err
		}
		if n.Kind == Object {
			n.Members = append(n.Members, Member{name, v})
		} else {
			n.Items = append(n.Items, v)
		}
	}
	_, err := dec.ReadToken()
	return n, err
}
