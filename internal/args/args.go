// Package args takes the text that a model wrote and returns arguments that
// a schema accepts, or a refusal that says how to write them.
package args

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// maxRounds bounds the repair of values. Each round can open one more layer of
// JSON inside strings.
const maxRounds = 4

// Rules are a registry's settings for arguments.
type Rules struct {
	MaxBytes int  // zero or less: no limit
	Exact    bool // no repairs
	Filter   scrub.Filter
	Spell    func(property string) string // as the model knows it; nil: as it is
}

// A Refusal says why arguments were not accepted. Its text is for the model.
type Refusal struct {
	Reason string
	Report validate.Report
	Cause  error
}

// Refuse returns the refusal of arguments that have the given faults.
func (r *Rules) Refuse(faults ...validate.Fault) *Refusal {
	return &Refusal{Reason: "invalid arguments:", Report: validate.ExplainAs(faults, r.Filter.Clean, r.Spell)}
}

func (r *Rules) tooLarge(text string) bool { return r.MaxBytes > 0 && len(text) > r.MaxBytes }

// Accepts returns the arguments that text stands for, and whether the fast path
// finds them valid as they are.
func (r *Rules) Accepts(s *validate.Schema, text string) (args string, ok bool) {
	trimmed := strings.TrimSpace(text)
	if args = text; trimmed == "" || trimmed == "null" {
		args, trimmed = "{}", "{}"
	}
	return args, !r.tooLarge(text) && trimmed[0] == '{' && s.Accepts(args)
}

// Check returns the arguments that text stands for, and a note for each kind
// of repair. Arguments that need no change come back byte for byte.
func (r *Rules) Check(s *validate.Schema, text string) (args string, notes []string, refusal *Refusal) {
	if r.tooLarge(text) {
		return "", nil, &Refusal{Reason: fmt.Sprintf(
			"the arguments are too large: %d bytes, and the limit is %d; send less in one call", len(text), r.MaxBytes)}
	}
	text, ok := r.Accepts(s, text)
	if ok {
		return text, nil, nil
	}

	doc, notes, refusal := r.read(text)
	if refusal != nil {
		return "", nil, refusal
	}
	fixes, rewritten, refusal := r.validate(s, doc, len(text), func([]valueFix) bool { return true })
	if refusal != nil {
		return "", nil, refusal
	}
	if notes != nil || fixes != nil || rewritten {
		text = doc.String()
	}
	if fixes != nil {
		// What came out of a string counts towards the depth of the whole.
		if _, err := jsontree.Parse(text); err != nil {
			return "", nil, r.unreadable(err)
		}
	}
	return text, append(notes, r.describe(fixes)...), nil
}

// Restore returns arguments without the spelling of a provider, which undo takes
// out of a document. Repair can bring more of that spelling to light, such as an
// alias inside a string, so undo follows each round of it. The repairs that were
// needed to get that far are made and noted, and the rest are left to Check.
// Text in which there is nothing to undo comes back as it is.
func (r *Rules) Restore(s *validate.Schema, text string, undo func(*jsontree.Node) bool) (plain string, notes []string) {
	if r.tooLarge(text) {
		return text, nil
	}
	doc, mended, refusal := r.read(text)
	if refusal != nil {
		return text, nil
	}
	plain = text
	_, _, _ = r.validate(s, doc, len(text), func(fixes []valueFix) bool {
		if undo(doc) {
			plain, notes = doc.String(), slices.Concat(mended, r.describe(fixes))
		}
		return !r.Exact && !s.Accepts(plain)
	})
	return plain, notes
}

func (r *Rules) read(text string) (doc *jsontree.Node, notes []string, refusal *Refusal) {
	doc, err := jsontree.Parse(text)
	if err == nil {
		return doc, nil, nil
	}
	if r.Exact {
		return nil, nil, r.unreadable(err)
	}
	mended, done, ok := repairSyntax(text, scrub.Filter{Rules: r.Filter.Rules})
	if !ok {
		return nil, nil, r.unreadable(err)
	}
	doc, second := jsontree.Parse(mended)
	if second != nil {
		if isBeyondSyntax(second) {
			err = second
		}
		return nil, nil, r.unreadable(err)
	}
	for _, what := range done {
		notes = append(notes, "repaired the arguments: "+what)
	}
	return doc, notes, nil
}

