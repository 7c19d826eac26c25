package args

import (
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// A valueFix is the repair of one value.
type valueFix struct {
	validate.Fault
	What string

	with *jsontree.Node // nil: leave the property out
}

// drops reports whether the fix left a property out.
func (f valueFix) drops() bool { return f.with == nil }

// repairValues repairs, in doc, the values that validation found fault with. It
// starts from the faults, so it follows the schema wherever the validator does
// and cannot touch a value that was accepted.
func repairValues(doc *jsontree.Node, faults []validate.Fault) []valueFix {
	fixes, _ := plan(faults)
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
	n.Members = slices.DeleteFunc(n.Members, func(m jsontree.Member) bool { return dropped[m.Value] })
	for _, m := range n.Members {
		drop(m.Value, dropped)
	}
	for _, item := range n.Items {
		drop(item, dropped)
	}
}

// plan returns one fix for each value that has one, and whether they answer all the faults.
func plan(faults []validate.Fault) (fixes []valueFix, complete bool) {
	planned := map[*jsontree.Node]bool{}
	var unanswered []*jsontree.Node
	for _, f := range faults {
		found := fixesFor(f)
		if found == nil {
			unanswered = append(unanswered, f.Value)
		}
		for _, fix := range found {
			if !planned[fix.Value] {
				planned[fix.Value], fixes = true, append(fixes, fix)
			}
		}
	}
	return fixes, !slices.ContainsFunc(unanswered, func(v *jsontree.Node) bool { return !planned[v] })
}

func fixesFor(f validate.Fault) []valueFix {
	switch {
	case f.NullProperty && f.OfValue():
		return []valueFix{{f, "left out a null", nil}}
	case f.Branches != nil:
		return planUnion(f.Branches)
	case f.Value.Is(jsontree.String):
		if v, what := unquote(f.Value.Text, f.Wanted); v != nil {
			return []valueFix{{f, what, v}}
		}
	}
	return nil
}

// planUnion returns the fixes of the alternatives that can be mended, if they
// all ask for the same ones. Otherwise there is more than one reading.
func planUnion(branches [][]validate.Fault) []valueFix {
	var agreed []valueFix
	values := map[*jsontree.Node]bool{}
	for _, branch := range branches {
		fixes, complete := plan(branch)
		switch {
		case !complete:
		case agreed == nil:
			agreed = fixes
			for _, fix := range fixes {
				values[fix.Value] = true
			}
		// A value has at most one fix, whatever the schema, so the values decide.
		case len(fixes) != len(agreed) || slices.ContainsFunc(fixes, func(fix valueFix) bool { return !values[fix.Value] }):
			return nil
		}
	}
	// A string that another alternative would take, if it were written right, may be a slip for that.
	for _, f := range slices.Concat(branches...) {
		if values[f.Value] && f.OfSpelling() {
			return nil
		}
	}
	return agreed
}

// unquote returns the value that a string spells, if that is of a wanted type.
func unquote(s string, wanted []string) (v *jsontree.Node, what string) {
	if len(wanted) == 0 {
		return nil, ""
	}
	switch s {
	case "true", "True", "TRUE", "false", "False", "FALSE":
		s = strings.ToLower(s)
	}
	v, err := jsontree.Parse(s)
	if err != nil {
		return nil, ""
	}
	fits := slices.Contains(wanted, v.Kind.String())
	switch v.Kind {
	case jsontree.Number:
		fits = fits || slices.Contains(wanted, "integer") && jsontree.ParseDecimal(v.Text).IsInteger()
		fallthrough
	case jsontree.Bool:
		fits, what = fits && v.Text == s, "read a quoted "+v.Kind.String()
	case jsontree.Array, jsontree.Object:
		what = "read the JSON inside a string"
	default:
		fits = false
	}
	if !fits {
		return nil, ""
	}
	return v, what
}
