package args

import (
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// What the repairs that are told apart are called in a note.
const (
	respelled = "matched an enum apart from letter case and separators"
	listed    = "put one object in a list"
	unwrapped = "removed a wrapper"
)

// A valueFix is the repair of one value.
type valueFix struct {
	*validate.Fault
	What string

	with *jsontree.Node // nil: leave the property out
}

// drops reports whether the fix leaves a property out.
func (f valueFix) drops() bool { return f.with == nil }

// A planner finds the fixes of values. It starts from the faults, so it follows
// the schema wherever the check does and cannot touch a value that was accepted.
type planner struct {
	schema   *validate.Schema
	reserved []string
	arena    jsontree.Arena
	enums    map[any]*enumIndex         // by their only member, or the address of their first
	opened   map[*jsontree.Node]reading // long strings, which each alternative of a union asks about
}

// plan appends one fix for each value that has one, and returns the faults that they do not answer.
func (p *planner) plan(fixes []valueFix, faults []validate.Fault) (_ []valueFix, unanswered []*validate.Fault) {
	start := len(fixes)
	for i := range faults {
		before := len(fixes)
		if fixes = p.appendFixes(fixes, &faults[i]); len(fixes) == before {
			unanswered = append(slices.Grow(unanswered, len(faults)-i), &faults[i])
		} else {
			fixes = slices.Grow(fixes, len(faults)-i-1)
		}
	}
	planned := jsontree.NewSet()
	own := slices.DeleteFunc(fixes[start:], func(fix valueFix) bool { return !planned.Add(fix.Value) })
	return fixes[:start+len(own)], slices.DeleteFunc(unanswered, func(f *validate.Fault) bool { return planned.Has(f.Value) })
}

// hasFix reports whether a fault that is not a union's has a fix.
func (p *planner) hasFix(f *validate.Fault) bool { return p.appendFixes(nil, f) != nil }

func (p *planner) appendFixes(fixes []valueFix, f *validate.Fault) []valueFix {
	switch {
	case f.Filler && f.OfValue() && f.Value.Is(jsontree.Null):
		return append(fixes, valueFix{f, "left out a null", nil})
	case f.Filler && f.OfValue():
		return append(fixes, valueFix{f, "left out an empty string", nil})
	case f.Branches() != nil:
		return p.planUnion(fixes, f)
	case f.Value.Is(jsontree.Object) && p.isItem(f, f.Value):
		return append(fixes, valueFix{f, listed, jsontree.NewArray(new(*f.Value))})
	case !f.Value.Is(jsontree.String):
		return fixes
	}
	if members := p.resembling(f); len(members) == 1 {
		return append(fixes, valueFix{f, respelled, jsontree.NewString(members[0])})
	}
	if len(f.Wanted()) == 0 {
		return fixes
	}
	// One object for a list goes into it in the next round.
	if v, what := p.unquote(f.Value); v != nil && (isWanted(v, f.Wanted()) || v.Is(jsontree.Object) && p.isItem(f, v)) {
		return append(fixes, valueFix{f, what, v})
	}
	return fixes
}

// planUnion appends the fixes of the alternatives that can be mended, if they
// all ask for the same ones. Otherwise there is more than one reading.
func (p *planner) planUnion(fixes []valueFix, union *validate.Fault) []valueFix {
	var refusedByAll func(*jsontree.Node) bool
	// An alternative that has no quarrel with a value's form is the one that it was written for.
	overruled := func(fix valueFix) bool {
		if fix.What != respelled && fix.What != listed {
			return false
		}
		if refusedByAll == nil {
			refusedByAll = unanimity(union)
		}
		return !refusedByAll(fix.Value)
	}
	start := len(fixes)
	for _, branch := range union.Branches() {
		all, unanswered := p.plan(fixes, branch)
		agreed, own := all[start:len(fixes)], all[len(fixes):]
		switch fixes = all[:len(fixes)]; {
		case len(unanswered) > 0 || slices.ContainsFunc(own, overruled):
		case len(agreed) == 0:
			fixes = all
		case !areSameFixes(agreed, own):
			return fixes[:start]
		}
	}
	if len(fixes) == start {
		return fixes
	}
	fixed := jsontree.NewSet()
	for _, fix := range fixes[start:] {
		fixed.Add(fix.Value)
	}
	// A string that another alternative would take, if it were written right, may be a slip for that.
	if validate.AnyLeaf(union.Branches(), func(f *validate.Fault) bool {
		return fixed.Has(f.Value) && (f.OfSpelling() || len(p.resembling(f)) > 1)
	}) {
		return fixes[:start]
	}
	return fixes
}

func areSameFixes(a, b []valueFix) bool {
	with := make(map[*jsontree.Node]*jsontree.Node, len(a))
	for _, fix := range a {
		with[fix.Value] = fix.with
	}
	return len(a) == len(b) && !slices.ContainsFunc(b, func(fix valueFix) bool {
		other, ok := with[fix.Value]
		return !ok || !isSameReading(fix.with, other)
	})
}

// isSameReading compares two fixes of one value, which has at most one reading
// as an array and one as an object.
func isSameReading(a, b *jsontree.Node) bool {
	return a == b || a != nil && b != nil && a.Kind == b.Kind && a.Text == b.Text
}

// unanimity returns a test of whether each alternative of a union that is still
// in question wants another type for a value, or another member of an enum.
func unanimity(union *validate.Fault) func(*jsontree.Node) bool {
	inQuestion, votes := 0, map[*jsontree.Node]int{}
	for _, branch := range union.Branches() {
		if slices.ContainsFunc(branch, func(f validate.Fault) bool { return f.RulesOut(union.Value) }) {
			continue
		}
		inQuestion++
		validate.AnyLeaf([][]validate.Fault{branch}, func(f *validate.Fault) bool {
			if (f.Wanted() != nil || f.Choices() != nil) && votes[f.Value] == inQuestion-1 {
				votes[f.Value]++
			}
			return false
		})
	}
	return func(v *jsontree.Node) bool { return votes[v] == inQuestion }
}

// A reading is the value that a string spells, and what a note calls that repair.
type reading struct {
	value *jsontree.Node
	what  string
}

// longText is the size of a string that is read only once.
const longText = 256

// unquote returns the value that a string spells, or nil.
func (p *planner) unquote(s *jsontree.Node) (v *jsontree.Node, what string) {
	if len(s.Text) < longText {
		return unquote(s.Text, nil) // the arena would keep every one of its readings
	}
	r, ok := p.opened[s]
	if !ok {
		r.value, r.what = unquote(s.Text, &p.arena)
		if p.opened == nil {
			p.opened = map[*jsontree.Node]reading{}
		}
		p.opened[s] = r
	}
	return r.value, r.what
}

func unquote(s string, arena *jsontree.Arena) (v *jsontree.Node, what string) {
	switch s {
	case "true", "True", "TRUE", "false", "False", "FALSE":
		s = strings.ToLower(s)
	}
	switch v = arena.Try(s); {
	case v == nil:
		return parseLiteral(s, arena), "read a Python literal or loose JSON inside a string"
	case isContainer(v):
		return v, "read the JSON inside a string"
	case v.Is(jsontree.Number) && v.Text == s:
		return v, "read a quoted number"
	case v.Is(jsontree.Bool) && v.Text == s:
		return v, "read a quoted boolean"
	default:
		return nil, ""
	}
}

func isContainer(v *jsontree.Node) bool { return v.Is(jsontree.Array) || v.Is(jsontree.Object) }

func isWanted(v *jsontree.Node, types []string) bool {
	return slices.Contains(types, v.Kind.String()) ||
		v.Is(jsontree.Number) && slices.Contains(types, "integer") && jsontree.ParseDecimal(v.Text).IsInteger()
}