// validate validates doc, which was size bytes long, and repairs its values for
// as long as that helps. Before each round, goOn sees the fixes so far.
func (r *Rules) validate(s *validate.Schema, doc *jsontree.Node, size int, goOn func([]valueFix) bool) (fixes []valueFix, rewritten bool, refusal *Refusal) {
	budget := validate.NewBudget(doc, size)
	for round := 0; goOn(fixes); round++ {
		faults, changed, err := s.Args(doc, budget)
		if err != nil {
			return nil, false, &Refusal{Reason: "the arguments were refused: " + scrub.Clip(r.Filter.Clean(firstLine(err)), 480), Cause: err}
		}
		rewritten = rewritten || changed
		if faults == nil {
			return fixes, rewritten, nil
		}
		var more []valueFix
		if !r.Exact && round < maxRounds {
			more = repairValues(doc, faults)
		}
		if more == nil {
			return nil, false, r.Refuse(asSent(faults, fixes)...)
		}
		fixes = append(fixes, more...)
	}
	return fixes, rewritten, nil
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// asSent puts back, for a null that was left out in vain, the fault that it had.
// The model knows what it sent, not what repair made of it.
func asSent(faults []validate.Fault, fixes []valueFix) []validate.Fault {
	nulls := map[string]validate.Fault{}
	for _, fix := range fixes {
		if fix.drops() {
			nulls[fmt.Sprintf("%q", fix.Path)] = fix.Fault
		}
	}
	if len(nulls) == 0 {
		return faults
	}
	for i, f := range faults {
		if null, ok := nulls[fmt.Sprintf("%q", f.Path)]; ok && f.Missing() {
			faults[i] = null
		}
	}
	return faults
}

// describe writes one note for each kind of fix, with the first few places.
func (r *Rules) describe(fixes []valueFix) []string {
	const shown = 8
	slices.SortFunc(fixes, func(a, b valueFix) int {
		return cmp.Or(strings.Compare(a.What, b.What), validate.ComparePaths(a.Path, b.Path))
	})
	var notes []string
	for len(fixes) > 0 {
		var places []string
		n := 0
		for ; n < len(fixes) && fixes[n].What == fixes[0].What; n++ {
			if n < shown {
				places = append(places, cmp.Or(validate.Pointer(fixes[n].Path, r.Filter.Clean), "the root"))
			}
		}
		if n > shown {
			places = append(places, fmt.Sprintf("and %d more", n-shown))
		}
		notes = append(notes, "repaired the arguments: "+fixes[0].What+" at "+strings.Join(places, ", "))
		fixes = fixes[n:]
	}
	return notes
}

func isBeyondSyntax(err error) bool {
	return errors.Is(err, jsontree.ErrDuplicate) || errors.Is(err, jsontree.ErrNumber) || errors.Is(err, jsontree.ErrDepth)
}

func (r *Rules) unreadable(err error) *Refusal {
	parse, _ := errors.AsType[*jsontree.ParseError](err)
	refusal := &Refusal{Reason: "the arguments are not valid JSON: "}
	switch {
	case errors.Is(err, jsontree.ErrDuplicate):
		refusal = r.Refuse(validate.Said(parse.Path, "duplicate key; give each key of a JSON object once"))
	case errors.Is(err, jsontree.ErrNumber):
		refusal = r.Refuse(validate.Said(parse.Path, parse.Err.Error()))
	case errors.Is(err, jsontree.ErrDepth):
		refusal.Reason = "the arguments are past the depth limit: " + parse.Err.Error()
	case errors.Is(err, jsontree.ErrCutOff):
		refusal.Reason += "the text is cut off before its end; send the whole object again"
	default:
		refusal.Reason += err.Error()
		if len(parse.Path) > 0 {
			refusal.Reason += ", near " + validate.Pointer(parse.Path, r.Filter.Clean)
		}
		refusal.Reason += "; send one JSON object and nothing else"
	}
	refusal.Cause = err
	return refusal
}
