package fromtype

import (
	"encoding"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/suggest"
)

// A derived schema closes each struct. One that the host gives or edits may leave
// a struct open, and the decoder would then drop a key that is no field. This file
// finds those keys, so that the call is refused and does not run without them.

var errDropped = errors.New("the key is no field of its struct")

// The limits on what one refusal lists.
const (
	maxDropped   = 64
	maxSuggested = 12
)

// A shape says which keys a value of one type has room for. It is nil for a type
// that takes any, or decodes itself.
type shape struct {
	fields   map[string]*shape // nil unless the type is a struct
	shown    []string          // the fields that the schema declares, which a refusal may name
	elements *shape            // of a slice, an array, a map, or a struct's embedded map
	open     bool              // the struct has a place for all other keys
}

// A dropCheck finds the keys of arguments that decoding would drop.
type dropCheck struct {
	root *shape
	// spare holds the properties that the host has added to the schema without a
	// field, such as a reason for middleware to read.
	spare map[string]bool
}

// A shaper works out the shapes of the types within an Input.
type shaper struct {
	rules    *Rules
	shapes   map[reflect.Type]*shape
	meant    map[string]bool // the names of fields, and of properties that a TypeSchema promises a place
	replaced bool            // some type has a schema that was not derived
}

// newDropCheck returns nil if the schema is the derived one, which lets no such key through.
func newDropCheck(in *Input, schema *jsontree.Node) *dropCheck {
	s := shaper{rules: in.rules, shapes: map[reflect.Type]*shape{}, meant: map[string]bool{}}
	check := &dropCheck{root: s.shapeOf(in.typ), spare: map[string]bool{}}
	if !s.replaced && schema.String() == string(in.Schema) {
		return nil
	}
	declared := map[string]bool{}
	for p := range document.All(schema) {
		for _, property := range p.Node.Get("properties").Fields() {
			declared[property.Name] = true
			isConstant := property.Value.Get("const") != nil // It says nothing that could be lost.
			if isConstant || !s.meant[property.Name] {
				check.spare[property.Name] = true
			}
		}
	}
	for _, own := range s.shapes {
		for name := range own.fields {
			if declared[name] {
				own.shown = append(own.shown, name)
			}
		}
	}
	return check
}

func (s *shaper) shapeOf(t reflect.Type) *shape {
	s.noteOwnSchema(t)
	t = s.rules.wire(t)
	s.noteOwnSchema(t)
	known, ok := s.shapes[t]
	if ok || knownInput(t) != nil || decodesItself(t) || implements[encoding.TextUnmarshaler](t) {
		return known
	}
	own := new(shape)
	switch t.Kind() {
	case reflect.Slice, reflect.Array, reflect.Map:
		s.shapes[t] = own
		own.elements = s.shapeOf(t.Elem())
	case reflect.Struct:
		s.shapes[t] = own
		s.addFields(own, t)
	}
	return s.shapes[t]
}

// noteOwnSchema records whether an option or a method has a say in the schema of t.
func (s *shaper) noteOwnSchema(t reflect.Type) {
	for m := range reflect.PointerTo(indirect(t)).Methods() {
		s.replaced = s.replaced || strings.HasPrefix(m.Name, "JSONSchema")
	}
	given := s.rules.of(t).given
	if given == nil {
		return
	}
	s.replaced = true
	for p := range document.All(given.doc) {
		for _, property := range p.Node.Get("properties").Fields() {
			s.meant[property.Name] = true
		}
	}
}

func (s *shaper) addFields(own *shape, t reflect.Type) {
	fields, rest, err := fieldsOf(t, input)
	own.fields = map[string]*shape{}
	own.open = rest != nil || err != nil // On an error, the type gave its own schema.
	for _, f := range fields {
		s.meant[f.name] = true
		own.fields[f.name] = s.shapeOf(f.Type)
	}
	if rest != nil && indirect(rest.Type).Kind() == reflect.Map {
		own.elements = s.shapeOf(indirect(rest.Type).Elem())
	}
}

// find returns an error for each key of valid arguments that decoding would drop, or nil.
func (c *dropCheck) find(args string) *DecodeError {
	doc, err := jsontree.ParseLean(args)
	if err != nil {
		return nil // The decoder reports it.
	}
	found := c.appendDropped(nil, c.root, doc, nil)
	if len(found) == 0 {
		return nil
	}
	for i := range len(found) - 1 {
		found[i].Next = found[i+1]
	}
	return found[0]
}

func (c *dropCheck) appendDropped(found []*DecodeError, s *shape, v *jsontree.Node, path []string) []*DecodeError {
	if s == nil {
		return found
	}
	for i, item := range v.Items {
		if len(item.Items)+len(item.Members) > 0 {
			found = c.appendDropped(found, s.elements, item, append(path, strconv.Itoa(i)))
		}
	}
	for _, m := range v.Members {
		within, isField := s.fields[m.Name]
		switch {
		case isField:
			found = c.appendDropped(found, within, m.Value, append(path, m.Name))
		case s.fields == nil || s.open:
			found = c.appendDropped(found, s.elements, m.Value, append(path, m.Name))
		case !c.spare[m.Name] && len(found) < maxDropped:
			found = append(found, &DecodeError{Path: slices.Concat(path, []string{m.Name}), Message: s.refusal(m.Name), Err: errDropped})
		}
	}
	return found
}

// refusal tells the model which keys it could have written in place of one.
func (s *shape) refusal(key string) string {
	if len(s.shown) == 0 {
		return "unknown field; leave it out"
	}
	var quoted []string
	for _, name := range suggest.Names(key, s.shown, maxSuggested) {
		quoted = append(quoted, strconv.Quote(name))
	}
	return "unknown field; the nearest fields are " + strings.Join(quoted, ", ")
}
