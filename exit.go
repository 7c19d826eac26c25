package toolreg

import (
	"cmp"
	"fmt"
	"slices"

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
	x.parent = req.sent.parent
	x.withMarks = req.sent.way == byGetTool && req.stopIndex == 0
	return x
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
	altered, cut bool
}

// release follows scrubStructured. It joins the text of failure to the result's
// output, sanitizes the whole, cuts it to the cap and puts the envelope around it.
func (x exit) release(res *Result, failure *Error, spill spiller) released {
	var m mark
	if res.mark != nil {
		m = *res.mark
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

	m.whole = res.Content
	m.joined = failure != nil
	m.policy = x.policy
	m.limit = tighter(m.limit, x.maxOutput)
	m.notes = slices.Clip(res.Notes)
	text := released{whole: res.Content, altered: changes != 0}
	text.cut = m.limit > 0 && parts.Size(res.Content) > m.limit
	if text.cut {
		x.cut(res, &m, spill)
	}
	text.shown = res.Content
	if x.policy.wraps() {
		res.Content = parts.Wrap(res.Content, x.policy.envelope(x.filter), x.filter)
	}
	if x.withMarks {
		m.given = slices.Clone(res.Content)
		res.mark = new(m)
	}
	return text
}

// limitData drops Structured and the media if together they pass the limit.
func (x exit) limitData(res *Result) {
	if x.maxData <= 0 {
		return
	}
	rest, size := parts.WithoutMedia(res.Content)
	size += len(res.Structured)
	if size <= x.maxData {
		return
	}
	res.Notes = append(res.Notes, fmt.Sprintf("dropped the structured result and media: %d bytes, and the limit is %d", size, x.maxData))
	res.Content, _ = parts.Scrub(rest, x.filter)
	res.Structured = nil
}

// cut takes the middle out of text that is over the cap, after it has been spilled.
func (x exit) cut(res *Result, m *mark, spill spiller) {
	m.ref = x.filter.Clean(m.ref)
	if m.ref == "" {
		ref, notes := spill.save(res.Content, x.filter)
		res.Notes = append(res.Notes, notes...)
		m.ref = ref
		m.notes = slices.Clip(res.Notes)
	}
	content, cut := parts.Cap(res.Content, m.limit, m.ref, x.filter)
	res.Content = content
	if cut > 0 {
		res.Notes = append(res.Notes, fmt.Sprintf("truncated the output: cut %d bytes from its middle", cut))
	}
}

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
