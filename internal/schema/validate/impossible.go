package validate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
)

var anyType = types("null", "boolean", "number", "integer", "string", "array", "object")

// typesAllowed returns the types that a value may have under s, or more. Here
// "number" stands for those with a fraction. It is complete once the graph is.
func (g *graph) typesAllowed(s *jsonschema.Schema) jsonschema.Types {
	if set, ok := g.allowed[s]; ok {
		return set
	}
	g.allowed[s] = anyType // for a cycle
	set, _ := withinBounds(s)
	if s.Bool != nil && !*s.Bool {
		set = 0
	}
	if s.Types != nil && *s.Types&typesOf[jsontree.Number]&^integer != 0 {
		set &= *s.Types | integer
	} else if s.Types != nil {
		set &= *s.Types
	}
	if members := choicesOf(s); members != nil {
		set &= anyOf(members, typeOf)
	}
	for _, part := range parts(s) {
		set &= g.typesAllowed(part)
	}
	for _, union := range [][]*jsonschema.Schema{s.AnyOf, s.OneOf} {
		if len(union) > 0 {
			set &= anyOf(union, g.typesAllowed)
		}
	}
	g.allowed[s] = set
	return set
}

func anyOf[T any](list []T, typesOf func(T) jsonschema.Types) (set jsonschema.Types) {
	for _, item := range list {
		set |= typesOf(item)
	}
	return set
}

func typeOf(v any) jsonschema.Types {
	switch n, isNumber := v.(json.Number); {
	case !isNumber:
		return typesOf[jsontree.KindOf(v)]
	case jsontree.ParseDecimal(string(n)).IsInteger():
		return integer
	default:
		return typesOf[jsontree.Number] &^ integer
	}
}

// parts returns the subschemas that hold wherever s does.
func parts(s *jsonschema.Schema) []*jsonschema.Schema {
	if s.Ref == nil {
		return s.AllOf
	}
	return append(slices.Clip(s.AllOf), s.Ref)
}

// withinBounds returns the types for which the limits of s leave room, and in
// words the limits that leave none.
func withinBounds(s *jsonschema.Schema) (set jsonschema.Types, crossed []string) {
	set = anyType
	cross := func(k jsontree.Kind, limits ...string) { set, crossed = set&^typesOf[k], append(crossed, limits...) }
	for i, low := range []*big.Rat{s.Minimum, s.ExclusiveMinimum} {
		for j, high := range []*big.Rat{s.Maximum, s.ExclusiveMaximum} {
			if low != nil && high != nil && (low.Cmp(high) > 0 || low.Cmp(high) == 0 && i+j > 0) {
				cross(jsontree.Number, []string{"at least ", "more than "}[i]+decimal(low), []string{"at most ", "less than "}[j]+decimal(high))
			}
		}
	}
	for _, span := range []struct {
		kind        jsontree.Kind
		least, most *int
		noun        string
	}{
		{jsontree.String, s.MinLength, s.MaxLength, "character"},
		{jsontree.Array, s.MinItems, s.MaxItems, "item"},
		{jsontree.Object, s.MinProperties, s.MaxProperties, "field"},
	} {
		if span.least != nil && span.most != nil && *span.least > *span.most {
			least, _ := counted("at least", *span.least, span.noun, 0)
			most, _ := counted("at most", *span.most, span.noun, 0)
			cross(span.kind, least, most)
		}
	}
	if s.AdditionalProperties == false && len(s.PatternProperties) == 0 {
		if i := slices.IndexFunc(s.Required, func(name string) bool { return s.Properties[name] == nil }); i >= 0 {
			cross(jsontree.Object, fmt.Sprintf("the field %s", jsontree.NewString(s.Required[i])), "no such field")
		}
	}
	return set, crossed
}

// impossibleFormat names the check that markImpossible adds.
const impossibleFormat = "contradiction"

// impossible is the error of a schema that contradicts itself, as it was written.
type impossible struct{ jsonschema.Schema }

func (*impossible) Error() string { return "no value can satisfy the schema" }

// markImpossible makes a schema that contradicts itself fail with an error that
// says so. A check would name one keyword at a time, and so send a model
// back and forth between them. For the same reason, it drops the members of an
// enum that the rest of their schema refuses by type. No verdict changes.
func (g *graph) markImpossible() {
	all := slices.Sorted(maps.Keys(g.at)) // a cycle's answer depends on where it is entered
	for _, at := range all {
		g.typesAllowed(g.at[at])
	}
	for _, s := range g.at {
		unfit := func(v any) bool { return typeOf(v)&g.allowed[s] == 0 }
		switch {
		case g.allowed[s] != 0 && s.Enum != nil:
			s.Enum.Values = slices.DeleteFunc(slices.Clone(s.Enum.Values), unfit)
		case g.allowed[s] == 0 && s.Bool == nil && !slices.ContainsFunc(parts(s), func(part *jsonschema.Schema) bool { return g.allowed[part] == 0 }):
			written := &impossible{*s}
			s.Types, s.Const, s.Enum = nil, nil, nil
			s.Format = &jsonschema.Format{Name: impossibleFormat, Validate: func(any) error { return written }}
		}
	}
}

// contradictionOf returns s as it was written, if it contradicts itself.
func contradictionOf(s *jsonschema.Schema) *jsonschema.Schema {
	if s == nil || s.Format == nil || s.Format.Name != impossibleFormat {
		return nil
	}
	written, _ := errors.AsType[*impossible](s.Format.Validate(nil))
	return &written.Schema
}

// contradiction says what a schema asks for all at once.
func (w *wording) contradiction(s *jsonschema.Schema) string {
	var asks []string
	if s.Types != nil {
		asks = append(asks, typeNames(s.Types.ToStrings()))
	}
	if members := choicesOf(s); members != nil {
		asks = append(asks, w.choices(members))
	}
	_, crossed := withinBounds(s)
	asks = append(asks, crossed...)
	for _, part := range append(slices.Clip(parts(s)), &jsonschema.Schema{AnyOf: s.AnyOf}, &jsonschema.Schema{OneOf: s.OneOf}) {
		if ask := w.describe(part, ""); ask != "" && len(asks) < maxBranches {
			asks = append(asks, ask)
		}
	}
	message := "no value can satisfy the tool's schema here"
	if len(asks) > 1 {
		message += ", since it asks for " + strings.Join(asks, " and also ")
	}
	return message
}
