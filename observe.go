package toolreg

import (
	"context"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
)

// An Observer sees every call begin, with its arguments as they were sent, even
// one that is unknown, refused or skipped. It returns the context for the call,
// and a function that gets the final result; either may be nil. Secrets are
// redacted from the ID and the name of its invocation, so those are fit to log.
//
// Observers run in the caller's time, so they must not block. A panic in one is
// contained and changes no result.
type Observer func(ctx context.Context, inv Invocation) (context.Context, func(Result))

// observeInner is the stage of the observers of an inner registry. They are told
// the result that the call would have if no outer registry changed it.
func observeInner(next stage) stage {
	return func(ctx context.Context, req *request) (out Output, failure *Error) {
		observe(ctx, req, func(ctx context.Context, began time.Time) Result {
			out, failure = next(ctx, req)
			res := conclude(ctx, req, out, failure, req.history.read())
			res.Duration = time.Since(began)
			return res
		})
		return out, failure
	}
}

// observe calls serve between the start and the finish of the observers of the
// registry that req has reached, and returns its result.
func observe(ctx context.Context, req *request, serve func(context.Context, time.Time) Result) Result {
	o := &observation{request: req, caller: ctx, ctx: req.carry(ctx), waiting: req.stop().observers, serve: serve, began: time.Now()}

	// An observer that panics or calls Goexit ends the goroutine, and another takes over.
	for {
		_, err := guard.Run(context.Background(), o.proceed)
		if err == nil {
			return o.result
		}
		if o.serve == nil && !o.served {
			panic(err) // The stages contain other people's code, so this is a fault of the library.
		}
	}
}

// An observation is the progress of observe. Each step is crossed off before it
// is taken, so that none is taken twice.
type observation struct {
	request *request
	caller  context.Context
	ctx     context.Context // as the observers have made it
	began   time.Time

	waiting   []*Observer                             // that have not been started
	serve     func(context.Context, time.Time) Result // nil once it has been called
	served    bool
	result    Result
	finishers []func(Result) // that have not been told
}

// proceed takes the steps that are left.
func (o *observation) proceed() (struct{}, error) {
	for len(o.waiting) > 0 {
		observer := *o.waiting[0]
		o.waiting = o.waiting[1:]
		o.start(observer)
	}
	if serve := o.serve; serve != nil {
		o.serve = nil
		ctx, release := endingWith(o.caller, o.ctx)
		o.result = serve(ctx, o.began)
		o.served = true
		release()
	}
	for len(o.finishers) > 0 {
		last := len(o.finishers) - 1
		finish := o.finishers[last]
		o.finishers = o.finishers[:last]
		finish(o.result)
	}
	return struct{}{}, nil
}

func (o *observation) start(observer Observer) {
	inv := o.request.invocation()
	inv.Call.ID = o.request.route.redact(inv.Call.ID)
	inv.Call.Name = o.request.route.redact(inv.Call.Name)
	observed, finish := observer(o.ctx, inv)
	if finish != nil {
		o.finishers = append(o.finishers, finish)
	}
	if observed == nil || observed == o.ctx {
		return
	}
	if observed.Done() == nil {
		observed = &valuesFrom{o.ctx, observed}
	}
	o.ctx = o.request.carry(observed)
}

// valuesFrom ends with the caller's context, and has the values of one that never ends.
type valuesFrom struct {
	context.Context
	values context.Context
}

func (c *valuesFrom) Value(key any) any {
	if v := c.values.Value(key); v != nil {
		return v
	}
	return c.Context.Value(key)
}

// endingWith returns a context that is ctx, and also ends when caller does. An
// observer need not derive its context from the one that it was given.
func endingWith(caller, ctx context.Context) (_ context.Context, release func()) {
	if ctx.Done() == caller.Done() {
		return ctx, func() {}
	}
	both, cancel := context.WithCancelCause(ctx)
	end := func() { cancel(&callerEnded{caller}) }
	if caller.Err() != nil {
		end()
	}
	stop := context.AfterFunc(caller, end)
	return both, func() {
		stop()
		cancel(nil)
	}
}

// A callerEnded is the cause of an observer's context that has ended with the caller's.
type callerEnded struct{ caller context.Context }

func (e *callerEnded) Error() string { return context.Cause(e.caller).Error() }
func (e *callerEnded) Unwrap() error { return context.Cause(e.caller) }
