package validate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/fastpath"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

// A Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	fast  *fastpath.Plan // nil if the fast path does not know the schema
	graph func() (*graph, error)

	hasDefaults bool // it may; the word is in its text
}

// Compile compiles a mended schema without loading anything. With assertFormat,
// "format" is enforced whatever the draft.
//
// A schema that the fast path knows is sure to compile, so it is compiled
// only when a call first needs that. Most never do, which saves most of the time
// and memory of registration.
func Compile(doc *jsontree.Node, assertFormat bool) (*Schema, error) {
	s := &Schema{fast: fastpath.Compile(doc, assertFormat)}
	text := doc.String()
	s.hasDefaults = strings.Contains(text, `"default":`)
	s.graph = sync.OnceValues(func() (*graph, error) { return compileGraph(text, assertFormat) })
	if s.fast == nil {
		if _, err := s.graph(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Accepts reports whether text is certainly valid and needs no change. False
// means only that it has to be checked in full.
func (s *Schema) Accepts(text string) bool { return s.fast != nil && s.fast.Accepts(text) }

// A step is about what applying one subschema to one value costs. A call gets a
// fixed number, more for larger input, and never more than maxSteps.
const (
	baseSteps     = 100_000
	stepsPerValue = 16
	bytesPerStep  = 4
	maxSteps      = 2_000_000
)

// ErrTooCostly is the error of input that would take too many steps to check.
var ErrTooCostly = errors.New("checking it against the schema takes too many steps; send fewer or less deeply nested values")

// firstLimit is the number of faults after which a check stops, unless repair
// needs more. It is far more than an error shows, so those shown are the first.
const firstLimit = 1024

// A Budget is the work that is left to one call, over all its validations.
type Budget struct {
	surveying, checking int
	matching            int     // the steps of patterns that can be slow
	faults              int     // of one validation
	values              int     // of the document, less one for each fault that led to a wider budget
	found               []Fault // the memory of one validation, for the next
}

// NewBudget returns the budget for a document that was size bytes long.
func NewBudget(doc *jsontree.Node, size int) *Budget {
	values := doc.Count()
	steps := min(baseSteps+stepsPerValue*values+size/bytesPerStep, maxSteps)
	return &Budget{steps, steps, pattern.Steps(size), firstLimit, values, nil}
}

// Widen lets later validations find more faults, if these were cut short although
// they do not fill an error, and reports whether it did. Only those count that are
// final, which finalOf picks from the faults of an alternative.
func (b *Budget) Widen(faults []Fault, final []*Fault, finalOf func([]Fault) []*Fault) bool {
	if !isCutShort(faults) || count(final, finalOf) > maxFields || b.faults > maxSteps {
		return false
	}
	b.faults, b.values = 8*b.faults, max(b.values-len(faults), 0)
	// To grow the list as it fills would take up to four times the memory.
	if room := min(b.faults, b.values) + firstLimit; room > cap(b.found) {
		b.found = make([]Fault, 0, room)
	}
	return true
}

// count counts a union as its worst alternative, unless one of them may yet match.
func count(final []*Fault, finalOf func([]Fault) []*Fault) (n int) {
	for _, f := range final {
		most := 1
		for _, branch := range f.Branches() {
			own := count(finalOf(branch), finalOf)
			if most = max(most, own); own == 0 {
				most = 0
				break
			}
		}
		if n += most; n > maxFields {
			break
		}
	}
	return n
}

// Args returns the faults of a tool's arguments, as many as the budget allows. It
// also rewrites a number that is wanted as an integer to be spelled as one, 5.0
// as 5, and reports whether it did. The next call with this budget writes over the
// list of faults.
//
// repairable says whether a fault has a fix, and must not use a [jsontree.Set]. It is
// nil if none has.
func (s *Schema) Args(doc *jsontree.Node, budget *Budget, repairable func(*Fault) bool) (faults []Fault, rewritten bool, err error) {
	if !doc.Is(jsontree.Object) {
		return []Fault{NotObject(doc)}, false, nil
	}
	g, err := s.graph()
	if err != nil {
		return nil, false, err
	}
	w := walkers.Get().(*walker)
	defer w.release()
	sv, c := &w.survey, &w.check
	sv.graph = g
	sv.steps = budget.surveying
	sv.matching = budget.matching
	sv.limit = budget.faults
	sv.fillers = jsontree.NewSet()
	sv.faults = budget.found[:0]
	sv.apply(g.root, -1, doc)
	sv.visit(doc, 0)

	c.graph = g
	c.steps = budget.checking
	c.matching = sv.matching
	c.limit = budget.faults
	c.repairable = repairable
	c.fillers = sv.fillers
	c.faults, c.found = sv.faults, len(sv.faults)
	faults, err = c.run(g.root, doc)
	// A check that is cut short refuses whatever the survey missed. It may be
	// repeated a few times with a wider budget, which costs no steps.
	budget.matching, budget.found = c.matching, faults
	if !c.unread {
		budget.surveying = sv.steps
		budget.checking = c.steps
		err = cmp.Or(sv.err, err)
	}
	if err != nil {
		return nil, false, err
	}
	return faults, sv.rewritten, nil
}

// A walker is kept between calls, since making one costs as much as using it.
type walker struct {
	survey survey
	check  check
}

var walkers = sync.Pool{New: func() any { return new(walker) }}

func (w *walker) release() {
	w.survey, w.check = survey{walk: w.survey.emptied()}, check{walk: w.check.emptied()}
	walkers.Put(w)
}

// Value returns the faults of any other document, by the schema alone.
func (s *Schema) Value(text string) ([]Fault, error) {
	if s.Accepts(text) {
		return nil, nil
	}
	g, err := s.graph()
	if err != nil {
		return nil, err
	}
	return g.validate(g.root, text)
}

func (g *graph) validate(s *jsonschema.Schema, text string) ([]Fault, error) {
	doc, err := jsontree.ParseLean(text)
	if err != nil {
		return nil, err
	}
	budget := NewBudget(doc, len(text))
	c := check{walk: walk{graph: g, steps: budget.checking, matching: budget.matching}, allowance: allowance{limit: budget.faults}}
	return c.run(s, doc)
}

// CheckDefaults returns an error if a default breaks the schema that it stands in.
func (s *Schema) CheckDefaults() error {
	g, err := s.graph()
	if err != nil {
		return err
	}
	for _, at := range slices.Sorted(maps.Keys(g.at)) {
		sub := g.at[at]
		if sub.Default == nil {
			continue
		}
		text, _ := jsontree.Marshal(*sub.Default) // it was read from JSON
		faults, err := g.validate(sub, string(text))
		if err != nil {
			return err
		}
		if faults != nil {
			return fmt.Errorf("the default at %s breaks its own schema:%s",
				strings.TrimPrefix(at, base+"#"), Explain(faults, func(s string) string { return s }))
		}
	}
	return nil
}

func (c *check) run(s *jsonschema.Schema, doc *jsontree.Node) ([]Fault, error) {
	c.apply(s, doc, nil)
	switch {
	case c.err != nil || c.found == 0:
		return nil, c.err
	case c.unread:
		return append(c.faults, Fault{cause: unread{}}), nil
	default:
		return c.faults, nil
	}
}
