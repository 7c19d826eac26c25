package args

import (
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// isItem reports whether an object can only be the one item of the list that f
// asks for. An empty one may as well stand for an empty list. One that has only
// arrays and objects under unknown keys may hold the items, as {"items": […]} does.
func (p *planner) isItem(f *validate.Fault, object *jsontree.Node) bool {
	wants, familiar := p.schema.WantsObjects(*f, object)
	return wants && (familiar || slices.ContainsFunc(object.Members, func(m jsontree.Member) bool { return !isContainer(m.Value) }))
}

// isWrapperWord reports whether a key is one under which APIs carry a call's arguments.
func isWrapperWord(key string) bool {
	return slices.Contains([]string{"arguments", "args", "kwargs", "parameters", "params", "input", "inputs", "properties"}, strings.ToLower(key))
}

// unwrap returns the arguments that all stand inside one undeclared key.
// It returns nil if that key may be a wrong name for an argument.
func (p *planner) unwrap(doc *jsontree.Node) *jsontree.Node {
	if len(doc.Members) != 1 {
		return nil
	}
	key, inner := doc.Members[0].Name, doc.Members[0].Value
	if inner.Is(jsontree.String) && isWrapperWord(key) {
		inner, _ = p.unquote(inner)
	}
	if !inner.Is(jsontree.Object) || len(inner.Members) == 0 && !isWrapperWord(key) || p.schema.Declares(key) ||
		slices.ContainsFunc(p.reserved, func(name string) bool { return strings.EqualFold(name, key) }) {
		return nil
	}
	for _, name := range p.schema.Takers(inner) {
		if inner.Get(name) == nil && (isWrapperWord(name) || !isWrapperWord(key)) {
			return nil
		}
	}
	return inner
}
