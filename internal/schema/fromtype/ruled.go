package fromtype

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/invopop/jsonschema"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// expand builds the schema of t, which is not a pointer, as the options have it.
func (b *builder) expand(t reflect.Type) *jsonschema.Schema {
	rule := b.rules.of(t)
	if rule.mapping != nil {
		b.mapped++
	}
	var s *jsonschema.Schema
	switch {
	case rule.given != nil:
		s = b.given(t, rule)
	case rule.mapping != nil:
		s = b.schema(rule.wire)
	default:
		s = b.own(t)
	}
	if rule.limitedBy != nil {
		b.limit(s, t)
	}
	if doc := b.rules.docs.Type(t); doc != "" && (s.Description == "" || rule.mapping != nil && rule.given == nil) {
		s.Description = doc
	}
	return s
}

// given returns the schema that an option gives t, if t can have it.
func (b *builder) given(t reflect.Type, rule rule) *jsonschema.Schema {
	wire := b.rules.wire(t)
	if b.rules.unwrapped(t) != t {
		b.mapped++
	}
	if b.dir == output || knownInput(wire) != nil || !decodesItself(wire) {
		probe := b.probe(wire)
		derived := probe.own(wire)
		b.learn(probe)
		b.err = cmp.Or(b.err, probe.err)
		switch admitted := rule.given.admits(derived.Type); {
		case b.dir == output && isOnlyRead(wire) && (!admitted || wire.Kind() == reflect.Struct):
			return b.own(wire)
		case !admitted:
			return b.fail(rule.givenBy.errorf("it has no room for %s, which is a JSON %s; mend its type, or use MapType", wire, derived.Type))
		}
	}

	b.limited = true
	s := rule.given.at("#")
	if rule.given.refers && (b.dir == output || t != b.root) {
		if b.hoisted[t] == "" {
			b.hoisted[t] = b.reserve(t)
			b.defs[b.hoisted[t]] = rule.given.at("#/$defs/" + b.hoisted[t])
		}
		s = &jsonschema.Schema{Ref: "#/$defs/" + b.hoisted[t], Default: s.Default}
	}
	if kind := wire.Kind(); (kind == reflect.Slice || kind == reflect.Map) && !encodesItself(wire) {
		return b.nullOnOutput(s)
	}
	return s
}

// isOnlyRead reports whether t is read in a form of its own but written by its
// kind, so that a schema of the first need not be true of the second.
func isOnlyRead(t reflect.Type) bool {
	return (t == durationType || decodesItself(t) || implements[encoding.TextUnmarshaler](t)) && !encodesItself(t)
}

// limit holds s, the schema of t, to the values of its Enum.
func (b *builder) limit(s *jsonschema.Schema, t reflect.Type) {
	rule := b.rules.of(t)
	b.limited = true
	if !slices.Contains(b.enums, t) {
		b.enums = append(b.enums, t)
	}
	var enum []any
	kinds := map[string]bool{}
	for _, member := range rule.enum[b.dir] {
		v, err := jsontree.Parse(member)
		if err != nil {
			b.fail(rule.limitedBy.errorf("a value cannot be read: %w; drop it", err))
			return
		}
		if enum = append(enum, json.RawMessage(member)); v.Kind == jsontree.Null {
			continue
		}
		kinds[v.Kind.String()] = true
		if rule.given != nil {
			if faults, _ := rule.given.valid.Value(member); faults != nil {
				b.fail(rule.limitedBy.errorf("its value %s contradicts %s; drop the value, or widen the schema:%s",
					member, rule.givenBy, validate.Explain(faults, func(s string) string { return s })))
			}
		}
		if s.Type != "" && kindOf(s.Type) != v.Kind.String() ||
			s.Enum != nil && !slices.ContainsFunc(s.Enum, func(own any) bool { return sameJSON(own, json.RawMessage(member)) }) {
			b.fail(rule.limitedBy.errorf("its value %s is not one that %s takes; drop it, or use MapType", member, t))
		}
	}
	s.Enum, s.Examples = enum, nil
	if len(kinds) == 1 && s.Type == "" && s.Ref == "" && s.Extras["type"] == nil {
		for kind := range kinds {
			s.Type = kind
		}
	}
}

// checkEnums refuses an Enum with a value that the decoder does not take back.
func (b *builder) checkEnums(options jsonv2.Options) error {
	for _, t := range b.enums {
		for _, member := range b.rules.of(t).enum[input] {
			if err := jsonv2.Unmarshal([]byte(member), reflect.New(reflect.PointerTo(t)).Interface(), options); err != nil {
				return b.rules.of(t).limitedBy.errorf("its value %s cannot be read back: %w; drop it, or use MapType", member, explain(err))
			}
		}
	}
	return nil
}

// ruledKeys adds what the options say of a map's keys to names, which the keys' wire type has given.
func (b *builder) ruledKeys(key reflect.Type, names *jsonschema.Schema) *jsonschema.Schema {
	if !b.rules.Has(key) {
		return names
	}
	s := b.schema(key)
	switch {
	case b.rules.hasNullWire(key):
		return b.fail(b.rules.optionAbout(key).errorf("the key of a map cannot be null; give the map another type of key"))
	case s.Enum != nil && s.Type == "string":
		return &jsonschema.Schema{Enum: s.Enum}
	case s.Enum != nil:
		return &jsonschema.Schema{Enum: stringified(s.Enum)}
	case b.rules.of(key).given == nil && b.rules.of(b.rules.wire(key)).given == nil:
		return names
	case names == nil || s.Type == "string":
		return s
	default:
		return b.fail(b.rules.of(key).option().errorf("a schema for numbers cannot hold for the keys of a map, which are strings; use Enum or MapType"))
	}
}

// stringified returns the JSON text of each value of an enum but null, as the option "string" has them.
func stringified(enum []any) (texts []any) {
	for _, v := range enum {
		if text, _ := jsontree.Marshal(v); string(text) != "null" { // a fault shows when the whole schema is written
			texts = append(texts, string(text))
		}
	}
	return texts
}

// checkField refuses a field for which an option could not hold.
func (b *builder) checkField(owner reflect.Type, f field) error {
	rule := b.rules.of(f.Type)
	if f.has("string") && (rule.mapping != nil || rule.given != nil || b.rules.sqlNull(f.Type) != nil) {
		return b.rules.optionAbout(f.Type).errorf(`it cannot hold under the json option "string"; drop one of them`)
	}
	for i := 1; i < len(f.path); i++ {
		if embedded := owner.FieldByIndex(f.path[:i]).Type; b.rules.Has(embedded) {
			return fmt.Errorf("%s cannot hold, since %s embeds the type and takes its fields; give that field a name",
				b.rules.optionAbout(embedded), typeName(owner))
		}
	}
	return nil
}
