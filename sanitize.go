package toolreg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A Sanitization is a policy for text on its way to a model. Policies are
// comparable, and the zero value is [SanitizeTokens]. A Sanitization is also a
// [ToolOption].
//
// Sanitization stops forged turns and hidden text. It does not stop
// instructions written in plain words.
type Sanitization struct {
	level       level
	tag, notice string // of a quarantine; the default tag is kept as ""
}

type level int8

const (
	levelNone level = iota - 1
	levelTokens
	levelQuarantine
)

const defaultTag = "tool_output_quarantine"

// The policies, from weakest to strongest. Assigning to these variables changes
// nothing in this package.
var (
	// SanitizeNone passes text on as it is. It takes effect only where both the
	// tool and the floor have it. Secrets and the cap still apply.
	SanitizeNone = Sanitization{level: levelNone}

	// SanitizeTokens makes text valid UTF-8, removes hidden characters, and
	// breaks each chat-template control token with a middle dot: <·|im_end|>.
	// Honest text comes through byte for byte.
	SanitizeTokens = Sanitization{}

	// Quarantine does that too, and wraps the text in <tool_output_quarantine>,
	// which nothing inside can close.
	Quarantine = Sanitization{level: levelQuarantine}
)

// QuarantineAs is [Quarantine] with another tag, and with a notice on the line
// after it. Either may be empty. A character that a tag cannot hold (anything
// but ASCII letters, digits and "_-.:") becomes an underscore.
func QuarantineAs(tag, notice string) Sanitization {
	tag = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("-.:", r) {
			return r
		}
		return '_'
	}, tag)
	if tag == defaultTag {
		tag = ""
	}
	return Sanitization{levelQuarantine, tag, notice}
}

// AtLeast returns the stronger of s and floor. All quarantines are equally
// strong, and s wins a tie.
func (s Sanitization) AtLeast(floor Sanitization) Sanitization {
	if floor.level > s.level {
		return floor
	}
	return s
}

// Apply returns text as the policy passes it on. A quarantine wraps whatever it
// is given, even text that looks wrapped already.
func (s Sanitization) Apply(text string) string {
	f := s.filter(scrub.Builtin)
	if text = f.Clean(text); s.wraps() {
		return s.envelope(f).Around(text)
	}
	return text
}

// String returns "none", "tokens" or "quarantine", the last with its tag if that
// is not the default.
func (s Sanitization) String() string {
	name := [...]string{"none", "tokens", "quarantine"}[s.level-levelNone]
	if s.tag != "" {
		return name + " <" + s.tag + ">"
	}
	return name
}

func (s Sanitization) wraps() bool { return s.level == levelQuarantine }

func (s Sanitization) filter(rules *scrub.Rules) scrub.Filter {
	f := scrub.Filter{Rules: rules, Raw: s.level == levelNone}
	if s.wraps() {
		f.Tag = cmp.Or(s.tag, defaultTag)
	}
	return f
}

func (s Sanitization) envelope(f scrub.Filter) parts.Envelope {
	return parts.NewEnvelope(f.Tag, f.Clean(s.notice))
}

// OutputFloor returns the weakest policy that any of the registry's tools gets.
func (r *Registry) OutputFloor() Sanitization {
	if floor := r.floor.Load(); floor != nil {
		return *floor
	}
	return Sanitization{}
}

// SetOutputFloor sets the floor for the calls that start from now on, and for
// the definitions that are read from now on.
func (r *Registry) SetOutputFloor(floor Sanitization) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.floor.Store(&floor)
	r.changed()
}

// EffectiveSanitization returns the policy that a tool's output gets: its own,
// raised to the floor of this registry and of any that it was taken from.
func (r *Registry) EffectiveSanitization(name string) (Sanitization, bool) {
	e := r.entry(name)
	if e == nil {
		return Sanitization{}, false
	}
	return e.policy(r.OutputFloor()), true
}

// An outgoing is a result on its way to a model.
type outgoing struct {
	Result
	mark   mark // what another registry would start from
	filter scrub.Filter
}

// release is the one way out: all text that a model reads of a call leaves by it.
// It joins the output and the error, sanitizes them, cuts them to the cap and
// puts the envelope around them. It writes to o, which must be zero, since a result
// is too large to hand from step to step.
func (v *visit) release(ctx context.Context, out Output, failure *Error, o *outgoing) {
	o.CallID, o.Name, o.Output = v.call.ID, v.call.Name, out
	o.echo, o.Notes = v.call.echo.forResult(v.args.Filter)
	if notes := v.notes.Load(); notes != nil {
		o.Notes = append(o.Notes, *notes...)
	}
	o.Ran, _ = v.activity.State()
	if o.Output.mark = nil; out.mark != nil {
		o.mark = *out.mark
	}
	o.Sanitization = v.policy
	if adopted := v.adopted.Load(); adopted != nil {
		o.Sanitization = v.policy.AtLeast(*adopted)
	}
	o.filter = o.Sanitization.filter(v.args.Filter.Rules)
	for _, note := range o.mark.notes {
		o.Notes = append(o.Notes, o.filter.Clean(note))
	}

	if failure != nil || !v.isOwnJSON(&out) || !o.filter.Spares(o.Content[0].Text) {
		if failure = o.scrub(failure); failure != nil {
			o.Err = v.cleanError(failure, o.filter)
		}
	}
	o.limitData(v.maxData)
	o.mark.limit = tighter(o.mark.limit, v.maxOutput)
	o.mark.whole, o.mark.joined, o.mark.policy, o.mark.notes = o.Content, failure != nil, o.Sanitization, slices.Clip(o.Notes)
	if o.mark.limit > 0 && parts.Size(o.Content) > o.mark.limit {
		o.cap(ctx, v)
	}
	if o.Sanitization.wraps() {
		o.Content = parts.Wrap(o.Content, o.Sanitization.envelope(o.filter), o.filter)
	}
}

