package toolreg

import (
	"encoding/json"
	"strings"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/provider/alias"
	"github.com/toolreg/toolreg/internal/provider/message"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// Messages returns what to append to the conversation to answer the results'
// calls: one answer for each, in order, or nil for no results. Media goes as
// media where the format takes it, and as a placeholder elsewhere.
//
// A result may be one that the host built, edited or read back from JSON. Each
// is held to the current floor, the secrets and the cap again, and one under a
// quarantine gets exactly one envelope.
func (b *Binding) Messages(results []Result) []json.RawMessage {
	o := b.offer()
	return b.messages(results, func(i int) string {
		switch res := results[i]; {
		case o.byName[res.Name] != nil:
			return o.byName[res.Name].alias
		case res.Ran: // a tool that has since been removed
			return alias.Tool(res.Name)
		default:
			return res.Name
		}
	})
}

// messages writes the results. called gives the name that the model used for
// each, which Gemini wants back.
func (b *Binding) messages(results []Result, called func(i int) string) []json.RawMessage {
	if len(results) == 0 || b.api == nil {
		return nil
	}
	o, floor := b.offer(), b.registry.OutputFloor()
	answers := make([]message.Result, len(results))
	for i, res := range results {
		tool := b.registry.entry(res.Name) // in case it is newer than the snapshot
		if t := o.byName[res.Name]; t != nil {
			tool = t.entry
		}
		r := b.registry.newDispatch(Call{ID: res.CallID, Name: res.Name}, tool, floor).resend(res)
		answers[i] = message.Result{ID: res.CallID, Name: r.filter().Clean(called(i)), Failed: res.Err != nil || r.Err != nil}
		for _, p := range r.Content {
			answers[i].Parts = append(answers[i].Parts, message.Part(p))
		}
	}
	return b.api.Messages(answers)
}

// resend takes a result through the end of the pipeline once more. One that has
// come out of it, under the same rules, reads the same afterwards.
func (d *dispatch) resend(res Result) reply {
	r := reply{dispatch: d}
	r.Content, r.Sanitization = res.Content, res.Sanitization.AtLeast(d.policy)
	if res.Err != nil && strings.TrimSpace(res.Output.Text()) == "" {
		r.Content = nil // a failure has to say something: Anthropic refuses one that does not
	}
	switch {
	case len(r.Content) > 0 && res.Sanitization.wraps():
		// The envelope comes off, or scrubbing would escape it with the text inside.
		r.Content = parts.Unwrap(res.Content, res.Sanitization.envelope(r.filter()))
	case len(r.Content) > 0:
	case res.Err == nil:
		r.Structured = res.Structured
	case guard.Catch(func() { r.failure = asError(res.Err) }) != nil:
		r.failure = &Error{Kind: ErrPanic, Message: "the tool failed with an internal error"}
	}

	r.scrub()
	if limit := d.maxOutputBytes; limit > 0 && parts.Size(r.Content) > limit && !parts.IsAllCut(r.Content) {
		r.Content, _ = parts.Cap(r.Content, limit, "", r.filter())
	}
	r.wrap()
	return r
}
