// Package fastpath accepts plainly valid JSON in one pass, without building a
// tree, and decodes it into plain Go types.
//
// It can only accept. On any failure or doubt the caller makes the full check,
// which remains the authority and the only source of errors. What it accepts,
// the full check would pass on byte for byte.
package fastpath

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/names"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/format"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

// A Plan is a schema compiled for the fast path. It is safe for concurrent use.
type Plan struct {
	root     *rule
	names    []names.Key     // of all its properties
	topLevel map[string]bool // the keys that the root names in any part; nil if it has no parts
}

type typeSet uint8

const (
	null typeSet = 1 << iota
	boolean
	integer
	number
	text
	array
	object
	untyped // the rule has no "type"
	anyType = 1<<iota - 1
)

var typeNames = map[string]typeSet{
	"null": null, "boolean": boolean, "integer": integer, "number": number, "string": text, "array": array, "object": object,
}

// A rule is one subschema.
type rule struct {
	types   typeSet
	choices []choiceSet // an enum, a const, or both
	allOf   []*rule     // and the target of $ref
	anyOf   []*rule

	bounds               []bound
	length, items, count span
	pattern              *pattern.Pattern
	format               *jsonschema.Format

	item       *rule
	keys       keyList
	properties []property // by the numbers of their keys
	required   int        // how many of the properties are
	additional *rule
	key        *rule
}

type property struct {
	name     string
	rule     *rule // nil if it is only required, and not declared
	required bool
}

type span struct{ least, most int }

func (s span) holds(n int) bool { return s.least <= n && n <= s.most }

// A bound is met by a number that lies on its side of it, or on it if inclusive.
type bound struct {
	literal   string
	exact     jsontree.Decimal
	rounded   float64
	side      int
	inclusive bool
}

var (
	unbounded = span{0, math.MaxInt}
	anything  = &rule{types: anyType, length: unbounded, items: unbounded, count: unbounded}
	nothing   = &rule{}
)

type compiler struct {
	root         *jsontree.Node
	assertFormat bool
	rules        map[*jsontree.Node]*rule
	references   map[*rule]*jsontree.Node // to the subschema that holds each
	names        []string
}

// Compile returns the plan of a mended schema, or nil unless it knows every
// keyword and finds each well formed. So a schema that has a plan is also one
// that the validator can compile.
func Compile(doc *jsontree.Node, assertFormat bool) *Plan {
	draft := document.DraftOf(doc, document.Draft2020)
	if draft < document.Draft6 {
		return nil
	}
	c := compiler{root: doc, assertFormat: assertFormat || draft < document.Draft2019, rules: map[*jsontree.Node]*rule{}, references: map[*rule]*jsontree.Node{}}
	root := c.rule(doc)
	if root == nil {
		return nil
	}
	var resolver *document.Resolver
	if len(c.references) > 0 {
		resolver = document.NewResolver(doc)
	}
	for from, s := range c.references {
		target := c.rules[resolver.Target(s)]
		if target == nil {
			return nil
		}
		from.allOf = append(from.allOf, target)
	}
	plan := &Plan{root: root}
	slices.Sort(c.names)
	for _, name := range slices.Compact(c.names) {
		plan.names = append(plan.names, names.NewKey(name))
	}
	if root.allOf != nil || root.anyOf != nil {
		plan.topLevel = map[string]bool{}
		root.addProperties(plan.topLevel, map[*rule]bool{})
	}
	return plan
}

// addProperties adds the keys that r names, and those that its parts and alternatives do.
func (r *rule) addProperties(into map[string]bool, seen map[*rule]bool) {
	if seen[r] {
		return
	}
	seen[r] = true
	for _, p := range r.properties {
		into[p.name] = true
	}
	for _, sub := range slices.Concat(r.allOf, r.anyOf) {
		sub.addProperties(into, seen)
	}
}

func (c *compiler) rule(s *jsontree.Node) *rule {
	switch {
	case s.IsTrue():
		return anything
	case s.Kind == jsontree.Bool:
		return nothing
	case s.Kind != jsontree.Object:
		return nil
	}
	r := new(*anything)
	c.rules[s] = r
	if s.Get("$ref") != nil {
		c.references[r] = s
	}
	for _, m := range s.Members {
		if !c.keyword(r, m.Name, m.Value) && (m.Name != "$schema" || s != c.root || m.Value.Kind != jsontree.String) {
			return nil
		}
	}
	return r
}