// isOwnJSON reports whether an output is still the JSON that was written for the
// handler's result, as text and as Structured, and so is known to be valid.
func (d *dispatch) isOwnJSON(out *Output) bool {
	json := d.json.Load()
	if json == nil || len(out.Content) != 1 {
		return false
	}
	p := &out.Content[0]
	return p.Text == *json && string(out.Structured) == *json && p.Data == nil && p.MIME == "" && p.URI == "" && p.Name == ""
}

// scrub joins the text of failure to the output, and scrubs the whole. It returns
// the call's failure, which a Structured that cannot be scrubbed is too.
func (o *outgoing) scrub(failure *Error) *Error {
	var changes, more scrub.Changes
	var err error
	if o.Content, o.Structured, changes, err = parts.ScrubJSON(o.Content, o.Structured, !o.mark.quiet, o.filter); err != nil {
		failure = cmp.Or(failure, invalidOutput("has a structured result that cannot be used", err))
	}
	if failure != nil {
		if parts.Size(o.Content) == 0 {
			o.Content = nil
		}
		o.Content = append(slices.Clip(o.Content), Part{Text: failure.text()})
	}
	o.Content, more = parts.Scrub(o.Content, o.filter)
	o.Notes = (changes | more).Note(o.Notes)
	return failure
}

// limitData drops Structured and the media if together they pass a limit.
func (o *outgoing) limitData(limit int) {
	if limit <= 0 {
		return
	}
	if rest, size := parts.WithoutMedia(o.Content); size+len(o.Structured) > limit {
		o.Notes = append(o.Notes, fmt.Sprintf("dropped the structured result and media: %d bytes, and the limit is %d", size+len(o.Structured), limit))
		o.Content, _ = parts.Scrub(rest, o.filter)
		o.Structured = nil
	}
}

// cleanError returns a copy of e whose strings are sanitized and capped.
func (v *visit) cleanError(e *Error, f scrub.Filter) *Error {
	f = quoting(f, v.caller)
	c := e.cleaned(func(s string) string { return parts.Short(s, v.maxOutput, f) })
	c.Kind, c.Tool = Kind(f.Clean(string(e.Kind))), v.shownName()
	return c
}

// cap cuts the middle out of the text. The innermost registry whose own cap is
// passed spills the whole first, or else the next one out that can.
func (o *outgoing) cap(ctx context.Context, v *visit) {
	o.mark.ref = o.filter.Clean(o.mark.ref)
	size, over := parts.Size(o.Content), false
	for i, s := range slices.Backward(v.stops) {
		over = over || i == 0 || 0 < s.maxOutputBytes && s.maxOutputBytes < size
		if over && s.spill != nil && o.mark.ref == "" && v.index == 0 {
			call := v.current()
			if i > 0 {
				call.Name = s.tool.raw.Name
			}
			o.spill(ctx, s.spill, Call{ID: v.redact(call.ID), Name: v.redact(call.Name), Args: v.redact(call.Args), CutOff: call.CutOff})
		}
	}
	o.mark.notes = slices.Clip(o.Notes)
	var cut int
	if o.Content, cut = parts.Cap(o.Content, o.mark.limit, o.mark.ref, o.filter); cut > 0 {
		o.Notes = append(o.Notes, fmt.Sprintf("truncated the output: cut %d bytes from its middle", cut))
	}
}

// maxRefBytes bounds the reference to a spilled output.
const maxRefBytes = 1024

func (o *outgoing) spill(ctx context.Context, spill func(context.Context, Call, string) (string, error), call Call) {
	full, f := parts.Text(o.Content), o.filter
	said, err := guard.Run(ctx, func() (string, error) {
		ref, err := spill(ctx, call, full)
		if err != nil {
			return err.Error(), ErrUnavailable // the method is called where a panic is contained
		}
		return ref, nil
	})
	switch said = scrub.Clip(f.Clean(said), maxRefBytes); {
	case err == nil:
		o.mark.ref = said
		return
	case errors.Is(err, guard.ErrAbandoned):
		said = "the context ended"
	case !errors.Is(err, ErrUnavailable):
		said = "it panicked"
	}
	o.Notes = append(o.Notes, "the spill failed: "+said)
}

// redact takes the route's secrets out of text that is for the host.
func (rt *route) redact(text string) string {
	return scrub.Filter{Rules: rt.args.Filter.Rules, Raw: true}.Clean(text)
}

// resend takes a result that the host may have built or edited through the way
// out once more. One that has come out of it, under the same rules, reads the same.
func (d *dispatch) resend(res Result) (o outgoing) {
	rt := d.ownRoute()
	rt.policy, rt.stops = res.Sanitization.AtLeast(rt.policy), []stop{{settings: defaults}} // which spill nothing

	out := Output{Content: res.Content}
	var failure *Error
	switch {
	case res.Err != nil && strings.TrimSpace(out.Text()) == "": // Anthropic refuses a failure that says nothing
		out.Content, failure = nil, &Error{Kind: ErrPanic, Message: "the tool failed with an internal error"}
		_ = guard.Catch(func() { failure = asError(res.Err) })
	case len(out.Content) == 0:
		out.Structured = res.Structured
	case res.Sanitization.wraps(): // the envelope comes off, or it would be escaped with the text inside
		out.Content = parts.Unwrap(out.Content, d.policy.envelope(d.policy.filter(d.args.Filter.Rules)))
	}
	if parts.IsAllCut(out.Content) {
		rt.maxOutput = 0
	}
	d.first.release(context.Background(), out, failure, &o)
	return o
}
