package conn

import (
	"context"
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
