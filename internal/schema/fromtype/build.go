// Package fromtype derives JSON Schemas from Go types, and decodes arguments
// into those types. The two live together because they must agree.
//
// invopop/jsonschema supplies the schema model, the plain kinds, the tag
// vocabulary and the JSONSchema hooks. This package steers it one level at a
// time, and takes over wherever its answer would differ from the decoder's.
package fromtype

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/invopop/jsonschema"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// direction says whether a schema is for what the decoder reads or for what
// encoding/json writes.
type direction uint8

const (
	input direction = iota
	output
)

type builder struct {
	dir     direction
	rules   *Rules
	root    reflect.Type
	open    []reflect.Type          // being built, outermost first
	names   map[reflect.Type]string // of the recursive types, in defs
	defs    jsonschema.Definitions
	special []reflect.Type // that the decoder needs help with
	count   int
	err     error

	hoisted  map[reflect.Type]string // the names in defs of given schemas that have references
	nullable []*jsonschema.Schema    // that get their null last, since tags need a single type
	enums    []reflect.Type
	mapped   int  // how many places have a mapping
	limited  bool // by a schema or an enum that an option gave

	hasNullPointer bool // to a nullable database type
	hasUnexported  bool // an embedded struct that JSON sees under a name
}

func newBuilder(root reflect.Type, dir direction, rules *Rules) *builder {
	return &builder{
		dir: dir, rules: rules, root: root,
		names: map[reflect.Type]string{}, hoisted: map[reflect.Type]string{}, defs: jsonschema.Definitions{},
	}
}

func build(t reflect.Type, dir direction, rules *Rules) (*builder, []byte, error) {
	b := newBuilder(t, dir, rules)
	if dir == input {
		b.root = indirect(t)
	}
	s := b.schema(t)
	if b.err != nil {
		return nil, nil, b.err
	}
	for _, sub := range b.nullable {
		if sub != s { // the arguments themselves are never null
			*sub = *orNull(new(*sub))
		}
	}
	if len(b.defs) > 0 {
		s.Definitions = b.defs
	}
	text, err := json.Marshal(s)
	if err != nil {
		return nil, nil, fmt.Errorf("the schema of %s cannot be written: %w", t, err)
	}
	doc, err := jsontree.Parse(string(text))
	if err != nil {
		return nil, nil, fmt.Errorf("the schema of %s cannot be read: %w", t, err)
	}
	for p := range document.All(doc) {
		slices.SortStableFunc(p.Node.Members, func(a, b jsontree.Member) int { return readingOrder[a.Name] - readingOrder[b.Name] })
	}
	return b, doc.Append(nil), nil
}

// readingOrder puts what a value is before its details.
var readingOrder = map[string]int{"type": -3, "title": -2, "description": -1, "additionalProperties": 1, "$defs": 2}

func (b *builder) fail(err error) *jsonschema.Schema {
	if b.err == nil {
		b.err = err
	}
	return anything()
}

// anything returns the schema {}. Without Extras, invopop would write true,
// which providers refuse.
func anything() *jsonschema.Schema { return &jsonschema.Schema{Extras: map[string]any{}} }

// schema returns the schema of a value of type t.
func (b *builder) schema(t reflect.Type) *jsonschema.Schema {
	b.count++
	if b.count > document.MaxSubschemas || len(b.open) > 2*jsontree.MaxDepth {
		b.fail(fmt.Errorf("the schema of %s is too large; use a smaller type", b.root))
	}
	if b.err != nil {
		return anything()
	}
	if indirect(t).Kind() == reflect.Pointer {
		return b.fail(fmt.Errorf("%s has no JSON form", t))
	}
	rule := b.rules.of(t)
	if rule.mapping != nil && rule.typ.Kind() == reflect.Pointer && t != rule.typ && (t.Kind() != reflect.Pointer || t.Elem() != rule.typ) {
		return b.fail(rule.mappedBy.errorf("it does not hold for a %s; map the type itself, which holds for its pointers too", t))
	}

	if t.Kind() == reflect.Pointer && b.rules.sqlNull(t) != nil {
		b.hasNullPointer = true
	}

	s := b.inlineOrRef(indirect(t))
	switch null := b.rules.takesNull(t); {
	case b.dir == output && (null || t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface && rule.mapping != nil):
		return orNull(s)
	case null:
		b.nullable = append(b.nullable, s)
	}
	return s
}

// inlineOrRef returns the schema of t, which is not a pointer: inline, unless t contains itself.
func (b *builder) inlineOrRef(t reflect.Type) *jsonschema.Schema {
	if slices.Contains(b.open, t) && (t == b.root || b.dir == input && t == b.rules.wire(b.root)) {
		return &jsonschema.Schema{Ref: "#"}
	}
	if slices.Contains(b.open, t) && t.Name() != "" && b.names[t] == "" {
		b.names[t] = b.reserve(t)
	}
	if b.names[t] == "" {
		b.open = append(b.open, t)
		s := b.expand(t)
		b.open = b.open[:len(b.open)-1]
		if b.names[t] == "" {
			return s
		}
		b.defs[b.names[t]] = s
	}
	return &jsonschema.Schema{Ref: "#/$defs/" + b.names[t]}
}

var notInName = regexp.MustCompile(`\[.*|[^A-Za-z0-9_]`)

