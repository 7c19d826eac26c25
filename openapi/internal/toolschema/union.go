package toolschema

import (
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// readUnion reads the anyOf or oneOf of a part. The group is empty if the union adds nothing.
func (m *merger) readUnion(key string, alternatives, part tree.Node) group {
	for node := range alternatives.Items() {
		// A Cat is a Pet, which is a Cat or a Dog. For the Cat, that is settled.
		if m.isPart(m.reader.Read(node)) {
			return group{}
		}
	}
	g := group{keyword: key, holds: list}
	discriminator := part.Get("discriminator")
	readOnly := m.readOnlyInAlternatives(alternatives, discriminator.Get("propertyName").Text())
	for node := range alternatives.Items() {
		alternative := m.reader.readWithout(readOnly, node)
		g.schemas = append(g.schemas, tagged(alternative, node, discriminator))
	}
	if m.shape.nullable && g.schemas != nil {
		g.keyword = "anyOf"
		g.schemas = append(g.schemas, Schema{shape: &shape{types: []string{"null"}}})
	}
	if discriminator.Exists() {
		g.keyword = "anyOf"
	}
	return g
}

// isPart reports whether the shape that is being merged already demands all that s does.
func (m *merger) isPart(s Schema) bool {
	if len(s.shape.parts) == 0 {
		return false
	}
	return !slices.ContainsFunc(s.shape.parts, func(part tree.Node) bool { return !slices.Contains(m.shape.parts, part) })
}

// tagged returns an alternative that shows which value of the discriminator chooses
// it. JSON Schema has no discriminator, and the model could not guess the value.
func tagged(alternative Schema, node, discriminator tree.Node) Schema {
	property := discriminator.Get("propertyName").Text()
	ref := node.Get("$ref").Text()
	if property == "" || ref == "" {
		return alternative
	}
	name := ref[strings.LastIndex(ref, "/")+1:]
	var values []string
	for value, target := range discriminator.Get("mapping").Members() {
		if target.Text() == ref || target.Text() == name {
			values = append(values, tree.Quote(value))
		}
	}
	if values == nil {
		values = []string{tree.Quote(name)}
	}
	tag := &shape{types: []string{"string"}, keywords: []keyword{{"enum", "[" + strings.Join(values, ",") + "]"}}}
	tag.weigh()
	if !canBeShown(property) || !canBeShown(tag.keywords[0].json) {
		return alternative
	}

	// The copy is filled in when it is needed, as the alternative may lead back to this union.
	alternative.shape = &shape{untagged: alternative.shape, tag: tag, tagName: property}
	return alternative
}

// fillTagged makes s a copy of the shape that it stands for, with the discriminator required and limited.
func (s *shape) fillTagged() {
	name := s.tagName
	tag := s.tag
	untagged := s.untagged
	s.untagged = nil
	*s = *untagged.fill()

	place := slices.IndexFunc(s.properties, func(p Property) bool { return p.Name == name })
	s.properties = slices.Clone(s.properties)
	switch {
	case place < 0 && (s.closed || s.properties == nil):
		return
	case place < 0:
		s.properties = append(s.properties, Property{Name: name, Schema: Schema{shape: tag}})
	case s.properties[place].Schema.Is("string") && !namesFewer(s.properties[place].Schema, tag):
		s.properties[place].Schema.shape = tag
	}
	if !slices.Contains(s.required, name) {
		s.required = append(slices.Clip(s.required), name)
	}
	s.weigh()
}

// namesFewer reports whether a property has an enum of its own that lacks the tag's values. The enum is then right.
func namesFewer(property Schema, tag *shape) bool {
	own := property.Keyword("enum")
	return own != "" && !strings.Contains(own, strings.Trim(tag.keyword("enum"), "[]"))
}

// alternativesAddProperties reports whether an alternative of a filled shape has a property that the shape lacks.
func (s *shape) alternativesAddProperties() bool {
	if !slices.ContainsFunc(s.groups, group.isUnion) {
		return false
	}
	own := map[string]bool{}
	for _, p := range s.properties {
		own[p.Name] = true
	}
	return slices.ContainsFunc(Schema{shape: s}.AllProperties(), func(p Property) bool { return !own[p.Name] })
}
