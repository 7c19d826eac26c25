package toolreg

import (
	"encoding/json"
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// An outcome is an output and an error before their way out, as a Pending and the
// journal store them.
type outcome struct {
	Content    []Part         `json:"content,omitempty"`
	Structured jsontree.Text  `json:"structured,omitempty"` // which need not be valid yet
	Meta       map[string]any `json:"meta,omitempty"`
	Error      *Error         `json:"error,omitempty"`
	AnsweredBy []string       `json:"answered_by,omitempty"` // only in the journal

	// These are the rules of the registry that the output came from, if any.
	Policy *Sanitization `json:"policy,omitempty"`
	Limit  int           `json:"limit,omitzero"`
	Quiet  bool          `json:"quiet,omitzero"`
}

func newOutcome(out Output, err error) *outcome {
	o := &outcome{Structured: jsontree.Text(out.Structured), Meta: out.Meta}
	if out.mark != nil {
		out.unpack(err != nil)
		o.Policy = &out.mark.policy
		o.Limit = out.mark.limit
		o.Quiet = out.mark.quiet
	}
	o.Content = slices.Clone(out.Content)
	if err != nil {
		o.Error = asError(err)
	}
	return o
}

// readOutcome returns nil for what is not an outcome.
func readOutcome(text []byte) *outcome {
	var o *outcome
	if text == nil || json.Unmarshal(text, &o) != nil {
		return nil
	}
	return o
}

// open returns an output and an error that are the caller's to change.
func (o *outcome) open() (out Output, failure *Error) {
	out = Output{Content: slices.Clone(o.Content), Meta: o.Meta}
	if o.Structured != "" {
		out.Structured = json.RawMessage(o.Structured)
	}
	if o.Policy != nil {
		out.mark = &mark{given: o.Content, whole: o.Content, policy: *o.Policy, limit: o.Limit, quiet: o.Quiet}
	}
	if o.Error != nil {
		failure = asError(o.Error)
	}
	return out, failure
}

// forJournal returns an outcome as it is recorded: redacted, and without what is for the host.
func (rt *route) forJournal(out Output, failure *Error, answeredBy []string) []byte {
	f := scrub.Filter{Rules: rt.args.Filter.Rules, Raw: true}
	out.Meta = nil
	o := newOutcome(out, failure.orNil())
	o.AnsweredBy = answeredBy
	if len(out.Structured) > 0 {
		clean, _, err := f.JSON(out.Structured)
		o.Structured = jsontree.Text(clean)
		if err != nil && failure == nil {
			o.Error = invalidOutput("has a structured result that cannot be used", err)
		}
	}
	o.Content, _ = parts.Scrub(o.Content, f)
	if o.Error != nil {
		o.Error = o.Error.cleaned(f.Clean)
	}
	text, _ := jsontree.Marshal(o) // Each field can be written.
	return text
}
