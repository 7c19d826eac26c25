package export

import (
	"slices"
	"strconv"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/flatten"
)

// prepareArray gives a schema of arrays an "items" that is a schema, and folds
// a tuple into it if the dialect has none.
func (w *writer) prepareArray(n *jsontree.Node, at place) (_ *jsontree.Node, told []string) {
	if !slices.Contains(flatten.Types(n), "array") && !flatten.Has(n, "items", "prefixItems") {
		return n, nil
	}
	w.count.depth = max(w.count.depth, at.depth+1)
	tuple, rest := n.Get("prefixItems").Elements(), n.Get("items")
	if i := slices.Index(tuple, flatten.False); i >= 0 {
		tuple, rest = tuple[:i], flatten.False
		n = flatten.With(n, "prefixItems", jsontree.NewArray(tuple...))
	}
	length := &jsontree.Node{Kind: jsontree.Number, Text: strconv.Itoa(len(tuple))}
	most := n.Get("maxItems")
	switch {
	case most != nil && jsontree.ParseDecimal(most.Text).Compare(jsontree.ParseDecimal(length.Text)) <= 0 && len(tuple) > 0:
		rest = flatten.False
	case rest == flatten.False:
		n = flatten.With(n, "maxItems", length)
	case rest == nil:
		rest = jsontree.NewObject()
	}

	switch {
	case len(tuple) == 0:
		n = flatten.Without(n, "prefixItems")
	case w.lacks("prefixItems"):
		told = w.leaveOut(jsontree.Member{Name: "prefixItems", Value: n.Get("prefixItems")}, n, at)
		n, rest = flatten.Without(n, "prefixItems"), w.schema.Union(append(slices.Clip(tuple), rest))
	case rest == flatten.False:
		rest = w.schema.Union(tuple) // right too for a reader that does not know "prefixItems"
	}
	if rest == flatten.False {
		rest = ofType("string") // any will do, as the array has to be empty
	}
	return flatten.With(n, "items", rest), told
}

// item writes the schema of an array's elements.
func (w *writer) item(n *jsontree.Node, array place) *jsontree.Node {
	at := array.inside("*")
	out := w.value(n, at)
	if w.typedItems && !flatten.Has(out, "type", "anyOf", "$ref") {
		w.note(at.path, "wrote an element of any type as a union of the types, which ends at two levels of arrays")
		inner := ofType("array")
		inner.Set("items", object("anyOf", jsontree.NewArray(anyButArray()...)))
		out.Set("anyOf", jsontree.NewArray(append(anyButArray(), inner)...))
	}
	return out
}

func anyButArray() []*jsontree.Node {
	return []*jsontree.Node{
		ofType("string"), ofType("number"), ofType("boolean"), ofType("null"),
		flatten.With(ofType("object"), "properties", jsontree.NewObject()),
	}
}
