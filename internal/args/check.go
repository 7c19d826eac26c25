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

	fixes     []valueFix
	rewritten bool
}

func (r *Rules) newCheck(s *validate.Schema) *check {
	return &check{Rules: r, planner: planner{schema: s, reserved: r.Reserved}}
}

// read parses a text, with its syntax repaired if need be.
func (c *check) read(text string) (doc *jsontree.Node, notes []string, refusal *Refusal) {
	doc, err := jsontree.ParseLean(text)
	if err == nil {
		return doc, nil, nil
	}
	if c.Exact {
		return nil, nil, c.unreadable(err)
	}
	mended, done, around := repairSyntax(text, scrub.Filter{Rules: c.Filter.Rules})
	if done == nil {
		return nil, nil, c.unreadable(err)
	}
	// An error points at what could not be mended, and not at a slip before it.
	doc, err = jsontree.ParseLean(mended)
	if inside, ok := errors.AsType[*jsontree.ParseError](err); ok {
		return nil, nil, c.unreadable(asWritten(inside, text, mended))
	}
	if around != nil {
		return nil, nil, c.unreadable(around)
	}
	for _, what := range done {
		notes = append(notes, "repaired the arguments: "+what)
	}
	return doc, notes, nil
}

func (c *check) beyondRepair(faults []validate.Fault) []validate.Fault {
	_, faults = c.plan(faults)
	return faults
}

// validate validates and repairs doc, which was size bytes long.
func (c *check) validate(doc *jsontree.Node, size int) *Refusal {
	faults, err := c.rounds(doc, size, func() bool { return true })
	switch {
	case err != nil:
		line, _, _ := strings.Cut(err.Error(), "\n")
		return &Refusal{Reason: "the arguments were refused: " + scrub.Clip(c.Filter.Clean(line), 480), Cause: err}
	case faults != nil:
		return c.Refuse(asSent(faults, c.fixes)...)
	default:
		return nil
	}
}

// rounds repairs the values of doc for as long as that helps, and returns the faults
// that are left. It returns none if goOn, which is asked before each round, says no.
func (c *check) rounds(doc *jsontree.Node, size int, goOn func() bool) ([]validate.Fault, error) {
	budget := validate.NewBudget(doc, size)
	for round := 0; goOn(); {
		faults, changed, err := c.schema.Args(doc, budget)
		if c.rewritten = c.rewritten || changed; faults == nil || c.Exact || round == maxRounds {
			return faults, err
		}
		// A check stops at many faults. Unless they seal the refusal, the next reads further.
		widened := budget.Widen(faults, c.beyondRepair)
		more := c.repair(doc, faults)
		if c.fixes == nil {
			c.fixes = more
		} else {
			c.fixes = append(c.fixes, more...)
		}
		if widened {
			continue
		}
		if round++; more == nil {
			return faults, nil
		}
	}
	return nil, nil
}

// asSent puts back the faults of a null that was left out in vain, and of a value
// that was moved in vain. The model knows what it sent, not what repair made of it.
func asSent(faults []validate.Fault, fixes []valueFix) []validate.Fault {
	if fixes == nil {
		return faults
	}
	var undone pathTree
	for _, fix := range slices.Backward(fixes) {
		if fix.drops() {
			undone.at(fix.Path).null = &fix.Fault
		} else if fix.sent != nil {
			undone.at(fix.Path).moved = &fix.sent
		}
	}
	var sent []validate.Fault
	for _, f := range faults {
		node, rest := &undone, f.Path
		for ; len(rest) > 0 && node.moved == nil && node.children[rest[0]] != nil; rest = rest[1:] {
			node = node.children[rest[0]]
		}
		switch {
		case node.moved != nil:
			sent, *node.moved = append(sent, *node.moved...), nil
		case node.null != nil && len(rest) == 0 && f.Missing():
			sent = append(sent, *node.null)
		default:
			sent = append(sent, f)
		}
	}
	return sent
}

// A pathTree holds the faults that fixes have hidden, by their paths.
type pathTree struct {
	children map[string]*pathTree
	null     *validate.Fault
	moved    *[]validate.Fault
}

func (t *pathTree) at(path []string) *pathTree {
	for _, token := range path {
		if t.children == nil {
			t.children = map[string]*pathTree{}
		}
		if t.children[token] == nil {
			t.children[token] = &pathTree{}
		}
		t = t.children[token]
	}
	return t
}
