package validate

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// MayCloseEarly is for arguments that were written with one closing brace too many.
// It reports whether the spare one may be an inner object's, and not the last.
// In {"env":{"A":"1"},"B":"2"}} that depends on where B belongs.
func (s *Schema) MayCloseEarly(doc *jsontree.Node) bool {
	g, err := s.graph()
	return err != nil || g.mayCloseEarly([]*jsonschema.Schema{g.root}, doc)
}

// MayCloseEarly is the method of that name, for an object whose schema is not known.
func MayCloseEarly(object *jsontree.Node) bool { return new(graph).mayCloseEarly(nil, object) }

// mayCloseEarly does not look into arrays, where a missing brace would break the syntax.
func (g *graph) mayCloseEarly(schemas []*jsonschema.Schema, object *jsontree.Node) bool {
	for i, m := range object.Members {
		if !m.Value.Is(jsontree.Object) {
			continue
		}
		inner := g.declarations(schemas, m.Name)
		if i+1 < len(object.Members) {
			next := object.Members[i+1].Name
			if m.Value.Get(next) == nil && g.mayMoveInward(next, schemas, inner) {
				return true
			}
		}
		if g.mayCloseEarly(inner, m.Value) {
			return true
		}
	}
	return false
}

// mayMoveInward reports whether a key of an outer object would do as well in an inner one.
func (g *graph) mayMoveInward(key string, outer, inner []*jsonschema.Schema) bool {
	requires := func(s *jsonschema.Schema) bool { return slices.Contains(g.outlineOf(s).required, key) }
	if slices.ContainsFunc(outer, requires) {
		return false
	}
	return g.declarations(outer, key) == nil || g.declarations(inner, key) != nil
}

// declarations returns the subschemas that some schemas have for a property, each once.
func (g *graph) declarations(schemas []*jsonschema.Schema, name string) (found []*jsonschema.Schema) {
	for _, s := range schemas {
		for _, sub := range g.outlineOf(s).declared[name] {
			if !slices.Contains(found, sub) {
				found = append(found, sub)
			}
		}
	}
	return found
}
