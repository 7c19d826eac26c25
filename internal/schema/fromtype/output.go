package fromtype

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"

	"github.com/invopop/jsonschema"
)

// An Output is a Go type as a tool's result.
type Output struct {
	// Schema holds for whatever Marshal writes. It has the shape and the
	// descriptions, but not the constraints of tags: nothing makes a handler keep
	// them. It is read-only, and nil for a result that need not be JSON.
	Schema []byte
	// Limited says that an option has put constraints in Schema, which then holds
	// only for a result that has been checked.
	Limited bool
	// Mapped counts the places where a mapping holds, or may.
	Mapped int

	writer *writer
	trail  *trail
}

var outputs cache[*Output]

// NewOutput derives the schema of t. Its error names the field at fault.
func NewOutput(t reflect.Type, rules *Rules) (*Output, error) {
	return outputs.under(rules, t, func() (*Output, error) {
		out := &Output{writer: rules.writers[output], trail: rules.writers[output].trail(reflect.PointerTo(t))}
		b, schema, err := build(t, output, rules)
		if err != nil {
			return nil, err
		}
		if t.Kind() != reflect.Interface || rules.Has(t) {
			out.Schema = schema
		}
		out.Limited = b.limited
		out.Mapped = b.mapped
		return out, nil
	})
}

// Marshal writes a result, given by a pointer to the Output's type. The pointer
// lets encoding/json find methods with pointer receivers.
//
// text is what a model reads. It differs from structured only where the result holds
// a time.Duration, which has its unit there and is nanoseconds for programs.
func (o *Output) Marshal(result any) (structured, text []byte, err error) {
	found := o.writer.search(o.trail, result)
	structured, err = o.writer.write(result, found)
	if err != nil || !found.duration {
		return structured, structured, err
	}
	text, err = marshalWith(result, o.writer.withUnits)
	return structured, text, err
}

func (b *builder) written(t reflect.Type) *jsonschema.Schema {
	if n := b.rules.sqlNull(t); n != nil {
		return b.sqlValue(n)
	}
	switch {
	case t == timeType || t == numberType:
		return knownInput(t)
	case t == durationType:
		return &jsonschema.Schema{Type: "integer", Description: "A duration in nanoseconds."}
	case t.Kind() == reflect.Interface:
		b.mapped += len(b.rules.mappings)
		if b.rules.nullsBy != nil {
			b.mapped++
		}
		return anything()
	case implements[json.Marshaler](t):
		return anything()
	case t.Implements(textMarshalerType) || t == urlType || isBareError(t):
		return &jsonschema.Schema{Type: "string"}
	case implements[encoding.TextMarshaler](t):
		return anything() // a pointer's method is passed over in a map's values
	case t.Kind() != reflect.Slice || t.Elem().Kind() != reflect.Uint8 || encodesItself(t.Elem()):
		return b.byKind(t)
	case !b.rules.maps(t.Elem()):
		return orNull(&jsonschema.Schema{Type: "string", ContentEncoding: "base64"})
	case t.Name() != "":
		return b.fail(b.rules.of(t.Elem()).mappedBy.errorf("it cannot hold in %s, which is written as base64; map that type too", t))
	default:
		return b.byKind(t)
	}
}

func encodesItself(t reflect.Type) bool {
	return implements[json.Marshaler](t) || implements[encoding.TextMarshaler](t)
}

// nullOnOutput allows for a nil pointer, slice or map in a result.
func (b *builder) nullOnOutput(s *jsonschema.Schema) *jsonschema.Schema {
	if b.dir == output {
		return orNull(s)
	}
	return s
}

func (b *builder) addResult(object *jsonschema.Schema, f field) error {
	if f.withheld {
		return nil
	}
	s := b.schema(f.Type)
	if f.has("string") && plainTypes[indirect(f.Type).Kind()] != nil && !encodesItself(indirect(f.Type)) {
		switch s = (&jsonschema.Schema{Type: "string", Enum: stringified(s.Enum)}); {
		case indirect(f.Type) != f.Type && indirect(f.Type) != f.Type.Elem():
			s = anything()
		case indirect(f.Type) != f.Type:
			s = orNull(s)
		}
	}
	s.Description = cmp.Or(b.rules.docs.Field(f.owner, f.Name), s.Description)
	for _, o := range optionsOf(f.Tag.Get("jsonschema")) {
		if o.key == "description" {
			s.Description = o.value
		}
	}
	s.Description = cmp.Or(f.docString(), f.Tag.Get("description"), f.Tag.Get("jsonschema_description"), s.Description)
	object.Properties.Set(f.name, s)
	if f.has("embed") {
		object.AdditionalProperties = nil // only some versions of encoding/json know the option
	} else if !f.has("omitempty") && !f.has("omitzero") && !f.indirect {
		object.Required = append(object.Required, f.name)
	}
	return nil
}
