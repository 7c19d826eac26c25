package validate

import (
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// union returns the first alternative that v matches. If there is none, it adds
// what is wrong under them, and returns their number.
//
// A long list may fail a wide union in every item, so little is kept of each. The
// alternatives that only want another type share one fault, and where one alternative
// is left, its faults are the union's.
func (c *check) union(alternatives []*jsonschema.Schema, v *jsontree.Node, evaluated marks, cause any) int {
	before := c.findings
	outer := c.allowance
	defer func() { c.allowance = outer }()

	var otherTypes jsonschema.Types
	ends := make([]int, 0, 16) // of the faults of each alternative that is kept
	for i, s := range alternatives {
		own := c.findings
		c.allowance = allowance{base: c.found, first: len(c.faults), limit: outer.limit}
		if c.apply(s, v, evaluated) {
			c.forget(before)
			return i
		}
		if wanted := onlyWantedTypes(c.faults[len(own.faults):], v); wanted != 0 {
			otherTypes |= wanted
			c.forget(own)
			continue
		}
		ends = append(ends, len(c.faults)-len(before.faults))
	}

	if len(ends) == 0 {
		c.add(v, wrongType).options = wanting(otherTypes)
		return len(alternatives)
	}
	// Beside an alternative of the right type, the others matter only to repair.
	if otherTypes&typesAfterRepair(v) != 0 {
		c.add(v, wrongType).options = wanting(otherTypes)
		ends = append(ends, len(c.faults)-len(before.faults))
	}
	if len(ends) > 1 {
		branches := c.takeBranches(len(before.faults), ends)
		c.add(v, cause).options = &options{branches: branches}
	}
	return len(alternatives)
}

// typesAfterRepair returns the types that a repair can give v.
func typesAfterRepair(v *jsontree.Node) jsonschema.Types {
	switch v.Kind {
	case jsontree.String:
		return anyType
	case jsontree.Object:
		return typesOf[jsontree.Array]
	default:
		return 0
	}
}

// onlyWantedTypes returns the types that would do, if the one fault is that of v's type.
func onlyWantedTypes(faults []Fault, v *jsontree.Node) jsonschema.Types {
	if len(faults) != 1 || faults[0].Value != v || faults[0].cause != any(wrongType) {
		return 0
	}
	return types(faults[0].Wanted()...)
}

// sharedOptions holds what wanting has returned, by the set of types.
var sharedOptions sync.Map

// wanting returns the options of a value that should have one of a set of types.
func wanting(set jsonschema.Types) *options {
	known, ok := sharedOptions.Load(set)
	if !ok {
		names := slices.Sorted(slices.Values(set.ToStrings()))
		known, _ = sharedOptions.LoadOrStore(set, &options{wanted: slices.Clip(names)})
	}
	return known.(*options)
}

// takeBranches removes the faults from first on, and returns them cut at the given ends.
func (c *check) takeBranches(first int, ends []int) [][]Fault {
	taken := c.faults[first:]
	if len(taken) > max(first, firstLimit) { // It is less work to copy those that stay.
		c.faults = slices.Clone(c.faults[:first])
	} else {
		taken = slices.Clone(taken)
		c.faults = c.faults[:first]
	}
	branches := make([][]Fault, len(ends))
	start := 0
	for i, end := range ends {
		branches[i] = taken[start:end:end]
		start = end
	}
	return branches
}
