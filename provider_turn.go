package toolreg

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/message"
	"github.com/toolreg/toolreg/internal/provider/preview"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// Run answers a model's turn: it is [Binding.Calls], [Binding.DispatchBatch] and
// [Binding.Messages] in one. It returns no messages if the reply has no function
// calls, and an error if the reply cannot be read.
//
// If any call is pending, it returns no messages and a [*PausedError]. Answer and
// resume its Results, and give the finished ones to Messages.
//
// Append the model's own turn to the conversation first, and then the messages.
func (b *Binding) Run(ctx context.Context, reply any, mode BatchMode) ([]json.RawMessage, error) {
	calls, err := b.readCalls(reply)
	if len(calls) == 0 {
		return nil, err
	}
	turn := b.registry.newBatch(ctx, calls, newTurn(ctx, mode), b.offer())
	results := turn.run(ctx)
	if slices.ContainsFunc(results, func(res Result) bool { return res.Pending != nil }) {
		return nil, &PausedError{Results: results}
	}
	return b.messages(results, turn.requests), nil
}

// Calls returns the function calls in a reply, in order, with the tools' own
// names and plain arguments: fit for [Registry.Dispatch] on any replica. Calls
// of other kinds, or in a namespace or a toolset, are the caller's to answer. If
// the turn ended early, as at the token limit, its calls are CutOff.
//
// reply is a whole response, or a slice of the events of a stream; if that lacks
// its proper end, its calls are CutOff. A response or an event is JSON as bytes
// or a string, or an SDK's value, which is read from its RawJSON method if that
// gives anything, and otherwise marshalled. A provider's error, or a reply in
// another format, is an error that says so.
//
// A name that is no tool's is read as the one tool that it matches without a
// trailing template token, without "functions.", or apart from letter case and
// separators. The result notes that repair, and [WithExactArgs] turns it off.
//
// A call also carries, unexported, what its answer must repeat. That survives
// JSON and edits, but not building a new Call from the fields.
func (b *Binding) Calls(reply any) ([]Call, error) {
	calls, err := b.readCalls(reply)
	o := b.offer()
	for i, call := range calls {
		calls[i] = o.plain(call)
	}
	return calls, err
}

// maxComplaintBytes bounds the error of a reply, which may quote the provider.
const maxComplaintBytes = 2048

// readCalls returns the calls in a reply, as the provider spelled them.
func (b *Binding) readCalls(reply any) ([]Call, error) {
	if b.unknown != nil {
		return nil, b.unknown
	}
	found, err := b.format.API.Calls(reply)
	if err != nil {
		// A provider's error can quote the request, key and all.
		said := b.registry.settings().filter().Clean(err.Error())
		return nil, errors.New("toolreg: cannot read the reply: " + scrub.Clip(said, maxComplaintBytes))
	}

	o := b.offer()
	calls := make([]Call, 0, len(found))
	for _, c := range found {
		if c.Kind == message.SearchCall {
			if !b.defers() {
				continue // The search is the host's own.
			}
			c.Name = searchToolName
		}
		e := echoed{Caller: jsontree.Text(c.Caller), Kind: c.Kind}
		if t := o.tools.Find(c.Name); o.api.ByName && t != nil && c.Name != t.Shown {
			e.Name = jsontree.Text(c.Name)
		}
		calls = append(calls, Call{ID: c.ID, Name: c.Name, Args: c.Args, CutOff: c.CutOff, echo: newEcho(e)})
	}
	if len(calls) == 0 {
		return nil, nil
	}
	return calls, nil
}

// DispatchBatch is [Registry.DispatchBatch] for the binding's tools, under the
// registry's current floor. It takes calls as [Binding.Calls] returns them, or as
// the provider spelled them. A tool that has since been removed from the registry
// is [ErrNotRegistered], and one that has been replaced runs as it is now.
//
// Handlers, middleware, observers and results see the tools' own names. The
// messages and fields of errors have the names that the model was shown.
func (b *Binding) DispatchBatch(ctx context.Context, calls []Call, mode BatchMode) []Result {
	return b.registry.newBatch(ctx, calls, newTurn(ctx, mode), b.offer()).run(ctx)
}

// PreviewArgs turns the beginning of a call's arguments, as a stream has brought
// them so far, into a valid JSON object: the members that are whole, and the open
// string as far as it goes. A number or a key that may be unfinished is left out.
//
// It is for display. Nothing is checked or sanitized, and arguments that have
// been closed this way must never be dispatched.
func PreviewArgs(args string) json.RawMessage { return preview.Object(args) }
