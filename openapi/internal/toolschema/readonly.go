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

// readOnlyInAlternatives returns the properties that the shape's alternatives must not ask
// for, in order. The tag of a discriminator is not among them, as the server chooses by it.
func (m *merger) readOnlyInAlternatives(tag string) []string {
	names := slices.Clone(m.shape.readOnly)
	for _, part := range m.shape.parts {
		for name, node := range part.Get("properties").Members() {
			if m.reader.isReadOnly(m.reader.Read(node)) {
				names = append(names, name)
			}
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == tag })
	slices.Sort(names)
	return slices.Compact(names)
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
