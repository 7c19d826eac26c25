package toolreg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unique"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider"
	"github.com/toolreg/toolreg/internal/provider/alias"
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
	calls, err := b.Calls(reply)
	if len(calls) == 0 {
		return nil, err
	}
	dispatches := b.lookUp(calls)
	results := runBatch(ctx, dispatches, mode)
	if slices.ContainsFunc(results, func(res Result) bool { return res.Pending != nil }) {
		return nil, &PausedError{Results: results}
	}
	return b.messages(results, dispatches), nil
}

// maxComplaintBytes bounds the error of a reply, which may quote the provider.
const maxComplaintBytes = 2048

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
	if b.unknown != nil {
		return nil, b.unknown
	}
	found, err := b.format.API.Calls(reply)
	if err != nil {
		// A provider's error can quote the request, key and all.
		said := scrub.Filter{Rules: b.registry.settings().rules}.Clean(err.Error())
		return nil, errors.New("toolreg: cannot read the reply: " + scrub.Clip(said, maxComplaintBytes))
	}
	var calls []Call
	o := b.offer()
	for _, c := range found {
		if c.Kind == message.SearchCall {
			if c.Name = searchToolName; !b.defers() {
				continue // the search is the host's own
			}
		}
		e := echoed{Caller: jsontree.Text(c.Caller), Kind: c.Kind}
		if t := o.Find(c.Name); b.format.API.ByName && t != nil && c.Name != t.Shown {
			e.Name = jsontree.Text(c.Name)
		}
		if calls == nil {
			calls = make([]Call, 0, len(found))
		}
		calls = append(calls, b.plain(o, Call{ID: c.ID, Name: c.Name, Args: c.Args, CutOff: c.CutOff, echo: newEcho(e)}))
	}
	return calls, nil
}

// An echo is what a call brings from the model's reply besides a tool's name and
// arguments. It is zero for nearly every call, comparable, and one word long.
type echo struct{ handle unique.Handle[echoed] }

// An echoed is the content of an echo, and its stored form.
type echoed struct {
	// The answer must repeat these, so a call's result has them too.
	Name   jsontree.Text `json:"name,omitempty"`   // that the model used, where it is not the one that the tool is shown under
	Caller jsontree.Text `json:"caller,omitempty"` // Responses' "caller", as JSON
	Kind   string        `json:"kind,omitempty"`   // of a call that is not a function's, such as "tool_search_call"

	// Repairs are the notes of those that a binding made in reading the call, one on each line.
	Repairs jsontree.Text `json:"repairs,omitempty"`
}

func newEcho(e echoed) echo {
	if e == (echoed{}) {
		return echo{}
	}
	return echo{unique.Make(e)}
}

func (e echo) get() echoed {
	if e == (echo{}) {
		return echoed{}
	}
	return e.handle.Value()
}

// noting returns e with more notes of repairs.
func (e echo) noting(repairs ...string) echo {
	v := e.get()
	for _, note := range repairs {
		v.Repairs += jsontree.Text(strings.ReplaceAll(note, "\n", " ") + "\n")
	}
	return newEcho(v)
}

// forResult returns what a result keeps of its call's echo, and the notes that it gets.
func (e echo) forResult(f scrub.Filter) (_ echo, notes []string) {
	if e == (echo{}) {
		return e, nil
	}
	v := e.get()
	for line := range strings.Lines(string(v.Repairs)) {
		notes = append(notes, f.Clean(strings.TrimSuffix(line, "\n")))
	}
	v.Repairs = ""
	return newEcho(v), notes
}

// plain undoes the provider's spelling of a call. One that is plain already, or
// is to no tool, stays as it is.
func (b *Binding) plain(o *offer, call Call) Call {
	t := b.meant(o, &call)
	if t != nil && t.Plan() != nil && !call.CutOff {
		rt := b.registry.route(t.Handle, b.registry.OutputFloor())
		var repairs []string
		call.Args, repairs = rt.args.Restore(t.Handle.input, call.Args, t.Plan().Undo)
		call.echo = call.echo.noting(repairs...)
	}
	return call
}

// meant returns the tool that a call is meant for, or nil, and gives the call its name.
func (b *Binding) meant(o *offer, call *Call) *offeredTool {
	if t := o.Find(call.Name); t != nil {
		call.Name = t.Name
		return t
	}
	t := o.Match(call.Name, b.registry.settings().rules)
	if t == nil {
		return nil
	}
	rt := b.registry.route(t.Handle, b.registry.OutputFloor())
	if rt.args.Exact {
		return nil
	}
	if e := call.echo.get(); b.format.API.ByName {
		e.Name = cmp.Or(e.Name, jsontree.Text(call.Name))
		call.echo = newEcho(e)
	}
	call.echo = call.echo.noting(fmt.Sprintf("repaired the name: read %q as %q", rt.args.Filter.Clean(call.Name), t.Name))
	call.Name = t.Name
	return t
}

