package toolreg

import (
	"context"
	"strings"
	"sync"

	"github.com/toolreg/toolreg/internal/guard"
)

// Approve returns middleware that calls ask before each call that is not [ReadOnly]. If
// ask returns an error, the call is [ErrDenied] and the model reads the error's text. A
// panic in ask denies the call too.
//
// It asks about one call at a time within a batch, including the calls that the batch's
// handlers make. Build on Approve if your own middleware needs that. The wait does not
// count towards the tool's timeout, and an approval that comes after the context has
// ended runs nothing.
//
// The arguments that ask gets have the schema's defaults, and each character that a
// screen would hide is written as a JSON escape.
//
// If ask returns or wraps [ErrPending], the call is pending instead. When it is resumed
// ask runs again, and an approval overrides that error and no other.
//
// Approve does not ask about a call that the journal will answer, since that does not
// run.
func Approve(ask func(context.Context, Invocation) error) Middleware {
	return func(ctx context.Context, inv Invocation, next func(context.Context) (Output, error)) (Output, error) {
		if inv.Definition.Effect == ReadOnly {
			return next(ctx)
		}
		if req := requestFrom(ctx); req != nil && req.isTaken(ctx) {
			return next(ctx)
		}
		lock := askLockOf(ctx)
		if err := lock.acquire(ctx); err != nil {
			return Output{}, err
		}
		q := &query{Context: ctx, invocation: inv}
		refusal, err := guard.Run(ctx, func() (*Error, error) {
			defer lock.release()
			q.invocation.Call.Args = argsToShow(requestFrom(ctx), q.invocation.Call.Args)
			return refusalOf(ctx, ask(q, q.invocation)), nil
		})
		switch {
		case err != nil:
			return Output{}, &Error{Kind: ErrDenied, Message: notApproved, Err: err}
		case refusal != nil:
			return Output{}, refusal
		default:
			return next(ctx)
		}
	}
}

// A query is the context of one call of Approve's callback. The calls that the callback
// itself makes get another lock, or they would wait for it.
type query struct {
	context.Context
	invocation Invocation
	lock       askLock
}

func (q *query) Value(key any) any {
	if key == (askLockKey{}) {
		return &q.lock
	}
	return q.Context.Value(key)
}

const notApproved = "the call was not approved"

// saysDenied reports whether the message of a denial says that it is one. A bare
// reason could be taken for the tool's own error, and be worked around.
func saysDenied(message string) bool {
	word := string(ErrDenied)
	return strings.HasPrefix(message, notApproved) || strings.HasPrefix(message, word) || strings.HasSuffix(message, ": "+word)
}

// refusalOf returns what the answer of Approve's callback makes of the call, or
// nil if the call may run.
func refusalOf(ctx context.Context, answer error) *Error {
	if answer == nil {
		return nil
	}
	e := asError(answer)
	switch {
	case e.Kind != ErrPending:
		return &Error{Kind: ErrDenied, Message: e.Message, Err: answer}
	case Approved(ctx):
		return nil
	default:
		return e
	}
}

// An askLock lets one question be put to a person at a time. Unlike a mutex, it
// can be waited for under a context. The zero askLock is free.
type askLock struct {
	making sync.Once
	held   chan struct{} // full while a question is open
}

type askLockKey struct{}

// askLockOf returns the lock of the outermost turn that ctx is within, or that of
// the callback which it is within.
func askLockOf(ctx context.Context) *askLock {
	if lock, ok := ctx.Value(askLockKey{}).(*askLock); ok {
		return lock
	}
	req := requestFrom(ctx)
	if req == nil {
		return new(askLock)
	}
	for req.sent.parent != nil {
		req = req.sent.parent
	}
	return &req.sent.turn.asking
}

func (l *askLock) acquire(ctx context.Context) error {
	l.making.Do(func() { l.held = make(chan struct{}, 1) })
	select {
	case l.held <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := ctx.Err(); err != nil {
		l.release()
		return err
	}
	return nil
}

func (l *askLock) release() { <-l.held }
