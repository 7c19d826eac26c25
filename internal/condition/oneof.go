package condition

import (
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// An alternative passes a value that its keywords do not speak of. Under "oneOf" that
// makes a second match, which turns doubt into a no: 100 would not meet
// {"oneOf": [{"minimum": 50}, {"pattern": "^all$"}]}. The edits here keep such a yes.

// widenOneOfs is for a schema that should pass what is in doubt.
func widenOneOfs(root *jsontree.Node) { widenWhere(root, false) }

// widenNegatedOneOfs is for a schema that should refuse what is in doubt.
func widenNegatedOneOfs(root *jsontree.Node) { widenWhere(root, true) }

func widenWhere(root *jsontree.Node, whereNegated bool) {
	var holders []*jsontree.Node
	for p := range document.All(root) {
		negated, inPremise := standing(p)
		if negated == whereNegated && !inPremise && p.Node.Get("oneOf") != nil {
			holders = append(holders, p.Node)
		}
	}
	for _, holder := range holders {
		parts := append(slices.Clip(holder.Get("allOf").Elements()), widened(holder.Get("oneOf")))
		holder.Delete("oneOf")
		holder.Set("allOf", jsontree.NewArray(parts...))
	}
}

// widened returns the schema that stands for a "oneOf". Two matches count against a
// value only where both are sure: all alternatives speak of its type alone, and it has no parts.
func widened(alternatives *jsontree.Node) *jsontree.Node {
	for _, kind := range []jsontree.Kind{jsontree.Number, jsontree.String} {
		speaksOfOthers := func(alternative *jsontree.Node) bool { return kindsOf(alternative) != only(kind) }
		if slices.ContainsFunc(alternatives.Items, speaksOfOthers) {
			continue
		}
		exactlyOne := withKeyword("oneOf", alternatives)
		hasNoStatedKind := func(alternative *jsontree.Node) bool { return statedKinds(alternative) == 0 }
		if !slices.ContainsFunc(alternatives.Items, hasNoStatedKind) {
			return exactlyOne
		}
		ofAnotherKind := jsontree.NewObject()
		setKinds(ofAnotherKind, ^only(kind))
		return withKeyword("anyOf", jsontree.NewArray(exactlyOne, ofAnotherKind))
	}
	return withKeyword("anyOf", alternatives)
}

func withKeyword(name string, value *jsontree.Node) *jsontree.Node {
	return jsontree.NewObject(jsontree.Member{Name: name, Value: value})
}
