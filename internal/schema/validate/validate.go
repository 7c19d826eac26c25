// Package validate checks JSON against a schema, in bounded time, and says what
// is wrong in words that a model can act on.
//
// santhosh-tekuri/jsonschema decides what is valid. This package adds a survey
// before it runs, which prices the work and finds keys in the wrong letter case.
package validate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/fastpath"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

// A Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	fast  *fastpath.Plan // nil if the fast path does not know the schema
	graph func() (*graph, error)
}

// Compile compiles a mended schema without loading anything. With assertFormat,
// "format" is enforced whatever the draft.
//
// A schema that the fast path knows is sure to compile, so the validator gets it
// only when a call first needs that. Most never do, which saves most of the time
// and memory of registration.
func Compile(doc *jsontree.Node, assertFormat bool) (*Schema, error) {
	s := &Schema{fast: fastpath.Compile(doc, assertFormat)}
	text := doc.String()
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

// A step is about what applying one subschema to one value costs: a microsecond
// and, if it fails, 200 bytes. A call gets a fixed number, more for larger
// input, and never more than maxSteps.
const (
	baseSteps     = 100_000
	stepsPerValue = 16
	bytesPerStep  = 4
	maxSteps      = 2_000_000
)

// ErrTooCostly is the error of input that would take too many steps to check.
var ErrTooCostly = errors.New("checking it against the schema takes too many steps; send fewer or less deeply nested values")

// A Budget is the work that is left to one call, over all its validations.
type Budget struct {
	steps    int
	matching int // the steps of patterns that can be slow
}

// NewBudget returns the budget for a document that was size bytes long.
func NewBudget(doc *jsontree.Node, size int) *Budget {
	return &Budget{min(baseSteps+stepsPerValue*doc.Count()+size/bytesPerStep, maxSteps), pattern.Steps(size)}
}

// Args returns the faults of a tool's arguments. It also rewrites a number that
// is wanted as an integer to be spelled as one, 5.0 as 5, and reports whether
// it did.
func (s *Schema) Args(doc *jsontree.Node, budget *Budget) (faults []Fault, rewritten bool, err error) {
	if !doc.Is(jsontree.Object) {
		return []Fault{NotObject(doc)}, false, nil
	}
	g, err := s.graph()
	if err != nil {
		return nil, false, err
	}
	sv := &survey{graph: g, budget: budget, args: true}
	faults, err = sv.validate(g.root, doc)
	return faults, sv.rewritten, err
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
	for doc, size := range Excerpts(text) {
		faults, err := (&survey{graph: g, budget: NewBudget(doc, size)}).validate(g.root, doc)
		if err != nil {
			break
		}
		if faults = Enough(faults, func(all []Fault) []Fault { return all }); faults != nil {
			return faults, nil
		}
	}
	return g.validate(g.root, text)
}

func (g *graph) validate(s *jsonschema.Schema, text string) ([]Fault, error) {
	doc, err := jsontree.Parse(text)
	if err != nil {
		return nil, err
	}
	return (&survey{graph: g, budget: NewBudget(doc, len(text))}).validate(s, doc)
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

func (sv *survey) validate(s *jsonschema.Schema, doc *jsontree.Node) ([]Fault, error) {
	if isCut(doc) {
		sv.unsure = map[*jsonschema.Schema]bool{}
	}
	if sv.visit(doc, []*scope{{schema: s}}); sv.err != nil {
		return nil, sv.err
	}
	var verdict error
	if caught := guard.Catch(func() { verdict = s.Validate(doc.Value()) }); caught != nil {
		if err, ok := caught.Value.(error); ok && errors.Is(err, pattern.ErrTooCostly) {
			return nil, err
		}
		return nil, caught
	}
	cause, failed := errors.AsType[*jsonschema.ValidationError](verdict)
	if !failed {
		return sv.faults, nil
	}
	return (&collector{graph: sv.graph, doc: doc, unsure: sv.unsure, nulls: sv.nulls}).collect(sv.faults, cause), nil
}
