package toolreg

import (
	"cmp"
	"slices"

	"github.com/toolreg/toolreg/internal/sanitize/cut"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// An exit is the one way out: all text that a model reads of a call leaves by it.
// It holds the rules for one result.
type exit struct {
	policy    Sanitization
	filter    scrub.Filter
	maxOutput int
	maxData   int
	maxBatch  int

	name      string   // of the call, which may be any text
	parent    *request // whose secrets an error must not quote; may be nil
	withMarks bool     // the output is to carry a mark, for another registry
}

// exit returns the way out of a route, under a policy that is at least the route's.
func (rt *route) exit(policy Sanitization, name string) exit {
	return exit{policy: policy, filter: policy.filter(rt.args.Filter.Rules), maxOutput: rt.maxOutput, maxData: rt.maxData, name: name}
}

// exit returns the way out for the request's result.
func (req *request) exit(policy Sanitization) exit {
	x := req.route.exit(policy, req.call.Name)
	x.maxBatch = tighter(req.sent.turn.maxBytes, req.route.maxBatch)
	x.parent = req.sent.parent
	x.withMarks = req.sent.way == byGetTool && req.stopIndex == 0
	return x
}

// spares reports whether scrubStructured and release would leave a successful output as it
// is, with nothing to remember. Most outputs are such, and one scan of their text shows it.
func (x *exit) spares(out *Output) bool {
	if out.mark != nil || x.withMarks || x.policy.wraps() || x.maxData > 0 || x.maxBatch > 0 {
		return false
	}
	return parts.IsCleanText(out.Content, out.Structured, x.maxOutput, x.filter)
}

// pass stands for scrubStructured and release where the exit spares the output.
func (x *exit) pass(res *Result) {
	res.Content = []Part{res.Content[0]} // The handler may keep its own slice.
	res.Sanitization = x.policy
}

// scrubStructured sanitizes a result's Structured, and makes it the text where
// there is none. It returns the failure of one that cannot be sanitized.
func (x exit) scrubStructured(res *Result) *Error {
	quiet := false
	if m := res.mark; m != nil {
		quiet = m.quiet
		for _, note := range m.notes {
			res.Notes = append(res.Notes, x.filter.Clean(note))
		}
	}
	content, structured, changes, err := parts.ScrubJSON(res.Content, res.Structured, !quiet, x.filter)
	res.Content = content
	res.Structured = structured
	res.Notes = changes.Note(res.Notes)
	if err != nil {
		return invalidOutput("has a structured result that cannot be used", err)
	}
	return nil
}

// released is the text of a result on its way out, without the envelope.
type released struct {
	whole, shown []Part // before and after the cap
	altered      bool

	limit   int        // the cap of the registries that it has passed
	kept    *cut.Whole // nil until the text is first cut
	spilled string     // the reference of an inner registry's spill
	cutNote string     // "" if nothing was cut
}

// release follows scrubStructured. It joins the text of failure to the result's
// output, sanitizes the whole, cuts it to the cap and puts the envelope around it.
func (x exit) release(res *Result, failure *Error, k keeper) released {
	var inner mark
	if res.mark != nil {
		inner = *res.mark
	}
	res.mark = nil
	res.Sanitization = x.policy

	if failure != nil {
		if parts.Size(res.Content) == 0 {
			res.Content = nil
		}
		res.Content = append(slices.Clip(res.Content), Part{Text: failure.text()})
		res.Err = x.cleanError(failure)
	}
	content, changes := parts.Scrub(res.Content, x.filter)
	res.Content = content
	res.Notes = changes.Note(res.Notes)
	x.limitData(res)

	text := released{whole: res.Content, altered: changes != 0, limit: tighter(inner.limit, x.maxOutput), spilled: inner.ref}
	x.fit(res, &text, x.maxBatch, k)
	if x.withMarks {
		res.mark = &mark{
			given: slices.Clone(res.Content), whole: text.whole, joined: failure != nil, policy: x.policy, limit: text.limit,
			ref: text.spilled, notes: without(res.Notes, []string{text.cutNote}), original: inner.original, quiet: inner.quiet,
		}
	}
	return text
}

// fit makes the result's content of the whole text. That is cut to the cap, and so
// that it takes at most share bytes with its envelope. A share of zero is no limit.
func (x exit) fit(res *Result, text *released, share int, k keeper) {
	limit := tighter(text.limit, x.roomIn(share))
	text.shown = text.whole
	if limit > 0 && parts.Size(text.whole) > limit {
		x.cut(res, text, limit, k)
	}
	res.Content = text.shown
	if x.policy.wraps() {
		res.Content = parts.Wrap(res.Content, x.policy.envelope(x.filter), x.filter)
	}
}

// roomIn returns how much text fits in n bytes beside the envelope. Zero or less is no limit.
func (x exit) roomIn(n int) int {
	if n <= 0 || !x.policy.wraps() {
		return n
	}
	return max(n-len(x.policy.envelope(x.filter).Around("")), 1)
}

// cut shortens text that is over a limit, after the whole of it has been kept.
func (x exit) cut(res *Result, text *released, limit int, k keeper) {
	if text.kept == nil {
		kept, notes := k.keep(text, x)
		text.spilled = kept.Spill
		if kept.IsNowhere() { // Otherwise what is kept holds any earlier notice.
			kept = k.earlierWhole(text.whole, limit)
		}
		text.kept = &kept
		res.Notes = append(res.Notes, notes...)
	}
	shown, note := parts.Cap(text.whole, limit, *text.kept, x.filter)
	text.shown = shown
	if note != "" {
		res.Notes = without(res.Notes, []string{text.cutNote})
		text.cutNote = truncated + note
		res.Notes = append(res.Notes, text.cutNote)
	}
}

// truncated begins the note of a result that was cut.
const truncated = "truncated the output: "

// cleanError returns the copy of e that a result holds. Its strings are sanitized and capped.
func (x exit) cleanError(e *Error) *Error {
	f := withSecretsOf(x.parent, x.filter)
	c := e.cleaned(func(s string) string { return parts.Short(s, x.maxOutput, f) })
	c.Kind = Kind(f.Clean(string(e.Kind)))
	c.Tool = scrub.Clip(f.Clean(x.name), maxNameBytes)
	return c
}

// cleaned returns a copy of e with each of its strings passed through clean, and
// without what only the stages may know of it.
func (e *Error) cleaned(clean func(string) string) *Error {
	c := &Error{Kind: Kind(clean(string(e.Kind))), Tool: clean(e.Tool), Err: e.Err, InDoubt: e.InDoubt, NoEffect: e.NoEffect, paused: e.paused}
	c.Message = cmp.Or(clean(e.Message), string(c.Kind)) // Without one, Error would show the cause.
	for _, field := range e.Fields {
		c.Fields = append(c.Fields, FieldError{clean(field.Path), clean(field.Message)})
	}
	return c
}