// keyword adds a keyword to r, and reports whether it could.
func (c *compiler) keyword(r *rule, name string, v *jsontree.Node) bool {
	switch name {
	case "type":
		return r.setTypes(v)
	case "enum":
		return r.addChoices(v.Items)
	case "const":
		return r.addChoices([]*jsontree.Node{v})
	case "$ref":
		return strings.HasPrefix(v.Str(), "#") && strings.Trim(strings.ToLower(v.Text[1:]), "abcdefghijklmnopqrstuvwxyz0123456789$/_.-") == ""
	case "allOf":
		return c.list(&r.allOf, v)
	case "anyOf", "oneOf":
		return c.union(r, v, name == "oneOf")
	case "$defs", "definitions":
		return v.Kind == jsontree.Object && !slices.ContainsFunc(v.Members, func(m jsontree.Member) bool { return c.rule(m.Value) == nil })

	case "minimum", "exclusiveMinimum":
		return r.addBound(v, 1, name == "minimum")
	case "maximum", "exclusiveMaximum":
		return r.addBound(v, -1, name == "maximum")

	case "minLength":
		return setCount(&r.length.least, v)
	case "maxLength":
		return setCount(&r.length.most, v)
	case "pattern":
		r.pattern, _ = pattern.Compile(v.Text) // the validator reports one that does not compile
		return v.Kind == jsontree.String && r.pattern != nil
	case "format":
		if c.assertFormat {
			r.format = format.Named(v.Text)
		}
		return v.Kind == jsontree.String && v.Text != "regex"

	case "items":
		return c.one(&r.item, v)
	case "minItems":
		return setCount(&r.items.least, v)
	case "maxItems":
		return setCount(&r.items.most, v)

	case "properties":
		return c.properties(r, v)
	case "required":
		return r.require(v)
	case "additionalProperties":
		return c.one(&r.additional, v)
	case "propertyNames":
		return c.one(&r.key, v)
	case "minProperties":
		return setCount(&r.count.least, v)
	case "maxProperties":
		return setCount(&r.count.most, v)

	case "title", "description", "$comment", "contentEncoding", "contentMediaType":
		return v.Kind == jsontree.String
	case "readOnly", "writeOnly", "deprecated":
		return v.Kind == jsontree.Bool
	case "examples":
		return v.Kind == jsontree.Array
	default:
		return name == "default" || strings.HasPrefix(name, "x-")
	}
}

func (c *compiler) one(into **rule, v *jsontree.Node) bool {
	*into = c.rule(v)
	return *into != nil
}

func (c *compiler) list(into *[]*rule, v *jsontree.Node) bool {
	for _, item := range v.Items {
		*into = append(*into, c.rule(item))
	}
	return len(v.Items) > 0 && !slices.Contains(*into, nil)
}

func (c *compiler) properties(r *rule, v *jsontree.Node) bool {
	for _, m := range v.Members {
		p := r.property(m.Name)
		p.rule = c.rule(m.Value)
		if p.rule == nil {
			return false
		}
		c.names = append(c.names, m.Name)
	}
	return v.Kind == jsontree.Object
}

func (r *rule) property(name string) *property {
	i := r.keys.add(name)
	if i == len(r.properties) {
		r.properties = append(r.properties, property{name: name})
	}
	return &r.properties[i]
}

func (r *rule) require(v *jsontree.Node) bool {
	for _, name := range v.Items {
		if name.Kind != jsontree.String {
			return false
		}
		r.property(name.Text).required = true
	}
	r.required = len(v.Items)
	return v.Kind == jsontree.Array
}

func (r *rule) setTypes(v *jsontree.Node) bool {
	r.types = typeNames[v.Str()]
	for _, name := range v.Items {
		if typeNames[name.Str()] == 0 {
			return false
		}
		r.types |= typeNames[name.Text]
	}
	return r.types != 0
}

func (r *rule) addBound(v *jsontree.Node, side int, inclusive bool) bool {
	if v.Kind != jsontree.Number {
		return false
	}
	r.bounds = append(r.bounds, bound{v.Text, jsontree.ParseDecimal(v.Text), approximate(v.Text), side, inclusive})
	return true
}

func setCount(into *int, v *jsontree.Node) bool {
	n, err := strconv.Atoi(v.Text)
	*into = n
	return v.Kind == jsontree.Number && err == nil && n >= 0
}
