package toolreg

import (
	"cmp"
	"context"
	"errors"

	"github.com/toolreg/toolreg/internal/guard"
)

// contained calls fn where it can neither crash nor outwait the caller. It is for
// other people's code, and for work that may take long. It does not start fn if
// ctx has ended.
func contained[T any](ctx context.Context, rt *route, fn func() (T, *Error)) (T, *Error) {
	if ctx.Err() != nil {
		var zero T
		return zero, interrupted(ctx)
	}
	value, err := guard.Run(ctx, func() (T, error) {
		value, failure := fn()
		return value, failure.orNil()
	})
	return value, rt.failureOf(ctx, err)
}

// failureOf returns the *Error for an error that is one already or came from guard.
// Once ctx has ended, any error but a panic is put down to that.
func (rt *route) failureOf(ctx context.Context, err error) *Error {
	switch e := err.(type) { //nolint:errorlint // Nothing has wrapped it.
	case nil:
		return nil
	case *guard.Panic:
		e.Stack = []byte(rt.redact(string(e.Stack)))
		return &Error{Kind: ErrPanic, Message: internalError, Err: e, cutShort: true}
	case *Error:
		if ctx.Err() == nil || e.Kind == ErrPanic {
			return e
		}
	}
	return interrupted(ctx)
}

// internalError is all that a model is told of a panic.
const internalError = "the tool failed with an internal error"

// interrupted returns the error of a call whose context has ended.
func interrupted(ctx context.Context) *Error {
	e := &Error{Kind: ErrCanceled, Message: "the call was canceled", Err: cmp.Or(ctx.Err(), context.Canceled), cutShort: true}
	cause := context.Cause(ctx)
	if ended, ok := errors.AsType[*callerEnded](cause); ok {
		return interrupted(ended.caller)
	}
	if errors.Is(e.Err, context.DeadlineExceeded) {
		e.Kind = ErrTimeout
		e.Message = "the call timed out"
	}
	if timeout, ok := errors.AsType[timedOut](cause); ok {
		e.Message = timeout.Error()
	} else if cause != nil && !errors.Is(e.Err, cause) {
		e.Err = errors.Join(e.Err, cause)
	}
	return e
}
