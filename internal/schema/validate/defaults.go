package validate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// WithDefaults returns valid arguments with the schema's default for each property
// that is absent, at any depth. It passes over a default that is null or breaks its
// own schema. The arguments come back as they are if there is nothing to add, or if
// the schema would refuse them with the defaults.
func (s *Schema) WithDefaults(args string) string {
	if !s.hasDefaults {
		return args
	}
	g, err := s.graph()
	if err != nil {
		return args
	}
	doc, err := jsontree.Parse(args)
	if err != nil {
		return args
	}
	budget := NewBudget(doc, len(args))
	f := filler{check: check{walk: walk{graph: g, steps: budget.checking, matching: budget.matching}}}
	f.visit(g.root, doc, map[*jsonschema.Schema]bool{})
	if len(f.additions) == 0 || f.check.err != nil {
		return args
	}
	for _, add := range f.additions {
		if add.object.Get(add.member.Name) == nil { // Two parts may each have a default.
			add.object.Members = append(add.object.Members, add.member)
		}
	}
	filled := doc.String()
	faults, err := s.Value(filled)
	if faults != nil || err != nil {
		return args
	}
	return filled
}

// A filler finds the defaults that a document lacks. They are added afterwards,
// so that none of them decides which alternative of a union holds.
type filler struct {
	check     check
	additions []addition
	defaults  map[*jsonschema.Schema]*jsontree.Node // nil for a schema without a usable one
}

type addition struct {
	object *jsontree.Node
	member jsontree.Member
}

// visit finds the defaults that s gives v. seen holds the subschemas that v has met already.
func (f *filler) visit(s *jsonschema.Schema, v *jsontree.Node, seen map[*jsonschema.Schema]bool) {
	f.check.charge(1)
	if s == nil || seen[s] || f.check.err != nil {
		return
	}
	seen[s] = true
	tuple, rest := itemSchemas(s)
	for i, item := range v.Items {
		if i < len(tuple) {
			f.visitChild(tuple[i], item)
		} else {
			f.visitChild(rest, item)
		}
	}
	if v.Is(jsontree.Object) {
		f.visitObject(s, v)
	}
	for _, part := range f.partsFor(s, v) {
		f.visit(part, v, seen)
	}
}

func (f *filler) visitChild(s *jsonschema.Schema, v *jsontree.Node) {
	if s != nil && (v.Is(jsontree.Object) || v.Is(jsontree.Array)) {
		f.visit(s, v, map[*jsonschema.Schema]bool{})
	}
}

func (f *filler) visitObject(s *jsonschema.Schema, object *jsontree.Node) {
	additional, _ := s.AdditionalProperties.(*jsonschema.Schema)
	for _, m := range object.Members {
		f.visitChild(cmp.Or(s.Properties[m.Name], additional), m.Value)
	}
	f.check.charge(len(s.Properties) / 8)
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		value := f.defaultOf(s.Properties[name])
		if value != nil && f.check.index.get(object, name) == nil {
			f.check.charge(value.Count() + len(value.Text)/64)
			f.additions = append(f.additions, addition{object, jsontree.Member{Name: name, Value: value}})
		}
	}
}

// partsFor returns the parts of s that hold for v: all that must, and the first
// alternative that matches.
func (f *filler) partsFor(s *jsonschema.Schema, v *jsontree.Node) []*jsonschema.Schema {
	matches := func(sub *jsonschema.Schema) bool { return f.check.matches(sub, v, nil) }
	parts := append([]*jsonschema.Schema{s.Ref}, s.AllOf...)
	for _, union := range [][]*jsonschema.Schema{s.AnyOf, s.OneOf} {
		i := slices.IndexFunc(union, matches)
		if i >= 0 {
			parts = append(parts, union[i])
		}
	}
	switch {
	case s.If == nil:
		return parts
	case matches(s.If):
		return append(parts, s.Then)
	default:
		return append(parts, s.Else)
	}
}

// defaultOf returns the usable default of a property, which may be that of its $ref.
func (f *filler) defaultOf(s *jsonschema.Schema) *jsontree.Node {
	value, known := f.defaults[s]
	if known {
		return value
	}
	stated := s.Default
	if stated == nil && s.Ref != nil {
		stated = s.Ref.Default
	}
	if stated != nil && *stated != nil {
		text, _ := jsontree.Marshal(*stated)    // It was read from JSON.
		value, _ = jsontree.Parse(string(text)) // So it parses.
	}
	if value != nil && !f.check.matches(s, value, nil) {
		value = nil
	}
	if f.defaults == nil {
		f.defaults = map[*jsonschema.Schema]*jsontree.Node{}
	}
	f.defaults[s] = value
	return value
}
