package toolreg

import (
	"cmp"
	"strings"

	"context"
	"fmt"
	"slices"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/fastpath"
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
