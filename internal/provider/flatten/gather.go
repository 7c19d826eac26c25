package flatten

import (
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// maxGatherDepth ends a union that has itself for an alternative.
const maxGatherDepth = 16

// A Gathered is a schema of objects that declares the properties of its
// alternatives itself, for a reader who will not be shown them.
type Gathered struct {
	// Node still has the keywords that its properties came from.
	Node *jsontree.Node
	// NeedsNull names a property that is optional in Node, while an alternative
	// requires it and takes null for it.
	NeedsNull string
}

// A Reach says where else Gather looks for properties.
type Reach struct {
	References bool // otherwise an alternative that has one may take any key
	Conditions bool // "then", "else" and "dependentSchemas"
}

// Gather lifts into n the properties under its "anyOf", "oneOf" and "allOf".
func (s *Schema) Gather(n *jsontree.Node, reach Reach) Gathered {
	g := gatherer{Schema: s, Reach: reach}
	n = g.gather(n, 0)
	required := Required(n)
	for _, name := range g.nullable {
		if !required[name] {
			return Gathered{n, name}
		}
	}
	return Gathered{Node: n}
}

type gatherer struct {
	*Schema
	Reach
	nullable []string // required by some alternative
}

func (g *gatherer) gather(n *jsontree.Node, depth int) *jsontree.Node {
	for ; g.References && Has(n, "$ref") && depth < maxGatherDepth; depth++ {
		n = g.Merge(Without(n, "$ref"), g.Target(n.Get("$ref").Text))
	}
	if n == False || depth >= maxGatherDepth || !g.Spend(1+len(n.Members)) {
		return n
	}
	lift := func(alternatives []*jsontree.Node, exhaustive bool) {
		var objects []*jsontree.Node
		for _, alt := range alternatives {
			if alt != nil && g.Admits(alt, jsontree.Object) {
				objects = append(objects, g.gather(alt, depth+1))
			}
		}
		if len(objects) > 0 {
			n = g.absorb(n, objects, exhaustive)
		}
	}
	for _, part := range n.Get("allOf").Elements() {
		lift([]*jsontree.Node{part}, true)
	}
	lift(n.Get("anyOf").Elements(), true)
	lift(n.Get("oneOf").Elements(), true)
	if g.Conditions {
		cases := []*jsontree.Node{n.Get("then"), n.Get("else")}
		for _, m := range n.Get("dependentSchemas").Fields() {
			cases = append(cases, m.Value)
		}
		lift(cases, false)
	}
	return n
}

// absorb declares in n what its alternatives do. If they are exhaustive, what
// all of them ask for is asked for by n.
func (g *gatherer) absorb(n *jsontree.Node, alternatives []*jsontree.Node, exhaustive bool) *jsontree.Node {
	var order []string
	declared, requiredBy, specified := map[string][]*jsontree.Node{}, map[string]int{}, map[string]int{}
	own := Properties(n)
	for _, alt := range alternatives {
		required := Required(alt)
		g.Spend(len(own) + len(required) + len(alt.Get("properties").Fields()))
		for name := range required {
			requiredBy[name]++
		}
		for _, m := range alt.Get("properties").Fields() {
			if m.Value == False {
				continue
			}
			if declared[m.Name] == nil {
				order = append(order, m.Name)
			}
			declared[m.Name] = append(declared[m.Name], m.Value)
			if required[m.Name] {
				specified[m.Name]++
			}
			if required[m.Name] && g.Admits(m.Value, jsontree.Null) {
				g.nullable = append(g.nullable, m.Name)
			}
		}
	}
	byAll := func(count int) bool { return exhaustive && count == len(alternatives) }

	properties := slices.Clone(n.Get("properties").Fields())
	for i, m := range properties {
		if byAll(len(declared[m.Name])) {
			properties[i].Value = g.Merge(m.Value, g.Union(declared[m.Name]))
		}
	}
	for _, name := range order {
		if requiredBy[name] > specified[name] { // one alternative requires it with any value; the others stay as hints
			declared[name] = append(declared[name], jsontree.NewObject())
		}
		if own[name] == nil && (n.Get("additionalProperties") != False || Has(n, "patternProperties")) {
			properties = append(properties, jsontree.Member{Name: name, Value: g.Union(declared[name])})
		}
	}
	if len(properties) > 0 {
		n = With(n, "properties", jsontree.NewObject(properties...))
	}

	required := slices.Clone(n.Get("required").Elements())
	for _, name := range alternatives[0].Get("required").Elements() {
		if byAll(requiredBy[name.Text]) {
			required = append(required, name)
		}
	}
	if len(required) > 0 {
		n = With(n, "required", jsontree.NewArray(distinct(required)...))
	}

	closed := 0
	for _, alt := range alternatives {
		switch {
		case Has(n, "additionalProperties"):
		case IsMap(alt), Has(alt, "$ref"):
			n = With(n, "additionalProperties", jsontree.NewObject())
		case Has(alt, "additionalProperties"):
			closed++
		}
	}
	if byAll(closed) {
		n = With(n, "additionalProperties", False)
	}
	return n
}

// MayRequire returns the names that n requires of some objects, if not of all.
func (s *Schema) MayRequire(n *jsontree.Node) map[string]bool {
	names, seen := map[string]bool{}, map[*jsontree.Node]bool{}
	add := func(list *jsontree.Node) {
		s.Spend(len(list.Elements()))
		for _, name := range list.Elements() {
			names[name.Text] = true
		}
	}
	var visit func(*jsontree.Node)
	visit = func(n *jsontree.Node) {
		if n == nil || seen[n] || !s.Spend(1) {
			return
		}
		seen[n] = true
		add(n.Get("required"))
		for _, m := range n.Get("dependentRequired").Fields() {
			add(m.Value)
		}
		for _, m := range n.Get("dependentSchemas").Fields() {
			visit(m.Value)
		}
		cases := []*jsontree.Node{n.Get("then"), n.Get("else"), s.Target(n.Get("$ref").Str())}
		for _, sub := range slices.Concat(cases, n.Get("allOf").Elements(), n.Get("anyOf").Elements(), n.Get("oneOf").Elements()) {
			visit(sub)
		}
	}
	visit(n)
	return names
}

// IsMap reports whether n says outright that it takes keys which it does not name.
func IsMap(n *jsontree.Node) bool {
	isOpen := func(keyword string) bool { return Has(n, keyword) && n.Get(keyword) != False }
	return isOpen("additionalProperties") || isOpen("unevaluatedProperties") || len(n.Get("patternProperties").Fields()) > 0
}

// Union returns a schema that accepts what any of the schemas does.
func (s *Schema) Union(schemas []*jsontree.Node) *jsontree.Node {
	schemas = slices.DeleteFunc(slices.Clone(schemas), func(n *jsontree.Node) bool { return n == False })
	if len(schemas) == 0 {
		return False
	}
	if len(schemas) == 1 || !s.Spend(s.Size(jsontree.NewArray(schemas...))) {
		return schemas[0]
	}
	if schemas = distinct(schemas); len(schemas) == 1 {
		return schemas[0]
	}

	// Constants that differ in nothing else, such as the tags of a union, make one enum.
	var values, rests []*jsontree.Node
	for _, n := range schemas {
		if Choices(n) == nil {
			return jsontree.NewObject(jsontree.Member{Name: "anyOf", Value: jsontree.NewArray(schemas...)})
		}
		values, rests = append(values, Choices(n)...), append(rests, Without(n, "const", "enum", "title", "default"))
	}
	if len(distinct(rests)) > 1 {
		return jsontree.NewObject(jsontree.Member{Name: "anyOf", Value: jsontree.NewArray(schemas...)})
	}
	return With(rests[0], "enum", jsontree.NewArray(distinct(values)...))
}
