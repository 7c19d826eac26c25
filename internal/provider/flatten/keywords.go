package flatten

import (
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// A Holding says what the value of a keyword is.
type Holding uint8

// The holdings.
const (
	Plain  Holding = iota // no schema
	One                   // a schema
	List                  // a list of schemas
	ByName                // an object of schemas
)

type keyword struct {
	holds Holding
	about jsontree.Kind  // the only kind of value that it constrains; 0 for all
	since document.Draft // earlier drafts ignore it
}

// constraints are the keywords that decide what is valid.
var constraints = map[string]keyword{
	"type": {}, "enum": {}, "const": {since: document.Draft6}, "$ref": {}, Unresolved: {since: document.Draft2020},

	"allOf": {holds: List}, "anyOf": {holds: List}, "oneOf": {holds: List}, "not": {holds: One},
	"if": {One, 0, document.Draft7}, "then": {One, 0, document.Draft7}, "else": {One, 0, document.Draft7},

	"minimum": {about: jsontree.Number}, "exclusiveMinimum": {about: jsontree.Number},
	"maximum": {about: jsontree.Number}, "exclusiveMaximum": {about: jsontree.Number},
	"multipleOf": {about: jsontree.Number},

	"minLength": {about: jsontree.String}, "maxLength": {about: jsontree.String},
	"pattern": {about: jsontree.String}, "format": {about: jsontree.String},

	"minItems": {about: jsontree.Array}, "maxItems": {about: jsontree.Array}, "uniqueItems": {about: jsontree.Array},
	"items":            {One, jsontree.Array, 0},
	"prefixItems":      {List, jsontree.Array, document.Draft2020},
	"contains":         {One, jsontree.Array, document.Draft6},
	"minContains":      {Plain, jsontree.Array, document.Draft2019},
	"maxContains":      {Plain, jsontree.Array, document.Draft2019},
	"unevaluatedItems": {One, jsontree.Array, document.Draft2019},

	"minProperties": {about: jsontree.Object}, "maxProperties": {about: jsontree.Object}, "required": {about: jsontree.Object},
	"properties":            {ByName, jsontree.Object, 0},
	"patternProperties":     {ByName, jsontree.Object, 0},
	"additionalProperties":  {One, jsontree.Object, 0},
	"propertyNames":         {One, jsontree.Object, document.Draft6},
	"dependentRequired":     {Plain, jsontree.Object, document.Draft2019},
	"dependentSchemas":      {ByName, jsontree.Object, document.Draft2019},
	"unevaluatedProperties": {One, jsontree.Object, document.Draft2019},
}

// needs gives the keyword without which another does nothing.
var needs = map[string]string{"then": "if", "else": "if", "minContains": "contains", "maxContains": "contains"}

// Constrains reports whether a keyword decides what is valid. Any other is an annotation.
func Constrains(name string) bool {
	_, ok := constraints[name]
	return ok
}

// Holds says what the value of a keyword is.
func Holds(name string) Holding { return constraints[name].holds }

// About returns the only kind of value that a keyword constrains, or 0.
func About(name string) jsontree.Kind { return constraints[name].about }

// IsAny reports whether n accepts every value.
func IsAny(n *jsontree.Node) bool {
	return n != False && !slices.ContainsFunc(n.Fields(), func(m jsontree.Member) bool { return Constrains(m.Name) })
}

// structural are the keywords that mean nothing once references are resolved.
var structural = []string{
	"$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment",
	"$defs", "definitions", "additionalItems", "contentSchema",
}

// annotationKinds are those that draft 2020-12 checks, and an earlier one may not have.
var annotationKinds = map[string]jsontree.Kind{
	"examples": jsontree.Array, "deprecated": jsontree.Bool, "readOnly": jsontree.Bool, "writeOnly": jsontree.Bool,
	"contentEncoding": jsontree.String, "contentMediaType": jsontree.String,
}

// keepsAnnotation refuses, among others, an extension that holds references,
// as their targets are about to move.
func keepsAnnotation(m jsontree.Member) bool {
	if kind, ok := annotationKinds[m.Name]; ok {
		return m.Value.Is(kind)
	}
	return !slices.Contains(structural, m.Name) && (m.Name == "default" || !holdsReference(m.Value))
}

func holdsReference(n *jsontree.Node) bool {
	return slices.ContainsFunc(n.Items, holdsReference) ||
		slices.ContainsFunc(n.Members, func(m jsontree.Member) bool { return m.Name == "$ref" || holdsReference(m.Value) })
}

// modernize returns the keywords of a schema as draft 2020-12 spells them,
// without those that its own draft ignores. It does not look into subschemas.
func modernize(n *jsontree.Node, draft document.Draft) *jsontree.Node {
	onlyRef := draft < document.Draft2019 && n.Get("$ref") != nil
	out := jsontree.NewObject()
	add := func(name string, v *jsontree.Node) {
		if v != nil {
			out.Members = append(out.Members, jsontree.Member{Name: name, Value: v})
		}
	}
	for _, m := range n.Members {
		k, constrains := constraints[m.Name]
		switch {
		case m.Name == "$recursiveRef":
			if draft == document.Draft2019 {
				add(Unresolved, m.Value)
			}
		case m.Name == "dependencies":
		case !constrains:
			if keepsAnnotation(m) {
				add(m.Name, m.Value)
			}
		case draft < k.since, onlyRef && m.Name != "$ref":
		case needs[m.Name] != "" && !Has(n, needs[m.Name]): // or merging could give it one
		case m.Name == "items" && m.Value.Is(jsontree.Array):
			if len(m.Value.Items) > 0 {
				add("prefixItems", m.Value)
			}
			add("items", n.Get("additionalItems"))
		case m.Name == "minimum" && n.Get("exclusiveMinimum").IsTrue():
			add("exclusiveMinimum", m.Value)
		case m.Name == "maximum" && n.Get("exclusiveMaximum").IsTrue():
			add("exclusiveMaximum", m.Value)
		case k.about == jsontree.Number && m.Value.Is(jsontree.Bool):
		default:
			add(m.Name, m.Value)
		}
	}
	if !onlyRef {
		splitDependencies(n.Get("dependencies"), out)
	}
	return out
}

func splitDependencies(dependencies, into *jsontree.Node) {
	names, schemas := jsontree.NewObject(), jsontree.NewObject()
	for _, m := range dependencies.Fields() {
		if m.Value.Is(jsontree.Array) {
			names.Members = append(names.Members, m)
		} else {
			schemas.Members = append(schemas.Members, m)
		}
	}
	for _, m := range []jsontree.Member{{Name: "dependentRequired", Value: names}, {Name: "dependentSchemas", Value: schemas}} {
		if len(m.Value.Members) > 0 && into.Get(m.Name) == nil {
			into.Members = append(into.Members, m)
		}
	}
}
