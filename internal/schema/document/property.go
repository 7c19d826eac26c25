package document

import (
	"errors"
	"fmt"
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/names"
)

// RemoveProperty takes a top-level property out of a schema of arguments, in
// place, with the definitions that only it used. It reports whether the schema
// had it. It refuses a schema in which the property has a say beyond its own
// value, since what is left would then accept other calls than the whole does. It also
// refuses one that has the name in another spelling, unless that is among alsoRemoved.
func RemoveProperty(root *jsontree.Node, name string, alsoRemoved ...string) (found bool, err error) {
	refs := NewResolver(root)
	var obstacle string
	for _, s := range reach(refs, root, true) {
		for _, m := range s.Members {
			declares := s == root && (m.Name == "properties" || m.Name == "required")
			for _, key := range keysNamed(m) {
				switch {
				case !names.Same(key, name), key != name && slices.Contains(alsoRemoved, key):
				case key != name:
					return true, fmt.Errorf("the schema spells it %q", key)
				case !declares:
					return true, fmt.Errorf("%s names it too", refs.Places[s].Pointer().AppendToken(m.Name))
				default:
					found = true
				}
			}
			if seesEveryKey(m, s == root) {
				obstacle = string(refs.Places[s].Pointer().AppendToken(m.Name)) + " depends on which keys there are"
			}
		}
	}
	if !found {
		return false, nil
	}

	before := reach(refs, root, false)
	removed := root.Get("properties").Get(name)
	if removed != nil {
		root.Get("properties").Delete(name)
	}
	after := map[*jsontree.Node]bool{}
	for _, s := range reach(refs, root, false) {
		after[s] = true
		if target := refs.Target(s); target != nil && (target == root || within(refs.Places[target], removed)) || s.Get("$dynamicRef") != nil || s.Get("$recursiveRef") != nil {
			obstacle = fmt.Sprintf("the reference at %q leads to it", refs.Places[s].Pointer())
		}
	}
	if obstacle != "" {
		return true, errors.New(obstacle)
	}
	unused := map[*jsontree.Node]bool{}
	for _, s := range before {
		for p := refs.Places[s]; p != nil; p = p.Parent {
			unused[p.Node] = true
		}
	}
	for s := range after {
		for p := refs.Places[s]; p != nil; p = p.Parent {
			unused[p.Node] = false
		}
	}
	for _, keyword := range []string{"$defs", "definitions", "required"} {
		if list := root.Get(keyword); list != nil {
			list.Members = slices.DeleteFunc(list.Members, func(m jsontree.Member) bool { return unused[m.Value] })
			list.Items = slices.DeleteFunc(list.Items, func(item *jsontree.Node) bool { return item.Str() == name })
			if len(list.Members)+len(list.Items) == 0 {
				root.Delete(keyword)
			}
		}
	}
	for _, sample := range append(slices.Clip(root.Get("examples").Elements()), root.Get("default")) {
		if sample != nil {
			sample.Delete(name)
		}
	}
	return true, nil
}

// reach returns root and the subschemas that it can apply: all of them, or with
// sameValue those that apply to the value which root does.
func reach(refs *Resolver, root *jsontree.Node, sameValue bool) []*jsontree.Node {
	all, seen := []*jsontree.Node{root}, map[*jsontree.Node]bool{root: true}
	for i := 0; i < len(all); i++ {
		subs := []*jsontree.Node{refs.Target(all[i])}
		for _, m := range all[i].Members {
			k := Keywords[m.Name]
			dependent := m.Name == "dependencies" || m.Name == "dependentSchemas"
			switch {
			case k.Holds == Plain, m.Name == "$defs", m.Name == "definitions", sameValue && k.About != 0 && !dependent:
			case k.Holds == ByName:
				for _, sub := range m.Value.Members {
					subs = append(subs, sub.Value)
				}
			default:
				subs = append(append(subs, m.Value), m.Value.Items...)
			}
		}
		for _, sub := range subs {
			if refs.Places[sub] != nil && !seen[sub] {
				seen[sub], all = true, append(all, sub)
			}
		}
	}
	return all
}

func within(p *Place, n *jsontree.Node) bool {
	return p != nil && (p.Node == n || within(p.Parent, n))
}

// keysNamed returns the keys of an object that a keyword names.
func keysNamed(m jsontree.Member) (keys []string) {
	switch m.Name {
	case "properties", "required", "dependencies", "dependentRequired", "dependentSchemas":
		for _, sub := range append(slices.Clip(m.Value.Members), jsontree.Member{Value: m.Value}) {
			keys = append(keys, sub.Name)
			for _, item := range sub.Value.Items {
				keys = append(keys, item.Str())
			}
		}
	}
	return keys
}

// seesEveryKey reports whether a keyword's verdict on an object can turn on a
// property that it does not name. Those of the root treat each key apart.
func seesEveryKey(m jsontree.Member, atRoot bool) bool {
	switch m.Name {
	case "minProperties", "maxProperties", "enum", "const":
		return true
	case "additionalProperties", "unevaluatedProperties", "patternProperties", "propertyNames":
		return !atRoot && !m.Value.IsTrue()
	default:
		return false
	}
}

// PropertySchema returns the schema of one property of a valid schema, with the
// definitions that it may refer to.
func PropertySchema(schema []byte, name string) []byte {
	root, _ := jsontree.Parse(string(schema))
	property := root.Get("properties").Get(name)
	if defs := root.Get("$defs"); defs != nil {
		property.Set("$defs", defs)
	}
	return property.Append(nil)
}
