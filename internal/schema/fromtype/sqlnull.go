package fromtype

import (
	"database/sql"
	"database/sql/driver"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/toolreg/toolreg/internal/guard"
)

// This file tells which types the option SQLNulls holds for, and where each keeps
// its value. No driver is imported, so it goes by a type's fields and methods.

// An sqlNull is a struct that holds one value of a database, or NULL.
type sqlNull struct {
	typ    reflect.Type
	valid  []int                 // the path of the field Valid
	fields []reflect.StructField // the other fields, each with its whole path

	// hasMethod says, by direction, that the type reads or writes a JSON form of its own.
	// Where it does not, its one other field is its value.
	hasMethod [2]bool
	form      ownForm // set if it has either method

	faults [2]error // why the type cannot be used, by direction
}

// pgx scans its ranges and arrays through these methods, and not through sql.Scanner.
type (
	rangeScanner interface{ ScanNull() error }
	arrayScanner interface{ ScanIndex(int) any }
)

var sqlNulls cache[*sqlNull]

// sqlNull returns what SQLNulls makes of t or of what t points to. It returns nil
// without that option, for any other type, and for one that has a MapType.
func (r *Rules) sqlNull(t reflect.Type) *sqlNull {
	if r.nullsBy == nil {
		return nil
	}
	t = indirect(t)
	if t.Kind() != reflect.Struct || r.of(t).mapping != nil {
		return nil
	}
	n, _ := sqlNulls.get(t, func() (*sqlNull, error) { return newSQLNull(t), nil })
	return n
}

// unwrapped returns the type of the value that arguments give for t, if SQLNulls
// reads t by its field. Otherwise it returns t.
func (r *Rules) unwrapped(t reflect.Type) reflect.Type {
	n := r.sqlNull(t)
	if n == nil || n.hasMethod[input] || n.faults[input] != nil {
		return t
	}
	return n.fields[0].Type
}

// newSQLNull returns nil for a struct that does not stand for a nullable value.
func newSQLNull(t reflect.Type) *sqlNull {
	if !looksNullable(t) {
		return nil
	}
	valid, _ := t.FieldByName("Valid")
	if embedsAsPart(t, valid.Index) {
		return embedderOfNull(t)
	}
	if hasValueWhenInvalid(t) {
		return nil
	}

	n := &sqlNull{typ: t, valid: valid.Index, fields: fieldsBeside(t, valid.Index)}
	n.hasMethod[input] = hasOwn[jsonv2.UnmarshalerFrom](t) || hasOwn[jsonv2.Unmarshaler](t) || hasOwn[encoding.TextUnmarshaler](t)
	n.hasMethod[output] = hasOwn[jsonv2.Marshaler](t) || hasOwn[encoding.TextMarshaler](t)
	for dir, hasMethod := range n.hasMethod {
		if !hasMethod {
			n.faults[dir] = n.checkValueField()
		}
	}
	if n.hasMethod[input] || n.hasMethod[output] {
		n.form = n.sampleForm()
	}
	return n
}

// looksNullable reports whether t has a field Valid, and a database can scan into it.
func looksNullable(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	valid, ok := t.FieldByName("Valid")
	scans := implements[sql.Scanner](t) || implements[rangeScanner](t) || implements[arrayScanner](t)
	return ok && valid.Type.Kind() == reflect.Bool && scans
}

// embedsAsPart reports whether t has its field Valid from an embedded struct that
// is only a part of it. A mere wrapper, as struct{ sql.NullString } is, has not.
func embedsAsPart(t reflect.Type, valid []int) bool {
	for _, index := range valid[:len(valid)-1] {
		embedded := t.Field(index)
		if t.NumField() > 1 || embedded.Type.Kind() == reflect.Pointer || embedded.Tag.Get("json") != "" {
			return true
		}
		t = embedded.Type
	}
	return false
}

// embedderOfNull refuses a struct that would be read or written by the method of one
// of its parts. It returns nil for any other, which is then a struct like the rest.
func embedderOfNull(t reflect.Type) *sqlNull {
	for _, method := range []string{"MarshalJSON", "UnmarshalJSON", "MarshalText", "UnmarshalText"} {
		if lender := borrowedFrom(t, method); lender != nil {
			fault := fmt.Errorf("%s gets %s from the embedded %s, which would lose its other fields; give that field a name", typeName(t), method, lender)
			return &sqlNull{typ: t, faults: [2]error{fault, fault}}
		}
	}
	return nil
}

// hasValueWhenInvalid reports whether the database gets a value from the zero t. Valid
// is then data like any other, as in the verdict of a check that is stored as JSON.
func hasValueWhenInvalid(t reflect.Type) bool { return driverValue(reflect.New(t)) != nil }

// driverValue returns what a database is sent for the value behind a pointer, or nil if that cannot be told.
func driverValue(pointer reflect.Value) (value driver.Value) {
	valuer, ok := pointer.Interface().(driver.Valuer)
	if !ok {
		return nil
	}
	_ = guard.Catch(func() { // A sample that the method refuses tells nothing.
		if sent, err := valuer.Value(); err == nil {
			value = sent
		}
	})
	return value
}

// fieldsBeside returns the other fields of the struct that declares Valid.
func fieldsBeside(t reflect.Type, valid []int) (fields []reflect.StructField) {
	outer := valid[:len(valid)-1]
	if len(outer) > 0 {
		t = t.FieldByIndex(outer).Type
	}
	for f := range t.Fields() {
		if f.Name != "Valid" && f.Name != "_" {
			f.Index = slices.Concat(outer, f.Index)
			fields = append(fields, f)
		}
	}
	return fields
}

// hasOwn reports whether t has the one method of I, other than from an embedded
// value such as a time.Time, whose method knows nothing of Valid.
func hasOwn[I any](t reflect.Type) bool {
	return implements[I](t) && borrowedFrom(t, reflect.TypeFor[I]().Method(0).Name) == nil
}

// checkValueField returns why no field of the type can stand for its value, if none can.
func (n *sqlNull) checkValueField() error {
	refusal := func(cause string) error {
		return fmt.Errorf("%s has no JSON form of its own, and %s; give it one with MapType, or use another type", n.typ, cause)
	}
	if len(n.fields) == 0 {
		return refusal("no field for a value")
	}
	if len(n.fields) > 1 {
		var names []string
		for _, f := range n.fields {
			names = append(names, f.Name)
		}
		return refusal("its value is spread over the fields " + strings.Join(names, ", "))
	}

	value := n.fields[0]
	switch {
	case !value.IsExported() || value.Tag.Get("json") == "-" || isWithheld(value.Tag):
		return refusal("its field " + value.Name + " is kept out of JSON")
	case looksNullable(indirect(value.Type)):
		return refusal("its field " + value.Name + " can be NULL too")
	case n.isSentAsText():
		return refusal("its field " + value.Name + " is a bare number where the database has text")
	default:
		return nil
	}
}

// isSentAsText reports whether the one field is a number that only encodes the
// value, as pgtype.Time counts microseconds. A model could not know its unit.
func (n *sqlNull) isSentAsText() bool {
	t := n.fields[0].Type
	if t.PkgPath() != "" || !isInteger(t) && !isFloat(t) {
		return false
	}
	_, isText := driverValue(n.newValid()).(string)
	return isText
}

// newValid returns a pointer to a value that is not NULL, and is otherwise zero.
func (n *sqlNull) newValid() reflect.Value {
	pointer := reflect.New(n.typ)
	pointer.Elem().FieldByIndex(n.valid).SetBool(true)
	return pointer
}
