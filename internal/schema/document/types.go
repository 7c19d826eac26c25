package document

import (
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// typeWords gives the type that a programming language's word for one means.
var typeWords = func() map[string]string {
	types := map[string]string{}
	for name, words := range map[string]string{
		"integer": "int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 i8 i16 i32 i64 u8 u16 u32 u64 isize usize long short bigint",
		"number":  "float float32 float64 f32 f64 double decimal",
		"string":  "str char",
		"boolean": "bool",
		"array":   "list tuple set arraylist slice vec",
		"object":  "dict dictionary map hashmap mapping struct",
		"null":    "none nonetype nil",
	} {
		for word := range strings.FieldsSeq(words) {
			types[word] = name
		}
	}
	return types
}()

// typeNames returns the names under the "type" of s.
func typeNames(s *jsontree.Node) []*jsontree.Node {
	if typ := s.Get("type"); typ.Is(jsontree.String) {
		return []*jsontree.Node{typ}
	}
	return s.Get("type").Elements()
}

// mendType writes the names of types as JSON Schema does, and reads "any" as no type at all.
func mendType(p *Place) {
	for _, name := range typeNames(p.Node) {
		if name.Text = strings.ToLower(name.Text); name.Str() == "any" {
			p.Node.Delete("type")
			return
		}
		if meant, ok := typeWords[name.Str()]; ok {
			name.Text = meant
		}
	}
}

// mendItemEnum moves an enum of scalars, which no array could meet, from an array to its items.
func mendItemEnum(p *Place) {
	s := p.Node
	if names := typeNames(s); !slices.ContainsFunc(names, func(n *jsontree.Node) bool { return n.Str() == "array" }) ||
		slices.ContainsFunc(names, func(n *jsontree.Node) bool { return n.Str() != "array" && n.Str() != "null" }) {
		return
	}
	members := slices.DeleteFunc(slices.Clone(s.Get("enum").Elements()), func(n *jsontree.Node) bool { return n.Is(jsontree.Null) })
	items := s.Get("items")
	if items == nil || items.IsTrue() {
		items = jsontree.NewObject()
	}
	if !items.Is(jsontree.Object) || s.Get("prefixItems") != nil || slices.ContainsFunc(members, isContainer) ||
		!slices.ContainsFunc(members, func(n *jsontree.Node) bool { return typeAdmits(items, n) }) {
		return
	}
	enum := jsontree.NewArray(members...)
	if own := items.Get("enum"); items.Get("$ref") != nil || own != nil && own.String() != enum.String() {
		items = jsontree.NewObject(jsontree.Member{Name: "allOf", Value: jsontree.NewArray(items)})
	}
	items.Set("enum", enum)
	s.Set("items", items)
	s.Delete("enum")
}

func isContainer(n *jsontree.Node) bool { return n.Is(jsontree.Array) || n.Is(jsontree.Object) }

// typeAdmits reports whether the "type" of s lets v past.
func typeAdmits(s, v *jsontree.Node) bool {
	return s.Get("type") == nil || slices.ContainsFunc(typeNames(s), func(typ *jsontree.Node) bool {
		name := strings.ToLower(typ.Str())
		if meant, ok := typeWords[name]; ok {
			name = meant
		}
		return name == "any" || name == v.Kind.String() || name == "integer" && v.Is(jsontree.Number) && jsontree.ParseDecimal(v.Text).IsInteger()
	})
}

// Choices returns the scalars that s takes, if listing them is all that it does.
// A union of such schemas, each with a title, is how MCP writes an enum.
func Choices(s *jsontree.Node) (members []*jsontree.Node) {
	for _, m := range s.Fields() {
		_, known := Keywords[m.Name]
		switch {
		case m.Name == "const" && members == nil:
			members = []*jsontree.Node{m.Value}
		case m.Name == "enum" && members == nil && m.Value.Items != nil:
			members = m.Value.Items
		case m.Name == "type", m.Name == "$comment":
		case known, strings.HasPrefix(m.Name, "$"):
			return nil
		}
	}
	if members == nil && s.Get("type").Str() == "null" {
		return []*jsontree.Node{jsontree.NewNull()}
	}
	if slices.ContainsFunc(members, func(n *jsontree.Node) bool { return isContainer(n) || !typeAdmits(s, n) }) {
		return nil
	}
	return members
}

// Overlap reports whether two alternatives have one of their Choices in common,
// which a "oneOf" would then refuse.
func Overlap(alternatives []*jsontree.Node) bool {
	seen := map[string]bool{}
	for _, s := range alternatives {
		for _, member := range Choices(s) {
			key := jsontree.Canonical(member.Value())
			if seen[key] {
				return true
			}
			seen[key] = true
		}
	}
	return false
}
