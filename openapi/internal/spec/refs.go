package spec

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// maxHops is the length at which a chain of references is taken for a circle.
const maxHops = 100

// Refs finds what the references of one document lead to. It never fetches anything.
type Refs struct {
	root     tree.Node
	children map[tree.Node]map[string]tree.Node // of each value that a pointer has passed through
	named    map[string]tree.Node               // the schemas that have an $id or an $anchor; nil until one is needed
}

// NewRefs returns the references of the document with this root.
func NewRefs(root tree.Node) *Refs {
	return &Refs{root: root, children: map[tree.Node]map[string]tree.Node{}}
}

// Follow returns the object that n stands for: n itself, or the end of its chain of $ref.
func (r *Refs) Follow(n tree.Node) (tree.Node, error) {
	for range maxHops {
		ref := n.Get("$ref")
		if ref.Kind() != tree.String {
			return n, nil
		}
		var err error
		n, err = r.Target(ref.Text())
		if err != nil {
			return tree.Node{}, err
		}
	}
	return tree.Node{}, fmt.Errorf("the $ref %q goes round in a circle, or ends a chain of more than %d", n.Get("$ref").Excerpt(maxQuoted), maxHops)
}

// Target returns the value that one reference names.
func (r *Refs) Target(ref string) (tree.Node, error) {
	file, fragment, _ := strings.Cut(ref, "#")
	target := r.root
	if file != "" {
		target = r.byName(file)
	}
	if !target.Exists() {
		return tree.Node{}, fmt.Errorf("the $ref %q is to another file, and none is fetched; bundle the document into one file", tree.Shorten(ref, maxQuoted))
	}

	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	if pointer, ok := strings.CutPrefix(fragment, "/"); ok {
		for name := range strings.SplitSeq(pointer, "/") {
			target = r.child(target, pointerEscapes.Replace(name))
		}
	} else if fragment != "" {
		target = r.byName("#" + fragment)
	}
	if !target.Exists() || target == r.root {
		return tree.Node{}, fmt.Errorf("the $ref %q leads to nothing; mend it, or add what it refers to", tree.Shorten(ref, maxQuoted))
	}
	return target, nil
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (r *Refs) child(parent tree.Node, name string) tree.Node {
	children, ok := r.children[parent]
	if !ok {
		children = map[string]tree.Node{}
		for key, value := range parent.Members() {
			children[key] = value
		}
		for item := range parent.Items() {
			children[strconv.Itoa(len(children))] = item
		}
		r.children[parent] = children
	}
	return children[name]
}

// byName returns the schema among the components that has an $id, or "#" and an $anchor.
func (r *Refs) byName(name string) tree.Node {
	if r.named == nil {
		r.named = map[string]tree.Node{}
		r.collectNames(r.root.Get("components").Get("schemas"))
	}
	return r.named[name]
}

func (r *Refs) collectNames(n tree.Node) {
	for key, value := range n.Members() {
		switch {
		case key == "$id" && value.Kind() == tree.String:
			r.named[value.Text()] = n
		case key == "$anchor" && value.Kind() == tree.String:
			r.named["#"+value.Text()] = n
		default:
			r.collectNames(value)
		}
	}
	for item := range n.Items() {
		r.collectNames(item)
	}
}
