package validate

import (
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// uniqueItems stands in for the validator's own check, which takes quadratic
// time on items that differ only in their signs or nesting.
type uniqueItems struct{}

func (uniqueItems) Validate(ctx *jsonschema.ValidatorContext, v any) {
	items, _ := v.([]any)
	seen := make(map[string]int, len(items))
	for i, item := range items {
		key := jsontree.Canonical(item)
		if first, ok := seen[key]; ok {
			ctx.AddError(&kind.UniqueItems{Duplicates: [2]int{first, i}})
			return
		}
		seen[key] = i
	}
}

// propertyNames stands in for the validator's own check, whose error shares its
// path with the values that are checked after it, and so names the wrong place.
type propertyNames struct{ schema *jsonschema.Schema }

func (p propertyNames) Validate(ctx *jsonschema.ValidatorContext, v any) {
	object, _ := v.(map[string]any)
	for name := range object {
		if p.schema.Validate(name) != nil {
			ctx.AddError(&kind.PropertyNames{Property: name})
		}
	}
}

// nameSchema returns the schema of an object's keys, or nil.
func nameSchema(s *jsonschema.Schema) *jsonschema.Schema {
	p, _ := extension[propertyNames](s)
	return p.schema
}

// shortEnum is the most members that the validator is left to compare one by one.
const shortEnum = 16

// longEnum stands in for the validator's own check, which parses both numbers
// anew for each comparison.
type longEnum struct {
	values []any
	keys   map[string]bool
}

func newLongEnum(values []any) *longEnum {
	e := &longEnum{values, make(map[string]bool, len(values))}
	for _, v := range values {
		e.keys[jsontree.Canonical(v)] = true
	}
	return e
}

func (e *longEnum) Validate(ctx *jsonschema.ValidatorContext, v any) {
	if !e.keys[jsontree.Canonical(v)] {
		ctx.AddError(&kind.Enum{Got: v, Want: e.values})
	}
}

// choicesOf returns the values that the const or the enum of s allows, or nil.
func choicesOf(s *jsonschema.Schema) []any {
	switch long, ok := extension[*longEnum](s); {
	case ok:
		return long.values
	case s.Const != nil:
		return []any{*s.Const}
	case s.Enum != nil:
		return s.Enum.Values
	default:
		return nil
	}
}

func extension[E jsonschema.SchemaExt](s *jsonschema.Schema) (found E, ok bool) {
	if s != nil {
		for _, ext := range s.Extensions {
			if found, ok = ext.(E); ok {
				break
			}
		}
	}
	return found, ok
}
