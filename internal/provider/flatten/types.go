package flatten

import (
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// Types returns the names under the "type" of n.
func Types(n *jsontree.Node) []string { return typeNames(n.Get("type")) }

func typeNames(typ *jsontree.Node) []string {
	if typ.Is(jsontree.String) {
		return []string{typ.Text}
	}
	var names []string
	for _, name := range typ.Elements() {
		names = append(names, name.Text)
	}
	return names
}

// KindOf returns the kind of the values of a type.
func KindOf(typ string) jsontree.Kind {
	for kind := jsontree.Null; kind <= jsontree.Object; kind++ {
		if kind.String() == typ {
			return kind
		}
	}
	return jsontree.Number // integer
}

// IsOfType reports whether the value v has the named type.
func IsOfType(v *jsontree.Node, typ string) bool {
	return v.Is(KindOf(typ)) && (typ != "integer" || jsontree.ParseDecimal(v.Text).IsInteger())
}

// Choices returns the values of the "const" or the "enum" of n, or nil.
func Choices(n *jsontree.Node) []*jsontree.Node {
	if v := n.Get("const"); v != nil {
		return []*jsontree.Node{v}
	}
	return n.Get("enum").Elements()
}

type admission struct {
	schema *jsontree.Node
	kind   jsontree.Kind
}

// Admits reports whether n may accept a value of a kind. It errs towards yes.
func (s *Schema) Admits(n *jsontree.Node, kind jsontree.Kind) bool {
	key := admission{n, kind}
	if verdict, known := s.admits[key]; known {
		return verdict
	}
	s.admits[key] = true // for a reference back to n

	admits := func(sub *jsontree.Node) bool { return s.Admits(sub, kind) }
	types, ref := Types(n), n.Get("$ref")
	verdict := n != False &&
		(types == nil || slices.ContainsFunc(types, func(typ string) bool { return KindOf(typ) == kind })) &&
		noneOrSome(Choices(n), func(v *jsontree.Node) bool { return v.Is(kind) }) &&
		noneOrSome(n.Get("anyOf").Elements(), admits) &&
		noneOrSome(n.Get("oneOf").Elements(), admits) &&
		!slices.ContainsFunc(n.Get("allOf").Elements(), func(sub *jsontree.Node) bool { return !admits(sub) }) &&
		(ref == nil || admits(s.Target(ref.Text)))
	s.admits[key] = verdict
	return verdict
}

func noneOrSome(list []*jsontree.Node, ok func(*jsontree.Node) bool) bool {
	return len(list) == 0 || slices.ContainsFunc(list, ok)
}
