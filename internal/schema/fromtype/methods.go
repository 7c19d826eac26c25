package fromtype

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/invopop/jsonschema"

	"github.com/toolreg/toolreg/internal/guard"
)

// The hooks that invopop defines.
type (
	ownSchema interface{ JSONSchema() *jsonschema.Schema }
	aliased   interface{ JSONSchemaAlias() any }
	extended  interface{ JSONSchemaExtend(*jsonschema.Schema) }

	propertyAliased interface{ JSONSchemaProperty(name string) any }
	documented      interface{ GetFieldDocString(field string) string }
)

// fieldSchema returns the schema of a field's type, or of the one that its struct
// gives in its place.
func (b *builder) fieldSchema(f field) *jsonschema.Schema {
	if hook, ok := reflect.New(f.owner).Interface().(propertyAliased); ok {
		if alias := hook.JSONSchemaProperty(f.name); alias != nil {
			b.noteSpecials(reflect.SliceOf(f.Type)) // a holder, so that the type itself is noted too
			return b.schema(reflect.TypeOf(alias))
		}
	}
	return b.schema(f.Type)
}

// docString returns the description that a field's struct gives for it, if any.
func (f field) docString() string {
	if hook, ok := reflect.New(f.owner).Interface().(documented); ok {
		return hook.GetFieldDocString(f.Name)
	}
	return ""
}

// hooked returns the schema that t gives for itself, or nil.
func (b *builder) hooked(t reflect.Type) *jsonschema.Schema {
	zero := reflect.New(t).Interface()
	if hook, ok := zero.(ownSchema); ok && borrowedFrom(t, "JSONSchema") == nil {
		b.noteSpecials(t)
		return copyOf(hook.JSONSchema())
	}
	if hook, ok := zero.(aliased); ok && borrowedFrom(t, "JSONSchemaAlias") == nil {
		b.noteSpecials(t)
		return b.schema(reflect.TypeOf(hook.JSONSchemaAlias()))
	}
	return nil
}

func extend(t reflect.Type, s *jsonschema.Schema) *jsonschema.Schema {
	if hook, ok := reflect.New(t).Interface().(extended); ok {
		hook.JSONSchemaExtend(s)
	}
	return s
}

// noteSpecials finds what the decoder needs help with inside a type that gives
// its own schema.
func (b *builder) noteSpecials(t reflect.Type) {
	probe := b.probe(t)
	probe.read(t)
	b.learn(probe)
}

// probe returns a builder for a schema of t that will not be shown.
func (b *builder) probe(t reflect.Type) *builder {
	probe := newBuilder(t, b.dir, b.rules)
	probe.open = slices.Clone(b.open)
	probe.special = b.special
	probe.mapped = b.mapped
	return probe
}

// learn takes over what a probe has found that the decoder must know.
func (b *builder) learn(probe *builder) {
	b.special = probe.special
	b.mapped = probe.mapped
	b.hasNullPointer = b.hasNullPointer || probe.hasNullPointer
	b.hasUnexported = b.hasUnexported || probe.hasUnexported
}

// copyOf copies a schema that a hook returned, since tags will add to it.
func copyOf(s *jsonschema.Schema) *jsonschema.Schema {
	c := anything()
	if s != nil {
		*c = *s
		c.Extras = map[string]any{}
		maps.Copy(c.Extras, s.Extras)
		c.Enum, c.Examples = slices.Clip(s.Enum), slices.Clip(s.Examples)
		if s.Items != nil {
			c.Items = copyOf(s.Items)
		}
	}
	return c
}

// selfDecoded returns the best schema that can be told for a type with an
// unmarshal method.
func (b *builder) selfDecoded(t reflect.Type) *jsonschema.Schema {
	for _, method := range []string{"UnmarshalJSON", "UnmarshalJSONFrom", "UnmarshalText"} {
		if embedded := borrowedFrom(t, method); embedded != nil {
			return b.fail(fmt.Errorf("%s gets %s from the embedded %s, which would leave its other fields unset; "+
				"give that field a name, or the struct its own method", typeName(t), method, embedded))
		}
	}
	switch {
	case implements[encoding.TextUnmarshaler](t) && (!decodesItself(t) || writesString(t)):
		return &jsonschema.Schema{Type: "string"}
	case t.Kind() != reflect.Struct || t != b.root && !describesFields(t):
		return anything()
	}

	// Such a method most often wraps encoding/json, which knows less than the decoder.
	outer, mapped := b.special, b.mapped
	b.special = nil
	s := b.object(t)
	if b.mapped > mapped {
		options := "MapType"
		if b.rules.nullsBy != nil {
			options = "MapType and SQLNulls"
		}
		b.fail(fmt.Errorf("%s decodes itself, so %s cannot hold for its fields; drop the method, or give the type a TypeSchema", t, options))
	}
	for _, special := range b.special {
		if special == durationType || special == urlType {
			b.fail(fmt.Errorf("%s decodes itself, so its %s cannot be read from a string; drop the method, or add a JSONSchema method", t, special))
		}
	}
	b.special = outer
	return s
}

// writesString reports whether the zero value of t is written as a JSON string.
func writesString(t reflect.Type) (ok bool) {
	_ = guard.Catch(func() { // a zero value that cannot be written tells nothing
		text, err := json.Marshal(reflect.New(t).Interface())
		ok = err == nil && text[0] == '"'
	})
	return ok
}

func describesFields(t reflect.Type) bool {
	for f := range t.Fields() {
		if f.Tag.Get("jsonschema") != "" || f.Tag.Get("description") != "" {
			return true
		}
	}
	return false
}

// borrowedFrom returns the embedded type that t has a method from, if t has
// other fields, of which that method knows nothing.
func borrowedFrom(t reflect.Type, method string) reflect.Type { return lenderOf(t, method, 0) }

func lenderOf(t reflect.Type, method string, hops int) reflect.Type {
	if t.Kind() != reflect.Struct || hops > 8 || declares(t, method) || declares(reflect.PointerTo(t), method) {
		return nil
	}
	var lender reflect.Type
	others := false
	for f := range t.Fields() {
		if _, has := reflect.PointerTo(indirect(f.Type)).MethodByName(method); has && f.Anonymous && lender == nil {
			lender = indirect(f.Type)
		} else if (f.IsExported() || f.Anonymous) && f.Tag.Get("json") != "-" {
			others = true
		}
	}
	if lender == nil || others {
		return lender
	}
	return lenderOf(lender, method, hops+1)
}

// declares reports whether a method of t is written in source. Reflection does
// not tell a promoted method from a declared one, but the compiler's mark does.
func declares(t reflect.Type, method string) bool {
	m, ok := t.MethodByName(method)
	if !ok {
		return false
	}
	fn := runtime.FuncForPC(m.Func.Pointer())
	file, _ := fn.FileLine(fn.Entry())
	return file != "<autogenerated>"
}

func decodesItself(t reflect.Type) bool {
	return implements[json.Unmarshaler](t) || implements[jsonv2.UnmarshalerFrom](t)
}

// implements reports whether t, or a pointer to it, has the methods of I.
func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}
