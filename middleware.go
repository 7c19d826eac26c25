package toolreg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// An Invocation is a call and the definition of its tool, which is zero for an
// unknown name. The definition's slices are shared and must not be changed.
type Invocation struct {
	Call       Call
	Definition Definition
}

// A Middleware runs around the handler of each call whose arguments were
// accepted. It sees the checked arguments and cannot change them; a typed tool's
// defaults are not among them. It may call next never, once or again, and each
// call runs the handler under its own timeout.
//
// next returns an output, and apart from it a nil error or an [*Error]. They have
// not yet been sanitized or joined, and what a middleware returns will be.
//
// While a run that timed out is still going, [errors.As] finds in the error a
// method Wait(context.Context) bool. It waits for that run to end, and reports
// false if the context ends first.
type Middleware func(ctx context.Context, inv Invocation, next func(context.Context) (Output, error)) (Output, error)

// An Observer sees every call begin, with its arguments as they were sent, even
// one that is unknown, refused or skipped. It returns the context for the call,
// and a function that gets the final result; either may be nil. Secrets are
// redacted from the ID and the name of its invocation, so those are fit to log.
//
// Observers run in the caller's time, so they must not block. A panic in one is
// contained and changes no result.
type Observer func(ctx context.Context, inv Invocation) (context.Context, func(Result))

// Use adds middleware for these tools alone, inside the registry's. The first one
// given is the outermost, and those given to Register go around those given to Func.
func Use(middleware ...Middleware) ToolOption {
	var own settings
	WithMiddleware(middleware...).applyRegistry(&own)
	return extraOption(func(x *extras) { x.middleware = slices.Concat(x.middleware, without(own.middleware, x.middleware)) })
}

func (v *visit) invocation() Invocation {
	inv := Invocation{Call: v.current()}
	if v.tool != nil {
		inv.Definition = *v.definition
		inv.Definition.Effect, inv.Definition.Idempotent = v.effect, v.idempotent
	}
	return inv
}

// intercept runs the rest of the route inside a chain of middleware.
func (v *visit) intercept(ctx context.Context, chain []*Middleware) (out Output, err error) {
	switch {
	case len(chain) > 0:
		return v.callMiddleware(ctx, chain)
	case v.stop != v.last():
		return v.forward(ctx)
	default:
		return v.handle(ctx)
	}
}

func (v *visit) callMiddleware(ctx context.Context, chain []*Middleware) (Output, error) {
	var calls atomic.Int32
	next := func(ctx context.Context) (Output, error) {
		calls.Add(1)
		defer calls.Add(-1)
		out, err := v.intercept(v.carry(ctx), chain[1:])
		if e, ok := errors.AsType[*Error](err); ok && v.activity.Lingers() {
			e.Err = stillRunning{e.Err, &v.activity}
		}
		return out, err
	}
	var out Output
	var err error
	if caught := guard.Catch(func() {
		if out, err = (*chain[0])(ctx, v.invocation(), next); err != nil {
			e := asError(err)
			if running, ok := e.Err.(stillRunning); ok { //nolint:errorlint // only next's own is taken off
				e.Err = running.cause
			}
			err = e
		}
	}); caught != nil {
		out, err = Output{}, caught
	}
	if calls.Load() > 0 {
		v.activity.Abandon() // the middleware called next on a goroutine, and did not wait
	}
	v.adopt(&out, err != nil)
	return out, v.failure(ctx, err).orNil()
}

// stillRunning gives the cause of an error the method Wait.
type stillRunning struct {
	cause error
	*guard.Activity
}

func (s stillRunning) Error() string { return fmt.Sprint(s.cause) }
func (s stillRunning) Unwrap() error { return s.cause }

// A passage runs a visit's observers and middleware on one goroutine, where they
// can neither crash nor outwait the caller.
type passage struct {
	*visit
	outer     context.Context // as it came
	ctx       context.Context // as the observers have made it
	answered  atomic.Bool
	began     time.Time
	finishers []func(Result)
	done      chan struct{}

	out     Output
	failure *Error
	result  outgoing
}

// pass serves a call at a stop that has callbacks, and waits until it is answered.
func (v *visit) pass(ctx context.Context) *passage {
	p := &passage{visit: v, outer: ctx, ctx: ctx, began: time.Now(), done: make(chan struct{})}
	go func() {
		guard.Reserve(guard.PipelineStack)
		p.start(v.observers)
	}()
	<-p.done
	return p
}

