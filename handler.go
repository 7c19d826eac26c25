package toolreg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
)

// CallFrom returns the call that a handler, a middleware or an observer is
// serving. Once its arguments have been checked, they are the checked ones.
func CallFrom(ctx context.Context) (Call, bool) {
	d := dispatchFrom(ctx)
	if d == nil {
		return Call{}, false
	}
	return d.current(), true
}

func (d *dispatch) current() Call {
	if checked := d.checked.Load(); checked != nil {
		return checked.Call
	}
	return d.call
}

// A callContext carries a dispatch, and hides the caller's AllowDestructive.
type callContext struct {
	context.Context
	dispatch *dispatch
}

type dispatchKey struct{}

func (c *callContext) Value(key any) any {
	switch key.(type) {
	case dispatchKey:
		return c.dispatch
	case allowDestructiveKey:
		return nil
	default:
		return c.Context.Value(key)
	}
}

func dispatchFrom(ctx context.Context) *dispatch {
	d, _ := ctx.Value(dispatchKey{}).(*dispatch)
	return d
}

// enter ties d to the call that it is made from, if any, and returns its context.
func (d *dispatch) enter(ctx context.Context) context.Context {
	if d.caller = dispatchFrom(ctx); d.caller != nil {
		d.activity.Within, d.activity.Delegated = &d.caller.activity, d.outer != nil
	}
	d.context = callContext{ctx, d}
	return &d.context
}

// carry returns ctx with d in it, whatever a callback has made of the context.
func (d *dispatch) carry(ctx context.Context) context.Context {
	if c, ok := ctx.(*callContext); ok && c.dispatch == d {
		return ctx
	}
	return &callContext{ctx, d}
}

// execute runs the middleware and the handler. No handler starts afterwards.
func (d *dispatch) execute(ctx context.Context) (out Output, failure *Error) {
	var err error
	if len(d.middleware) == 0 {
		out, err = d.handle(ctx)
	} else {
		out, err = guard.Run(ctx, func() (Output, error) {
			guard.Reserve()
			return d.intercept(ctx, d.middleware)
		})
	}
	d.activity.Close()
	return out, d.failure(ctx, err)
}

// handle runs the handler once. Its error is nil or an *Error.
func (d *dispatch) handle(ctx context.Context) (Output, error) {
	checked := d.checked.Load()
	if origin := d.tool.origin; origin != nil {
		call := checked.Call
		if d.tool.decoder != nil {
			call.Args = d.tool.decoder.Filled(call.Args) // an edit may have changed the defaults
		}
		// The timeout is the origin's to apply, or it would cover that registry's approvals.
		out, err := origin.call(ctx, call, d)
		return d.finish(ctx, out, err)
	}
	h, err := d.tool.handlerFor(checked)
	if err != nil {
		return d.finish(ctx, Output{}, err)
	}
	if timeout := d.handlerTimeout(); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, timedOut(timeout))
		defer cancel()
	}
	if ctx.Err() != nil || !d.activity.Begin() {
		return Output{}, d.interrupted(ctx)
	}
	return d.contain(ctx, h)
}

// contain gives a run that has begun a goroutine of its own, so that it can
// neither crash nor outwait the caller. A plain output is made back here, where
// the stack does not have to grow for it.
func (d *dispatch) contain(ctx context.Context, h handler) (Output, error) {
	out, err := guard.Run(ctx, func() (*Output, error) {
		defer d.activity.End()
		if err := h.run(ctx); err != nil || !d.tool.plainOutput {
			return d.collect(ctx, h, err)
		}
		return nil, nil
	})
	switch {
	case out != nil:
		return *out, err
	case err != nil:
		d.activity.Abandon()
		return Output{}, d.failure(ctx, err)
	default:
		return h.output(nil)
	}
}

func (d *dispatch) collect(ctx context.Context, h handler, err error) (*Output, error) {
	guard.Reserve()
	out, err := h.output(err)
	out, err = d.finish(ctx, out, err)
	return &out, err
}

// finish turns what a handler returned into an output and a nil error or an *Error.
func (d *dispatch) finish(ctx context.Context, out Output, err error) (Output, error) {
	if err != nil {
		return out, d.failure(ctx, asError(err))
	}
	if err := d.tool.checkOutput(out, d.filter()); err != nil {
		out.Structured = nil
		return out, err
	}
	return out, nil
}

// handlerTimeout returns the tool's timeout, or else the shortest among the
// registries that the call has come through.
func (d *dispatch) handlerTimeout() time.Duration {
	if own := d.outermost().tool.raw.Timeout; own != 0 {
		return own
	}
	shortest, lifted := time.Duration(0), false
	for via := d; via != nil; via = via.outer {
		shortest, lifted = tighter(shortest, via.timeout), lifted || via.timeout < 0
	}
	if shortest > 0 || lifted {
		return shortest
	}
	return d.tool.lastTimeout
}

// gravest returns what is safe to assume of the tool, whose effect a registry
// that took it may have raised.
func (d *dispatch) gravest() (effect Effect, idempotent bool) {
	effect, idempotent = ReadOnly, true
	for via := d; via != nil; via = via.outer {
		effect, idempotent = max(effect, via.tool.raw.Effect), idempotent && via.tool.raw.Idempotent
	}
	return effect, idempotent
}

type timedOut time.Duration

func (t timedOut) Error() string { return fmt.Sprintf("the tool timed out after %v", time.Duration(t)) }

// failure returns the *Error for an error that is one already or came from guard.
// Once ctx has ended, any error but a panic is put down to that.
func (d *dispatch) failure(ctx context.Context, err error) *Error {
	switch e := err.(type) { //nolint:errorlint // nothing has wrapped it
	case nil:
		return nil
	case *guard.Panic:
		return &Error{Kind: ErrPanic, Message: "the tool failed with an internal error" + d.aftermath(), Err: e}
	case *Error:
		if ctx.Err() == nil || e.Kind == ErrPanic {
			return e
		}
	}
	return d.interrupted(ctx)
}

func (d *dispatch) interrupted(ctx context.Context) *Error {
	e := &Error{Kind: ErrCanceled, Message: "the call was canceled", Err: cmp.Or(ctx.Err(), context.Canceled)}
	if errors.Is(e.Err, context.DeadlineExceeded) {
		e.Kind, e.Message = ErrTimeout, "the call timed out"
	}
	cause := context.Cause(ctx)
	if timeout, ok := errors.AsType[timedOut](cause); ok {
		e.Message = timeout.Error()
	} else if cause != nil && !errors.Is(e.Err, cause) {
		e.Err = errors.Join(e.Err, cause)
	}
	e.Message += d.aftermath()
	return e
}

// aftermath says what a call that did not end as planned may have done.
func (d *dispatch) aftermath() string {
	if started, _ := d.activity.State(); !started {
		return "; the tool was not run"
	}
	if effect, _ := d.gravest(); effect != ReadOnly {
		return mayHaveActed
	}
	return ""
}

const mayHaveActed = "; it may have taken effect, so check before calling it again"

// A handler is one run of a tool, with its arguments decoded.
type handler interface {
	run(context.Context) error
	// output returns what the run gave, beside the error that it returned.
	output(error) (Output, error)
}
