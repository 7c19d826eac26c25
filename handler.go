package toolreg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
)

// A handler is one run of a tool, with its arguments decoded.
type handler interface {
	run(context.Context) error
	// output returns what the run gave, beside the error that it returned.
	output(error) (Output, error)
}

// handle runs the handler once. Its error is nil or an *Error.
func (v *visit) handle(ctx context.Context) (out Output, err error) {
	h, err := v.tool.handlerFor(v.checked.Load())
	if err != nil {
		return Output{}, asError(err)
	}
	if timeout := v.route.timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, timedOut(timeout))
		defer cancel()
	}
	if ctx.Err() != nil || !v.activity.Begin() {
		return Output{}, v.interrupted(ctx)
	}
	out, err = v.contain(ctx, h)
	failure := v.failure(ctx, err)
	if failure != nil && !failure.inDoubt && v.inDoubt.Load() {
		failure.Message, failure.inDoubt = failure.Message+"; an earlier attempt may have taken effect", true
	}
	if failure != nil && failure.inDoubt {
		v.inDoubt.Store(true)
	}
	v.adopt(&out, failure != nil)
	return out, failure.orNil()
}

// contain gives a run that has begun a goroutine of its own, so that it can
// neither crash nor outwait the caller. A plain output is made back here, where
// the stack does not have to grow for it.
func (v *visit) contain(ctx context.Context, h handler) (Output, error) {
	out, err := guard.Run(ctx, func() (*Output, error) {
		defer v.activity.End()
		err := h.run(ctx)
		if err == nil && v.tool.plainOutput {
			return nil, nil
		}
		return v.collect(h, err)
	})
	switch {
	case out != nil:
		return *out, err
	case err != nil:
		v.activity.Abandon()
		return Output{}, err
	default:
		return h.output(nil)
	}
}

// collect returns what a run gave, with a nil error or an *Error.
func (v *visit) collect(h handler, err error) (*Output, error) {
	guard.Reserve()
	out, err := h.output(err)
	if err != nil {
		return &out, asError(err)
	}
	out, err = v.tool.checkOutput(out, v.args.Filter)
	return &out, err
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
		e.Stack = []byte(d.redact(string(e.Stack)))
		return d.unfinished(&Error{Kind: ErrPanic, Message: "the tool failed with an internal error", Err: e})
	case *Error:
		if ctx.Err() == nil || e.Kind == ErrPanic {
			return e
		}
	}
	return d.interrupted(ctx)
}

// interrupted returns the error of a call whose context has ended.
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
	return d.unfinished(e)
}

// unfinished adds to e what a call that did not end as planned may have done.
func (d *dispatch) unfinished(e *Error) *Error {
	if started, _ := d.activity.State(); !started {
		e.Message += "; the tool was not run"
	} else if d.last().effect != ReadOnly {
		e.Message, e.inDoubt = e.Message+"; it may have taken effect, so check before calling it again", true
	}
	return e
}
