package toolreg

import (
	"cmp"
	"context"
	"errors"

	"encoding/json"

	"github.com/toolreg/toolreg/internal/provider/alias"
	"github.com/toolreg/toolreg/internal/provider/message"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// maxComplaintBytes bounds the error of a reply, which may quote the provider.
const maxComplaintBytes = 2048

// Calls returns the function calls in a reply, in order, with the tools' own
// names and plain arguments: fit for [Registry.Dispatch] on any replica. Calls
// of other kinds are the caller's to answer. If the turn ended early, as at the
// token limit, its calls are CutOff.
//
// reply is a whole response: JSON as bytes or a string, or an SDK's value, which
// is read from its RawJSON method if that gives anything, and otherwise
// marshalled. For [Gemini] it may also be a slice of the chunks of a stream.
// A provider's error, or a reply in another format, is an error that says so.
func (b *Binding) Calls(reply any) ([]Call, error) {
	calls, err := b.read(reply)
	o := b.offer()
	for i, call := range calls {
		calls[i], _ = b.plain(call, o.byName[call.Name])
	}
	return calls, err
}

// read returns the calls in a reply as the provider spelled them.
func (b *Binding) read(reply any) ([]Call, error) {
	if b.api == nil {
		return nil, b.unknownFormat()
	}
	found, err := b.api.Calls(reply)
	if err != nil {
		// A provider's error can quote the request, key and all.
		said := scrub.Filter{Rules: b.registry.settings().rules}.Clean(err.Error())
		return nil, errors.New("toolreg: cannot read the reply: " + scrub.Clip(said, maxComplaintBytes))
	}
	var calls []Call
	for _, call := range found {
		calls = append(calls, Call(call))
	}
	return calls, nil
}

// plain undoes the provider's spelling of a call to t, which is nil for an
// unknown name. A call that is plain already stays as it is.
func (b *Binding) plain(call Call, t *offeredTool) (_ Call, repairs []string) {
	if t == nil {
		return call, nil
	}
	call.Name = t.raw.Name
	if t.plan != nil && !call.CutOff {
		var rt route
		rt.plan(b.registry, t.entry, Sanitization{})
		call.Args, repairs = rt.args.Restore(t.input, call.Args, t.plan.Undo)
	}
	return call, repairs
}

// DispatchBatch is [Registry.DispatchBatch] on the binding's snapshot of the
// tools, under the registry's current floor. It takes calls as [Binding.Calls]
// returns them, or as the provider spelled them.
//
// Handlers, middleware, observers and results see the tools' own names. The
// messages and fields of errors have the names that the model was shown.
func (b *Binding) DispatchBatch(ctx context.Context, calls []Call, mode BatchMode) []Result {
	o, floor := b.offer(), b.registry.OutputFloor()
	dispatches := make([]*dispatch, len(calls))
	for i, call := range calls {
		t := o.byName[call.Name]
		call, repairs := b.plain(call, t)
		t = cmp.Or(t, &offeredTool{})
		d := b.registry.newDispatch(call, t.entry, floor)
		d.alias, d.args.Spell = t.alias, t.plan.Alias
		d.known, d.repairs, dispatches[i] = o.shown, repairs, d
	}
	return runBatch(ctx, dispatches, mode)
}

// Run answers a model's turn: it is [Binding.Calls], [Binding.DispatchBatch] and
// [Binding.Messages] in one. It returns no messages if the reply has no function
// calls, and an error only if the reply cannot be read.
//
// Append the model's own turn to the conversation first, and then the messages.
func (b *Binding) Run(ctx context.Context, reply any, mode BatchMode) ([]json.RawMessage, error) {
	calls, err := b.read(reply)
	if err != nil {
		return nil, err
	}
	results := b.DispatchBatch(ctx, calls, mode)
	return b.messages(results, func(i int) string { return calls[i].Name }), nil
}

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
		answers[i] = message.Result{ID: res.CallID, Name: r.filter.Clean(called(i)), Failed: res.Err != nil || r.Err != nil}
		for _, p := range r.Content {
			answers[i].Parts = append(answers[i].Parts, message.Part(p))
		}
	}
	return b.api.Messages(answers)
}
