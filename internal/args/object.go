package args

import (
	"slices"
	"strconv"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// Object returns the JSON object that text stands for, whatever its tool: text itself,
// or text with its syntax repaired, or else "{}". It is for a conversation's history,
// so neither Exact nor MaxBytes applies.
func (r *Rules) Object(text string) string {
	doc, err := jsontree.ParseLean(text)
	if doc.Is(jsontree.String) { // The arguments were encoded twice.
		text = doc.Text
		doc, err = jsontree.ParseLean(text)
	}
	if err != nil {
		repairing := Rules{Filter: r.Filter}
		c := repairing.newCheck(nil)
		defer c.arena.Release()
		doc, _, _ = c.read(text)
	}
	switch {
	case !doc.Is(jsontree.Object) || overflowsFloat(doc):
		return "{}"
	case err != nil:
		return doc.String()
	default:
		return text
	}
}

// overflowsFloat reports whether n holds a number that a server's parser would refuse.
func overflowsFloat(n *jsontree.Node) bool {
	if n.Is(jsontree.Number) {
		_, err := strconv.ParseFloat(n.Text, 64)
		return err != nil
	}
	return slices.ContainsFunc(n.Items, overflowsFloat) ||
		slices.ContainsFunc(n.Members, func(m jsontree.Member) bool { return overflowsFloat(m.Value) })
}
