package args

import (
	"errors"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// maxRounds bounds the repair of values. Each round can open one more layer of
// JSON inside strings, or make another change that shows new faults.
const maxRounds = 6

// A check reads, validates and repairs one document.
type check struct {
	*Rules
	planner

	record    record
	rewritten bool
}

func (r *Rules) newCheck(s *validate.Schema) *check {
	return &check{Rules: r, planner: planner{schema: s, reserved: r.Reserved}}
}

// read parses a text, with its syntax repaired if need be.
func (c *check) read(text string) (doc *jsontree.Node, notes []string, refusal *Refusal) {
	doc, err := c.arena.Parse(text)
	if err == nil {
		return doc, nil, nil
	}
	if c.Exact {
		return nil, nil, c.unreadable(err)
	}
	repair := repairSyntax(text, scrub.Filter{Rules: c.Filter.Rules})
	if repair.done == nil {
		return nil, nil, c.unreadable(err)
	}
	// An error points at what could not be mended, and not at a slip before it.
	doc, err = c.arena.Parse(repair.mended)
	if inside, ok := errors.AsType[*jsontree.ParseError](err); ok {
		return nil, nil, c.unreadable(asWritten(inside, text, repair.mended))
	}
	if repair.around != nil {
		return nil, nil, c.unreadable(repair.around)
	}
	if repair.spareBrace > 0 && c.mayCloseEarly(doc) {
		return nil, nil, c.unreadable(&jsontree.ParseError{Offset: int64(repair.spareBrace), Err: errSpareBrace})
	}
	for _, what := range repair.done {
		notes = append(notes, "repaired the arguments: "+what)
	}
	return doc, notes, nil
}

// mayCloseEarly reports whether a spare brace may be an inner object's. Without a schema, more can be.
func (c *check) mayCloseEarly(doc *jsontree.Node) bool {
	if c.schema == nil {
		return validate.MayCloseEarly(doc)
	}
	return c.schema.MayCloseEarly(doc)
}

// validate validates and repairs doc, which was size bytes long.
func (c *check) validate(doc *jsontree.Node, size int) *Refusal {
	faults, err := c.rounds(doc, size, func() bool { return true })
	switch {
	case err != nil:
		line, _, _ := strings.Cut(err.Error(), "\n")
		return &Refusal{Reason: "the arguments were refused: " + scrub.Clip(c.Filter.Clean(line), 480), Cause: err}
	case faults != nil:
		return c.Refuse(c.record.asSent(faults)...)
	default:
		return nil
	}
}

// rounds repairs the values of doc for as long as that helps, and returns the faults
// that are left. It returns none if goOn, which is asked before each round, says no.
func (c *check) rounds(doc *jsontree.Node, size int, goOn func() bool) ([]validate.Fault, error) {
	budget := validate.NewBudget(doc, size)
	var fixes []valueFix // its memory serves every plan
	beyondRepair := func(faults []validate.Fault) []*validate.Fault {
		_, unanswered := c.plan(fixes[len(fixes):], faults)
		return unanswered
	}
	var repairable func(*validate.Fault) bool
	if !c.Exact {
		repairable = c.hasFix
	}
	for round := 0; goOn(); {
		faults, changed, err := c.schema.Args(doc, budget, repairable)
		c.rewritten = c.rewritten || changed
		if faults == nil || c.Exact || round == maxRounds {
			return faults, err
		}
		var unanswered []*validate.Fault
		fixes, unanswered = c.plan(fixes[:0], faults)
		// A check stops at many faults. Unless they seal the refusal, the next reads further.
		widened := budget.Widen(faults, unanswered, beyondRepair)
		repaired := c.repair(doc, faults, fixes)
		if widened {
			continue
		}
		round++
		if !repaired {
			return faults, nil
		}
	}
	return nil, nil
}

// repair takes a wrapper off doc, or else makes the fixes. It reports whether doc has changed.
func (c *check) repair(doc *jsontree.Node, faults []validate.Fault, fixes []valueFix) bool {
	if inner := c.unwrap(doc); inner != nil {
		c.record.count(unwrapped, validate.Path{})
		c.record.moves = append(c.record.moves, move{sent: slices.Clone(faults)})
		*doc, c.record.nests = *inner, true
		return true
	}
	dropped, drops := jsontree.NewSet(), 0
	for _, fix := range fixes {
		if fix.drops() && dropped.Add(fix.Value) {
			drops++
		}
	}
	c.record.fillers = slices.Grow(c.record.fillers, drops)
	for _, fix := range fixes {
		c.record.count(fix.What, fix.Path)
		if fix.drops() {
			c.record.fillers = append(c.record.fillers, *fix.Fault)
			continue
		}
		if fix.What == listed {
			sent := *fix.Fault
			sent.Value = fix.with.Items[0]
			c.record.moves = append(c.record.moves, move{fix.Path, []validate.Fault{sent}})
		}
		*fix.Value, c.record.nests = *fix.with, c.record.nests || isContainer(fix.with)
	}
	if drops > 0 {
		drop(doc, dropped)
	}
	return len(fixes) > 0
}

func drop(n *jsontree.Node, dropped jsontree.Set) {
	if n.Is(jsontree.Object) { // a digit's node is shared, and must not be written to
		n.Members = slices.DeleteFunc(n.Members, func(m jsontree.Member) bool { return dropped.Has(m.Value) })
	}
	for _, m := range n.Members {
		drop(m.Value, dropped)
	}
	for _, item := range n.Items {
		drop(item, dropped)
	}
}
