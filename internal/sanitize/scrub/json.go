package scrub

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// The errors of [Filter.JSON]. They quote nothing of a document that could not
// be scrubbed.
var (
	ErrSyntax    = errors.New("it is not one JSON value with distinct keys")
	ErrCollision = errors.New("two of its keys are the same once they are sanitized")
)

// Spares reports whether JSON is sure to leave a valid document as it is. Without
// escapes each string stands in the text as it is, so one scan covers them all.
func (f Filter) Spares(doc string) bool {
	if strings.Contains(doc, `\`) {
		return false
	}
	_, changes := f.text(doc, nil)
	return changes == 0
}

// JSON returns a document whose keys and strings are clean once decoded. A
// number that shows a secret becomes a string. A clean document is not copied.
func (f Filter) JSON(doc []byte) ([]byte, Changes, error) {
	e, changes, err := f.findInJSON(doc)
	if err != nil {
		return nil, 0, ErrSyntax
	}
	if changes == 0 {
		return doc, 0, nil
	}
	clean := jsontext.Value(e.apply(string(doc)))
	if !clean.IsValid() {
		return nil, 0, ErrCollision
	}
	return clean, changes, nil
}

func (f Filter) findInJSON(doc []byte) (e edits, changes Changes, err error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(doc), jsontext.AllowInvalidUTF8(true))
	for first := true; first || dec.StackDepth() > 0; first = false {
		kind := dec.PeekKind()
		if kind != '"' && kind != '0' {
			if _, err := dec.ReadToken(); err != nil {
				return e, 0, err
			}
			continue
		}
		literal, err := dec.ReadValue()
		if err != nil {
			return e, 0, err
		}
		if clean, c := f.scalar(literal); c != 0 {
			end := int(dec.InputOffset())
			e.add(end-len(literal), end, string(jsontree.AppendQuote(nil, clean)))
			changes |= c
		}
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return e, 0, ErrSyntax
	}
	return e, changes, nil
}

// scalar scrubs the contents of a string literal, or the digits of a number.
func (f Filter) scalar(literal []byte) (string, Changes) {
	if literal[0] != '"' {
		return f.text(string(literal), nil)
	}
	contents, err := jsontext.AppendUnquote(nil, literal)
	clean, changes := f.text(string(contents), nil)
	if err != nil || !utf8.Valid(literal) {
		changes |= Removed // unquoting has replaced what was not UTF-8
	}
	return clean, changes
}
