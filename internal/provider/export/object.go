package export

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/alias"
	"github.com/toolreg/toolreg/internal/provider/flatten"
)

// gather declares in n the properties of the subschemas that will be left out.
func (w *writer) gather(n *jsontree.Node, at place) *jsontree.Node {
	// Below the root, what a reference leads to may hold this very schema again.
	g := w.schema.Gather(n, flatten.Reach{References: at.root, Conditions: w.narrow()})
	if g.NeedsNull != "" && w.allRequired {
		w.obstruct(at.inside(g.NeedsNull), "null could not be told from absence, and one alternative requires this property")
	}
	return g.Node
}

// prepareObject gives a schema of objects the keywords that the dialect insists on.
func (w *writer) prepareObject(n *jsontree.Node, at place) *jsontree.Node {
	if !slices.Contains(flatten.Types(n), "object") {
		return n
	}
	w.count.depth = max(w.count.depth, at.depth+1)
	// An empty "properties" at the root is how a tool says that it has no arguments.
	takesNothing := n.Get("additionalProperties") == flatten.False || at.root && flatten.Has(n, "properties") && !flatten.Has(n, "minProperties")
	if flatten.IsMap(n) || len(n.Get("properties").Fields()) == 0 && !takesNothing {
		w.obstruct(at, "this object takes keys that its schema does not name")
	}

	properties := slices.Clone(n.Get("properties").Fields())
	if w.narrow() {
		declared := flatten.Properties(n)
		for _, name := range n.Get("required").Elements() {
			if declared[name.Text] == nil {
				properties = append(properties, jsontree.Member{Name: name.Text, Value: undeclared(n)})
			}
		}
	}
	n = flatten.With(n, "properties", jsontree.NewObject(properties...))
	if w.strict && w.needsUndeclared(n) {
		w.obstruct(at, "this object can require keys that are not among its properties")
	}
	return n
}

// needsUndeclared reports whether closing n would shut out keys that its own rules ask for.
func (w *writer) needsUndeclared(n *jsontree.Node) bool {
	if n.Get("additionalProperties") == flatten.False {
		return false
	}
	declared := flatten.Properties(n)
	for name := range w.schema.MayRequire(n) {
		if declared[name] == nil {
			return true
		}
	}
	least := n.Get("minProperties")
	return least != nil && jsontree.ParseDecimal(least.Text).Compare(jsontree.ParseDecimal(strconv.Itoa(len(declared)))) > 0
}

// undeclared returns the schema of a property that n does not declare.
func undeclared(n *jsontree.Node) *jsontree.Node {
	if rest := n.Get("additionalProperties"); rest != nil && !flatten.Has(n, "patternProperties") {
		return rest
	}
	return jsontree.NewObject()
}

func (w *writer) properties(n *jsontree.Node, at place) *jsontree.Node {
	out, required := jsontree.NewObject(), flatten.Required(n)
	for _, m := range n.Get("properties").Members {
		inner := at.inside(m.Name)
		if m.Value == flatten.False && !required[m.Name] {
			w.loosen(inner.path, "left out the property, as no value is valid for it")
			continue
		}
		if !required[m.Name] {
			inner.partOf = ""
		}
		if w.allRequired && !isPlainLiteral(m.Name) {
			w.obstruct(inner, "this name holds a quote or a line end")
		}
		shown, v := w.show(m.Name), w.value(m.Value, inner)
		if shown != m.Name {
			w.describe(v, toldName(m.Name))
		}
		if !required[m.Name] {
			v = w.optional(v, m.Value, inner)
		}
		w.count.properties++
		w.count.characters += len(shown)
		out.Members = append(out.Members, jsontree.Member{Name: shown, Value: v})
	}
	return out
}

// optional makes null mean absent, in a strict format, for a property whose
// schema n has been written as out. A null stays where a call could need it:
// under one case of several, or if it is valid and the model has
// another way to leave the property out.
func (w *writer) optional(out, n *jsontree.Node, at place) *jsontree.Node {
	w.count.optional++
	if !w.dropsNulls || at.oneCase {
		return out
	}
	nullable := w.schema.Admits(n, jsontree.Null)
	if nullable && !w.allRequired {
		return out
	}
	if w.allRequired {
		out = w.orNull(out)
	}
	if nullable && !n.Get("default").Is(jsontree.Null) {
		w.obstruct(at, "this optional property takes a null of its own, which could not be told from its absence")
	}
	w.spelling.Absent[out] = true
	return out
}

// isSelfContained reports whether each alternative of a union in n says all that
// there is to say about the properties of the objects that it fits.
func (w *writer) isSelfContained(union, n *jsontree.Node) bool {
	return !flatten.Has(n, "properties", "required") && !slices.ContainsFunc(union.Items, func(alt *jsontree.Node) bool {
		named := len(alt.Get("properties").Fields()) > 0 || flatten.Has(alt, "$ref", "anyOf", "oneOf")
		return w.schema.Admits(alt, jsontree.Object) && (!named || flatten.IsMap(alt))
	})
}

// closeObject makes a written schema of objects strict.
func (w *writer) closeObject(out *jsontree.Node) {
	if !w.strict || !flatten.Has(out, "properties") {
		return
	}
	if w.allRequired {
		required := jsontree.NewArray()
		for _, m := range out.Get("properties").Members {
			required.Items = append(required.Items, jsontree.NewString(m.Name))
		}
		out.Set("required", required)
	}
	out.Set("additionalProperties", jsontree.NewBool(false))
}

// show returns the name that the model is shown for a property.
func (w *writer) show(name string) string {
	if !w.aliases {
		return name
	}
	shown := alias.Property(name)
	if other, taken := w.names[shown]; taken && other != name {
		w.clash = fmt.Errorf("its properties %q and %q would both be shown as %q; rename one", other, name, shown)
	}
	w.names[shown] = name
	return shown
}

func (w *writer) showAll(names *jsontree.Node) *jsontree.Node {
	return mapItems(names, func(name *jsontree.Node) *jsontree.Node { return jsontree.NewString(w.show(name.Text)) })
}

// hasAliases reports whether a rule about the keys of n would meet other keys
// than it was written for.
func (w *writer) hasAliases(n *jsontree.Node) bool {
	return w.aliases && slices.ContainsFunc(n.Get("properties").Fields(), func(m jsontree.Member) bool { return alias.Property(m.Name) != m.Name })
}

// holdsAliases reports whether a value has a key that the model would be shown under another name.
func (w *writer) holdsAliases(v *jsontree.Node) bool {
	return w.aliases && (slices.ContainsFunc(v.Items, w.holdsAliases) ||
		slices.ContainsFunc(v.Members, func(m jsontree.Member) bool { return alias.Property(m.Name) != m.Name || w.holdsAliases(m.Value) }))
}

func (w *writer) takesPatternProperties(n *jsontree.Node) bool {
	return !w.narrow() && !w.hasAliases(n) && w.takesPatterns(n.Get("patternProperties"))
}
