// Package flatten rewrites a schema of any draft in one plain form, and combines
// schemas of that form. The form is draft 2020-12, where:
//
//   - a reference is inlined, unless it is recursive or its copies would be too large;
//   - "allOf" is merged into its parent, as far as one schema can say the same;
//   - true is {}, and every schema that plainly accepts nothing is [False].
//
// The rewriting keeps a schema's meaning. Its nodes are shared, and so are never
// changed once they are made.
package flatten

import (
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// False is the schema that accepts nothing.
var False = jsontree.NewBool(false)

// DefsPrefix begins every reference that is left.
const DefsPrefix = "#/$defs/"

// Unresolved is the keyword that stands for a reference which only a validator
// can follow: a dynamic one, or one to a meta-schema.
const Unresolved = "$dynamicRef"

// A Schema is a schema in flat form. It is not safe for concurrent use.
type Schema struct {
	Root *jsontree.Node
	// Oversized says that a reference was left for its size, and not for recursion.
	Oversized bool

	defs    map[string]*jsontree.Node // by reference
	extents map[*jsontree.Node]extent
	admits  map[admission]bool
	work    int
}

// New returns the flat form of a schema that has compiled.
func New(root *jsontree.Node) *Schema {
	s := &Schema{
		defs:    map[string]*jsontree.Node{},
		extents: map[*jsontree.Node]extent{},
		admits:  map[admission]bool{},
	}
	s.work = workPerByte * (s.Size(root) + maxCopiedBytes)
	s.Root = expand(s, root)
	return s
}

// Target returns the schema that a "$ref" of the flat form points to.
func (s *Schema) Target(ref string) *jsontree.Node { return s.defs[ref] }

// workPerByte bounds all that is done with a schema, since merging and copying
// can multiply its size. A unit is about one byte made or looked at.
const workPerByte = 8

// Spend takes n from the work that is left, and reports whether there was enough.
// Once there is not, what the methods of s return is of no use.
func (s *Schema) Spend(n int) bool {
	s.work = max(s.work-n, -1)
	return s.work >= 0
}

// An extent is the room that a node takes once it is written out.
type extent struct{ bytes, depth int }

// Size returns about how many bytes n has as JSON, without writing them.
func (s *Schema) Size(n *jsontree.Node) int { return s.measure(n).bytes }

func (s *Schema) measure(n *jsontree.Node) extent {
	if len(n.Items)+len(n.Members) == 0 {
		return extent{bytes: len(n.Text) + 2}
	}
	e, known := s.extents[n]
	if known {
		return e
	}
	add := func(name string, child *jsontree.Node) {
		c := s.measure(child)
		e = extent{min(e.bytes+len(name)+c.bytes+3, 64*document.MaxBytes), max(e.depth, c.depth+1)}
	}
	for _, item := range n.Items {
		add("", item)
	}
	for _, m := range n.Members {
		add(m.Name, m.Value)
	}
	s.extents[n] = e
	return e
}

// With returns a copy of the schema n in which keyword has the value v.
func With(n *jsontree.Node, keyword string, v *jsontree.Node) *jsontree.Node {
	c := jsontree.NewObject(slices.Clone(n.Members)...)
	c.Set(keyword, v)
	return c
}

// Without returns a copy of the schema n that lacks the keywords.
func Without(n *jsontree.Node, keywords ...string) *jsontree.Node {
	return Only(n, func(keyword string) bool { return !slices.Contains(keywords, keyword) })
}

// Only returns a copy of the schema n with the keywords that keep accepts.
func Only(n *jsontree.Node, keep func(keyword string) bool) *jsontree.Node {
	return jsontree.NewObject(slices.DeleteFunc(slices.Clone(n.Members), func(m jsontree.Member) bool { return !keep(m.Name) })...)
}

// Has reports whether n has any of the keywords.
func Has(n *jsontree.Node, keywords ...string) bool {
	return slices.ContainsFunc(n.Fields(), func(m jsontree.Member) bool { return slices.Contains(keywords, m.Name) })
}

// Required returns the set of names that n requires.
func Required(n *jsontree.Node) map[string]bool {
	names := map[string]bool{}
	for _, name := range n.Get("required").Elements() {
		names[name.Text] = true
	}
	return names
}

// Properties returns the properties of n by name.
func Properties(n *jsontree.Node) map[string]*jsontree.Node {
	byName := map[string]*jsontree.Node{}
	for _, m := range n.Get("properties").Fields() {
		byName[m.Name] = m.Value
	}
	return byName
}
