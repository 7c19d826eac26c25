package toolreg

import (
	"slices"

	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/writeback"
)

// A mark rides on the Output of a tool from Get, through whatever wraps that
// tool. A second registry starts from it, so that the model gets one cap, one
// envelope and one error. Text alone is never trusted to say that it is wrapped.
type mark struct {
	given  []Part // the Content that was handed out; if that has been changed, it is new text
	whole  []Part // the Content before its cap and its envelope
	joined bool   // whole ends with the text of an error

	policy Sanitization
	limit  int
	ref    string // of the spill
	notes  []string

	original *writeback.Result // the output before it was sanitized, if that altered it

	// quiet says that Structured is for programs alone, even where there is no text.
	quiet bool
}

// unpack takes the cap, the envelope and the error's text off an output that has
// a mark. The mark then keeps the rules of the registry that the output came from.
func (o *Output) unpack(failed bool) {
	m := *o.mark
	if !parts.Equal(o.Content, m.given) {
		o.mark = &mark{policy: m.policy, notes: m.notes, quiet: m.quiet}
		return
	}
	if failed && m.joined {
		m.whole = m.whole[:len(m.whole)-1]
		m.joined = false
	}
	m.given = m.whole
	o.Content = slices.Clone(m.whole)
	o.mark = &m
}

// unpack unpacks an output that has come from another registry, and holds the
// call to that registry's policy even if middleware rebuilds the output.
func (req *request) unpack(out *Output, failed bool) {
	if out.mark != nil {
		out.unpack(failed)
		req.history.raisePolicy(out.mark.policy)
	}
}

// open returns a stored outcome as if a handler had just returned it.
func (req *request) open(o *outcome) (Output, *Error) {
	out, failure := o.open()
	req.unpack(&out, failure != nil)
	return out, failure
}
