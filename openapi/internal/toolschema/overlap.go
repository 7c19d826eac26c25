package toolschema

import "slices"

// excludesSafely reports whether a oneOf can be enforced as it is. That takes alternatives
// which a value can tell apart: by its type, by a required key, or by a tag such as
// "kind": "cat". Where they overlap, as two objects with only optional properties do, or the
// formats date and date-time, an honest value would match more than one and be refused.
func excludesSafely(alternatives []Schema) bool {
	const most = 32
	if len(alternatives) > most {
		return false
	}
	var outlines []outline
	for _, alternative := range alternatives {
		outlines = append(outlines, outlineOf(alternative.shape.fill()))
	}
	for i, a := range outlines {
		for j, b := range outlines {
			if i != j && a.overlaps(b) {
				return false
			}
		}
	}
	return true
}

// An outline is what can tell one alternative from another.
type outline struct {
	types    []string
	required map[string]bool
	tags     map[string][]string // the values of each property that has a short enum
}

func outlineOf(s *shape) outline {
	const longestTag = 16
	o := outline{types: s.types, required: map[string]bool{}, tags: map[string][]string{}}
	for _, name := range s.requiredOfModel() {
		o.required[name] = true
	}
	for _, p := range s.properties {
		if values := p.Schema.shape.fill().enum; values != nil && len(values) <= longestTag {
			o.tags[p.Name] = values
		}
	}
	return o
}

// overlaps reports whether a value that is written for other is likely to match o too.
func (o outline) overlaps(other outline) bool {
	sharesType := func(name string) bool { return allows(o.types, name) }
	if o.types != nil && other.types != nil && !slices.ContainsFunc(other.types, sharesType) {
		return false
	}
	for name := range o.required {
		if !other.required[name] {
			return false
		}
	}
	for name, values := range o.tags {
		isShared := func(value string) bool { return slices.Contains(values, value) }
		if other.tags[name] != nil && !slices.ContainsFunc(other.tags[name], isShared) {
			return false
		}
	}
	return true
}
