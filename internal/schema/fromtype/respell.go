package fromtype

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// Respell returns one text for all the ways of writing a top-level property that
// decode to equal values, such as a UUID in either letter case. It returns nil unless
// it can show that different values have different texts.
//
// It calls the methods of the program's own types.
func (d *Decoder) Respell(args, property string) *jsontree.Node {
	whole := reflect.New(d.typ)
	if d.Decode(args, whole.Interface()) != nil {
		return nil
	}
	d.moveToUTC(whole)
	value := propertyOf(whole, property)
	if !value.IsValid() || !value.CanInterface() {
		return nil
	}
	if written := d.written(value); written != nil && d.decodesTo(whole, args, property, written) {
		return written
	}
	return plainData(value)
}

// propertyOf returns the field or the element that a top-level property was decoded into.
func propertyOf(whole reflect.Value, property string) reflect.Value {
	for whole.Kind() == reflect.Pointer {
		whole = whole.Elem()
	}
	if !whole.IsValid() || decodesItself(whole.Type()) {
		return reflect.Value{}
	}
	if whole.Kind() == reflect.Map && whole.Type().Key().Kind() == reflect.String {
		return whole.MapIndex(reflect.ValueOf(property).Convert(whole.Type().Key()))
	}
	if whole.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	fields, _, _ := fieldsOf(whole.Type(), input) // The schema was derived from them.
	for _, f := range fields {
		if f.name == property {
			value, _ := whole.FieldByIndexErr(f.path)
			return value
		}
	}
	return reflect.Value{}
}

// moveToUTC gives each instant within a decoded value one spelling.
func (d *Decoder) moveToUTC(value reflect.Value) {
	switch kind := value.Kind(); {
	case kind == reflect.Pointer && !value.IsNil():
		d.moveToUTC(value.Elem())
	case value.Type() == timeType && value.CanSet():
		value.Set(reflect.ValueOf(value.Interface().(time.Time).UTC()))
	case decodesItself(value.Type()) && !d.isSQLInstant(value.Type()): // What it holds is its own affair, and may be a cycle.
	case kind == reflect.Struct:
		for i := range value.NumField() {
			d.moveToUTC(value.Field(i))
		}
	case kind == reflect.Slice || kind == reflect.Array:
		for i := range value.Len() {
			d.moveToUTC(value.Index(i))
		}
	case kind == reflect.Map && value.CanInterface():
		for key, element := range value.Seq2() {
			moved := reflect.New(element.Type()).Elem() // An element cannot be changed in place.
			moved.Set(element)
			d.moveToUTC(moved)
			value.SetMapIndex(key, moved)
		}
	}
}

// isSQLInstant reports whether t is a nullable database type such as pgtype.Timestamptz.
func (d *Decoder) isSQLInstant(t reflect.Type) bool {
	n := d.rules.sqlNull(t)
	return n != nil && n.isInstant()
}

// written returns a value as JSON, or nil.
func (d *Decoder) written(value reflect.Value) *jsontree.Node {
	pointer := reflect.New(value.Type()) // A method may have a pointer receiver.
	pointer.Elem().Set(value)
	text, _ := d.Marshal(pointer.Interface()) // No text does not parse.
	node, _ := jsontree.Parse(string(text))
	return node
}

// decodesTo reports whether args still decode to whole, with another text for one property.
func (d *Decoder) decodesTo(whole reflect.Value, args, property string, text *jsontree.Node) bool {
	doc, err := jsontree.Parse(args)
	if err != nil {
		return false
	}
	doc.Set(property, text)
	again := reflect.New(d.typ)
	if d.Decode(doc.String(), again.Interface()) != nil {
		return false
	}
	first := d.heldBy(propertyOf(whole, property))
	second := d.heldBy(propertyOf(again, property))
	return areEqual(first, second)
}

// heldBy returns the one value inside a nullable database type, since only that has
// a method Equal. It returns NULL, and any other value, as it is.
func (d *Decoder) heldBy(value reflect.Value) reflect.Value {
	holder := reflect.Indirect(value)
	if holder.Kind() != reflect.Struct {
		return value
	}
	n := d.rules.sqlNull(holder.Type())
	if n == nil || len(n.fields) != 1 || !n.fields[0].IsExported() || !holder.FieldByIndex(n.valid).Bool() {
		return value
	}
	return holder.FieldByIndex(n.fields[0].Index)
}

// areEqual compares two values by their type's method Equal, as a time and a decimal
// have, or else field by field.
func areEqual(a, b reflect.Value) bool {
	if !b.IsValid() {
		return false
	}
	if reflect.DeepEqual(a.Interface(), b.Interface()) {
		return true
	}
	a = reflect.Indirect(a)
	b = reflect.Indirect(b)
	if !a.IsValid() || !b.IsValid() {
		return false
	}
	equal := a.MethodByName("Equal")
	wanted := reflect.FuncOf([]reflect.Type{b.Type()}, []reflect.Type{reflect.TypeFor[bool]()}, false)
	return equal.IsValid() && equal.Type() == wanted && equal.Call([]reflect.Value{b})[0].Bool()
}

// plainData returns what a scalar or an array of bytes holds, whatever its methods
// write, or nil for any other value. The result is an object, so that it is not
// taken for the text of another value.
func plainData(value reflect.Value) *jsontree.Node {
	value = reflect.Indirect(value)
	var held any
	switch {
	case !value.IsValid():
		return nil
	case value.Kind() == reflect.String:
		held = []byte(value.String())
	case value.CanInt():
		held = value.Int()
	case value.CanUint():
		held = value.Uint()
	case value.Kind() == reflect.Array && value.Type().Elem().Kind() == reflect.Uint8 && value.CanAddr():
		held = value.Bytes()
	default:
		return nil
	}
	text, _ := json.Marshal(map[string]any{"decoded": held}) // Bytes and integers can be written.
	node, _ := jsontree.Parse(string(text))
	return node
}
