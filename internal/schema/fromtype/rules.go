package fromtype

import (
	"cmp"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/toolreg/toolreg/internal/schema/doccomment"
)

// An Option is one thing that a host says about types. It has one of schema,
// values, mapping, source and sqlNulls.
type Option struct {
	name  string
	Place string // where the host made it, for errors

	typ     reflect.Type // without its pointers
	schema  func() (*given, error)
	values  []any // each is a pointer to a pointer to typ, so that a mapping of either holds
	mapping *mapping
	source  func() (*doccomment.Tree, error)

	sqlNulls bool
}

func optionFor[T any](name string) *Option {
	t := reflect.TypeFor[T]()
	return &Option{name: fmt.Sprintf("%s[%s]", name, t), typ: indirect(t)}
}

// SchemaOption gives T a schema.
func SchemaOption[T any](text string) *Option {
	o := optionFor[T]("TypeSchema")
	o.schema = sync.OnceValues(func() (*given, error) { return readGiven(text) })
	return o
}

// EnumOption limits T to the values.
func EnumOption[T any](values []T) *Option {
	o := optionFor[T]("Enum")
	o.values = make([]any, len(values))
	for i, v := range values {
		o.values[i] = new(&v)
	}
	return o
}

// MapOption has T shown, read and written as Wire.
func MapOption[T, Wire any](read func(Wire) (T, error), write func(T) (Wire, error)) *Option {
	o := optionFor[T]("MapType")
	o.mapping = newMapping(read, write)
	return o
}

// DocsOption takes descriptions from the doc comments in source.
func DocsOption(source fs.FS) *Option {
	return &Option{name: "DocComments", source: sync.OnceValues(func() (*doccomment.Tree, error) { return doccomment.Load(source) })}
}

// SQLNullsOption has nullable database types shown, read and written as their value or null.
func SQLNullsOption() *Option { return &Option{name: "SQLNulls", sqlNulls: true} }

func (o *Option) String() string { return o.name + " at " + o.Place }

func (o *Option) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", o, fmt.Errorf(format, args...))
}

// Rules are the options of one tool, checked against each other. They are read-only.
type Rules struct {
	types    map[reflect.Type]rule
	mappings []*mapping
	docs     doccomment.Trees
	writers  [2]*writer // by direction
	nullsBy  *Option    // the SQLNulls, if there is one

	unmarshalers *jsonv2.Unmarshalers
}

// A rule is what the options say of one type.
type rule struct {
	*mapping
	given *given
	enum  [2][]string // as JSON, by direction

	mappedBy, givenBy, limitedBy *Option
}

// noRules are shared, and so is what is derived under them.
var noRules = &Rules{}

func init() { noRules.addWriters() }

func (r *Rules) addWriters() {
	r.writers = [2]*writer{input: newWriter(r, input), output: newWriter(r, output)}
}

