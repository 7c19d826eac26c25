package export

import (
	"fmt"
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/flatten"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// narrowed writes n as one of the three things that a narrow dialect takes: a
// reference, a union, or a schema of one type.
func (w *writer) narrowed(n *jsontree.Node, at place) *jsontree.Node {
	if flatten.Has(n, "$ref") {
		return w.reference(n, at)
	}
	if flatten.Has(n, "anyOf", "oneOf") && len(n.Get("properties").Fields()) == 0 {
		return w.union(n, at)
	}
	if v := n.Get("const"); v != nil {
		n = flatten.With(flatten.Without(n, "const"), "enum", jsontree.NewArray(v))
	}
	switch types := typesOf(n); len(types) {
	case 0:
		w.obstruct(at, "this value may be of any type")
		return w.described(n, at)
	case 1:
		if n = asType(n, types[0]); types[0] == "object" {
			n = w.gather(n, at)
		}
		return w.described(n, at)
	default:
		alternatives := make([]*jsontree.Node, len(types))
		for i, typ := range types {
			alternatives[i] = asType(flatten.Only(n, document.Constrains), typ)
		}
		return w.anyOf(alternatives, n, at)
	}
}

// typesOf returns the types that n is evidently about.
func typesOf(n *jsontree.Node) []string {
	types, choices := flatten.Types(n), flatten.Choices(n)
	switch {
	case types == nil && choices != nil:
		for _, v := range choices {
			if typ := v.Kind.String(); !slices.Contains(types, typ) {
				types = append(types, typ)
			}
		}
	case types == nil && flatten.Has(n, "properties", "required"):
		types = []string{"object"}
	case types == nil && flatten.Has(n, "items", "prefixItems"):
		types = []string{"array"}
	case choices != nil:
		if used := slices.DeleteFunc(slices.Clone(types), func(typ string) bool { return ofTypeAmong(choices, typ) == nil }); len(used) > 0 {
			types = used
		}
	}
	return types
}

func ofTypeAmong(values []*jsontree.Node, typ string) (found []*jsontree.Node) {
	for _, v := range values {
		if flatten.IsOfType(v, typ) {
			found = append(found, v)
		}
	}
	return found
}

// asType returns what n says of the values of one type.
func asType(n *jsontree.Node, typ string) *jsontree.Node {
	kind := flatten.KindOf(typ)
	out := flatten.Only(n, func(keyword string) bool {
		about := document.Keywords[keyword].About
		return keyword != "type" && (about == 0 || about == kind || keyword == "format" && kind == jsontree.Number)
	})
	out.Members = slices.Insert(out.Members, 0, ofType(typ).Members...)
	if choices := ofTypeAmong(flatten.Choices(n), typ); choices != nil {
		out.Set("enum", jsontree.NewArray(choices...))
		if kind == jsontree.Null || kind == jsontree.Bool && len(choices) == 2 {
			out.Delete("enum") // the type says as much
		}
	}
	return out
}

// union moves what n asks beside its alternatives into each of them.
func (w *writer) union(n *jsontree.Node, at place) *jsontree.Node {
	keyword := "anyOf"
	if !flatten.Has(n, keyword) {
		keyword = "oneOf"
		w.loosen(at.path, "wrote oneOf as anyOf")
	}
	shared := flatten.Without(flatten.Only(n, document.Constrains), keyword)
	var alternatives []*jsontree.Node
	for _, alt := range n.Get(keyword).Items {
		if alt = w.schema.Merge(alt, shared); alt != flatten.False {
			alternatives = append(alternatives, alt)
		}
	}
	switch len(alternatives) {
	case 0:
		return w.value(flatten.False, at)
	case 1:
		return w.value(flatten.Annotated(alternatives[0], n), at)
	default:
		return w.anyOf(alternatives, n, at)
	}
}

// anyOf writes a union of the alternatives, with the annotations of n.
func (w *writer) anyOf(alternatives []*jsontree.Node, n *jsontree.Node, at place) *jsontree.Node {
	w.count.unions++
	list := jsontree.NewArray()
	for _, alt := range alternatives {
		if alt = w.value(alt, at); len(alt.Members) == 1 && flatten.Has(alt, "anyOf") {
			list.Items = append(list.Items, alt.Get("anyOf").Items...)
		} else {
			list.Items = append(list.Items, alt)
		}
	}
	out := w.described(flatten.Annotated(jsontree.NewObject(), n), at)
	out.Members = slices.Insert(out.Members, 0, jsontree.Member{Name: "anyOf", Value: list})
	return out
}

// maxUnrolledDepth ends a chain of definitions that each hold the next.
const maxUnrolledDepth = 16

// reference writes a reference with nothing beside it, or what little can be
// said in its place.
func (w *writer) reference(n *jsontree.Node, at place) *jsontree.Node {
	ref, rest := n.Get("$ref"), flatten.Without(n, "$ref")
	target := w.schema.Target(ref.Text)
	switch {
	case w.recursion == unrolled && (!at.inlined || !w.referred[ref.Text] && at.depth < maxUnrolledDepth):
		at.inlined, at.depth, w.referred[ref.Text] = true, at.depth+1, true
		out := w.value(flatten.Annotated(w.schema.Merge(target, rest), n), at)
		w.describe(out, []string{"this form is called " + ref.Text[len(flatten.DefsPrefix):]})
		return out
	case w.schema.Oversized:
		w.obstruct(at, "its references are too large to inline")
	case w.recursion == nowhere:
		w.obstruct(at, "its schema is recursive")
	}

	if rest.Get("type").Str() == target.Get("type").Str() && rest.Get("type").Str() != "" {
		rest.Delete("type")
	}
	if !flatten.IsAny(rest) || w.recursion == underOptional && w.closesLoop(at.partOf, ref.Text) || w.recursion == unrolled {
		w.obstruct(at, "it adds constraints to a recursive reference")
		w.loosen(at.path, "left out the reference to "+ref.Text)
		if typ := target.Get("type"); typ != nil && !flatten.Has(rest, "type") {
			rest.Set("type", typ)
		}
		out := w.value(rest, at)
		w.describe(out, []string{"has the form of " + ref.Text[len(flatten.DefsPrefix):]})
		return out
	}

	w.refer(ref.Text)
	out := w.described(rest, at)
	if len(out.Members) == 0 {
		return object("$ref", ref)
	}
	out.Set("anyOf", jsontree.NewArray(object("$ref", ref)))
	return out
}

// closesLoop reports whether a definition would require itself if it required ref.
// If not, it is from now on taken to require it.
func (w *writer) closesLoop(definition, ref string) bool {
	if definition == "" {
		return false
	}
	seen := map[string]bool{}
	for next := []string{ref}; len(next) > 0 && w.schema.Spend(1); next = next[1:] {
		if next[0] == definition {
			return true
		}
		if !seen[next[0]] {
			seen[next[0]], next = true, append(next, w.needs[next[0]]...)
		}
	}
	w.needs[definition] = append(w.needs[definition], ref)
	return false
}

func (w *writer) takesChoices(n *jsontree.Node) bool {
	return !w.narrow() || !slices.ContainsFunc(flatten.Choices(n), func(v *jsontree.Node) bool {
		return !w.choice(v) || !flatten.IsOfType(v, n.Get("type").Str())
	})
}

func (w *writer) countChoices(choices []*jsontree.Node, at place) {
	characters := 0
	for _, v := range choices {
		characters += len(v.Text)
	}
	w.count.choices += len(choices)
	w.count.characters += characters
	if l := w.limits; l != nil && len(choices) > l.longEnum && characters > l.longEnumCharacters {
		w.obstruct(at, fmt.Sprintf("this enum has more than %d members and %d characters", l.longEnum, l.longEnumCharacters))
	}
}

// orNull makes a written schema accept null too.
func (w *writer) orNull(out *jsontree.Node) *jsontree.Node {
	null := ofType("null")
	switch union := out.Get("anyOf"); {
	case union != nil:
		if !slices.ContainsFunc(union.Items, func(alt *jsontree.Node) bool { return alt.Get("type").Str() == "null" }) {
			union.Items = append(union.Items, null)
		}
	case !flatten.Has(out, "type"):
		return object("anyOf", jsontree.NewArray(out, null))
	case out.Get("type").Str() != "null":
		out.Set("type", jsontree.NewArray(out.Get("type"), null.Get("type")))
		if enum := out.Get("enum"); enum != nil {
			out.Set("enum", jsontree.NewArray(append(slices.Clip(enum.Items), jsontree.NewNull())...))
			w.count.choices++
			w.count.characters += len("null")
		}
	}
	return out
}
