package args

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/schema/validate"
)

// A record holds as much of the repairs of values as notes and errors need.
type record struct {
	tallies []tally          // ordered by what
	fillers []validate.Fault // of the nulls and empty strings that were left out
	moves   []move
	nests   bool // a value has become an array or an object
}

// A tally counts one kind of repair, and holds its first places in order.
type tally struct {
	what  string
	n     int
	first [8]validate.Path
}

// A move is a repair that changes the paths below it, with the faults as they were.
type move struct {
	path validate.Path
	sent []validate.Fault
}

func (r *record) count(what string, path validate.Path) {
	at, found := slices.BinarySearchFunc(r.tallies, what, func(t tally, what string) int { return strings.Compare(t.what, what) })
	if !found {
		r.tallies = slices.Insert(r.tallies, at, tally{what: what})
	}
	t := &r.tallies[at]
	i := min(t.n, len(t.first))
	for i > 0 && path.Compare(t.first[i-1]) < 0 {
		i--
	}
	t.n++
	if i < len(t.first) {
		copy(t.first[i+1:], t.first[i:])
		t.first[i] = path
	}
}

// describe adds one note for each kind of repair.
func (r *record) describe(notes []string, clean func(string) string) []string {
	for _, t := range r.tallies {
		places := make([]string, 0, len(t.first)+1)
		for _, path := range t.first[:min(t.n, len(t.first))] {
			places = append(places, cmp.Or(validate.Pointer(path, clean), "the root"))
		}
		if more := t.n - len(places); more > 0 {
			places = append(places, fmt.Sprintf("and %d more", more))
		}
		notes = append(notes, "repaired the arguments: "+t.what+" at "+strings.Join(places, ", "))
	}
	return notes
}

// asSent puts back the faults of a filler that was left out in vain, and of a value
// that was moved in vain. The model knows what it sent, not what repair made of it.
func (r *record) asSent(faults []validate.Fault) []validate.Fault {
	fillerAt := byPath(r.fillers, func(f validate.Fault) validate.Path { return f.Path })
	for i, f := range faults {
		if !f.Missing() {
			continue
		}
		if filler := fillerAt(f.Path); filler != nil {
			faults[i] = *filler
		}
	}
	if r.moves == nil {
		return faults
	}
	moveAt := byPath(r.moves, func(m move) validate.Path { return m.path })
	sent := make([]validate.Fault, 0, len(faults))
	for _, f := range faults {
		var above *move // the one nearest the root
		for path, ok := f.Path, true; ok; path, ok = path.Parent() {
			above = cmp.Or(moveAt(path), above)
		}
		if above == nil {
			sent = append(sent, f)
		} else {
			sent, above.sent = append(sent, above.sent...), nil
		}
	}
	return sent
}

// byPath sorts a list, and returns a search for its earliest element with a path.
func byPath[T any](list []T, pathOf func(T) validate.Path) func(validate.Path) *T {
	slices.SortStableFunc(list, func(a, b T) int { return pathOf(a).Compare(pathOf(b)) })
	return func(path validate.Path) *T {
		i, found := slices.BinarySearchFunc(list, path, func(e T, path validate.Path) int { return pathOf(e).Compare(path) })
		if !found {
			return nil
		}
		return &list[i]
	}
}
