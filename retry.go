package toolreg

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
)

// maxBackoff is where the wait between attempts stops doubling.
const maxBackoff = time.Minute

// Retry returns middleware that runs a call up to attempts times, counting the first
// run. It reruns only after [ErrToolFailed], [ErrUnavailable], [ErrTimeout] or
// [ErrNoEffect]. The tool must be [ReadOnly] or idempotent, or its handler must have
// wrapped ErrNoEffect.
//
// Between runs it waits for backoff, which doubles each time up to a minute. Each wait
// is shortened at random by up to half. After a timeout it first waits for the handler
// to return, so runs never overlap. The context ends any wait.
func Retry(attempts int, backoff time.Duration) Middleware {
	return func(ctx context.Context, inv Invocation, next func(context.Context) (Output, error)) (Output, error) {
		wait := max(backoff, 0)
		for attempt := 1; ; attempt++ {
			out, err := next(ctx)
			if err == nil || attempt >= attempts || !mayRetry(&inv.Definition, asError(err)) {
				return out, err
			}
			var run interface{ Wait(context.Context) bool }
			if errors.As(err, &run) && !run.Wait(ctx) {
				return out, err
			}
			jittered := wait - rand.N(wait/2+1)
			if ended := guard.Within(jittered, ctx.Done()); ended {
				return out, err
			}
			if wait < maxBackoff {
				wait = min(2*wait, maxBackoff)
			}
		}
	}
}

// mayRetry reports whether another run is safe, and may end otherwise.
func mayRetry(def *Definition, failure *Error) bool {
	repeatable := def.Effect == ReadOnly || def.Idempotent || failure.NoEffect
	transient := failure.Kind == ErrToolFailed || failure.Kind == ErrUnavailable || failure.Kind == ErrTimeout || failure.Kind == ErrNoEffect
	return repeatable && transient
}
