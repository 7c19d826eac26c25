package flatten

import (
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// needs gives the keyword without which another does nothing.
var needs = map[string]string{"then": "if", "else": "if", "minContains": "contains", "maxContains": "contains"}

// IsAny reports whether n accepts every value.
func IsAny(n *jsontree.Node) bool {
	return n != False && !slices.ContainsFunc(n.Fields(), func(m jsontree.Member) bool { return document.Constrains(m.Name) })
}

// structural are the keywords that mean nothing once references are resolved.
var structural = []string{
	"$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment",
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
	return document.Holds(m.Name) == document.Plain && !slices.Contains(structural, m.Name) && (m.Name == "default" || !holdsReference(m.Value))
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
		k := document.Keywords[m.Name]
		switch {
		case m.Name == "$recursiveRef":
			if draft == document.Draft2019 {
				add(Unresolved, m.Value)
			}
		case m.Name == "dependencies":
		case !document.Constrains(m.Name):
			if keepsAnnotation(m) {
				add(m.Name, m.Value)
			}
		case draft < k.Since, onlyRef && m.Name != "$ref":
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
		case k.About == jsontree.Number && m.Value.Is(jsontree.Bool):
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
		if len(m.Value.Members) == 0 {
			continue
		}
		if into.Get(m.Name) != nil { // the schema has both spellings, and both hold
			m = jsontree.Member{Name: "allOf", Value: jsontree.NewArray(jsontree.NewObject(m))}
		}
		into.Members = append(into.Members, m)
	}
}
