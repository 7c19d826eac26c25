package fromtype

import (
	"database/sql"
	"errors"
	"reflect"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// This file reads and writes nullable database types. Each function leaves any
// other value to the JSON package, by returning errors.ErrUnsupported.

func (r *Rules) sqlNullMarshalers() *jsonv2.Marshalers {
	return jsonv2.JoinMarshalers(
		jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, v sql.Scanner) error { return r.writeSQLNull(enc, v) }),
		jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, v rangeScanner) error { return r.writeSQLNull(enc, v) }),
		jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, v arrayScanner) error { return r.writeSQLNull(enc, v) }),
	)
}

// readSQLNullPointer reads null as a value, so that a pointer is nil only where it is absent.
func (r *Rules) readSQLNullPointer(dec *jsontext.Decoder, into any) error {
	pointer := reflect.ValueOf(into).Elem()
	if dec.PeekKind() != 'n' || pointer.Kind() != reflect.Pointer || r.sqlNull(pointer.Type()) == nil {
		return errors.ErrUnsupported
	}
	pointer.Set(reflect.New(pointer.Type().Elem()))
	return jsonv2.UnmarshalDecode(dec, pointer.Interface())
}

func (r *Rules) readSQLNull(dec *jsontext.Decoder, into sql.Scanner) error {
	v := reflect.ValueOf(into).Elem()
	n := r.sqlNull(v.Type())
	switch {
	case n == nil:
		return errors.ErrUnsupported
	case n.faults[input] != nil: // A JSONSchema method has kept it from the registration.
		return &convertError{n.faults[input]}
	case n.hasMethod[input] && dec.PeekKind() == '0' && n.hasFormOfField(r):
		return n.readNumber(dec, into)
	case n.hasMethod[input] && dec.PeekKind() == '"':
		return n.readString(dec, into)
	case n.hasMethod[input]:
		return errors.ErrUnsupported
	case dec.PeekKind() == 'n':
		v.SetZero()
		return dec.SkipValue()
	}
	v.FieldByIndex(n.valid).SetBool(true)
	return jsonv2.UnmarshalDecode(dec, v.FieldByIndex(n.fields[0].Index).Addr().Interface())
}

// readNumber holds a number to the limits of the field before the type's own method
// gets it, which would round an integer that is too long for a float.
func (n *sqlNull) readNumber(dec *jsontext.Decoder, into sql.Scanner) error {
	number := reflect.New(n.fields[0].Type).Interface()
	if err := jsonv2.UnmarshalDecode(dec, number); err != nil {
		return err
	}
	text, err := jsontree.Marshal(number)
	if err != nil {
		return err
	}
	if err := jsonv2.Unmarshal(text, into); err != nil {
		return &convertError{explain(err)}
	}
	return nil
}

// readString gives the type's own method a string in its plainest spelling. Many
// such methods read no escapes, and a time only in upper case.
func (n *sqlNull) readString(dec *jsontext.Decoder, into sql.Scanner) error {
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	text := token.String()
	var notATime error
	if n.isInstant() {
		_, notATime = parseInstant(text)
		if notATime == nil { // Any other text may be one that a TypeSchema admits, as "infinity".
			text = strings.ToUpper(text)
		}
	}
	err = jsonv2.Unmarshal(jsontree.AppendQuote(nil, text), into)
	switch {
	case err == nil:
		return nil
	case notATime != nil:
		return &convertError{notATime}
	default:
		return &convertError{explain(err)}
	}
}

func (r *Rules) writeSQLNull(enc *jsontext.Encoder, pointer any) error {
	v := reflect.ValueOf(pointer).Elem()
	n := r.sqlNull(v.Type())
	switch {
	case n == nil:
		return errors.ErrUnsupported
	case n.faults[output] != nil: // An interface has kept it from the registration.
		return &convertError{n.faults[output]}
	case !v.FieldByIndex(n.valid).Bool():
		return enc.WriteToken(jsontext.Null)
	case !n.hasMethod[output]:
		return jsonv2.MarshalEncode(enc, v.FieldByIndex(n.fields[0].Index).Addr().Interface())
	case withholds(n.typ):
		return errors.ErrUnsupported // writeStandIn calls the method, and takes those keys out.
	}
	text, err := jsontree.Marshal(pointer)
	if err != nil {
		return &convertError{err}
	}
	// Such a method most often calls json.Marshal, whose HTML escapes a model should not have to read.
	doc, err := jsontree.Parse(string(text))
	if err != nil {
		return &convertError{err}
	}
	return enc.WriteValue(doc.Append(nil))
}
