package validate

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

// An outline is what a schema, with all its parts and alternatives, says of the
// keys of an object and the items of a list.
type outline struct {
	declared map[string][]*jsonschema.Schema // a key that is only named has no schemas
	anyKey   bool                            // it describes keys that it does not name, as a map does
	required []string                        // by any of them
	patterns []jsonschema.Regexp
	items    []*jsonschema.Schema
}

func (g *graph) outlineOf(s *jsonschema.Schema) *outline {
	if o, ok := g.outlines.Load(s); ok {
		return o.(*outline)
	}
	o := &outline{declared: map[string][]*jsonschema.Schema{}}
	seen := map[*jsonschema.Schema]bool{s: true}
	for queue := []*jsonschema.Schema{s}; len(queue) > 0; queue = queue[1:] {
		g.addTo(o, queue[0])
		for sub := range sameValue(queue[0]) {
			if !seen[sub] {
				seen[sub], queue = true, append(queue, sub)
			}
		}
	}
	g.outlines.Store(s, o)
	return o
}

func (g *graph) addTo(o *outline, s *jsonschema.Schema) {
	for name, sub := range s.Properties {
		o.declared[name] = append(o.declared[name], sub)
	}
	for _, name := range g.prepared[s].named {
		o.declared[name] = slices.Clip(o.declared[name])
	}
	o.required = append(o.required, s.Required...)
	o.patterns = slices.AppendSeq(o.patterns, maps.Keys(s.PatternProperties))
	additional, _ := s.AdditionalProperties.(*jsonschema.Schema)
	for _, rest := range []*jsonschema.Schema{additional, s.UnevaluatedProperties} {
		o.anyKey = o.anyKey || rest != nil && g.allowed[rest] != 0 && (g.allowed[rest] != anyType || len(rest.Properties) > 0)
	}
	if tuple, item := itemSchemas(s); item != nil && tuple == nil {
		o.items = append(o.items, item)
	}
}

// namedKeys returns the keys that s requires, or that have a part in its dependencies.
func namedKeys(s *jsonschema.Schema) []string {
	named := slices.AppendSeq(slices.Clone(s.Required), maps.Keys(s.DependentSchemas))
	for name, others := range s.DependentRequired {
		named = append(append(named, name), others...)
	}
	for name, dependency := range s.Dependencies {
		others, _ := dependency.([]string)
		named = append(append(named, name), others...)
	}
	return named
}

// shares reports whether the outline declares a key of the object.
func (o *outline) shares(object *jsontree.Node) bool {
	return slices.ContainsFunc(object.Members, func(m jsontree.Member) bool { _, ok := o.declared[m.Name]; return ok })
}

// Declares reports whether the schema describes a key of the arguments in any
// way, under any alternative and in any letter case.
func (s *Schema) Declares(key string) bool {
	g, _ := s.graph() // it has validated
	o := g.outlineOf(g.root)
	for name := range o.declared {
		if Fold(name) == Fold(key) {
			return true
		}
	}
	return o.anyKey || slices.ContainsFunc(o.patterns, func(re jsonschema.Regexp) bool {
		ok, err := re.(*pattern.Pattern).Match(key, new(stepsPerKey))
		return ok || err != nil
	})
}

// stepsPerKey is ample for a name, and little enough for thousands of patterns.
const stepsPerKey = 2000

// Takers returns the arguments that an object may have been meant for.
func (s *Schema) Takers(object *jsontree.Node) (names []string) {
	g, _ := s.graph() // it has validated
	takes := func(sub *jsonschema.Schema) bool {
		o := g.outlineOf(sub)
		return g.allowed[sub]&typesOf[jsontree.Object] != 0 && (len(o.declared) == 0 || o.shares(object))
	}
	for name, subs := range g.outlineOf(g.root).declared {
		if slices.ContainsFunc(subs, func(sub *jsonschema.Schema) bool {
			return takes(sub) || slices.ContainsFunc(g.outlineOf(sub).items, takes)
		}) {
			names = append(names, name)
		}
	}
	return names
}

// WantsObjects reports whether f asks for a list of objects, and whether their
// schema declares a key of the given one.
func (s *Schema) WantsObjects(f Fault, object *jsontree.Node) (wants, familiar bool) {
	if f.schema == nil || !slices.Contains(f.Wanted(), "array") {
		return false, false
	}
	g, _ := s.graph() // it has validated
	for _, item := range g.outlineOf(f.schema).items {
		if o, set := g.outlineOf(item), g.allowed[item]; set&typesOf[jsontree.Object] != 0 && (set&typesOf[jsontree.Array] == 0 || len(o.declared) > 0) {
			wants, familiar = true, familiar || o.shares(object)
		}
	}
	return wants, familiar
}
