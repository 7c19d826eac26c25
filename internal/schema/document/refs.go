package document

import (
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A Resolver finds the targets of a document's references: pointers, anchors and
// the addresses of embedded resources. It is not safe for concurrent use.
type Resolver struct {
	// Places holds the place of each subschema that is an object.
	Places map[*jsontree.Node]*Place

	bases     map[*jsontree.Node]*url.URL // of each resource
	resources map[string]*jsontree.Node   // by URI
	targets   map[reference]*jsontree.Node
}

// A reference is the text of a "$ref" and the resource that it is read in.
type reference struct {
	resource *jsontree.Node
	text     string
}

// NewResolver returns the resolver of a document, which must not change afterwards.
func NewResolver(root *jsontree.Node) *Resolver {
	r := &Resolver{
		Places:    map[*jsontree.Node]*Place{},
		bases:     map[*jsontree.Node]*url.URL{},
		resources: map[string]*jsontree.Node{},
		targets:   map[reference]*jsontree.Node{},
	}
	for p := range All(root) {
		r.add(p)
	}
	return r
}

func (r *Resolver) add(p *Place) {
	r.Places[p.Node] = p
	uri, anchor, _ := strings.Cut(idOf(p.Node, p.Draft), "#")
	if p.Resource == p.Node {
		base := &url.URL{Scheme: "schema", Path: "/"}
		if p.Parent != nil {
			base = r.bases[p.Parent.Resource]
		}
		if own, err := base.Parse(uri); err == nil {
			base = own
		}
		r.bases[p.Node], r.resources[base.String()] = base, p.Node
	}
	for _, name := range []string{anchor, p.Node.Get("$anchor").Str(), p.Node.Get("$dynamicAnchor").Str()} {
		if name != "" && name[0] != '/' {
			r.targets[reference{p.Resource, "#" + name}] = p.Node
		}
	}
}

// Target returns what the "$ref" of a subschema refers to. It returns nil if
// there is no reference, or if its target is not in the document.
func (r *Resolver) Target(schema *jsontree.Node) *jsontree.Node {
	from, text := r.Places[schema], schema.Get("$ref")
	if from == nil || !text.Is(jsontree.String) {
		return nil
	}
	uri, fragment, _ := strings.Cut(text.Text, "#")
	ref := reference{from.Resource, "#" + fragment}
	if uri != "" {
		absolute, err := r.bases[from.Resource].Parse(uri)
		if err != nil {
			return nil
		}
		ref.resource = r.resources[absolute.String()]
	}
	if r.targets[ref] == nil {
		r.targets[ref] = pointed(ref.resource, ref.text)
	}
	return r.targets[ref]
}

// pointed returns what a reference such as "#/$defs/Box" points to in resource.
// It returns nil if that is absent, or if ref is not a pointer within the document.
func pointed(resource *jsontree.Node, ref string) *jsontree.Node {
	ptr, ok := localPointer(ref)
	if !ok {
		return nil
	}
	n := resource
	for token := range ptr.Tokens() {
		n = n.Child(token)
	}
	return n
}

// Fragment returns the reference to a place in the same document.
func Fragment(ptr jsontext.Pointer) string {
	return "#" + (&url.URL{Fragment: string(ptr)}).EscapedFragment()
}

func localPointer(ref string) (jsontext.Pointer, bool) {
	fragment, ok := strings.CutPrefix(ref, "#")
	ptr, err := url.PathUnescape(fragment)
	return jsontext.Pointer(ptr), ok && err == nil && jsontext.Pointer(ptr).IsValid()
}
