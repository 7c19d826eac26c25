package toolreg

import (
	"context"
	"errors"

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
		rules := b.registry.settings().intake(scrub.Filter{Rules: t.rules})
		call.Args, repairs = rules.Restore(t.input, call.Args, t.plan.Undo)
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
		d := b.newDispatch(call, t, floor)
		d.known, d.repairs, dispatches[i] = o.shown, repairs, d
	}
	return runBatch(ctx, dispatches, mode)
}

func (b *Binding) newDispatch(call Call, t *offeredTool, floor Sanitization) *dispatch {
	if t == nil {
		return b.registry.newDispatch(call, nil, floor)
	}
	d := b.registry.newDispatch(call, t.entry, floor)
	d.alias, d.spell = t.alias, t.plan.Alias
	return d
}
