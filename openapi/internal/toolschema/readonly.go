package toolschema

import (
	"slices"

	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// This file follows readOnly through unions. An object and its alternatives describe
// one value, so either may mark a property that the other declares or requires.

// isReadOnly reports whether only the server may set a property. Its schema says so
// itself, or has a union in which every alternative but null does.
func (r *Reader) isReadOnly(property Schema) bool {
	hasReadOnlyUnion := func(part tree.Node) bool { return r.areReadOnly(r.noteOf(part).union) }
	return property.readOnly || slices.ContainsFunc(property.shape.parts, hasReadOnlyUnion)
}

func (r *Reader) areReadOnly(alternatives tree.Node) bool {
	found := false
	for node := range alternatives.Items() {
		switch {
		case r.Read(node).readOnly:
			found = true
		case !slices.Equal(readTypes(node.Get("type")), []string{"null"}):
			return false
		}
	}
	return found
}

// readOnlyInAlternatives returns the properties that the alternatives of a union ask for and must
// not, in order. The tag of a discriminator is not among them, as the server chooses by it.
//
// Each set of names gives an alternative another shape. Without the names that no alternative
// asks for, most unions have none, and share their shapes with every other use of those schemas.
func (m *merger) readOnlyInAlternatives(alternatives tree.Node, tag string) []string {
	readOnly := map[string]bool{}
	for _, name := range m.shape.readOnly {
		readOnly[name] = true
	}
	for _, part := range m.shape.parts {
		for name, node := range part.Get("properties").Members() {
			if m.reader.isReadOnly(m.reader.Read(node)) {
				readOnly[name] = true
			}
		}
	}
	delete(readOnly, tag)
	if len(readOnly) == 0 {
		return nil
	}

	var names []string
	for _, part := range m.reader.partsOfAlternatives(alternatives) {
		names = append(names, m.reader.askedBy(part, readOnly)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// partsOfAlternatives returns the parts of a union's alternatives, and of theirs at any depth, each once.
func (r *Reader) partsOfAlternatives(alternatives tree.Node) []tree.Node {
	var parts []tree.Node
	seen := map[tree.Node]bool{}
	for unions := []tree.Node{alternatives}; len(unions) > 0; unions = unions[1:] {
		for node := range unions[0].Items() {
			for _, part := range r.Read(node).shape.parts {
				if !seen[part] {
					seen[part] = true
					parts = append(parts, part)
					unions = append(unions, part.Get("anyOf"), part.Get("oneOf"))
				}
			}
		}
	}
	return parts
}

// askedBy returns those of the names that a part requires or declares, and does not mark as readOnly itself.
func (r *Reader) askedBy(part tree.Node, names map[string]bool) []string {
	asks := map[string]bool{}
	for name := range part.Get("required").Items() {
		asks[name.Text()] = true
	}
	for name, node := range part.Get("properties").Members() {
		if names[name] {
			asks[name] = !r.isReadOnly(r.Read(node))
		}
	}
	var asked []string
	for name := range asks {
		if asks[name] && names[name] {
			asked = append(asked, name)
		}
	}
	return asked
}

// requiredOfModel returns what a filled shape requires, without the properties that one of its
// alternatives marks as readOnly. Whether another alternative needs them is left to the server.
func (s *shape) requiredOfModel() []string {
	if len(s.required) == 0 || !slices.ContainsFunc(s.groups, group.isUnion) {
		return s.required
	}
	readOnly := map[string]bool{}
	for _, alternative := range (Schema{shape: s}).alternatives() {
		if alternative == s || !alternative.spend(len(alternative.readOnly)) {
			continue
		}
		for _, name := range alternative.readOnly {
			readOnly[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(s.required), func(name string) bool { return readOnly[name] })
}
