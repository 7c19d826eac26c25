package toolreg

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/toolreg/toolreg/internal/provider/preview"
)

// Run answers a model's turn: it is [Binding.Calls], [Binding.DispatchBatch] and
// [Binding.Messages] in one. It returns no messages if the reply has no function
// calls, and an error if the reply cannot be read.
//
// If any call is pending, it returns no messages and a [*PausedError]. Answer and
// resume its Results, and give the finished ones to Messages.
//
// reply may be a [Turn]. A host that keeps the conversation passes the one from
// [Binding.ReadTurn], and appends [Binding.WriteTurn] of it before the messages.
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

// Calls returns the function calls in a reply, in order. They have the tools' own names
// and plain arguments, so [Registry.Dispatch] takes them on any replica. Calls of other
// kinds, or in a namespace or a toolset, are the caller's to answer.
//
// The reply is a whole response, a slice of the events of a stream, or a [Turn]. A response
// or an event is JSON as bytes or a string, or an SDK's value. Such a value is read from
// its RawJSON method if that gives anything, and is otherwise marshalled. Ollama's body,
// with an event on each line, may be passed whole. A provider's error, or a reply in
// another format, is an error that says so.
//
// If the turn's ending is not known to be whole, as at the token limit, its calls are
// CutOff. So are those of a stream that lacks its proper end, which is an error if it
// has no calls.
//
// Unlike [Binding.ReadTurn], Calls leaves a reply's ids as they came, even absent or repeated
// ones. Their answers keep them in this format, and so match the reply's own message.
//
// A call through call_tool is returned as one to the real tool, unless it names none or is
// faulty. A name that is no tool's is read as the one tool that it matches without a
// trailing template token, without "functions.", or apart from letter case and the
// separators _-./: and space. The result notes that repair, and [WithExactArgs] turns it
// off. A name that fits two tools is [ErrNotRegistered].
//
// Some SDKs hold numbers as float64, which rounds integers from 2^53. Dispatch refuses a
// call with such a number if the schema wants an integer or a string there. It also does
// if the number looks like an id: it has at most 21 digits, of which over 10 are significant.
//
// A call also carries, unexported, what its answer must repeat. That survives JSON,
// edits, a pause and a replay, but not building a new Call from the fields.
func (b *Binding) Calls(reply any) ([]Call, error) {
	calls, err := b.readCalls(reply)
	o := b.offer()
	for i, call := range calls {
		calls[i] = o.plain(call)
	}
	return calls, err
}

// DispatchBatch is [Registry.DispatchBatch] for the binding's tools, under the
// registry's current floor. It takes calls as [Binding.Calls] returns them, or as
// the provider spelled them. A tool that has since been removed from the registry
// is [ErrNotRegistered], and one that has been replaced runs as it is now.
//
// Handlers, middleware, observers and results see the tools' own names. The
// messages and fields of errors have the names that the model was shown, after
// [Registry.Resume] too.
func (b *Binding) DispatchBatch(ctx context.Context, calls []Call, mode BatchMode) []Result {
	return b.registry.newBatch(ctx, calls, newTurn(ctx, mode), b.offer()).run(ctx)
}

// PreviewArgs turns the beginning of a call's arguments, as a stream has brought
// them so far, into a valid JSON object: the members that are whole, and the open
// string as far as it goes. A number or a key that may be unfinished is left out.
//
// It is for display. Nothing is checked or sanitized, and arguments that have
// been closed this way must never be dispatched.
//
// It reads the whole text each time, so a call for each fragment takes quadratic
// time. Call it when the text has grown by a share. The example waits for 3%, and so
// reads at most 35 times the text, however small the fragments are.
func PreviewArgs(args string) json.RawMessage { return preview.Object(args) }
