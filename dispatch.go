package toolreg

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/suggest"
)

// A Call is a model's request to run a tool.
type Call struct {
	ID   string // comes back as the result's CallID
	Name string
	Args string // the model's text, which need not be valid JSON
	// CutOff says that the model's turn ended early. The call is refused, since
	// arguments that look whole may be missing their end.
	CutOff bool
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
	CallID, Name string // as the call had them
	Output
	Err          error        // nil or an *Error
	Ran          bool         // the handler was started
	Sanitization Sanitization // the policy that was applied
	Notes        []string     // what the pipeline changed, for people: repairs, neutralised tokens, truncation
	Duration     time.Duration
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
	r.lookUp([]Call{call}, d[:])
	return d[0].run(ctx).Result
}

// Check looks a call up, and repairs and validates its arguments, without
// running it. It returns the call as middleware would see it, or the call as it
// was and the [*Error] that Dispatch would give. No middleware or observer runs.
func (r *Registry) Check(ctx context.Context, call Call) (Call, error) {
	var ds [1]*dispatch
	r.lookUp([]Call{call}, ds[:])
	d := ds[0]
	if err := d.admit(d.carry(ctx)); err != nil {
		return call, d.cleanError(err, d.filter())
	}
	return d.checked.Load().Call, nil
}

// A dispatch is one call on its way through the pipeline.
type dispatch struct {
	*settings
	call   Call
	tool   *entry   // nil for an unknown name
	known  []string // the names to suggest in that case
	policy Sanitization

	// A binding may have shown the model other names, which its errors then use.
	alias   string
	spell   func(property string) string
	repairs []string // that a binding made on the way

	refusal *Error        // decided by the batch
	turn    chan struct{} // held while a call of the batch awaits approval
	outer   *dispatch     // of the registry that took the tool from this one
	caller  *dispatch     // whose handler made this call; outer, if there is one

	// Handlers and callbacks that have been left behind still use these.
	checked  atomic.Pointer[checkedCall]
	activity guard.Activity

	// Room for what nearly every call needs, which spares allocating each.
	context callContext
	quickly checkedCall
}

// run is the pipeline. Errors take the same way out as outputs.
func (d *dispatch) run(ctx context.Context) (r reply) {
	began := time.Now()
	ctx, finish := d.observe(d.enter(ctx))

	var out Output
	err := d.admit(ctx) // look up, repair, validate, decode
	if err == nil {
		out, err = d.execute(ctx) // middleware, and the handler inside it
	}

	r.compose(d, &out, err)
	r.scrub() // remove hidden characters, redact, escape tokens
	r.cap(ctx)
	r.wrap()

	r.Duration = time.Since(began)
	finish(r.Result)
	return r
}

// lookUp makes a dispatch for each call, all from one state of the registry.
func (r *Registry) lookUp(calls []Call, into []*dispatch) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	floor := r.OutputFloor()
	var known []string
	for i, call := range calls {
		d := r.newDispatch(call, r.entries[call.Name], floor)
		if d.tool == nil && known == nil {
			known = slices.Collect(maps.Keys(r.entries))
		}
		d.known, into[i] = known, d
	}
}

func (r *Registry) newDispatch(call Call, tool *entry, floor Sanitization) *dispatch {
	d := &dispatch{settings: r.settings(), call: call, tool: tool, policy: Sanitization{}.AtLeast(floor)}
	if tool != nil {
		d.policy = tool.policy(floor)
	}
	return d
}

func (d *dispatch) filter() scrub.Filter { return d.policy.filter(d.scrubRules()) }

// scrubRules returns the tokens and secrets of every registry on the call's way.
// The outermost has them all, and an inner one must know them before it
// shortens, spills or logs anything.
func (d *dispatch) scrubRules() *scrub.Rules {
	if d.tool == nil {
		return d.rules
	}
	return d.outermost().tool.rules
}

func (d *dispatch) outermost() *dispatch {
	for d.outer != nil {
		d = d.outer
	}
	return d
}

// argumentRules returns the strictest rules among the registries that the call will pass.
func (d *dispatch) argumentRules() args.Rules {
	rules := d.intake(d.filter())
	rules.Spell = d.spell
	for e := d.tool; e != nil && e.origin != nil; e = e.origin.entry {
		inner := e.origin.registry.settings()
		rules.MaxBytes, rules.Exact = tighter(rules.MaxBytes, inner.maxArgsBytes), rules.Exact || inner.exactArgs
	}
	return rules
}

// admit returns the reason not to run the call, if there is one.
func (d *dispatch) admit(ctx context.Context) *Error {
	switch {
	case ctx.Err() != nil:
		return d.interrupted(ctx)
	case d.refusal != nil:
		return d.refusal
	}
	rules := d.argumentRules()
	if d.quickly.Call = d.call; d.tool != nil && d.tool.checkQuickly(&d.quickly, &rules) {
		d.checked.Store(&d.quickly)
		return nil
	}
	return d.admitSlowly(ctx, rules)
}

// admitSlowly does the checks that take time or run other people's code, where
// they can neither crash nor outwait the caller.
func (d *dispatch) admitSlowly(ctx context.Context, rules args.Rules) *Error {
	checked, err := guard.Run(ctx, func() (*checkedCall, error) {
		guard.Reserve()
		if d.tool == nil {
			return nil, d.notRegistered()
		}
		checked, err := d.tool.check(d.call, rules)
		return checked, err.orNil()
	})
	d.checked.Store(checked)
	return d.failure(ctx, err)
}

// shownName returns the name of the call, which may be anything, fit to quote.
func (d *dispatch) shownName() string {
	return scrub.Clip(d.filter().Clean(d.call.Name), maxNameBytes)
}

func (d *dispatch) notRegistered() *Error {
	message := "there is no tool named " + string(jsontree.AppendQuote(nil, scrub.Clip(d.shownName(), 100)))
	lead := "; the nearest names are "
	for _, name := range suggest.Names(d.call.Name, d.known, 3) {
		message, lead = message+lead+string(jsontree.AppendQuote(nil, name)), ", "
	}
	return &Error{Kind: ErrNotRegistered, Message: message}
}
