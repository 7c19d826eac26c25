package args

import (
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/names"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// isItem reports whether an object can only be the one item of the list that f
// asks for. An empty one may as well stand for an empty list. One that has only
// arrays and objects under unknown keys may hold the items, as {"items": […]} does.
func (p *planner) isItem(f *validate.Fault, object *jsontree.Node) bool {
	wants, familiar := p.schema.WantsObjects(*f, object)
	return wants && (familiar || slices.ContainsFunc(object.Members, func(m jsontree.Member) bool { return !isContainer(m.Value) }))
}

// unwrap returns the arguments that all stand inside one undeclared key.
// It returns nil if that key may be a wrong name for an argument.
func (p *planner) unwrap(doc *jsontree.Node) *jsontree.Node {
	if len(doc.Members) != 1 {
		return nil
	}
	key, inner := doc.Members[0].Name, doc.Members[0].Value
	if inner.Is(jsontree.String) && validate.IsWrapperWord(key) {
		inner, _ = p.unquote(inner)
	}
	if !inner.Is(jsontree.Object) || len(inner.Members) == 0 && !validate.IsWrapperWord(key) || p.schema.Declares(key) ||
		slices.ContainsFunc(p.reserved, func(name string) bool { return names.Same(name, key) }) {
		return nil
	}
	for _, name := range p.schema.Takers(inner) {
		if inner.Get(name) == nil && (validate.IsWrapperWord(name) || !validate.IsWrapperWord(key)) {
			return nil
		}
	}
	return inner
}
