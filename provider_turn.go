package toolreg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/toolreg/toolreg/internal/jsontree"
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
	o := b.offer()
	for _, c := range found {
		call, t := b.plain(o, Call{ID: c.ID, Name: c.Name, Args: c.Args, CutOff: c.CutOff})
		e := call.echo.get()
		if e.Caller = jsontree.Text(c.Caller); b.api.ByName && t != nil && c.Name != t.alias {
			e.Name = jsontree.Text(c.Name)
		}
		call.echo = newEcho(e)
		calls = append(calls, call)
	}
	return calls, nil
}

// plain finds a call's tool, if there is one, and undoes the provider's spelling
// of the call. One that is plain already stays as it is.
func (b *Binding) plain(o *offer, call Call) (Call, *offeredTool) {
	t, exact := o.byName[call.Name]
	if !exact {
		var ok bool
		if t, ok = alias.Match(call.Name, maps.All(o.byName), b.registry.settings().rules); !ok {
			return call, nil
		}
	}
	var rt route
	if !exact || t.plan != nil {
		rt.plan(b.registry, t.entry, Sanitization{})
	}
	if !exact {
		if rt.args.Exact {
			return call, nil
		}
		if e := call.echo.get(); b.api.ByName {
			e.Name = jsontree.Text(call.Name)
			call.echo = newEcho(e)
		}
		call.echo = call.echo.noting(fmt.Sprintf("repaired the name: read %q as %q", rt.args.Filter.Clean(call.Name), t.raw.Name))
	}
	if call.Name = t.raw.Name; t.plan != nil && !call.CutOff {
		var repairs []string
		call.Args, repairs = rt.args.Restore(t.input, call.Args, t.plan.Undo)
		call.echo = call.echo.noting(repairs...)
	}
	return call, t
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
		call, t := b.plain(o, call)
		t = cmp.Or(t, &offeredTool{})
		d := b.registry.newDispatch(call, t.entry, floor)
		d.alias, d.args.Spell = t.alias, t.plan.Alias
		d.known, dispatches[i] = o.shown, d
	}
	return runBatch(ctx, dispatches, mode)
}

// Run answers a model's turn: it is [Binding.Calls], [Binding.DispatchBatch] and
// [Binding.Messages] in one. It returns no messages if the reply has no function
// calls, and an error only if the reply cannot be read.
//
// Append the model's own turn to the conversation first, and then the messages.
func (b *Binding) Run(ctx context.Context, reply any, mode BatchMode) ([]json.RawMessage, error) {
	calls, err := b.Calls(reply)
	if err != nil {
		return nil, err
	}
	return b.Messages(b.DispatchBatch(ctx, calls, mode)), nil
}

// Messages returns what to append to the conversation to answer the results'
// calls: one answer for each, in order, or nil for no results. Media goes as
// media where the format takes it, and as a placeholder elsewhere.
//
// A result may be one that the host built, edited or read back from JSON. Each
// is held to the current floor, the secrets and the cap again, and one under a
// quarantine gets exactly one envelope.
func (b *Binding) Messages(results []Result) []json.RawMessage {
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
		answers[i] = message.Result{ID: res.CallID, Name: r.filter.Clean(o.called(res)), Caller: string(res.echo.get().Caller), Failed: res.Err != nil || r.Err != nil}
		for _, p := range r.Content {
			answers[i].Parts = append(answers[i].Parts, message.Part(p))
		}
	}
	return b.api.Messages(answers)
}

// called returns the name that the model used for a result's call.
func (o *offer) called(res Result) string {
	switch name := res.echo.get().Name; {
	case name != "":
		return string(name)
	case o.byName[res.Name] != nil:
		return o.byName[res.Name].alias
	case res.Ran: // a tool that has since been removed
		return alias.Tool(res.Name)
	default:
		return res.Name
	}
}