// DispatchBatch is [Registry.DispatchBatch] on the binding's snapshot of the
// tools, under the registry's current floor. It takes calls as [Binding.Calls]
// returns them, or as the provider spelled them.
//
// Handlers, middleware, observers and results see the tools' own names. The
// messages and fields of errors have the names that the model was shown.
func (b *Binding) DispatchBatch(ctx context.Context, calls []Call, mode BatchMode) []Result {
	o, plain := b.offer(), make([]Call, len(calls))
	for i, call := range calls {
		plain[i] = b.plain(o, call)
	}
	return runBatch(ctx, b.lookUp(plain), mode)
}

// lookUp makes a dispatch for each plain call.
func (b *Binding) lookUp(calls []Call) []*dispatch {
	o, floor := b.offer(), b.registry.OutputFloor()
	var known []string
	dispatches := make([]*dispatch, len(calls))
	for i, call := range calls {
		t := o.Named(call.Name)
		if t == nil {
			if known == nil {
				known = o.Known()
			}
			dispatches[i] = b.registry.newDispatch(call, nil, floor)
			dispatches[i].known = known
			continue
		}
		d := b.registry.newDispatch(call, t.Handle, floor)
		if t.Role != provider.Relay {
			if d.alias = t.Shown; t.Plan() != nil {
				d.ownRoute().args.Spell = t.Plan().Alias
			}
		} else if inner := d.first.call; d.first.tool == nil && d.refusal == nil { // call_tool names no tool exactly
			if t := b.meant(o, &inner); t != nil && t.Role != provider.Relay {
				d = b.registry.newDispatch(inner, t.Handle, floor)
			}
		}
		dispatches[i] = d
	}
	return dispatches
}

// Messages returns what to append to the conversation to answer the results'
// calls: one answer for each, in order, or nil for no results. Media goes as
// media where the format takes it, and as a short note where the provider would
// refuse it for its type, its size or its bytes.
//
// A result may be one that the host built, edited or read back from JSON. Each
// is held to the current floor, the secrets and the cap again, and one under a
// quarantine gets exactly one envelope.
func (b *Binding) Messages(results []Result) []json.RawMessage {
	if len(results) == 0 || b.unknown != nil {
		return nil
	}
	return b.messages(results, nil)
}

// messages writes the answers. If the results have just come from dispatches,
// they need not go through the way out again.
func (b *Binding) messages(results []Result, from []*dispatch) []json.RawMessage {
	o, floor := b.offer(), b.registry.OutputFloor()
	answers, content := make([]message.Result, len(results)), make([]message.Part, 0, len(results))
	for i := range results {
		res := &results[i]
		t, e := o.Named(res.Name), res.echo.get()
		answer := message.Result{ID: res.CallID, Caller: string(e.Caller), Kind: e.Kind, Failed: res.Err != nil}

		var sent outgoing
		if from != nil && from[i].stillHolds(res, floor) {
			sent.Content, sent.filter = res.Content, from[i].args.Filter
		} else {
			sent = b.registry.newDispatch(Call{ID: res.CallID, Name: res.Name}, b.entryFor(t, res.Name), floor).resend(*res)
			answer.Failed = answer.Failed || sent.Err != nil
		}
		for _, p := range sent.Content {
			content = append(content, message.Part(p))
		}
		answer.Parts = content[len(content)-len(sent.Content):]
		if b.format.API.ByName {
			answer.Name = sent.filter.Clean(nameUsed(res, t))
		}
		if t != nil && t.Role == provider.Searcher && !answer.Failed && (b.defers() || e.Kind != "") {
			answer.Loads = b.With(NativeSearch()).offer().Loads(res.Text())
		}
		answers[i] = answer
	}
	return b.format.API.Messages(answers)
}

// stillHolds reports whether the dispatch's result may be sent as it is, though
// a floor may have risen while it ran.
func (d *dispatch) stillHolds(res *Result, floor Sanitization) bool {
	if d.first.tool != nil {
		floor = d.first.tool.policy(floor)
	}
	return floor.level <= res.Sanitization.level && (res.Err == nil || strings.TrimSpace(res.Output.Text()) != "")
}

// entryFor returns the tool whose rules hold for a result of that name, or nil.
func (b *Binding) entryFor(t *offeredTool, name string) *entry {
	if t == nil || t.Role == provider.Relay {
		return b.registry.entry(name) // in case it is newer than the snapshot
	}
	return t.Handle
}

// nameUsed returns the name that the model used in a call to t, which may be nil.
func nameUsed(res *Result, t *offeredTool) string {
	switch name := res.echo.get().Name; {
	case name != "":
		return string(name)
	case t != nil:
		return t.Shown
	case res.Ran || res.Replayed: // a tool that has since been removed
		return alias.Tool(res.Name)
	default:
		return res.Name
	}
}

// PreviewArgs turns the beginning of a call's arguments, as a stream has brought
// them so far, into a valid JSON object: the members that are whole, and the open
// string as far as it goes. A number or a key that may be unfinished is left out.
//
// It is for display. Nothing is checked or sanitized, and arguments that have
// been closed this way must never be dispatched.
func PreviewArgs(args string) json.RawMessage { return preview.Object(args) }
