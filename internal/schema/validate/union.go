package validate

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// shortEnum is the most members that a tag may have, and that an error lists as they stand.
const shortEnum = 16

// A tag is the property whose few strings tell an alternative of a union from the others.
type tag struct {
	name    string
	allowed []any
	cause   any
}

// rulesOut reports whether there is a tag, and v has another alternative's. A value
// that is no string may yet be repaired, so it gets the whole check.
func (t *tag) rulesOut(v *jsontree.Node) bool {
	if t == nil {
		return false
	}
	got := v.Get(t.name)
	return got.Is(jsontree.String) && !slices.ContainsFunc(t.allowed, func(member any) bool { return member.(string) == got.Text })
}

// discriminate lets the alternatives of a tagged union fail on their tag alone.
// To check every property under every alternative takes exponential time in a
// recursive union.
//
// No verdict changes: such an alternative would fail on that property anyway.
func (g *graph) discriminate(branches []*jsonschema.Schema) {
	tags := make([]map[string][]any, len(branches))
	uses := map[string]int{}
	for i, branch := range branches {
		tags[i] = map[string][]any{}
		findTags(branch, tags[i], 0)
		for name := range tags[i] {
			uses[name]++
		}
	}
	best := ""
	for _, name := range slices.Sorted(maps.Keys(uses)) {
		if uses[name] > max(uses[best], 1) && tellsApart(tags, name) {
			best = name
		}
	}
	for i, branch := range branches {
		if allowed := tags[i][best]; best != "" && allowed != nil && branch.Format == nil {
			g.prepared[branch].tag = &tag{best, allowed, choices(allowed)}
		}
	}
}

func tellsApart(tags []map[string][]any, name string) bool {
	i := slices.IndexFunc(tags, func(own map[string][]any) bool { return own[name] != nil })
	return slices.ContainsFunc(tags, func(own map[string][]any) bool { return own[name] != nil && !slices.Equal(own[name], tags[i][name]) })
}

// findTags adds the properties that s allows only a few strings for.
func findTags(s *jsonschema.Schema, tags map[string][]any, hops int) {
	for name, property := range s.Properties {
		if property.Ref != nil {
			property = property.Ref
		}
		values := choicesOf(property)
		if len(values) > 0 && len(values) <= shortEnum && !slices.ContainsFunc(values, func(v any) bool { return jsontree.KindOf(v) != jsontree.String }) {
			tags[name] = values
		}
	}
	for _, sub := range append(slices.Clip(s.AllOf[:min(len(s.AllOf), 4)]), s.Ref) {
		if sub != nil && hops < 3 {
			findTags(sub, tags, hops+1)
		}
	}
}
