package conn

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
)

const (
	firstPause  = 100 * time.Millisecond
	lastPause   = 30 * time.Second
	demandPause = time.Second      // the most that a waiting call is made to sit out
	stableTime  = 10 * time.Second // what has lasted this long was not failing in a loop
)

// A backoff gives pauses that double. The zero value is at the start.
type backoff struct{ step time.Duration }

// after returns the pause after the failure of something that had worked for lasted.
func (b *backoff) after(lasted time.Duration) time.Duration {
	if lasted >= stableTime {
		b.step = 0
	}
	b.step = min(max(2*b.step, firstPause), lastPause)
	return b.step - rand.N(b.step/4) // Otherwise the clients of one server would all return together.
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool { return !guard.Within(d, ctx.Done()) }

const (
	setupTime   = time.Minute // to connect or to list, where the caller sets no deadline
	silencePoll = 100 * time.Millisecond
)

// withLimit returns a context that ends when isOverdue gives an error, which becomes its
// cause. isOverdue is told how long the wait has lasted, without the time of any sign-in.
func (c *Conn) withLimit(ctx context.Context, isOverdue func(waited time.Duration) error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		var waited time.Duration
		for sleep(ctx, silencePoll) {
			if c.signIn.isRunning() {
				continue
			}
			waited += silencePoll
			if err := isOverdue(waited); err != nil {
				cancel(err)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

func (c *Conn) withSetupTime(ctx context.Context) (context.Context, context.CancelFunc) {
	return c.withLimit(ctx, func(waited time.Duration) error {
		if waited >= setupTime {
			return context.DeadlineExceeded
		}
		return nil
	})
}

// endOf returns the error of a context that has ended, which may be one from withSetupTime.
func endOf(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}

// sparing shortens a wait so that it is not what makes ctx time out.
func sparing(ctx context.Context, wait time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(wait, time.Until(deadline)/4)
	}
	return wait
}

// noticeTime is how long before its deadline a call stops waiting to be sent.
const noticeTime = 20 * time.Millisecond

// waitToSend waits until ready is closed. It gives up when the connection is closed or ctx ends, and
// just before the deadline of ctx. Once the time is up, no one would hear that the call was never run.
func (c *Conn) waitToSend(ctx context.Context, ready <-chan struct{}) error {
	var nearDeadline <-chan time.Time
	if deadline, ok := ctx.Deadline(); ok {
		nearDeadline = time.After(time.Until(deadline) - sparing(ctx, noticeTime))
	}
	select {
	case <-nearDeadline:
		return context.DeadlineExceeded
	case <-ctx.Done():
		return ctx.Err()
	case <-c.ctx.Done():
	case <-ready:
	}
	if c.ctx.Err() != nil {
		return errClosed
	}
	return nil
}
