package validate

import (
	"fmt"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

// A walk follows a schema and a document together, and pays for each step. It
// allocates nothing for a value that is in order.
type walk struct {
	*graph
	steps, matching int // that are left
	err             error

	scopes []scope
	path   []token
	spare  []Path // allocated together
}

// A scope is a subschema as it was reached, which is what a dynamic reference
// and a cycle depend on.
type scope struct {
	schema *jsonschema.Schema
	parent int // among the scopes; the root has -1
	depth  int // of the value
}

// A token is an item's index or, if that is -1, a name.
type token struct {
	index int
	name  string
	path  *Path // up to here, once a fault below has needed it
}

// emptied returns a new walk that has the memory of w, unless that has grown large.
func (w *walk) emptied() walk {
	if cap(w.scopes) > 256 {
		return walk{}
	}
	clear(w.path[:cap(w.path)]) // a name keeps the whole text alive
	return walk{scopes: w.scopes[:0], path: w.path[:0]}
}

func (w *walk) charge(steps int) {
	if w.steps -= steps; w.steps < 0 && w.err == nil {
		w.err = ErrTooCostly
	}
}

func (w *walk) enterItem(i int)         { w.path = append(w.path, token{index: i}) }
func (w *walk) enterMember(name string) { w.path = append(w.path, token{index: -1, name: name}) }
func (w *walk) leave()                  { w.path = w.path[:len(w.path)-1] }

// pathTo returns the first n tokens of the path of the value at hand.
func (w *walk) pathTo(n int) Path {
	if n == 0 {
		return Path{}
	}
	t := &w.path[n-1]
	if t.index >= 0 {
		t.index, t.name = -1, strconv.Itoa(t.index)
	}
	if n == 1 {
		return Path{&rootPath, t.name}
	}
	above := &w.path[n-2]
	if above.path == nil {
		path := w.pathTo(n - 1)
		if len(w.spare) == 0 {
			w.spare = make([]Path, 8)
		}
		w.spare[0], above.path, w.spare = path, &w.spare[0], w.spare[1:]
	}
	return Path{above.path, t.name}
}

// rootPath is the parent that all paths of one token share.
var rootPath Path

// inCycle reports whether the way to a scope has applied s to the value at hand already.
func (w *walk) inCycle(s *jsonschema.Schema, at int) bool {
	hops := 0
	for ; at >= 0 && w.scopes[at].depth == len(w.path); at = w.scopes[at].parent {
		if hops++; w.scopes[at].schema == s {
			return true
		}
	}
	w.charge(hops / 64)
	return false
}

// retarget returns where the way from a scope to sub really leads, which differs
// from sub for a dynamic reference.
func (w *walk) retarget(at int, sub *jsonschema.Schema) *jsonschema.Schema {
	from := w.scopes[at].schema
	ref := from.DynamicRef
	dynamic := ref != nil && ref.Ref == sub && ref.Anchor != "" && ref.Anchor == sub.DynamicAnchor
	recursive := from.RecursiveRef == sub && sub.RecursiveAnchor
	for ; at >= 0 && (dynamic || recursive); at = w.scopes[at].parent {
		w.charge(1)
		resource := w.resource(w.scopes[at].schema)
		if recursive && resource != nil && resource.RecursiveAnchor {
			sub = w.scopes[at].schema
		} else if dynamic && w.anchors[anchor{resource, ref.Anchor}] != nil {
			sub = w.anchors[anchor{resource, ref.Anchor}]
		}
	}
	return sub
}

// match matches a pattern. One that can be slow is charged for its steps, so that
// many slow matches add up.
func (w *walk) match(re jsonschema.Regexp, s string) bool {
	p := re.(*pattern.Pattern)
	if w.charge(len(s) / 64); w.err != nil {
		return false
	}
	if !p.CanBeSlow() {
		return p.MatchString(s)
	}
	ok, err := p.Match(s, &w.matching)
	if err != nil {
		w.err = fmt.Errorf("matching the pattern %s takes too long; send a shorter or simpler value", p)
	}
	return ok
}

// admits reports whether s lets a value of kind k past its "type".
func admits(s *jsonschema.Schema, k jsontree.Kind) bool {
	return s.Types == nil || *s.Types&typesOf[k] != 0
}

var (
	typesOf = [...]jsonschema.Types{
		jsontree.Null: types("null"), jsontree.Bool: types("boolean"), jsontree.Number: types("number", "integer"),
		jsontree.String: types("string"), jsontree.Array: types("array"), jsontree.Object: types("object"),
	}
	integer = types("integer")
)

func types(names ...string) (set jsonschema.Types) {
	for _, name := range names {
		set.Add(name)
	}
	return set
}
