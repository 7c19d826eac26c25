package validate

import (
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/names"
)

// A model that sends older_than for filter.older_than has sent no filter. This file
// finds the undeclared top-level keys that belong inside an argument.

// A home is where the schema has a property below the top level. It holds the keys
// that lead there, with that of the property last, and passes over lists.
type home []string

// maxHomeDepth bounds the keys of a home.
const maxHomeDepth = 8

// findHomes returns the homes of the schema's nested properties, the shallowest first. Each
// is listed under the plain form of its name, and of its whole path, as in "filter.older_than".
func (g *graph) findHomes() map[string][]home {
	type object struct {
		schema *jsonschema.Schema
		path   home
	}
	homes := map[string][]home{}
	seen := map[*jsonschema.Schema]bool{}
	for queue := []object{{schema: g.root}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if seen[at.schema] || len(at.path) == maxHomeDepth {
			continue
		}
		seen[at.schema] = true
		o := g.outlineOf(at.schema)
		for _, item := range o.items {
			queue = append(queue, object{item, at.path})
		}
		for _, name := range slices.Sorted(maps.Keys(o.declared)) {
			path := append(slices.Clip(at.path), name)
			for _, sub := range o.declared[name] {
				queue = append(queue, object{sub, path})
			}
			if len(path) == 1 {
				continue
			}
			for _, spelling := range []string{names.Plain(name), names.Plain(strings.Join(path, "."))} {
				homes[spelling] = append(homes[spelling], path)
			}
		}
	}
	return homes
}

// misplacedIn returns the cause for which a top-level member is refused if it is a nested
// property, or is a wrapper around one. It returns nil if it is neither.
func (sv *survey) misplacedIn(args *jsontree.Node, m jsontree.Member) any {
	if _, ok := sv.outlineOf(sv.root).declared[m.Name]; ok {
		return nil // Another alternative has it at the top level.
	}
	if h := sv.emptyHomeOf(args, m.Name); h != nil {
		return misplaced{h}
	}
	if !sv.mayBeWrapper(args, m.Name) {
		return nil
	}
	for _, inner := range m.Value.Members {
		sv.charge(1)
		if sv.err != nil {
			return nil
		}
		if cause := sv.misplacedIn(args, inner); cause != nil {
			return cause
		}
	}
	return nil
}

// emptyHomeOf returns the first home of a key. It returns nil if there is none, or if
// the arguments have the key in one of its homes too, since then nothing is lost.
func (sv *survey) emptyHomeOf(args *jsontree.Node, key string) home {
	sv.homesOnce.Do(func() { sv.homes = sv.findHomes() })
	homes := sv.homes[names.Plain(key)]
	sv.charge(len(key)/64 + len(homes)/8)
	if len(homes) == 0 || slices.ContainsFunc(homes, func(h home) bool { return sv.isFilled(args, h) }) {
		return nil
	}
	return homes[0]
}

// isFilled reports whether a value has something at a home. Of a list, the first item speaks for all.
// A list that was sent empty has no item that could lack the property.
func (sv *survey) isFilled(value *jsontree.Node, h home) bool {
	for _, key := range h {
		for len(value.Elements()) > 0 {
			value = value.Items[0]
		}
		if value.Is(jsontree.Array) {
			return true
		}
		if !value.Is(jsontree.Object) {
			return false
		}
		value = sv.index.get(value, key)
	}
	return value != nil && !value.Is(jsontree.Null)
}
