package validate

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// tagFormat names the check that discriminate adds.
const tagFormat = "tag of a union"

// wrongTag is the error of an object whose tag rules an alternative out.
type wrongTag struct {
	name    string
	allowed choices
}

func (*wrongTag) Error() string { return "the tag is another alternative's" }

// discriminate lets the alternatives of a tagged union fail on their tag alone.
// The validator would check every property under every alternative, which in a
// recursive union takes exponential time. A format is the only check that it
// makes first and stops at, so that is where the tag goes.
//
// No verdict changes: such an alternative would fail on that property anyway.
func discriminate(branches []*jsonschema.Schema) {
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
		wrong := &wrongTag{best, tags[i][best]}
		if best == "" || wrong.allowed == nil || branch.Format != nil {
			continue
		}
		branch.Format = &jsonschema.Format{Name: tagFormat, Validate: func(v any) error {
			var tag any
			switch object := v.(type) {
			case map[string]any:
				tag = object[best]
			case *jsontree.Node: // from the survey
				if n := object.Get(best); n.Is(jsontree.String) {
					tag = n.Text
				}
			}
			// Any other value may yet be repaired, so it gets the whole check.
			if _, ok := tag.(string); ok && !slices.Contains(wrong.allowed, tag) {
				return wrong
			}
			return nil
		}}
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

// ruledOut reports whether s is an alternative that the tag of v rules out.
func ruledOut(s *jsonschema.Schema, v *jsontree.Node) bool {
	return s.Format != nil && s.Format.Name == tagFormat && s.Format.Validate(v) != nil
}