// NewRules joins options. Its error names the option at fault.
func NewRules(options []*Option) (*Rules, error) {
	if len(options) == 0 {
		return noRules, nil
	}
	r := &Rules{types: map[reflect.Type]rule{}}
	for _, o := range options {
		if err := r.add(o); err != nil {
			return nil, err
		}
	}
	for _, m := range r.mappings {
		if r.types[r.wire(m.typ)].mapping != nil {
			return nil, r.of(m.typ).mappedBy.errorf("its wire type leads back to a type that is mapped; give it a wire type of its own")
		}
	}
	for _, m := range r.mappings {
		r.unmarshalers = jsonv2.JoinUnmarshalers(r.unmarshalers, m.unmarshalers(r.hasNullWire(m.typ)))
	}
	if r.nullsBy != nil {
		r.unmarshalers = jsonv2.JoinUnmarshalers(r.unmarshalers, jsonv2.UnmarshalFromFunc(r.readSQLNull))
	}
	if slices.ContainsFunc(looseTypes, r.maps) {
		r.unmarshalers = jsonv2.JoinUnmarshalers(r.unmarshalers, unmapped)
	}
	r.addWriters()
	for _, o := range options { // last, since a mapping says how the values are written
		if err := r.addEnum(o); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Rules) add(o *Option) error {
	rule := r.types[o.typ]
	switch {
	case o.sqlNulls:
		r.nullsBy = o
		return nil
	case o.source != nil:
		tree, err := o.source()
		if err != nil {
			return o.errorf("%w", err)
		}
		r.docs = append(r.docs, tree)
		return nil
	case o.schema != nil:
		g, err := o.schema()
		if err != nil {
			return o.errorf("%w: %w; mend it", ErrGivenSchema, err)
		}
		if rule.given != nil && !g.equal(rule.given) {
			return contradiction(o, rule.givenBy)
		}
		rule.given, rule.givenBy = g, o
	case o.mapping != nil:
		switch m := o.mapping; {
		case m.funcs[0].IsNil() || m.funcs[1].IsNil():
			return o.errorf("read or write is nil; pass both, and have one that is not needed return an error")
		case rule.mapping == nil:
			rule.mapping = m
			rule.mappedBy = o
			r.mappings = append(r.mappings, m)
		case m.funcs != rule.funcs:
			return contradiction(o, rule.mappedBy)
		}
	}
	r.types[o.typ] = rule
	return nil
}

func (r *Rules) addEnum(o *Option) error {
	if o.values == nil {
		return nil
	}
	if len(o.values) == 0 {
		return o.errorf("it has no values, so nothing would be valid; list them")
	}
	var enum [2][]string
	for dir, w := range r.writers {
		seen := map[string]bool{}
		for _, v := range o.values {
			text, err := w.marshal(v)
			if err != nil {
				return o.errorf("a value cannot be written as JSON: %w; drop it", err)
			}
			if !seen[string(text)] {
				seen[string(text)], enum[dir] = true, append(enum[dir], string(text))
			}
		}
	}
	sorted := func(enum [2][]string) []string { return slices.Sorted(slices.Values(enum[input])) }
	rule := r.types[o.typ]
	if rule.limitedBy == nil {
		rule.enum, rule.limitedBy = enum, o
	} else if !slices.Equal(sorted(enum), sorted(rule.enum)) {
		return contradiction(o, rule.limitedBy)
	}
	r.types[o.typ] = rule
	return nil
}

func contradiction(o, earlier *Option) error {
	return o.errorf("it contradicts %s; keep one of them", earlier)
}

func (r *Rules) of(t reflect.Type) rule { return r.types[indirect(t)] }

// option returns one of the options that made the rule, or nil.
func (r rule) option() *Option { return cmp.Or(r.mappedBy, r.givenBy, r.limitedBy) }

// Has reports whether an option is about t.
func (r *Rules) Has(t reflect.Type) bool { return r.optionAbout(t) != nil }

// optionAbout returns one of the options that hold for t, or nil.
func (r *Rules) optionAbout(t reflect.Type) *Option {
	if r.sqlNull(t) != nil {
		return r.nullsBy
	}
	return r.of(t).option()
}

// maps reports whether a mapping holds for t itself, or for its keys.
func (r *Rules) maps(t reflect.Type) bool {
	return r.of(t).mapping != nil || t.Kind() == reflect.Map && r.of(t.Key()).mapping != nil
}

// wire returns the type, without pointers, that stands for t in JSON.
func (r *Rules) wire(t reflect.Type) reflect.Type {
	t = r.unwrapped(t)
	for range r.mappings { // no chain is longer, unless it is a loop
		if m := r.of(t).mapping; m != nil {
			t = r.unwrapped(m.wire)
		}
	}
	return indirect(t)
}

// hasPointerWire reports whether t is mapped to a pointer, by however many steps.
func (r *Rules) hasPointerWire(t reflect.Type) bool {
	m := r.of(t).mapping
	return m != nil && (m.wire.Kind() == reflect.Pointer || r.hasPointerWire(m.wire))
}

// hasNullWire reports whether what stands for t in JSON is a pointer or a nullable database type.
func (r *Rules) hasNullWire(t reflect.Type) bool {
	m := r.of(t).mapping
	if m == nil {
		return r.sqlNull(t) != nil
	}
	return m.wire.Kind() == reflect.Pointer || r.hasNullWire(m.wire)
}

// takesNull reports whether the options make null a value of t.
func (r *Rules) takesNull(t reflect.Type) bool {
	if enum := r.of(t).enum[input]; enum != nil {
		return slices.Contains(enum, "null")
	}
	return r.hasNullWire(t)
}

// MethodDoc returns the doc comment of a method of t, which t may have by embedding.
func (r *Rules) MethodDoc(t reflect.Type, method string) string {
	if r.docs == nil {
		return ""
	}
	for level, hops := []reflect.Type{indirect(t)}, 0; hops < 8; hops++ {
		var next []reflect.Type
		for _, t := range level {
			if doc := r.docs.Method(t, method); doc != "" || t.Kind() != reflect.Struct || declares(t, method) || declares(reflect.PointerTo(t), method) {
				return doc
			}
			for f := range t.Fields() {
				if _, has := reflect.PointerTo(indirect(f.Type)).MethodByName(method); has && f.Anonymous {
					next = append(next, indirect(f.Type))
				}
			}
		}
		level = next
	}
	return ""
}

// FuncDoc returns the doc comment of the function that the runtime calls by this name.
func (r *Rules) FuncDoc(linked string, param reflect.Type) string {
	return r.docs.Func(linked, indirect(param))
}
