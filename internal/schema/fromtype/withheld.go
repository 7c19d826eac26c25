package fromtype

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A result leaves out each field that is tagged jsonschema:"-" or writeOnly. No
// encoder knows those tags, so a struct that has one is copied into a stand-in:
// a struct that has only the other fields.

// isWithheld reports whether a field's tags keep it out of results.
func isWithheld(tag reflect.StructTag) bool {
	options := slices.Concat(optionsOf(tag.Get("jsonschema")), splitOptions(tag.Get("jsonschema_extras")))
	return slices.ContainsFunc(options, func(o option) bool {
		isOn, err := strconv.ParseBool(o.value)
		return o.key == "-" || o.key == "writeOnly" && (isOn || err != nil)
	})
}

// A standIn is read or written in place of a struct.
type standIn struct {
	typ      reflect.Type
	fields   []field  // of the struct, in the order of the stand-in's
	withheld []string // the keys that are left out
}

var standIns cache[*standIn]

// standInFor returns nil for a type that can be written as it is.
func standInFor(t reflect.Type) *standIn {
	if t.Kind() != reflect.Struct {
		return nil
	}
	s, _ := standIns.get(t, func() (*standIn, error) { return newStandIn(t), nil })
	return s
}

// withholds reports whether t is a struct with a field that results leave out.
func withholds(t reflect.Type) bool {
	s := standInFor(t)
	return s != nil && s.withheld != nil
}

func newStandIn(t reflect.Type) *standIn {
	fields, _, _ := fieldsOf(t, output) // Only arguments have faults.
	if !slices.ContainsFunc(fields, needsStandIn) {
		return nil
	}
	s := new(standIn)
	var copies []reflect.StructField
	for _, f := range fields {
		if f.withheld {
			s.withheld = append(s.withheld, f.name)
			continue
		}
		f.options = slices.DeleteFunc(slices.Clone(f.options), isNewOption)
		s.fields = append(s.fields, f)
		copies = append(copies, standInField(f, "F"+strconv.Itoa(len(copies))))
	}
	s.typ = reflect.StructOf(copies)
	return s
}

// needsStandIn reports whether the converting encoder cannot be left to write a field.
// It could not hand an embedded struct of an unexported type to writeStandIn.
func needsStandIn(f field) bool {
	return f.withheld || !f.IsExported() || slices.ContainsFunc(f.options, isNewOption)
}

// isNewOption reports whether encoding/json passes over an option of the json tag
// which its successor acts on. A stand-in has none of those, so both write the same.
func isNewOption(option string) bool {
	return option == "embed" || strings.HasPrefix(option, "format:")
}

// standInField returns a stand-in's field. One that was reached through an embedded
// pointer stays behind one, so that it is absent where that is nil.
func standInField(f field, goName string) reflect.StructField {
	value := f.name + "," + strings.Join(f.options, ",")
	if f.name != "-" { // That name needs its comma. The decoder refuses any other at the end.
		value = strings.TrimSuffix(value, ",")
	}
	tag := "json:" + strconv.Quote(value)
	own := reflect.StructField{Name: goName, Type: f.Type, Tag: reflect.StructTag(tag)}
	if !f.indirect {
		return own
	}
	holder := reflect.StructOf([]reflect.StructField{own})
	return reflect.StructField{Name: goName, Type: reflect.PointerTo(holder), Anonymous: true}
}

// writeStandIn writes a struct that has a stand-in, and leaves any other value to the encoder.
func writeStandIn(enc *jsontext.Encoder, pointer any) error {
	v := reflect.ValueOf(pointer).Elem()
	s := standInFor(v.Type())
	if s == nil {
		return errors.ErrUnsupported
	}
	if own, ok := pointer.(json.Marshaler); ok && s.withheld != nil {
		return s.writeOwnForm(enc, own)
	}
	if encodesItself(v.Type()) {
		return errors.ErrUnsupported
	}
	return jsonv2.MarshalEncode(enc, s.copy(v))
}

// copy returns a pointer to a stand-in with the fields of v, which is addressable.
func (s *standIn) copy(v reflect.Value) any {
	pointer := reflect.New(s.typ)
	for i, f := range s.fields {
		from, err := v.FieldByIndexErr(f.path)
		if err != nil {
			continue // An embedded pointer is nil.
		}
		to := pointer.Elem().Field(i)
		if f.indirect {
			to.Set(reflect.New(to.Type().Elem()))
			to = to.Elem().Field(0)
		}
		to.Set(asExported(from))
	}
	return pointer.Interface()
}

// writeOwnForm writes what a struct's MarshalJSON gives, without the withheld keys.
func (s *standIn) writeOwnForm(enc *jsontext.Encoder, own json.Marshaler) error {
	text, err := own.MarshalJSON()
	if err != nil {
		return &convertError{err}
	}
	doc, err := jsontree.Parse(string(text))
	if err != nil {
		return &convertError{err}
	}
	if doc.Is(jsontree.Object) {
		for _, key := range s.withheld {
			doc.Delete(key)
		}
	}
	return enc.WriteValue(doc.Append(nil))
}
