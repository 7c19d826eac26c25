package toolreg

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A Call is a model's request to run a tool.
type Call struct {
	ID   string // comes back as the result's CallID
	Name string
	Args string // the model's text, which need not be valid JSON
	// CutOff says that the model's turn ended early. The call is refused, since
	// arguments that look whole may be missing their end.
	CutOff bool

	echo echo
}

// NewCall returns a call whose arguments are args written as JSON. A
// [json.RawMessage] is taken as it is; a string is a JSON string like any other.
func NewCall(id, name string, args any) (Call, error) {
	text, ok := args.(json.RawMessage)
	if !ok {
		var err error
		if text, err = jsontree.Marshal(args); err != nil {
			return Call{}, invalid(ErrInvalidArgs, name, fmt.Errorf("the arguments cannot be written as JSON: %w", err))
		}
	}
	return Call{ID: id, Name: name, Args: string(text)}, nil
}

// A Result is the answer to one call. On failure, its Content holds all that
// the model reads: any output, and then the error's message.
type Result struct {
	// CallID and Name are as the call had them, except that Name is the tool's own
	// for a call under a provider's alias or through call_tool.
	CallID, Name string
	Output
	Err          error        // nil or an *Error
	Ran          bool         // the handler was started
	Sanitization Sanitization // the policy that was applied
	Notes        []string     // what the pipeline changed, for people: repairs, neutralised tokens, truncation
	Duration     time.Duration

	Pending *Pending // set exactly when Err is [ErrPending]
	// Key is the journal's key for the call. For one in doubt it is the key that stood in the way.
	Key      string
	Replayed bool // the outcome is one that the journal had stored

	echo echo // of the call
}

// Text returns what the model should read, on success or failure.
func (r Result) Text() string {
	switch text := parts.Text(r.Content); {
	case text != "":
		return text
	case r.Err != nil: // a result that the host built
		return asError(r.Err).text()
	default:
		return string(r.Structured)
	}
}

// Dispatch runs one call and returns its result, whatever the model sent and
// whatever the tool does. When ctx ends it returns at once, even if the handler
// carries on. A [Destructive] call runs like any other.
func (r *Registry) Dispatch(ctx context.Context, call Call) Result {
	var d [1]*dispatch
	r.lookUp(ctx, []Call{call}, d[:])
	var o outgoing
	d[0].run(ctx, &o)
	return o.Result
}

// Check looks a call up, and repairs and validates its arguments, without
// running it. It returns the call as middleware would see it, or the call as it
// was and the [*Error] that Dispatch would give. No middleware or observer runs.
func (r *Registry) Check(ctx context.Context, call Call) (Call, error) {
	var ds [1]*dispatch
	r.lookUp(ctx, []Call{call}, ds[:])
	v := &ds[0].first
	if err := v.admit(v.carry(ctx)); err != nil {
		return call, v.cleanError(err, v.args.Filter)
	}
	return v.current(), nil
}

// CallFrom returns the call that a handler, a middleware or an observer is
// serving. Once its arguments have been checked, they are the checked ones.
func CallFrom(ctx context.Context) (Call, bool) {
	if v := visitFrom(ctx); v != nil {
		return v.current(), true
	}
	return Call{}, false
}

// A dispatch is one call on its way through the pipeline.
type dispatch struct {
	*route
	first   visit
	caller  *visit  // whose handler made this call, if one did
	alias   string  // the name that a binding showed the model
	turnID  *string // from InTurn
	earlier *Result // that the call is resumed from

	// The batch decides these.
	refusal *Error
	after   string // the ID of the pending call that holds this one
	place   int
	mode    BatchMode

	// Handlers and callbacks that have been left behind still use these.
	approved    atomic.Bool
	acted       atomic.Bool  // a write has taken effect, or may have
	handedOn    atomic.Bool  // the handler has returned ErrPending of its own
	blocks      atomic.Bool  // its key, or that of a call within it, is unfinished
	questions   atomic.Int32 // how many have been asked
	activity    guard.Activity
	scopeDigest atomic.Pointer[string]
	randomID    atomic.Pointer[string]
	keyed       atomic.Pointer[keys]
	replay      atomic.Pointer[outcome]       // that stands in for the handler
	injected    atomic.Pointer[jsontree.Node] // the arguments, with the host's values
	adopted     atomic.Pointer[Sanitization]  // the policy of an output from another registry
	notes       atomic.Pointer[[]string]      // of the repairs so far
	json        atomic.Pointer[string]        // that was written for the last run's result, and so needs no check
}

// A visit is the passage of a call through one stop of its route.
type visit struct {
	*dispatch
	*stop
	index   int  // of the stop
	call    Call // as it arrived
	checked atomic.Pointer[checkedArgs]

	// Room for what nearly every call needs, which spares allocating each.
	context callContext
	quickly checkedArgs
}

// run takes a call along its route and back, and puts its result in o.
func (d *dispatch) run(ctx context.Context, o *outgoing) {
	v := &d.first
	if d.caller = visitFrom(ctx); d.caller != nil {
		d.activity.Within = &d.caller.activity
	}
	if d.earlier == nil {
		d.turnID, _ = ctx.Value(turnIDKey{}).(*string)
	}
	v.context = callContext{ctx, v}

	if v.hasCallbacks() {
		*o = v.pass(&v.context).result
		return
	}

	began := time.Now()
	out, failure := v.serve(&v.context)
	d.activity.Close() // no handler starts from here on
	v.answer(&v.context, out, failure, o)
	o.Duration = time.Since(began)
}

