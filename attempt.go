package toolreg

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/jsontree"
)

// A run is one attempt to run the handler. Middleware may make several of one
// call, even at once. The stages inside attempt fill it in before the handler starts.
type run struct {
	args      string         // what the handler gets, with the injected values
	injected  *jsontree.Node // those arguments as a tree; nil if nothing is injected
	questions atomic.Int32   // how many have been asked
}

// graceTime is how long an attempt waits for a handler after its timeout. One that
// heeds its context needs a moment to return what it has so far.
const graceTime = 100 * time.Millisecond

// attempt is the stage that gives one run its timeout, and a goroutine on which
// it can neither crash nor outwait the caller.
func attempt(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		before := req.history.read()
		if before.handedOn {
			return Output{}, &Error{Kind: ErrPending}
		}

		inner := *req
		inner.run = &run{args: req.call.Args}
		inner.run.questions.Store(before.questions)
		if earlier := req.history.beginAttempt(); earlier > 0 {
			inner.decoded = nil // A handler may change what it is given.
		}
		if req.route.timeout > 0 {
			return inner.runWithTimeout(ctx, next)
		}
		return inner.runOnce(ctx, next)
	}
}

// runOnce calls next on a goroutine of its own, and waits until it returns or ctx ends.
func (req *request) runOnce(ctx context.Context, next stage) (Output, *Error) {
	out, err := guard.Run(ctx, func() (Output, error) {
		guard.Reserve()
		defer req.history.endAttempt()
		out, failure := next(req.carry(ctx), req)
		return out, failure.orNil()
	})
	return out, req.route.failureOf(ctx, err)
}

// runWithTimeout is runOnce under the route's timeout. A handler that returns just
// after that has still timed out, but its output is kept.
func (req *request) runWithTimeout(ctx context.Context, next stage) (Output, *Error) {
	runCtx, cancel := req.route.withTimeout(ctx)
	defer cancel()

	var kept Output
	var keptFailure *Error
	returned := make(chan struct{})
	out, failure := req.runOnce(runCtx, func(ctx context.Context, req *request) (Output, *Error) {
		defer close(returned)
		kept, keptFailure = next(ctx, req)
		return kept, keptFailure
	})
	if runCtx.Err() == nil || ctx.Err() != nil || failure != nil && failure.Kind == ErrPanic {
		return out, failure
	}

	failure = interrupted(runCtx)
	select {
	case <-returned:
		failure.NoEffect = keptFailure != nil && keptFailure.NoEffect
		return kept, failure
	case <-time.After(graceTime):
	case <-ctx.Done():
	}
	return Output{}, failure
}

// A timedOut is the cause of a context that a tool's timeout has ended.
type timedOut time.Duration

func (t timedOut) Error() string { return fmt.Sprintf("the tool timed out after %v", time.Duration(t)) }
