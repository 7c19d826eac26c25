package condition

import (
	"iter"
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/lazyregexp"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// kinds is a set of JSON's types. Integers are numbers.
type kinds uint16

var allKinds = []jsontree.Kind{jsontree.Null, jsontree.Bool, jsontree.Number, jsontree.String, jsontree.Array, jsontree.Object}

func only(kind jsontree.Kind) kinds         { return 1 << slices.Index(allKinds, kind) }
func (k kinds) has(kind jsontree.Kind) bool { return k&only(kind) != 0 }

func (k kinds) names() (names []string) {
	for _, kind := range allKinds {
		if k.has(kind) {
			names = append(names, kind.String())
		}
	}
	return names
}

// statedKinds returns the kinds that a schema's own type, enum or const has, or none.
func statedKinds(schema *jsontree.Node) (stated kinds) {
	for _, value := range listedValues(schema) {
		stated |= only(value.Kind)
	}
	if stated != 0 {
		return stated
	}
	for _, name := range typeNames(schema) {
		for _, kind := range allKinds {
			if name.Str() == kind.String() || name.Str() == "integer" && kind == jsontree.Number {
				stated |= only(kind)
			}
		}
	}
	return stated
}

// listedValues returns the values of a schema's const or enum.
func listedValues(schema *jsontree.Node) []*jsontree.Node {
	if value := schema.Get("const"); value != nil {
		return []*jsontree.Node{value}
	}
	return schema.Get("enum").Elements()
}

func typeNames(schema *jsontree.Node) []*jsontree.Node {
	if typ := schema.Get("type"); typ.Is(jsontree.String) {
		return []*jsontree.Node{typ}
	}
	return schema.Get("type").Elements()
}

// kindsOf returns the kinds of value that a schema's keywords speak of.
func kindsOf(schema *jsontree.Node) (spoken kinds) {
	if stated := statedKinds(schema); stated != 0 {
		return stated
	}
	for _, m := range schema.Fields() {
		if about := document.Keywords[m.Name].About; about != 0 {
			spoken |= only(about)
		}
	}
	for _, part := range partsOf(schema) {
		spoken |= kindsOf(part)
	}
	return spoken
}

// partsOf yields the subschemas that apply to the same value as schema, each with its keyword.
func partsOf(schema *jsontree.Node) iter.Seq2[string, *jsontree.Node] {
	return func(yield func(string, *jsontree.Node) bool) {
		for _, m := range schema.Fields() {
			var parts []*jsontree.Node
			switch m.Name {
			case "allOf", "anyOf", "oneOf":
				parts = m.Value.Items
			case "not", "if", "then", "else":
				parts = []*jsontree.Node{m.Value}
			}
			for _, part := range parts {
				if !yield(m.Name, part) {
					return
				}
			}
		}
	}
}

// hasBounds reports whether a schema compares its value with a number.
func hasBounds(schema *jsontree.Node) bool {
	for _, m := range schema.Fields() {
		if document.Keywords[m.Name].About == jsontree.Number {
			return true
		}
	}
	for _, part := range partsOf(schema) {
		if hasBounds(part) {
			return true
		}
	}
	return false
}

func setKinds(schema *jsontree.Node, k kinds) {
	names := jsontree.NewArray()
	for _, name := range k.names() {
		names.Items = append(names.Items, jsontree.NewString(name))
	}
	schema.Set("type", names)
}

// admitNumbers lets a schema for strings that has bounds take the number which such a string is tested as.
func admitNumbers(root *jsontree.Node) {
	for p := range document.All(root) {
		stated := statedKinds(p.Node)
		if p.Node.Get("type") != nil && stated.has(jsontree.String) && !stated.has(jsontree.Number) && hasBounds(p.Node) {
			setKinds(p.Node, stated|only(jsontree.Number))
		}
	}
}

// requireTypes makes a schema refuse a value that its keywords do not speak of.
func requireTypes(root *jsontree.Node) { addTypes(root, false) }

// requireTypesOfNegations makes a negation pass a value that its keywords do not speak of.
func requireTypesOfNegations(root *jsontree.Node) { addTypes(root, true) }

// addTypes gives the types that their keywords speak of to the subschemas that are
// negated, or to those that are not. It leaves premises alone, where a narrower
// schema may pass more or less.
func addTypes(root *jsontree.Node, toNegated bool) {
	for p := range document.All(root) {
		negated, inPremise := standing(p)
		spoken := kindsOf(p.Node)
		if negated == toNegated && !inPremise && spoken != 0 && statedKinds(p.Node) == 0 {
			setKinds(p.Node, spoken)
		}
	}
}

// standing reports whether a subschema is under an odd number of "not", and whether it is under an "if".
func standing(p *document.Place) (negated, inPremise bool) {
	for outer := p; outer != nil; outer = outer.Parent {
		negated = negated != (outer.Keyword == "not")
		inPremise = inPremise || outer.Keyword == "if"
	}
	return negated, inPremise
}

// dropTypes takes the type off a schema and off its parts, but not off a negation.
func dropTypes(schema *jsontree.Node) {
	if !schema.Is(jsontree.Object) {
		return
	}
	schema.Delete("type")
	for keyword, part := range partsOf(schema) {
		if keyword != "not" && keyword != "if" {
			dropTypes(part)
		}
	}
}

var jsonNumber = lazyregexp.New(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// isNumberInString reports whether value is a string that is exactly a JSON number.
func isNumberInString(value *jsontree.Node) bool {
	return value.Is(jsontree.String) && jsonNumber().MatchString(value.Text) && jsontree.NumberInRange(value.Text)
}

// withNumbers returns value with a number for each string that is exactly one, where
// schema has bounds for it. Money often travels so. It does not change value.
func withNumbers(value, schema *jsontree.Node) *jsontree.Node {
	switch {
	case !schema.Is(jsontree.Object):
		return value
	case hasBounds(schema) && isNumberInString(value):
		return &jsontree.Node{Kind: jsontree.Number, Text: value.Text}
	case value.Is(jsontree.Array):
		items := slices.Clone(value.Items)
		for i := range items {
			for _, sub := range []*jsontree.Node{schema.Get("items"), schema.Get("contains")} {
				items[i] = withNumbers(items[i], sub)
			}
		}
		value = jsontree.NewArray(items...)
	case value.Is(jsontree.Object):
		members := slices.Clone(value.Members)
		for i, m := range members {
			sub := schema.Get("properties").Get(m.Name)
			if sub == nil {
				sub = schema.Get("additionalProperties")
			}
			members[i].Value = withNumbers(m.Value, sub)
		}
		value = jsontree.NewObject(members...)
	default:
		return value
	}
	for _, part := range partsOf(schema) {
		value = withNumbers(value, part)
	}
	return value
}