// start starts the observers, and then serves the call.
func (p *passage) start(observers []*Observer) {
	if len(observers) > 0 {
		guard.Then(func() { p.observe(*observers[0]) }, func(*guard.Panic) { p.start(observers[1:]) }) // watching must not change the outcome
		return
	}
	// Whichever ends first answers the call: a context, or the rest of the route.
	inTime := p.watch(p.ctx)
	if p.outer.Done() != p.ctx.Done() { // an observer's may not end with the caller's
		defer p.watch(p.outer)()
	}
	var out Output
	var failure *Error
	guard.Then(func() { out, failure = p.serve(p.ctx) }, func(caught *guard.Panic) {
		switch {
		case !inTime():
		case caught != nil:
			p.finish(p.ctx, Output{}, caught)
		default:
			p.finish(p.ctx, out, failure.orNil())
		}
	})
}

// watch answers the call when ctx ends, unless stop is called first.
func (p *passage) watch(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		p.activity.Abandon() // before the answer, so that no write starts beside one that goes on
		p.finish(ctx, Output{}, guard.ErrAbandoned)
	})
}

func (p *passage) observe(observer Observer) {
	inv := p.invocation()
	inv.Call = p.call
	inv.Call.ID, inv.Call.Name = p.redact(p.call.ID), p.redact(p.call.Name)
	observed, finish := observer(p.ctx, inv)
	if observed != nil && observed != p.ctx {
		if observed.Done() == nil {
			observed = valuesFrom{p.ctx, observed}
		}
		p.ctx = p.carry(observed)
	}
	if finish != nil {
		p.finishers = append(p.finishers, finish)
	}
}

// finish answers the call, the first time. If ctx has ended, that is the call's failure.
func (p *passage) finish(ctx context.Context, out Output, err error) {
	if p.answered.Swap(true) {
		return
	}
	if p.index == 0 {
		p.activity.Close()
	}
	if p.out, p.failure = out, p.visit.failure(ctx, err); p.index == 0 || p.finishers != nil {
		p.answer(p.ctx, p.out, p.failure, &p.result)
		p.result.Duration = time.Since(p.began)
	}
	p.tell(p.finishers)
}

// tell gives the result to the observers, the last one first, and then to the caller.
func (p *passage) tell(finishers []func(Result)) {
	if last := len(finishers) - 1; last >= 0 {
		guard.Then(func() { finishers[last](p.result.Result) }, func(*guard.Panic) { p.tell(finishers[:last]) })
	} else {
		close(p.done)
	}
}

// valuesFrom ends with the caller's context, and has the values of one that never ends.
type valuesFrom struct {
	context.Context
	values context.Context
}

func (c valuesFrom) Value(key any) any {
	if v := c.values.Value(key); v != nil {
		return v
	}
	return c.Context.Value(key)
}

// Approve returns middleware that asks before each call that is not [ReadOnly],
// one call at a time within a batch. An error from ask denies the call with
// [ErrDenied], and the model reads its text. A panic in ask denies it too.
//
// If ask returns or wraps [ErrPending], the call is pending instead. When it is
// resumed ask runs again, and an approval overrides that error and no other.
//
// The wait does not count towards the tool's timeout.
func Approve(ask func(context.Context, Invocation) error) Middleware {
	return func(ctx context.Context, inv Invocation, next func(context.Context) (Output, error)) (Output, error) {
		if inv.Definition.Effect == ReadOnly {
			return next(ctx)
		}
		asking, release, err := lockAsking(ctx)
		if err != nil {
			return Output{}, err
		}
		_, err = guard.Run(ctx, func() (struct{}, error) {
			defer release()
			switch err := ask(asking, inv); {
			case err == nil:
			case asError(err).Kind != ErrPending:
				return struct{}{}, &Error{Kind: ErrDenied, Message: asError(err).Message, Err: err}
			case !Approved(ctx):
				return struct{}{}, asError(err)
			}
			return struct{}{}, nil
		})
		switch err.(type) { //nolint:errorlint // nothing has wrapped it
		case nil:
			return next(ctx)
		case *Error:
			return Output{}, err
		default:
			return Output{}, &Error{Kind: ErrDenied, Message: "the call was not approved", Err: err}
		}
	}
}

// An askLockKey leads to the channel that is full while a call of the batch is asked about.
type askLockKey struct{}