// reserve gives t a place in $defs. Generic instances and types from different
// packages can share a name, so later ones are numbered.
func (b *builder) reserve(t reflect.Type) string {
	base := notInName.ReplaceAllString(t.Name(), "")
	name := base
	for n := 2; name == "" || b.defs[name] != nil; n++ {
		name = base + strconv.Itoa(n)
	}
	b.defs[name] = anything()
	return name
}

// own builds the schema that t has without an option. It is not a pointer.
func (b *builder) own(t reflect.Type) *jsonschema.Schema {
	if b.dir == output {
		return b.written(t)
	}
	if needsHelp(t) && !slices.Contains(b.special, t) {
		b.special = append(b.special, t)
	}
	if s := b.hooked(t); s != nil {
		return extend(t, s)
	}
	return extend(t, b.read(t))
}

// read returns the schema of what the decoder takes for t.
func (b *builder) read(t reflect.Type) *jsonschema.Schema {
	if s := knownInput(t); s != nil {
		return s
	}
	if n := b.rules.sqlNull(t); n != nil {
		return b.sqlValue(n)
	}
	switch {
	case decodesItself(t) || implements[encoding.TextUnmarshaler](t):
		return b.selfDecoded(t)
	case t.Kind() == reflect.Interface && t.NumMethod() > 0:
		return b.fail(fmt.Errorf("the interface %s cannot be decoded; use a concrete type, any or json.RawMessage", t))
	case t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		return &jsonschema.Schema{Type: "string", ContentEncoding: "base64", Pattern: validate.Base64Pattern}
	default:
		return b.byKind(t)
	}
}

// byKind returns the schema of a type that has no JSON methods.
func (b *builder) byKind(t reflect.Type) *jsonschema.Schema {
	switch t.Kind() {
	case reflect.Struct:
		return b.object(t)
	case reflect.Map:
		return b.nullOnOutput(b.dictionary(t))
	case reflect.Slice:
		return b.nullOnOutput(&jsonschema.Schema{Type: "array", Items: b.schema(t.Elem())})
	case reflect.Array:
		n := uint64(t.Len())
		return &jsonschema.Schema{Type: "array", Items: b.schema(t.Elem()), MinItems: &n, MaxItems: &n}
	case reflect.Interface:
		return anything()
	}
	plain, ok := plainTypes[t.Kind()]
	if !ok {
		return b.fail(fmt.Errorf(`%s has no JSON form; use another type, or leave the field out with json:"-"`, t))
	}
	s := (&jsonschema.Reflector{Anonymous: true, DoNotReference: true}).ReflectFromType(plain)
	s.Version, s.Definitions = "", nil
	if b.dir == input {
		s.Minimum, s.Maximum = integerBounds(plain)
	}
	return s
}

func (b *builder) dictionary(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", AdditionalProperties: b.schema(t.Elem())}
	key := t.Key()
	if b.rules.of(key).mapping != nil {
		key = b.rules.wire(key)
	}
	switch {
	case b.dir == input && implements[encoding.TextUnmarshaler](key):
	case b.dir == output && key.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
	case b.dir == input && key == durationType:
		b.special = append(b.special, key)
		s.PropertyNames = &jsonschema.Schema{Pattern: durationPattern}
	case key.Kind() == reflect.String:
	case isInteger(key):
		s.PropertyNames = &jsonschema.Schema{Pattern: integerPattern(key)}
	default:
		return b.fail(fmt.Errorf("the keys of %s have no JSON form; use strings, integers or a text marshaler", t))
	}
	s.PropertyNames = b.ruledKeys(t.Key(), s.PropertyNames)
	return s
}

func (b *builder) object(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
	fields, rest, err := fieldsOf(t, b.dir)
	if err == nil && b.dir == input {
		err = checkDecodable(t)
	}
	if err != nil {
		return b.fail(err)
	}
	if rest != nil {
		s.AdditionalProperties = anything()
		if indirect(rest.Type).Kind() == reflect.Map {
			s.AdditionalProperties = b.schema(indirect(rest.Type).Elem())
		}
	}
	add := b.addArgument
	if b.dir == output {
		add = b.addResult
	}
	for _, f := range fields {
		if b.err != nil {
			break
		}
		if !f.IsExported() {
			b.hasUnexported = true
		}
		if err := cmp.Or(b.checkField(t, f), add(s, f)); err != nil || b.err != nil {
			b.err = f.errorf("%w", cmp.Or(b.err, err))
		}
	}
	return s
}

// checkDecodable asks the decoder what it thinks of a struct's json tags.
func checkDecodable(t reflect.Type) error {
	if decodesItself(t) || isEmptyStruct(t) {
		return nil
	}
	err := jsonv2.Unmarshal([]byte("{}"), reflect.New(t).Interface())
	if semantic, ok := errors.AsType[*jsonv2.SemanticError](err); ok && semantic.Err != nil {
		return fmt.Errorf("%s cannot be decoded: %w; mend its json tags, or leave the field out with json:\"-\"", typeName(semantic.GoType), semantic.Err)
	}
	return err
}

// isEmptyStruct reports whether t has blank fields and no others. The decoder
// refuses such a struct, though it is how a tool without arguments is tagged.
func isEmptyStruct(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() == 0 {
		return false
	}
	for f := range t.Fields() {
		if f.Name != "_" {
			return false
		}
	}
	return !decodesItself(t) && !implements[encoding.TextUnmarshaler](t)
}
