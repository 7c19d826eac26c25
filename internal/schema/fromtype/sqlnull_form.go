package fromtype

import (
	"encoding"
	"reflect"
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/jsontree"
)

// This file gives a nullable database type its schema. Reflection cannot tell what
// a type's own JSON methods take, so that is learnt from samples that they write.

// An ownForm is the JSON that a nullable type's own methods read and write.
type ownForm struct {
	zero *jsontree.Node // the zero value that is not NULL; nil if it cannot be written
	// types are the JSON types that were written, that of zero first. There are two
	// for pgtype.Numeric, whose NaN and infinities are strings.
	types []string
	// isField says that the form is that of the one field, a string, number or boolean.
	isField bool
}

// A textForm is a kind of string.
type textForm struct {
	format, pattern, example string
	maxLength                *uint64
}

const (
	coordinate = `[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?`

	zeroInstant = "0001-01-01T00:00:00Z"
)

// textForms are known by how their zero values are written.
var textForms = map[string]textForm{
	zeroInstant:                            {format: "date-time"},
	"0001-01-01":                           {format: "date"},
	"00000000-0000-0000-0000-000000000000": {format: "uuid"},

	// pgtype.Timestamp reads an offset too, and drops it on the way to the database.
	"0001-01-01T00:00:00": {
		pattern: `^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?Z?$`,
		example: "2024-05-17T09:30:00",
	},
	// pgtype.Point takes any first and last character for a bracket, so "11,22" would be (1,2).
	"(0,0)": {pattern: `^\(` + coordinate + `,` + coordinate + `\)$`, example: "(1.5,2)"},
	// A decimal reads an exponent too, and "1e999999999" would be written back in full.
	// It reads its digits in quadratic time, so it gets no more of them than a number may have.
	"0": {pattern: `^-?[0-9]+(\.[0-9]+)?$`, maxLength: new(uint64(jsontree.MaxNumberLength))},
}

// sampleForm has the type write its zero value, and then one with each scalar field set.
func (n *sqlNull) sampleForm() ownForm {
	zero := n.written(n.newSample())
	if zero == nil {
		return ownForm{}
	}
	form := ownForm{zero: zero, types: []string{zero.Kind.String()}}
	for _, f := range n.fields {
		sample := n.newSample()
		field := sample.Elem().FieldByIndex(f.Index)
		if !setNonZero(field) {
			continue
		}
		text := n.written(sample)
		if text == nil {
			continue
		}
		if !slices.Contains(form.types, text.Kind.String()) {
			form.types = append(form.types, text.Kind.String())
		}
		form.isField = len(n.fields) == 1 && isBareScalar(f.Type) && sameJSON(text.Value(), field.Interface())
	}
	return form
}

// newSample is newValid with nothing nil, since nil would be written as null.
func (n *sqlNull) newSample() reflect.Value {
	pointer := n.newValid()
	for _, f := range n.fields {
		field := pointer.Elem().FieldByIndex(f.Index)
		if !field.CanSet() {
			continue
		}
		switch f.Type.Kind() {
		case reflect.Pointer:
			field.Set(reflect.New(f.Type.Elem()))
		case reflect.Slice:
			field.Set(reflect.MakeSlice(f.Type, 0, 0))
		case reflect.Map:
			field.Set(reflect.MakeMap(f.Type))
		}
	}
	return pointer
}

// setNonZero sets a scalar field, and reports whether it is one.
func setNonZero(field reflect.Value) bool {
	switch {
	case !field.CanSet():
		return false
	case field.Kind() == reflect.Bool:
		field.SetBool(true)
	case field.Kind() == reflect.String:
		field.SetString("a")
	case isInteger(field.Type()) || isFloat(field.Type()):
		field.Set(reflect.ValueOf(1).Convert(field.Type()))
	default:
		return false
	}
	return true
}

// isBareScalar reports whether t is read and written by its kind alone.
func isBareScalar(t reflect.Type) bool {
	hasMethod := encodesItself(t) || decodesItself(t) || implements[encoding.TextUnmarshaler](t)
	return plainTypes[t.Kind()] != nil && knownInput(t) == nil && !hasMethod
}

// written returns the JSON of a sample, or nil if that is null or cannot be had.
// A type that only reads a form of its own is taken to read that of its field.
func (n *sqlNull) written(sample reflect.Value) (node *jsontree.Node) {
	if n.faults[output] != nil {
		return nil
	}
	if !n.hasMethod[output] {
		sample = sample.Elem().FieldByIndex(n.fields[0].Index).Addr()
	}
	_ = guard.Catch(func() { // A sample that the method refuses tells nothing.
		text, _ := jsontree.Marshal(sample.Interface()) // No text does not parse.
		node, _ = jsontree.Parse(string(text))
	})
	if node.Is(jsontree.Null) {
		return nil
	}
	return node
}

// isInstant reports whether the type's own form is a time with an offset.
func (n *sqlNull) isInstant() bool { return n.form.zero.Str() == zeroInstant }

// hasFormOfField reports whether the type's methods read and write what its one field
// would under the rules. They know of no mapping.
func (n *sqlNull) hasFormOfField(rules *Rules) bool {
	return n.form.isField && !rules.maps(n.fields[0].Type)
}

// sqlValue returns the schema of the values of n other than null.
func (b *builder) sqlValue(n *sqlNull) *jsonschema.Schema {
	switch {
	case n.faults[b.dir] != nil:
		return b.fail(b.rules.nullsBy.errorf("%w", n.faults[b.dir]))
	case !n.hasMethod[b.dir]:
		b.mapped++
		return b.schema(n.fields[0].Type)
	case b.rules.of(n.typ).given != nil:
		return anything() // The host's schema takes its place.
	case n.form.zero == nil:
		return b.fail(b.rules.nullsBy.errorf("%s has JSON methods, and its zero value does not show which JSON type they take; give it a TypeSchema", n.typ))
	case n.hasFormOfField(b.rules):
		return b.schema(n.fields[0].Type)
	case b.dir == input:
		return n.form.argumentSchema()
	default:
		return n.resultSchema()
	}
}

// argumentSchema admits the usual values only, and so no NaN and no infinite date.
func (f ownForm) argumentSchema() *jsonschema.Schema {
	text := textForms[f.zero.Str()]
	s := &jsonschema.Schema{Type: f.types[0], Format: text.format, Pattern: text.pattern, MaxLength: text.maxLength}
	if text.example != "" {
		s.Examples = []any{text.example}
	}
	if f.zero.Is(jsontree.Array) {
		s.Items = anything()
	}
	return s
}

// resultSchema holds for the unusual values too, since a database may have them.
func (n *sqlNull) resultSchema() *jsonschema.Schema {
	if len(n.form.types) > 1 {
		return &jsonschema.Schema{Extras: map[string]any{"type": slices.Clone(n.form.types)}}
	}
	s := &jsonschema.Schema{Type: n.form.types[0]}
	if len(n.fields) == 1 { // A second field marks values such as the date "infinity".
		s.Format = textForms[n.form.zero.Str()].format
	}
	return s
}
