package validate

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/names"
)

// prepared holds the keywords of one subschema in the forms that are quick to apply.
type prepared struct {
	types     options
	enums     []enum // its const and its enum
	bounds    []bound
	tag       *tag                 // nil unless it is an alternative of a tagged union
	sameValue []*jsonschema.Schema // see the function
	named     []string             // see namedKeys
	keys      []names.Key          // its properties in order, if it is silent about other keys
}

// An enum is the values that a const or an enum allows.
type enum struct {
	has   map[identity]bool
	types options
	cause any
}

// A bound refuses the numbers on one side of its limit, and if it is exclusive the limit too.
type bound struct {
	limit     jsontree.Decimal
	side      int
	exclusive bool
	cause     any
}

func prepare(s *jsonschema.Schema) *prepared {
	p := &prepared{sameValue: slices.Collect(sameValue(s)), named: namedKeys(s)}
	if s.AdditionalProperties == nil {
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			p.keys = append(p.keys, names.NewKey(name))
		}
	}
	if s.Types != nil {
		p.types.wanted = slices.Clip(s.Types.ToStrings())
	}
	if s.Const != nil {
		p.enums = append(p.enums, newEnum([]any{*s.Const}))
	}
	if s.Enum != nil {
		p.enums = append(p.enums, newEnum(s.Enum.Values))
	}
	add := func(limit *big.Rat, side int, exclusive bool, cause any) {
		if limit != nil {
			p.bounds = append(p.bounds, bound{jsontree.ParseDecimal(decimal(limit)), side, exclusive, cause})
		}
	}
	add(s.Minimum, -1, false, &kind.Minimum{Want: s.Minimum})
	add(s.Maximum, 1, false, &kind.Maximum{Want: s.Maximum})
	add(s.ExclusiveMinimum, -1, true, &kind.ExclusiveMinimum{Want: s.ExclusiveMinimum})
	add(s.ExclusiveMaximum, 1, true, &kind.ExclusiveMaximum{Want: s.ExclusiveMaximum})
	return p
}

func newEnum(members []any) enum {
	e := enum{has: make(map[identity]bool, len(members)), cause: choices(members)}
	for _, member := range members {
		id := identity{kind: jsontree.KindOf(member)}
		switch member := member.(type) {
		case string:
			id.text = member
		case json.Number:
			id.number = jsontree.ParseDecimal(string(member))
		case nil:
			id.text = "null"
		default:
			id.text = jsontree.Canonical(member)
		}
		e.has[id] = true
		if !slices.Contains(e.types.wanted, id.kind.String()) {
			e.types.wanted = slices.Clip(append(e.types.wanted, id.kind.String()))
		}
	}
	return e
}

// Two values have the same identity exactly when JSON Schema calls them equal.
type identity struct {
	kind   jsontree.Kind
	text   string
	number jsontree.Decimal
}

// choicesOf returns the values that the const or the enum of s allows, or nil.
func choicesOf(s *jsonschema.Schema) []any {
	switch {
	case s.Const != nil:
		return []any{*s.Const}
	case s.Enum != nil:
		return s.Enum.Values
	default:
		return nil
	}
}