// lockAsking waits until no other call of the batch is being asked about. It
// returns a context without the lock, so that a call that ask makes does not wait for it.
func lockAsking(ctx context.Context) (asking context.Context, release func(), err error) {
	lock, ok := ctx.Value(askLockKey{}).(chan struct{})
	if !ok {
		return ctx, func() {}, ctx.Err()
	}
	select {
	case lock <- struct{}{}:
		if err := ctx.Err(); err != nil {
			<-lock
			return nil, nil, err
		}
		return context.WithValue(ctx, askLockKey{}, nil), func() { <-lock }, nil
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

// maxBackoff is where the wait between attempts stops doubling.
const maxBackoff = time.Minute

// Retry returns middleware that runs a call up to attempts times in all. It
// reruns only a [ReadOnly] or idempotent tool, and only after [ErrToolFailed],
// [ErrUnavailable] or [ErrTimeout].
//
// It first waits for a run that timed out to end, so runs never overlap, and
// then for backoff, which doubles each time up to a minute. Each wait is
// shortened at random by up to half. The context ends any wait.
func Retry(attempts int, backoff time.Duration) Middleware {
	return func(ctx context.Context, inv Invocation, next func(context.Context) (Output, error)) (Output, error) {
		repeatable := inv.Definition.Effect == ReadOnly || inv.Definition.Idempotent
		wait := max(backoff, 0)
		for attempt := 1; ; attempt++ {
			out, err := next(ctx)
			if err == nil || !repeatable || attempt >= attempts || !isTransient(asError(err).Kind) {
				return out, err
			}
			var run interface{ Wait(context.Context) bool }
			if errors.As(err, &run) && !run.Wait(ctx) {
				return out, err
			}
			select {
			case <-time.After(wait - rand.N(wait/2+1)):
			case <-ctx.Done():
				return out, err
			}
			if wait < maxBackoff {
				wait = min(2*wait, maxBackoff)
			}
		}
	}
}

func isTransient(kind Kind) bool {
	return kind == ErrToolFailed || kind == ErrUnavailable || kind == ErrTimeout
}

// Log returns an observer that writes one record for each call: at Info for a
// success or a pause, Error for a panic, and Warn for any other failure. A nil
// logger means [slog.Default].
//
// The record has the tool, the call's ID, the duration, whether the handler ran,
// the sizes of the arguments and the output, the kind of failure, and a panic's
// stack. It has no text of arguments, outputs, errors or notes.
func Log(logger *slog.Logger) Observer {
	return func(ctx context.Context, inv Invocation) (context.Context, func(Result)) {
		name, id, size := inv.Call.Name, inv.Call.ID, len(inv.Call.Args)
		return ctx, func(res Result) {
			attrs := []slog.Attr{
				slog.String("tool", scrub.Clip(Sanitization{}.Apply(name), maxNameBytes)),
				slog.String("call_id", scrub.Clip(Sanitization{}.Apply(id), maxNameBytes)),
				slog.Duration("duration", res.Duration),
				slog.Bool("ran", res.Ran),
				slog.Int("args_bytes", size),
				slog.Int("output_bytes", len(res.Text())),
			}
			level := slog.LevelInfo
			if e, ok := errors.AsType[*Error](res.Err); ok {
				if attrs = append(attrs, slog.String("error", string(e.Kind))); e.Kind != ErrPending {
					level = slog.LevelWarn
				}
			}
			if caught, ok := errors.AsType[*guard.Panic](res.Err); ok {
				level, attrs = slog.LevelError, append(attrs, slog.String("stack", caught.StackTrace()))
			}
			cmp.Or(logger, slog.Default()).LogAttrs(ctx, level, "tool call", attrs...)
		}
	}
}

// Progress is how far a running call has come.
type Progress struct {
	Done    float64
	Total   float64 // zero if it is not known
	Message string
}

type progressKey struct{}

// OnProgress returns a context under which fn gets what handlers [Report], and
// the call that each is serving. Messages are sanitized and capped, but not
// wrapped in an envelope.
//
// fn runs on the handler's goroutine, so calls that run together call it
// concurrently. A panic in it is contained.
func OnProgress(ctx context.Context, fn func(Call, Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, fn)
}

// Report tells the host how far a handler has come. It does nothing if the host
// is not listening, or once the call has been answered.
func Report(ctx context.Context, p Progress) {
	fn, _ := ctx.Value(progressKey{}).(func(Call, Progress))
	v := visitFrom(ctx)
	if fn == nil || v == nil {
		return
	}
	limit := 0
	for via := v; via != nil; via = via.caller {
		if _, answered := via.activity.State(); answered {
			return
		}
		p.Message, limit = via.args.Filter.Clean(p.Message), tighter(limit, via.maxOutput)
	}
	p.Message = parts.Short(p.Message, limit, v.args.Filter)
	_ = guard.Catch(func() { fn(v.first.current(), p) }) // a listener must not fail the call
}
