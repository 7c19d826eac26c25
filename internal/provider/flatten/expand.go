package flatten

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/alias"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// The limits of inlining. Thirty definitions that each use the next one twice
// would otherwise make a billion copies.
const (
	maxCopiedBytes = 64 << 10
	maxInlineDepth = 48 // levels of JSON
)

// workPerKeyword is about the bytes of a short keyword. Each link of a chain of
// references copies all those of its target.
const workPerKeyword = 8

// An expander visits each subschema once, however many references lead to it.
type expander struct {
	*Schema
	*document.Resolver
	uses   map[*jsontree.Node]int // how often a target will stand in the result
	open   map[*jsontree.Node]bool
	done   map[*jsontree.Node]*jsontree.Node
	refs   map[*jsontree.Node]string // of the targets that are not inlined
	inline map[*jsontree.Node]bool
	taken  map[string]int
	copied int
}

func expand(s *Schema, root *jsontree.Node) *jsontree.Node {
	x := &expander{
		Schema: s, Resolver: document.NewResolver(root), uses: map[*jsontree.Node]int{},
		open: map[*jsontree.Node]bool{}, done: map[*jsontree.Node]*jsontree.Node{},
		refs: map[*jsontree.Node]string{}, inline: map[*jsontree.Node]bool{}, taken: map[string]int{},
	}
	for n := range x.Places {
		target := x.Resolver.Target(n)
		if at := x.Places[target]; at != nil && x.uses[target] == 0 && at.Keyword != "$defs" && at.Keyword != "definitions" {
			x.uses[target]++ // where it stands
		}
		x.uses[target]++
	}
	out := x.schema(root, x.Places[root])
	for target, ref := range x.refs {
		s.defs[ref] = x.done[target]
	}
	return out
}

func (x *expander) schema(n *jsontree.Node, at *document.Place) *jsontree.Node {
	switch {
	case n.Is(jsontree.Bool) && !n.IsTrue():
		return False
	case !n.Is(jsontree.Object):
		return jsontree.NewObject()
	case x.open[n]:
		return x.referTo(n)
	case x.done[n] == nil:
		x.open[n] = true
		x.done[n] = x.object(n, cmp.Or(x.Places[n], at))
		delete(x.open, n)
	}
	return x.done[n]
}

func (x *expander) object(n *jsontree.Node, at *document.Place) *jsontree.Node {
	own := jsontree.NewObject()
	var parts []*jsontree.Node // in the order that their properties were given
	for _, m := range modernize(n, at.Draft).Members {
		switch m.Name {
		case "$ref":
			parts = append(parts, x.follow(n, at))
		case "allOf":
			parts = append(parts, x.value(m, at).Items...)
		case "properties":
			parts = append(parts, own)
			fallthrough
		default:
			own.Members = append(own.Members, jsontree.Member{Name: m.Name, Value: x.value(m, at)})
		}
	}
	if !slices.Contains(parts, own) {
		parts = append(parts, own)
	}
	// These see what the other parts declare, so they wait until all is merged.
	unevaluated := Only(own, func(k string) bool { return k == "unevaluatedProperties" || k == "unevaluatedItems" })
	*own = *Without(own, "unevaluatedProperties", "unevaluatedItems")

	merged := parts[0]
	for _, part := range parts[1:] {
		merged = x.Merge(merged, part)
	}
	if merged == False || !x.Spend(workPerKeyword*len(merged.Members)) {
		return False
	}
	if len(parts) > 1 {
		merged = Annotated(merged, own)
	}
	return simplify(settle(merged, unevaluated))
}

// value expands the subschemas under one keyword.
func (x *expander) value(m jsontree.Member, at *document.Place) *jsontree.Node {
	switch document.Holds(m.Name) {
	case document.One:
		return x.schema(m.Value, at)
	case document.List:
		list := jsontree.NewArray()
		for _, item := range m.Value.Items {
			list.Items = append(list.Items, x.schema(item, at))
		}
		return list
	case document.ByName:
		named := jsontree.NewObject()
		for _, sub := range m.Value.Members {
			named.Members = append(named.Members, jsontree.Member{Name: sub.Name, Value: x.schema(sub.Value, at)})
		}
		return named
	default:
		return m.Value
	}
}

// follow returns what stands in for the reference in n: its target, or a reference into $defs.
func (x *expander) follow(n *jsontree.Node, at *document.Place) *jsontree.Node {
	target := x.Resolver.Target(n)
	if target == nil {
		return jsontree.NewObject(jsontree.Member{Name: Unresolved, Value: n.Get("$ref")})
	}
	body := x.schema(target, at)
	if x.refs[target] != "" {
		return x.referTo(target)
	}
	if x.inline[target] || !target.Is(jsontree.Object) {
		return body
	}
	e := x.measure(body)
	copies := max(x.uses[target]-1, 0)
	if e.depth > maxInlineDepth || copies > 0 && e.bytes > (maxCopiedBytes-x.copied)/copies {
		x.Oversized = true
		return x.referTo(target)
	}
	x.copied += copies * e.bytes
	x.inline[target] = true
	return body
}

func (x *expander) referTo(target *jsontree.Node) *jsontree.Node {
	if x.refs[target] == "" {
		name := "schema"
		if p := x.Places[target]; p != nil {
			name = alias.Tool(cmp.Or(p.Name, p.Keyword, "arguments"))
		}
		if x.taken[name]++; x.taken[name] > 1 {
			name += "." + strconv.Itoa(x.taken[name]) // no alias has a dot
		}
		x.refs[target] = DefsPrefix + name
	}
	return jsontree.NewObject(jsontree.Member{Name: "$ref", Value: jsontree.NewString(x.refs[target])})
}

// settle adds "unevaluated…" keywords to n, as their plain kin where no other
// subschema can evaluate anything.
func settle(n, unevaluated *jsontree.Node) *jsontree.Node {
	for _, m := range unevaluated.Members {
		plain := "additionalProperties"
		if m.Name == "unevaluatedItems" {
			plain = "items"
		}
		switch {
		case Has(n, plain):
		case Has(n, "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "contains", "$ref", Unresolved):
			n = With(n, m.Name, m.Value)
		default:
			n = With(n, plain, m.Value)
		}
	}
	return n
}

// simplify takes out the alternatives that accept nothing, and keywords that do nothing.
func simplify(n *jsontree.Node) *jsontree.Node {
	not, enum := n.Get("not"), n.Get("enum")
	if not != nil && IsAny(not) || enum != nil && len(enum.Items) == 0 {
		return False
	}
	for _, union := range []string{"anyOf", "oneOf"} {
		if branches := n.Get(union).Elements(); slices.Contains(branches, False) {
			branches = slices.DeleteFunc(slices.Clone(branches), func(b *jsontree.Node) bool { return b == False })
			if len(branches) == 0 {
				return False
			}
			n = With(n, union, jsontree.NewArray(branches...))
		}
	}
	return Only(n, func(keyword string) bool {
		switch keyword {
		case "not":
			return not != False
		case "uniqueItems":
			return n.Get(keyword).IsTrue()
		default:
			return true
		}
	})
}
