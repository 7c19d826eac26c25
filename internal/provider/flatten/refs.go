package flatten

import (
	"net/url"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// An index finds the targets of a document's references.
type index struct {
	places    map[*jsontree.Node]*document.Place
	bases     map[*jsontree.Node]*url.URL // of each resource
	resources map[string]*jsontree.Node   // by URI
	targets   map[reference]*jsontree.Node
	uses      map[*jsontree.Node]int // how often a target will stand in the result
}

// A reference is the text of a "$ref" and the resource that it is read in.
type reference struct {
	resource *jsontree.Node
	text     string
}

func newIndex(root *jsontree.Node) *index {
	x := &index{
		places:    map[*jsontree.Node]*document.Place{},
		bases:     map[*jsontree.Node]*url.URL{},
		resources: map[string]*jsontree.Node{},
		targets:   map[reference]*jsontree.Node{},
		uses:      map[*jsontree.Node]int{},
	}
	var referring []*document.Place
	for p := range document.All(root) {
		x.add(p)
		if p.Node.Get("$ref") != nil {
			referring = append(referring, p)
		}
	}
	for _, p := range referring {
		target, at := x.resolve(p, p.Node.Get("$ref").Str())
		if target == nil {
			continue
		}
		if x.uses[target] == 0 && at.Keyword != "$defs" && at.Keyword != "definitions" {
			x.uses[target]++ // where it stands
		}
		x.uses[target]++
	}
	return x
}

func (x *index) add(p *document.Place) {
	x.places[p.Node] = p
	id := p.Node.Get("$id").Str()
	if p.Draft == document.Draft4 {
		id = p.Node.Get("id").Str()
	}
	uri, anchor, _ := strings.Cut(id, "#")
	if p.Resource == p.Node {
		base := &url.URL{Scheme: "schema", Path: "/"}
		if p.Parent != nil {
			base = x.bases[p.Parent.Resource]
		}
		if own, err := base.Parse(uri); err == nil {
			base = own
		}
		x.bases[p.Node], x.resources[base.String()] = base, p.Node
	}
	for _, name := range []string{anchor, p.Node.Get("$anchor").Str(), p.Node.Get("$dynamicAnchor").Str()} {
		if name != "" && name[0] != '/' {
			x.targets[reference{p.Resource, "#" + name}] = p.Node
		}
	}
}

// resolve returns the target of a reference that stands at from, and its place.
// The target is nil if it is not in the document.
func (x *index) resolve(from *document.Place, text string) (*jsontree.Node, *document.Place) {
	uri, fragment, _ := strings.Cut(text, "#")
	ref := reference{from.Resource, "#" + fragment}
	if uri != "" {
		absolute, err := x.bases[from.Resource].Parse(uri)
		if err != nil || x.resources[absolute.String()] == nil {
			return nil, nil
		}
		ref.resource = x.resources[absolute.String()]
	}
	target, known := x.targets[ref]
	if !known {
		target = document.Resolve(ref.resource, ref.text)
		x.targets[ref] = target
	}
	return target, x.placeOf(target, x.places[ref.resource])
}

// placeOf returns the place of n. One under an unknown keyword has none of its
// own, and is read as what surrounds it is.
func (x *index) placeOf(n *jsontree.Node, around *document.Place) *document.Place {
	if p := x.places[n]; p != nil {
		return p
	}
	return around
}
