// Package document works on a JSON Schema as a document: it finds the
// subschemas, follows references, and mends the harmless faults of published ones.
package document

import (
	"iter"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A Draft is a version of JSON Schema. Later drafts are greater.
type Draft int

// The drafts.
const (
	Draft4    Draft = 4
	Draft6    Draft = 6
	Draft7    Draft = 7
	Draft2019 Draft = 2019
	Draft2020 Draft = 2020
)

// DraftOf returns the draft that a schema names, or fallback if it names none.
// It returns 0 for any other meta-schema.
func DraftOf(schema *jsontree.Node, fallback Draft) Draft {
	name := schema.Get("$schema")
	if !name.Is(jsontree.String) {
		return fallback
	}
	scheme, uri, _ := strings.Cut(name.Text, "://")
	if scheme != "http" && scheme != "https" {
		return 0
	}
	switch strings.TrimSuffix(uri, "#") {
	case "json-schema.org/draft-04/schema":
		return Draft4
	case "json-schema.org/draft-06/schema":
		return Draft6
	case "json-schema.org/draft-07/schema":
		return Draft7
	case "json-schema.org/draft/2019-09/schema":
		return Draft2019
	case "json-schema.org/draft/2020-12/schema", "json-schema.org/schema":
		return Draft2020
	default:
		return 0
	}
}

// A Place is a subschema and what surrounds it.
type Place struct {
	Node     *jsontree.Node
	Resource *jsontree.Node // what "#" means here
	Draft    Draft
	Keyword  string // that holds it in its parent
	Name     string // its name or index under that keyword, if it has one
	Parent   *Place

	ref jsontext.Pointer // from Parent, if only a reference leads here
}

// Pointer returns the place's JSON Pointer.
func (p *Place) Pointer() jsontext.Pointer {
	if p.Parent == nil {
		return ""
	}
	if p.ref != "" {
		return p.Parent.Pointer() + p.ref
	}
	ptr := p.Parent.Pointer().AppendToken(p.Keyword)
	if p.Parent.Node.Get(p.Keyword) != p.Node {
		ptr = ptr.AppendToken(p.Name)
	}
	return ptr
}

// All yields root and each subschema in it that is an object, parents first.
// Those under an unknown keyword, which only a reference shows to be schemas,
// come last. The loop may edit the schema that it is given; the walk goes on
// into the result.
func All(root *jsontree.Node) iter.Seq[*Place] {
	return func(yield func(*Place) bool) {
		var queue []*Place
		var strays map[*jsontree.Node]bool // that have been yielded; nil until there is one
		visit := func(p *Place) bool {
			if strays[p.Node] {
				return true
			}
			if strays != nil {
				strays[p.Node] = true
			}
			more := yield(p)
			if target := strayTarget(p); target != nil {
				queue = append(queue, target)
			}
			return more
		}
		more := walk(&Place{Node: root, Resource: root, Draft: DraftOf(root, Draft2020)}, visit)
		for ; more && len(queue) > 0; queue = queue[1:] {
			if strays == nil {
				strays = map[*jsontree.Node]bool{}
			}
			more = strays[queue[0].Node] || walk(queue[0], visit)
		}
	}
}

// strayTarget returns the place that p refers to, if no keyword leads there.
func strayTarget(p *Place) *Place {
	ptr, ok := localPointer(p.Node.Get("$ref").Str())
	if !ok {
		return nil
	}
	n, stray, named := p.Resource, false, false
	for token := range ptr.Tokens() {
		if named || n.Is(jsontree.Array) {
			named = false
		} else {
			stray, named = stray || Holds(token) == Plain, Holds(token) == ByName
		}
		n = n.Child(token)
	}
	if !stray || n == nil {
		return nil
	}
	resource := p
	for resource.Node != p.Resource {
		resource = resource.Parent
	}
	return &Place{Node: n, Resource: p.Resource, Draft: p.Draft, Parent: resource, ref: ptr}
}

func walk(p *Place, yield func(*Place) bool) bool {
	if !p.Node.Is(jsontree.Object) {
		return true
	}
	if draft := DraftOf(p.Node, p.Draft); startsResource(p.Node, draft) {
		p.Resource, p.Draft = p.Node, draft
	}
	if !yield(p) {
		return false
	}
	enter := func(n *jsontree.Node, keyword, name string) bool {
		return walk(&Place{Node: n, Resource: p.Resource, Draft: p.Draft, Keyword: keyword, Name: name, Parent: p}, yield)
	}
	for _, m := range p.Node.Members {
		switch Holds(m.Name) {
		case One, List:
			if !enter(m.Value, m.Name, "") {
				return false
			}
			for i, item := range m.Value.Items {
				if !enter(item, m.Name, strconv.Itoa(i)) {
					return false
				}
			}
		case ByName:
			for _, sub := range m.Value.Members {
				if !enter(sub.Value, m.Name, sub.Name) {
					return false
				}
			}
		}
	}
	return true
}

func startsResource(schema *jsontree.Node, draft Draft) bool {
	id := idOf(schema, draft)
	return id != "" && id[0] != '#' && (draft >= Draft2019 || schema.Get("$ref") == nil)
}

func idOf(schema *jsontree.Node, draft Draft) string {
	if draft == Draft4 {
		return schema.Get("id").Str()
	}
	return schema.Get("$id").Str()
}
