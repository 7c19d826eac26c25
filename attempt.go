package toolreg

import (
	"context"
	"errors"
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
	context   requestContext // of the handler
	questions atomic.Int32   // how many have been asked
}

// graceTime is how long an attempt waits for a handler after its timeout. One that
// heeds its context needs a moment to return what it has so far.
const graceTime = 100 * time.Millisecond

// attempt is the stage that gives one run its timeout, and a goroutine on which
// it can neither crash nor outwait the caller.
func attempt(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		before, ok := req.history.beginAttempt()
		if !ok {
			return Output{}, &Error{Kind: ErrPending}
		}

		inner := req.forRun()
		inner.run.questions.Store(before.questions)
		if before.attempts > 0 {
			inner.decoded = nil // A handler may change what it is given.
		}
		if req.route.timeout > 0 {
			return inner.runWithTimeout(ctx, next)
		}
		out, err := inner.start(ctx, next).Wait(ctx)
		return out, req.route.failureOf(ctx, err)
	}
}

// forRun returns a copy of the request that has a run of its own.
func (req *request) forRun() *request {
	both := new(struct { // One allocation holds both.
		request request
		run     run
	})
	both.request = *req
	both.request.run = &both.run
	both.run.args = req.call.Args
	return &both.request
}

// start calls next on a goroutine of its own.
func (req *request) start(ctx context.Context, next stage) *guard.Task[Output] {
	req.run.context = requestContext{ctx, req}
	return guard.Start(func() (Output, error) {
		defer req.history.endAttempt()
		out, failure := next(&req.run.context, req)
		return out, failure.orNil()
	})
}

// runWithTimeout is an attempt under the route's timeout. A handler that returns just
// after that has still timed out, but its output is kept.
func (req *request) runWithTimeout(ctx context.Context, next stage) (Output, *Error) {
	runCtx, cancel := req.route.withTimeout(ctx)
	defer cancel()
	task := req.start(runCtx, next)
	out, err := task.Wait(runCtx)
	failure := req.route.failureOf(runCtx, err)
	if runCtx.Err() == nil || ctx.Err() != nil || failure != nil && failure.Kind == ErrPanic {
		return out, failure
	}

	moment, cancel := context.WithTimeout(ctx, graceTime)
	defer cancel()
	out, err = task.Wait(moment)
	late, _ := errors.AsType[*Error](err)
	failure = interrupted(runCtx)
	failure.NoEffect = late != nil && late.NoEffect
	return out, failure
}

// A timedOut is the cause of a context that a tool's timeout has ended.
type timedOut time.Duration

func (t timedOut) Error() string { return fmt.Sprintf("the tool timed out after %v", time.Duration(t)) }