// serve checks a call, and runs the stop's middleware around the rest of the route.
func (v *visit) serve(ctx context.Context) (out Output, failure *Error) {
	if p := v.resumed(); p != nil && v.index == 0 {
		if out, err, ended := v.reopen(ctx, p); ended {
			return out, v.failure(ctx, err)
		}
	}
	if failure = v.admit(ctx); failure == nil && v.index == 0 {
		failure = v.await()
	}
	if failure != nil {
		return Output{}, failure
	}
	out, err := v.intercept(ctx, v.middleware)
	return out, v.failure(ctx, err)
}

// answer puts in o the result of a call, with all that is known of how it ran.
func (v *visit) answer(ctx context.Context, out Output, failure *Error, o *outgoing) {
	var pending *Pending
	if failure != nil && failure.Kind == ErrPending {
		pending, failure = v.pause(failure)
	}
	v.release(ctx, out, failure, o)
	if e, failed := o.Err.(*Error); failed && pending == nil { //nolint:errorlint // release has just made it
		e.InDoubt = e.InDoubt || v.acted.Load() || v.last().effect != ReadOnly && (v.handedOn.Load() || v.activity.Lingers())
	}
	if o.Pending = pending; v.earlier != nil {
		o.Notes = append(without(v.earlier.Notes, o.Notes), o.Notes...)
	}
	if k := v.keyed.Load(); k != nil {
		o.Key, o.Replayed = k.decided.Key, k.decided.Ruling == journal.Replay && !o.Ran
	}
	o.Ran = o.Ran || v.earlier != nil && v.earlier.Ran && !o.Replayed
}

// note adds to the notes of the call's result.
func (d *dispatch) note(notes ...string) {
	d.notes.Store(new(slices.Concat(*cmp.Or(d.notes.Load(), new([]string)), notes)))
}

// lookUp makes a dispatch for each call, all from one state of the registry.
func (r *Registry) lookUp(ctx context.Context, calls []Call, into []*dispatch) {
	r.lookUpNow(calls, into)
	if slices.ContainsFunc(into, func(d *dispatch) bool { return d.first.tool == nil }) {
		r.conns.Freshen(ctx) // the name may be in an MCP server's next list
		r.lookUpNow(calls, into)
	}
}

func (r *Registry) lookUpNow(calls []Call, into []*dispatch) {
	if r.settings().shown != nil {
		r.lookUpHidden(calls, into)
		return
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	floor := r.OutputFloor()
	var known []string
	for i, call := range calls {
		d := r.newDispatch(call, r.entries[call.Name], floor)
		if into[i] = d; d.first.tool == nil {
			if known == nil {
				known = slices.Collect(maps.Keys(r.entries))
			}
			d.known = known
		}
	}
}

func (r *Registry) newDispatch(call Call, tool *entry, floor Sanitization) *dispatch {
	if tool != nil && tool.within != nil && tool.raw.Name == callToolName {
		return r.resolve(call, tool, floor)
	}
	d := &dispatch{route: r.route(tool, floor)}
	d.first.dispatch, d.first.stop, d.first.call = d, &d.stops[0], call
	return d
}

// admit returns the reason not to run the call, if there is one.
func (v *visit) admit(ctx context.Context) *Error {
	switch {
	case ctx.Err() != nil:
		return v.interrupted(ctx)
	case v.refusal != nil && v.refusal.Kind == ErrSkipped && v.route.journal != nil && v.isKeyed():
		return v.skipped(ctx)
	case v.refusal != nil:
		return v.refusal
	case v.checked.Load() != nil:
		return nil
	}
	if v.tool != nil && v.tool.checkQuickly(&v.call, &v.args, &v.quickly) {
		v.checked.Store(&v.quickly)
		return nil
	}

	// A check that takes time or runs other people's code runs where it can
	// neither crash nor outwait the caller.
	run := guard.RunDeep[*checkedArgs]
	if v.tool != nil && v.tool.checksLightly(v.call.Args) {
		run = guard.RunHere
	}
	checked, err := run(ctx, func() (*checkedArgs, error) {
		if v.tool == nil {
			return nil, v.notRegistered()
		}
		rules := v.args
		rules.Filter = quoting(rules.Filter, v.caller)
		checked, err := v.tool.check(v.call, rules)
		return checked, err.orNil()
	})
	if v.checked.Store(checked); checked != nil && checked.notes != nil {
		v.note(checked.notes...)
	}
	return v.failure(ctx, err)
}

// current returns the call, as checked if it has been.
func (v *visit) current() Call {
	call := v.call
	if checked := v.checked.Load(); checked != nil {
		call.Args = checked.args
	}
	return call
}

// shownName returns the name of the call, which may be anything, fit to quote.
func (v *visit) shownName() string {
	return scrub.Clip(v.args.Filter.Clean(v.call.Name), maxNameBytes)
}

func (v *visit) notRegistered() *Error {
	message := "there is no tool named " + string(jsontree.AppendQuote(nil, scrub.Clip(v.shownName(), 100)))
	lead := "; the nearest names are "
	for _, name := range v.suggestions() {
		message, lead = message+lead+string(jsontree.AppendQuote(nil, name)), ", "
	}
	return &Error{Kind: ErrNotRegistered, Message: message}
}

// A callContext carries a visit, and hides the caller's AllowDestructive and InTurn.
type callContext struct {
	context.Context
	visit *visit
}

type visitKey struct{}

func (c *callContext) Value(key any) any {
	switch key.(type) {
	case visitKey:
		return c.visit
	case allowDestructiveKey, turnIDKey:
		return nil
	default:
		return c.Context.Value(key)
	}
}

func visitFrom(ctx context.Context) *visit {
	v, _ := ctx.Value(visitKey{}).(*visit)
	return v
}

// carry returns ctx with v in it, whatever a callback has made of the context.
func (v *visit) carry(ctx context.Context) context.Context {
	if c, ok := ctx.(*callContext); ok && c.visit == v {
		return ctx
	}
	return &callContext{ctx, v}
}
