package toolreg

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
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
// next returns a nil error or an [*Error]. What passes through here has not yet
// been sanitized, and what a middleware returns will be.
type Middleware func(ctx context.Context, inv Invocation, next func(context.Context) (Output, error)) (Output, error)

// An Observer sees every call begin, with its arguments as they were sent, even
// one that is unknown, refused or skipped. It returns the context for the call,
// and a function that gets the final result; either may be nil.
//
// Observers run in the caller's time, so they must not block. A panic in one is
// contained and changes no result.
type Observer func(ctx context.Context, inv Invocation) (context.Context, func(Result))

func (d *dispatch) invocation() Invocation {
	inv := Invocation{Call: d.current()}
	if d.tool != nil {
		inv.Definition = *d.tool.shown(d.policy)
		inv.Definition.Effect, inv.Definition.Idempotent = d.gravest()
	}
	return inv
}

// intercept runs the handler inside the chain of middleware.
func (d *dispatch) intercept(ctx context.Context, chain []*Middleware) (Output, error) {
	switch {
	case len(chain) == 0:
		return d.handle(ctx)
	case d.passed(func(s *settings) bool { return slices.Contains(s.middleware, chain[0]) }):
		return d.intercept(ctx, chain[1:])
	}
	var out Output
	var err error
	var calls atomic.Int32
	if caught := guard.Catch(func() {
		out, err = (*chain[0])(ctx, d.invocation(), func(ctx context.Context) (Output, error) {
			calls.Add(1)
			defer calls.Add(-1)
			return d.intercept(d.carry(ctx), chain[1:])
		})
		if err != nil {
			err = asError(err)
		}
	}); caught != nil {
		out, err = Output{}, caught
	}
	if calls.Load() > 0 {
		d.activity.Abandon() // the middleware called next on a goroutine, and did not wait
	}
	return out, d.failure(ctx, err).orNil()
}

// passed reports whether the call has come through a registry whose settings
// match. A subset registered in its origin shares callbacks, which run once.
func (d *dispatch) passed(match func(*settings) bool) bool {
	return d.outer != nil && (match(d.outer.settings) || d.outer.passed(match))
}

// observe starts the observers, and returns the function that finishes them.
func (d *dispatch) observe(ctx context.Context) (context.Context, func(Result)) {
	if len(d.observers) == 0 {
		return ctx, func(Result) {}
	}
	return d.startObservers(ctx)
}

func (d *dispatch) startObservers(ctx context.Context) (context.Context, func(Result)) {
	var finishers []func(Result)
	for _, observer := range d.observers {
		if d.passed(func(s *settings) bool { return slices.Contains(s.observers, observer) }) {
			continue
		}
		guard.Ignore(func() { // watching must not change the outcome
			observed, finish := (*observer)(ctx, d.invocation())
			if observed != nil && observed.Done() == nil {
				observed = valuesFrom{ctx, observed}
			}
			if observed != nil {
				ctx = d.carry(observed)
			}
			if finish != nil {
				finishers = append(finishers, finish)
			}
		})
	}
	return ctx, func(res Result) {
		for _, finish := range slices.Backward(finishers) {
			guard.Ignore(func() { finish(res) })
		}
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
// The wait does not count towards the tool's timeout.
func Approve(ask func(context.Context, Invocation) error) Middleware {
	return func(ctx context.Context, inv Invocation, next func(context.Context) (Output, error)) (Output, error) {
		if inv.Definition.Effect == ReadOnly {
			return next(ctx)
		}
		release, err := awaitTurn(ctx)
		if err != nil {
			return Output{}, err
		}
		_, err = guard.Run(ctx, func() (struct{}, error) {
			defer release()
			if err := ask(ctx, inv); err != nil {
				return struct{}{}, &Error{Kind: ErrDenied, Message: asError(err).Message, Err: err}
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

// awaitTurn waits until no other call of the batch is being asked about.
func awaitTurn(ctx context.Context) (release func(), err error) {
	d := dispatchFrom(ctx)
	if d == nil || d.turn == nil {
		return func() {}, ctx.Err()
	}
	select {
	case d.turn <- struct{}{}:
		if err := ctx.Err(); err != nil {
			<-d.turn
			return nil, err
		}
		return func() { <-d.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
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
		wait, inDoubt := max(backoff, 0), false
		for attempt := 1; ; attempt++ {
			out, err := next(ctx)
			if err == nil {
				return out, nil
			}
			failure := asError(err)
			if strings.Contains(failure.Message, mayHaveActed) {
				inDoubt = true
			} else if inDoubt {
				failure.Message += "; an earlier attempt may have taken effect"
			}
			if err = failure; !repeatable || attempt >= attempts || !isTransient(failure.Kind) {
				return out, err
			}
			if d := dispatchFrom(ctx); d != nil && !d.activity.Wait(ctx) {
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
// success, Error for a panic, and Warn for any other failure. A nil logger means
// [slog.Default].
//
// The record has the tool, the call's ID, the duration, whether the handler ran,
// the sizes of the arguments and the output, the kind of failure, and a panic's
// stack. It has no text of arguments, outputs, errors or notes.
func Log(logger *slog.Logger) Observer {
	return func(ctx context.Context, inv Invocation) (context.Context, func(Result)) {
		return ctx, func(res Result) {
			f := defaults.filter()
			if d := dispatchFrom(ctx); d != nil {
				f.Rules = d.scrubRules()
			}
			attrs := []slog.Attr{
				slog.String("tool", scrub.Clip(f.Clean(res.Name), maxNameBytes)),
				slog.String("call_id", scrub.Clip(f.Clean(res.CallID), maxNameBytes)),
				slog.Duration("duration", res.Duration),
				slog.Bool("ran", res.Ran),
				slog.Int("args_bytes", len(inv.Call.Args)),
				slog.Int("output_bytes", len(res.Text())),
			}
			level := slog.LevelInfo
			if e, ok := errors.AsType[*Error](res.Err); ok {
				level, attrs = slog.LevelWarn, append(attrs, slog.String("error", string(e.Kind)))
			}
			if caught, ok := errors.AsType[*guard.Panic](res.Err); ok {
				level, attrs = slog.LevelError, append(attrs, slog.String("stack", f.Clean(string(caught.Stack))))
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
	d := dispatchFrom(ctx)
	if fn == nil || d == nil {
		return
	}
	limit := 0
	for via := d; via != nil; via = via.caller {
		if _, answered := via.activity.State(); answered {
			return
		}
		p.Message, limit = via.filter().Clean(p.Message), tighter(limit, via.maxOutputBytes)
	}
	p.Message = parts.Short(p.Message, limit, d.filter())
	_ = guard.Catch(func() { fn(d.outermost().current(), p) }) // a listener must not fail the call
}
