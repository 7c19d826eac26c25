package validate

import (
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A survey applies the rules that a tool's arguments have beyond their schema.
// These go by every subschema that could apply to a value, whether it matches or not.
type survey struct {
	walk
	limit int // of its faults

	faults    []Fault
	fillers   jsontree.Set // see Fault.Filler
	rewritten bool
	index     memberIndex

	hasArgument *bool // whether a top-level key is declared; nil until that is asked
}

// visit surveys v, to which the scopes from first on apply, and takes those off.
func (sv *survey) visit(v *jsontree.Node, first int) {
	end := len(sv.scopes)
	if first == end {
		return
	}
	if v.Kind == jsontree.Number {
		sv.writeAsInteger(v, sv.scopes[first:])
	}
	for i, item := range v.Items {
		if sv.err == nil && isSurveyed(item) {
			sv.enterItem(i)
			sv.applyToItem(first, i, item)
			sv.visit(item, end)
			sv.leave()
		}
	}
	for _, m := range v.Members {
		if sv.err == nil {
			sv.enterMember(m.Name)
			sv.checkKey(first, v, m)
			if isSurveyed(m.Value) {
				sv.applyToMember(first, m)
				sv.visit(m.Value, end)
			}
			sv.leave()
		}
	}
	sv.scopes = sv.scopes[:first]
}

// isSurveyed reports whether v can hold a key, or is a number that is not spelled as an integer.
func isSurveyed(v *jsontree.Node) bool {
	return len(v.Items)+len(v.Members) > 0 || v.Kind == jsontree.Number && !isSpelledAsInteger(v.Text)
}

func isSpelledAsInteger(number string) bool {
	return number != "-0" && !strings.ContainsFunc(number, func(r rune) bool { return r == '.' || r > '9' })
}

// apply adds s, if any, to the subschemas that apply to v, with those that it leads to.
func (sv *survey) apply(s *jsonschema.Schema, parent int, v *jsontree.Node) {
	if s == nil {
		return
	}
	sv.charge(1 + len(sv.path)/8)
	if sv.err != nil || !admits(s, v.Kind) || sv.inCycle(s, parent) {
		return
	}
	own := sv.prepared[s]
	sv.charge(len(v.Members) / 8)
	if own.tag.rulesOut(v) {
		return
	}
	at := len(sv.scopes)
	sv.scopes = append(sv.scopes, scope{s, parent, len(sv.path)})
	for _, sub := range own.sameValue {
		sv.apply(sv.retarget(at, sub), at, v)
	}
}

func (sv *survey) applyToItem(first, i int, item *jsontree.Node) {
	sv.charge((len(sv.scopes) - first) / 8)
	for at, sc := range sv.scopes[first:] {
		tuple, own := itemSchemas(sc.schema)
		if i < len(tuple) {
			own = tuple[i]
		}
		if own == nil {
			own = sc.schema.UnevaluatedItems
		}
		sv.apply(own, first+at, item)
		sv.apply(sc.schema.Contains, first+at, item)
	}
}

func (sv *survey) applyToMember(first int, m jsontree.Member) {
	for at, sc := range sv.scopes[first:] {
		s := sc.schema
		described := s.Properties[m.Name] != nil
		sv.apply(s.Properties[m.Name], first+at, m.Value)
		for re, sub := range s.PatternProperties {
			sv.charge(1)
			if sv.match(re, m.Name) {
				described = true
				sv.apply(sub, first+at, m.Value)
			}
		}
		if additional, _ := s.AdditionalProperties.(*jsonschema.Schema); !described && s.AdditionalProperties != nil {
			sv.apply(additional, first+at, m.Value)
		} else if !described {
			sv.apply(s.UnevaluatedProperties, first+at, m.Value)
		}
	}
}

// checkKey notes an optional property that holds a filler, and refuses an undeclared key
// that was meant as something else.
func (sv *survey) checkKey(first int, object *jsontree.Node, m jsontree.Member) {
	if sv.declares(first, m.Name) {
		if sv.standsForNone(first, m) && sv.isOptional(first, m.Name) {
			sv.fillers.Add(m.Value)
		}
		return
	}
	if len(sv.faults) > sv.limit {
		return
	}
	cause := sv.mistakeIn(first, object, m)
	if cause != nil {
		sv.faults = append(sv.faults, Fault{Path: sv.pathTo(len(sv.path)), Value: m.Value, cause: cause})
	}
}

// declares reports whether one of the scopes from first on has the property.
func (sv *survey) declares(first int, name string) bool {
	return slices.ContainsFunc(sv.scopes[first:], func(sc scope) bool { return sc.schema.Properties[name] != nil })
}

// standsForNone reports whether a declared property is null, or is "" although it is
// not for strings. Where any alternative takes strings, "" may be a wrong one of those.
func (sv *survey) standsForNone(first int, m jsontree.Member) bool {
	if !m.Value.Is(jsontree.String) || m.Value.Text != "" {
		return m.Value.Is(jsontree.Null)
	}
	typed := false
	for _, sc := range sv.scopes[first:] {
		property := sc.schema.Properties[m.Name]
		if property == nil || sv.allowed[property] == anyType {
			continue
		}
		if sv.allowed[property]&typesOf[jsontree.String] != 0 {
			return false
		}
		typed = true
	}
	return typed
}

// isOptional reports whether no alternative both declares and requires a property.
// Left out, it would turn a value that was meant for that one into another's.
func (sv *survey) isOptional(first int, name string) bool {
	const declared, required = 1, 2
	said := map[int]int{}
	for at, sc := range sv.scopes[first:] {
		sv.charge(len(sc.schema.Required) / 8)
		own := 0
		if sc.schema.Properties[name] != nil {
			own |= declared
		}
		if slices.Contains(sc.schema.Required, name) {
			own |= required
		}
		if own == 0 {
			continue
		}
		branch := sv.alternativeOf(first + at)
		said[branch] |= own
		if said[branch] == declared|required {
			return false
		}
	}
	return true
}

// alternativeOf returns the nearest alternative of a union on the way to a scope, or else the root.
func (sv *survey) alternativeOf(at int) int {
	for ; sv.scopes[at].parent >= 0; at = sv.scopes[at].parent {
		s, outer := sv.scopes[at].schema, sv.scopes[sv.scopes[at].parent].schema
		if slices.Contains(outer.AnyOf, s) || slices.Contains(outer.OneOf, s) {
			break
		}
	}
	return at
}

func (sv *survey) writeAsInteger(v *jsontree.Node, applied []scope) {
	d := jsontree.ParseDecimal(v.Text)
	if d.IsInteger() && slices.ContainsFunc(applied, func(sc scope) bool {
		return sc.schema.Types != nil && *sc.schema.Types&integer != 0
	}) {
		text := d.String()
		sv.charge(len(text) / 8)
		if !jsontree.NumberInRange(text) {
			sv.err = jsontree.ErrNumber
			return
		}
		v.Text, sv.rewritten = text, true
	}
}
