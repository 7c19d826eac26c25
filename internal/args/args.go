package args

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// Rules are a registry's settings for arguments.
type Rules struct {
	MaxBytes int  // zero or less: no limit
	Exact    bool // no repairs
	Filter   scrub.Filter
	Spell    func(property string) string // as the model knows it; nil: as it is
	Reserved []string                     // keys that the schema leaves out and the host owns, so no wrapper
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

	c := r.newCheck(s)
	defer c.arena.Release()
	doc, notes, refusal := c.read(text)
	if refusal != nil {
		return "", nil, refusal
	}
	if refusal := c.validate(doc, len(text)); refusal != nil {
		return "", nil, refusal
	}
	if notes != nil || c.record.tallies != nil || c.rewritten {
		text = doc.String()
	}
	if c.record.nests {
		// What came out of a string counts towards the depth of the whole.
		if _, err := jsontree.ParseLean(text); err != nil {
			return "", nil, r.unreadable(err)
		}
	}
	return text, c.record.describe(notes, r.Filter.Clean), nil
}

// Restore returns arguments without the spelling of a provider, which undo takes
// out of a document. Repair can bring more of that spelling to light, such as an
// alias inside a string, so undo follows each round of it until it is done. The
// repairs that were needed to get that far are made and noted, and the rest are left
// to Check. Text in which there is nothing to undo comes back as it is.
func (r *Rules) Restore(s *validate.Schema, text string, undo func(*jsontree.Node) (changed, done bool)) (plain string, notes []string) {
	if r.tooLarge(text) {
		return text, nil
	}
	c := r.newCheck(s)
	defer c.arena.Release()
	doc, mended, refusal := c.read(text)
	if refusal != nil {
		return text, nil
	}
	plain = text
	_, _ = c.rounds(doc, len(text), func() bool {
		changed, done := undo(doc)
		if changed {
			plain, notes = doc.String(), c.record.describe(slices.Clone(mended), r.Filter.Clean)
		}
		return !done && !r.Exact && !s.Accepts(plain)
	})
	return plain, notes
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
			refusal.Reason += ", near " + validate.Pointer(validate.NewPath(parse.Path), r.Filter.Clean)
		}
		refusal.Reason += "; send one JSON object and nothing else"
	}
	refusal.Cause = err
	return refusal
}
