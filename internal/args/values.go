package args

import (
	"iter"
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
	validate.Fault
	What string

	with *jsontree.Node // nil: leave the property out
	// sent holds the faults as they were, if the fix changes the paths below it.
	sent []validate.Fault
}

// drops reports whether the fix left a property out.
func (f valueFix) drops() bool { return f.with == nil }

// A planner finds the fixes of values. It starts from the faults, so it follows
// the schema wherever the check does and cannot touch a value that was accepted.
type planner struct {
	schema   *validate.Schema
	reserved []string
	enums    map[any]*enumIndex         // by their only member, or the address of their first
	opened   map[*jsontree.Node]reading // long strings, which each alternative of a union asks about
}

// repair repairs, in doc, the values that validation found fault with.
func (p *planner) repair(doc *jsontree.Node, faults []validate.Fault) []valueFix {
	fixes := p.unwrap(doc, faults)
	if fixes == nil {
		fixes, _ = p.plan(faults)
	}
	dropped := map[*jsontree.Node]bool{}
	for _, fix := range fixes {
		if fix.drops() {
			dropped[fix.Value] = true
		} else {
			*fix.Value = *fix.with
		}
	}
	if len(dropped) > 0 {
		drop(doc, dropped)
	}
	return fixes
}

func drop(n *jsontree.Node, dropped map[*jsontree.Node]bool) {
	if n.Is(jsontree.Object) { // a digit's node is shared, and must not be written to
		n.Members = slices.DeleteFunc(n.Members, func(m jsontree.Member) bool { return dropped[m.Value] })
	}
	for _, m := range n.Members {
		drop(m.Value, dropped)
	}
	for _, item := range n.Items {
		drop(item, dropped)
	}
}

// plan returns one fix for each value that has one, and the faults that they do not answer.
func (p *planner) plan(faults []validate.Fault) (fixes []valueFix, unanswered []validate.Fault) {
	planned := make(map[*jsontree.Node]bool, len(faults))
	for _, f := range faults {
		found := p.fixesFor(f)
		if found == nil {
			unanswered = append(unanswered, f)
		}
		if fixes == nil && found != nil {
			fixes = slices.Grow(found[:0], len(faults))
		}
		for _, fix := range found {
			if !planned[fix.Value] {
				planned[fix.Value], fixes = true, append(fixes, fix)
			}
		}
	}
	return fixes, slices.DeleteFunc(unanswered, func(f validate.Fault) bool { return planned[f.Value] })
}

func (p *planner) fixesFor(f validate.Fault) []valueFix {
	switch {
	case f.NullProperty && f.OfValue():
		return []valueFix{{Fault: f, What: "left out a null"}}
	case f.Branches != nil:
		return p.planUnion(f)
	case f.Value.Is(jsontree.Object) && p.isItem(f, f.Value):
		sent := f
		sent.Value = new(*f.Value)
		return []valueFix{{f, listed, jsontree.NewArray(sent.Value), []validate.Fault{sent}}}
	case !f.Value.Is(jsontree.String):
		return nil
	}
	if members := p.resembling(f); len(members) == 1 {
		return []valueFix{{Fault: f, What: respelled, with: jsontree.NewString(members[0])}}
	}
	if len(f.Wanted) == 0 {
		return nil
	}
	// One object for a list goes into it in the next round.
	if v, what := p.unquote(f.Value); v != nil && (isWanted(v, f.Wanted) || v.Is(jsontree.Object) && p.isItem(f, v)) {
		return []valueFix{{Fault: f, What: what, with: v}}
	}
	return nil
}

// planUnion returns the fixes of the alternatives that can be mended, if they
// all ask for the same ones. Otherwise there is more than one reading.
func (p *planner) planUnion(union validate.Fault) (agreed []valueFix) {
	with := map[*jsontree.Node]*jsontree.Node{}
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
	for _, branch := range union.Branches {
		fixes, unanswered := p.plan(branch)
		switch {
		case len(unanswered) > 0 || slices.ContainsFunc(fixes, overruled):
		case agreed == nil:
			agreed = fixes
			for _, fix := range fixes {
				with[fix.Value] = fix.with
			}
		case len(fixes) != len(agreed) || slices.ContainsFunc(fixes, func(fix valueFix) bool {
			other, ok := with[fix.Value]
			return !ok || !isSameReading(fix.with, other)
		}):
			return nil
		}
	}
	if agreed == nil {
		return nil
	}
	// A string that another alternative would take, if it were written right, may be a slip for that.
	for f := range leaves(union.Branches...) {
		if _, fixed := with[f.Value]; fixed && (f.OfSpelling() || len(p.resembling(f)) > 1) {
			return nil
		}
	}
	return agreed
}

// isSameReading compares two fixes of one value, which has at most one reading
// as an array and one as an object.
func isSameReading(a, b *jsontree.Node) bool {
	return a == b || a != nil && b != nil && a.Kind == b.Kind && a.Text == b.Text
}

// unanimity returns a test of whether each alternative of a union that is still
// in question wants another type for a value, or another member of an enum.
func unanimity(union validate.Fault) func(*jsontree.Node) bool {
	inQuestion, votes := 0, map[*jsontree.Node]int{}
	for _, branch := range union.Branches {
		if slices.ContainsFunc(branch, func(f validate.Fault) bool { return f.RulesOut(union.Value) }) {
			continue
		}
		inQuestion++
		for f := range leaves(branch) {
			if (f.Wanted != nil || f.Choices() != nil) && votes[f.Value] == inQuestion-1 {
				votes[f.Value]++
			}
		}
	}
	return func(v *jsontree.Node) bool { return votes[v] == inQuestion }
}

// leaves yields faults, with those of its alternatives in place of a union's.
func leaves(lists ...[]validate.Fault) iter.Seq[validate.Fault] {
	return func(yield func(validate.Fault) bool) {
		for _, faults := range lists {
			for _, f := range faults {
				if f.Branches == nil && !yield(f) {
					return
				}
				for leaf := range leaves(f.Branches...) {
					if !yield(leaf) {
						return
					}
				}
			}
		}
	}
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
		return unquote(s.Text)
	}
	r, ok := p.opened[s]
	if !ok {
		if r.value, r.what = unquote(s.Text); p.opened == nil {
			p.opened = map[*jsontree.Node]reading{}
		}
		p.opened[s] = r
	}
	return r.value, r.what
}

func unquote(s string) (v *jsontree.Node, what string) {
	switch s {
	case "true", "True", "TRUE", "false", "False", "FALSE":
		s = strings.ToLower(s)
	}
	v, err := jsontree.ParseLean(s)
	if err != nil {
		return parseLiteral(s), "read a Python literal or loose JSON inside a string"
	}
	switch {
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
