package toolreg

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/fastpath"
)

// maxRefBytes bounds the reference to a spilled output.
const maxRefBytes = 1024

// A reply is a result on its way out of the pipeline.
type reply struct {
	Result
	dispatch *dispatch
	failure  *Error
	uncut    release // what a second registry would start from
	ownJSON  bool    // the output is just as outputOf wrote it for a plain type
}

// A release is a result as it was before its cap and its envelope. It rides on
// the Output of a registry's tool, so that a second registry can start from here
// and the model gets one cap and one envelope. Text alone is never trusted to
// say that it has been wrapped.
type release struct {
	whole   []Part
	message string // of the error whose text whole ends with
	limit   int
	ref     string
	notes   []string
	policy  Sanitization
	given   []Part // the Content that was handed out; if that has been changed, it is new text
}

func (r *reply) compose(d *dispatch, out *Output, failure *Error) {
	r.dispatch, r.failure = d, failure
	r.CallID, r.Name, r.Sanitization = d.call.ID, d.call.Name, d.policy
	r.Content, r.Structured, r.Meta = out.Content, out.Structured, out.Meta
	r.Ran, _ = d.activity.State()
	if checked := d.checked.Load(); checked != nil {
		r.Notes = append(d.repairs, checked.notes...)
	}
	r.uncut.limit = d.maxOutputBytes
	r.ownJSON = failure == nil && len(d.middleware) == 0 && d.tool.plainJSON
	if out.released != nil {
		r.resume(out.released)
	}
}

// resume takes over from another registry, whose rules may have been weaker.
func (r *reply) resume(inner *release) {
	r.Sanitization = r.Sanitization.AtLeast(inner.policy)
	f := r.filter()
	for _, note := range inner.notes {
		r.Notes = append(r.Notes, f.Clean(note))
	}
	if parts.Equal(r.Content, inner.given) {
		r.Content = inner.whole
		r.uncut = release{message: inner.message, ref: f.Clean(inner.ref), limit: tighter(r.uncut.limit, inner.limit)}
	}
}

func (r *reply) filter() scrub.Filter { return r.Sanitization.filter(r.dispatch.scrubRules()) }

func (r *reply) scrub() {
	f := r.filter()
	if r.ownJSON && f.Spares(r.Content[0].Text) {
		return
	}
	changes := r.scrubStructured(f)
	if r.failure != nil {
		if r.uncut.message == "" || r.failure.Message != r.uncut.message {
			if parts.Size(r.Content) == 0 {
				r.Content = nil
			}
			r.Content = append(slices.Clip(r.Content), Part{Text: r.failure.text()})
		}
		r.failure = r.dispatch.cleanError(r.failure, f)
		r.Err, r.uncut.message = r.failure, r.failure.Message
	}
	var more scrub.Changes
	r.Content, more = parts.Scrub(r.Content, f)

	for _, step := range [...]struct {
		change scrub.Changes
		note   string
	}{
		{scrub.Removed, "removed hidden characters or invalid UTF-8"},
		{scrub.Redacted, "redacted a secret"},
		{scrub.Escaped, "neutralised a control token"},
	} {
		if (changes|more)&step.change != 0 && !slices.Contains(r.Notes, step.note) {
			r.Notes = append(r.Notes, step.note)
		}
	}
}

// scrubStructured also makes the clean JSON the text, where the text was that
// JSON or there was none.
func (r *reply) scrubStructured(f scrub.Filter) scrub.Changes {
	if len(r.Structured) == 0 {
		return 0
	}
	empty := parts.Size(r.Content) == 0
	mirrored := len(r.Content) == 1 && r.Content[0].Text == string(r.Structured)
	var text string
	if mirrored {
		text = r.Content[0].Text
	} else {
		text = string(r.Structured)
	}

	var changes scrub.Changes
	if !f.Spares(text) || !fastpath.Valid(text) {
		var err error
		if r.Structured, changes, err = f.JSON(r.Structured); err != nil {
			r.failure = cmp.Or(r.failure, invalidOutput("has a structured result that cannot be used", err))
			return 0
		}
	}
	if changes != 0 {
		text = string(r.Structured)
	}
	if empty || mirrored && changes != 0 {
		r.Content = []Part{{Text: text}}
	}
	return changes
}

// cleanError returns a copy of e whose strings are sanitized and capped.
func (d *dispatch) cleanError(e *Error, f scrub.Filter) *Error {
	clean := func(s string) string { return parts.Short(s, d.maxOutputBytes, f) }
	c := &Error{
		Kind:    Kind(f.Clean(string(e.Kind))),
		Tool:    d.shownName(),
		Message: clean(e.Message),
		Err:     e.Err,
	}
	c.Message = cmp.Or(c.Message, string(c.Kind)) // or Error would fall back on the cause
	for _, field := range e.Fields {
		c.Fields = append(c.Fields, FieldError{clean(field.Path), clean(field.Message)})
	}
	return c
}

func (r *reply) cap(ctx context.Context) {
	over := r.uncut.limit > 0 && parts.Size(r.Content) > r.uncut.limit
	if over && r.uncut.ref == "" && r.dispatch.spill != nil {
		r.spill(ctx)
	}
	r.uncut.whole, r.uncut.notes = r.Content, slices.Clip(r.Notes)
	if !over {
		return
	}
	var cut int
	if r.Content, cut = parts.Cap(r.Content, r.uncut.limit, r.uncut.ref, r.filter()); cut > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("truncated the output: cut %d bytes from its middle", cut))
	}
}

func (r *reply) spill(ctx context.Context) {
	d, f, full := r.dispatch, r.filter(), parts.Text(r.Content)
	redact := scrub.Filter{Rules: f.Rules, Raw: true}.Clean
	call := d.current()
	call.ID, call.Name, call.Args = redact(call.ID), redact(call.Name), redact(call.Args)

	var why string
	ref, err := guard.Run(ctx, func() (string, error) {
		ref, err := d.spill(ctx, call, full)
		if err != nil {
			return "", spillError(err.Error())
		}
		return ref, nil
	})
	switch err := err.(type) { //nolint:errorlint // nothing has wrapped it
	case nil:
		r.uncut.ref = scrub.Clip(f.Clean(ref), maxRefBytes)
		return
	case spillError:
		why = scrub.Clip(f.Clean(string(err)), maxRefBytes)
	case *guard.Panic:
		why = "it panicked"
	default:
		why = "the context ended"
	}
	r.Notes = append(r.Notes, "the spill failed: "+why)
}

// A spillError is the text of a spill function's error, taken where a panic is contained.
type spillError string

func (e spillError) Error() string { return string(e) }

func (r *reply) wrap() {
	if r.Sanitization.wraps() {
		f := r.filter()
		r.Content = parts.Wrap(r.Content, r.Sanitization.envelope(f), f)
	}
}

// marked returns the output with its release.
func (r *reply) marked() Output {
	release := r.uncut
	release.policy, release.given = r.Sanitization, r.Content
	return Output{Content: slices.Clone(r.Content), Structured: r.Structured, Meta: r.Meta, released: &release}
}
