// Package toolschema turns the schemas of an OpenAPI document into the JSON Schema of a
// tool's arguments. A [Reader] resolves references, merges allOf and mends what
// published documents get wrong. [Write] writes the part that one tool needs.
package toolschema

import (
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// A Schema is a shape, with what is said of it in one place.
type Schema struct {
	Description string
	Deprecated  bool
	// IsParameter says that the default always applies, so it is written as a keyword under [InDescriptions] too.
	IsParameter bool
	// StandsFor is the document's name for an argument that had to be given another.
	StandsFor string

	name         string // the last word of its reference, if it has one
	defaultValue string // as JSON; empty if there is none
	readOnly     bool
	shape        *shape
}

// A Property is a member of an object, or an argument of a tool.
type Property struct {
	Name     string
	Schema   Schema
	Required bool
}

// A shape is what a schema demands of a value. Every schema that makes the same
// demands shares one. Its fields are read from its parts when they are first needed,
// so the shapes that no tool reaches cost nothing.
type shape struct {
	nullable bool
	parts    []tree.Node // the nodes whose keywords it has
	readOnly []string    // the properties that only the server sets, at first those of the objects whose alternative it is
	reader   *Reader     // nil once the fields below are filled in

	// An alternative under a discriminator is filled in from untagged, with the property tagName limited to tag.
	untagged, tag *shape
	tagName       string

	err        error
	types      []string
	file       bool      // the value is a file's content, in base64
	keywords   []keyword // those that hold no schema
	enum       []string  // the values of that keyword, each as JSON
	properties []Property
	required   []string // also the names that have no schema here
	closed     bool     // additionalProperties is false
	open       bool     // the document says that there may be other properties
	groups     []group
	hint       string // what the document demands in a form that cannot be enforced, for the description
	loosened   bool   // it accepts more than the document's schema does
	weight     int    // about how many bytes it takes to write, apart from other shapes and descriptions
}

type keyword struct{ name, json string }

// A group is a keyword that holds schemas, other than "properties".
type group struct {
	keyword string
	holds   holding
	names   []string // for byName
	schemas []Schema
}

type holding uint8

const (
	one holding = iota + 1
	list
	byName
)

func (g group) isUnion() bool { return g.keyword == "anyOf" || g.keyword == "oneOf" }

func (s *shape) hasGroup(keyword string) bool {
	return slices.ContainsFunc(s.groups, func(g group) bool { return g.keyword == keyword })
}

// children returns the schemas directly within a filled shape.
func (s *shape) children() []Schema {
	if !s.spend(s.weight / punctuation) {
		return nil
	}
	all := make([]Schema, 0, len(s.properties))
	for _, p := range s.properties {
		all = append(all, p.Schema)
	}
	for _, g := range s.groups {
		all = append(all, g.schemas...)
	}
	return all
}

// spend counts the work of going over n things in a filled shape, which any number
// of operations may share. It reports false once the document has caused too much work.
func (s *shape) spend(n int) bool {
	const stepsForEach = 4
	return len(s.parts) == 0 || s.parts[0].Spend(stepsForEach*n)
}

func (s *shape) isLeaf() bool { return len(s.properties)+len(s.groups) == 0 }

// fullDescription returns the description of a schema whose shape is filled, and the shape's hint.
func (s Schema) fullDescription() string {
	if s.shape.hint == "" {
		return s.Description
	}
	return strings.TrimSpace(s.Description + " " + s.shape.hint)
}

// String returns the schema of any string.
func String() Schema { return Schema{shape: &shape{types: []string{"string"}}} }

// File returns the schema of a file's content.
func File() Schema { return Schema{shape: &shape{types: []string{"string"}, file: true}} }

// Object returns the schema of an object that has these properties and no others.
func Object(properties []Property) Schema {
	s := &shape{types: []string{"object"}, properties: properties, closed: true}
	for _, p := range properties {
		if p.Required {
			s.required = append(s.required, p.Name)
		}
	}
	s.weigh()
	return Schema{shape: s}
}

// OpenObject returns the schema of an object that may have any properties.
func OpenObject() Schema { return Schema{shape: &shape{types: []string{"object"}, open: true}} }

// Is reports whether the schema has a type, and no other but null.
func (s Schema) Is(name string) bool {
	filled := s.shape.fill()
	if filled.types == nil {
		return name == "object" && filled.properties != nil
	}
	return slices.Equal(withoutNull(filled.types), []string{name})
}

// IsUntyped reports whether the schema says nothing of a value's type or contents.
func (s Schema) IsUntyped() bool {
	filled := s.shape.fill()
	return filled.err == nil && filled.types == nil && filled.keywords == nil && filled.isLeaf()
}

// NamesType reports whether the schema itself has a type. A union's alternatives do not count.
func (s Schema) NamesType() bool { return s.shape.fill().types != nil }

// IsFile reports whether the value is a file's content.
func (s Schema) IsFile() bool { return s.shape.fill().file }

// HoldsFiles reports whether the value may be a file's content, or a list of such.
func (s Schema) HoldsFiles() bool {
	return slices.ContainsFunc(s.alternatives(), func(alternative *shape) bool {
		for _, g := range alternative.groups {
			if g.keyword == "items" {
				return g.schemas[0].IsFile()
			}
		}
		return alternative.file
	})
}

// TakesText reports whether the value may be a string that is no file's content.
func (s Schema) TakesText() bool {
	return slices.ContainsFunc(s.alternatives(), func(alternative *shape) bool {
		return !alternative.file && slices.Contains(alternative.types, "string") && alternative.isLeaf()
	})
}

// Keyword returns the JSON of a keyword that holds no schema, or "".
func (s Schema) Keyword(name string) string { return s.shape.fill().keyword(name) }

func (s *shape) keyword(name string) string {
	for _, k := range s.keywords {
		if k.name == name {
			return k.json
		}
	}
	return ""
}

// Fields returns the properties of an object that has no union and no additional
// properties. It reports false for any other schema. An object that names no
// property at all is taken to hold anything, unless it is closed.
func (s Schema) Fields() ([]Property, bool) {
	filled := s.shape.fill()
	namesNone := filled.properties == nil && !filled.closed
	if filled.err != nil || !s.Is("object") || filled.open || namesNone || slices.ContainsFunc(filled.groups, group.isUnion) {
		return nil, false
	}
	if !filled.spend(len(filled.properties) + len(filled.required)) {
		return nil, false
	}
	fields := slices.Clone(filled.properties)
	declared := map[string]bool{}
	for _, p := range fields {
		declared[p.Name] = true
	}
	for _, name := range filled.required {
		if !declared[name] {
			fields = append(fields, Property{Name: name, Schema: Schema{shape: &shape{}}, Required: true})
		}
	}
	return fields, true
}

// AllProperties returns the properties of an object, and those of each alternative that it has.
func (s Schema) AllProperties() []Property {
	var all []Property
	for _, alternative := range s.alternatives() {
		all = append(all, alternative.properties...)
	}
	return all
}

// alternatives returns the schema's shape and those of its unions, at any depth.
func (s Schema) alternatives() []*shape {
	const most = 1000
	all := []*shape{s.shape}
	seen := map[*shape]bool{s.shape: true}
	for i := 0; i < len(all); i++ {
		next := all[i].fill()
		if !next.spend(next.weight / punctuation) {
			return nil
		}
		for _, g := range next.groups {
			for _, alternative := range g.schemas {
				if g.isUnion() && len(all) < most && !seen[alternative.shape] {
					seen[alternative.shape] = true
					all = append(all, alternative.shape)
				}
			}
		}
	}
	return all
}

// Sendable returns the schema for a place that has no way to write null or an empty
// list, such as a query. Those are left out there, so a required value must not be one.
func (s Schema) Sendable(required bool) Schema {
	filled := s.shape.fill()
	takesNull := len(filled.types) > 1 && slices.Contains(filled.types, "null")
	minItems := filled.keyword("minItems")
	needsItem := required && s.Is("array") && (minItems == "" || minItems == "0")
	if !takesNull && !needsItem {
		return s
	}
	changed := *filled
	changed.types = withoutNull(filled.types)
	if needsItem {
		changed.keywords = slices.DeleteFunc(slices.Clone(filled.keywords), func(k keyword) bool { return k.name == "minItems" })
		changed.keywords = append(changed.keywords, keyword{"minItems", "1"})
	}
	s.shape = &changed
	return s
}

func withoutNull(types []string) []string {
	return slices.DeleteFunc(slices.Clone(types), func(name string) bool { return name == "null" })
}
