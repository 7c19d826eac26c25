package journal

import (
	"bytes"
	"context"
	"time"
)

const (
	leaseTime = 8 * time.Second // after a crash, until the write is in doubt
	renewTime = 2 * time.Second
	maxWait   = time.Minute // for a delivery that is still running

	firstPoll = 5 * time.Millisecond
	maxPoll   = 500 * time.Millisecond
)

func newLease() int64 { return time.Now().Add(leaseTime).UnixMilli() }

// keepLease renews the run's lease from time to time, until the run ends or has lost its home.
func (r *Run) keepLease(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return
	}
	r.renewal = time.AfterFunc(renewTime, func() {
		if lost, _ := r.renew(ctx); !lost {
			r.keepLease(ctx)
		}
	})
}

// renew extends the lease, and reports whether the run has lost its home.
func (r *Run) renew(ctx context.Context) (lost bool, err error) {
	ctx, cancel := outlasting(ctx, leaseTime)
	defer cancel()
	home := r.lastHome()
	for range maxRaces {
		if !r.holds(home) || home.Lease == 0 {
			return true, nil
		}
		renewed := home
		renewed.Lease = newLease()
		renewed = renewed.encoded()
		won, err := put(ctx, r.call.Store, home, renewed)
		if won {
			r.setLastHome(renewed)
		}
		if won || err != nil {
			return false, err
		}
		home, err = get(ctx, r.call.Store, home.key)
		if err != nil {
			return false, err
		}
	}
	return false, errRaces
}

// A waiter follows another delivery's run. The zero waiter has not waited yet.
type waiter struct {
	began   time.Time
	poll    time.Duration
	seen    []byte // the home when it last changed
	changed time.Time
}

// isRunning reports whether a home's lease holds. The clock of the process that
// holds it may be ahead, so one that has not been renewed in time has lapsed too.
func (w *waiter) isRunning(home *record) bool {
	now := time.Now()
	if !home.isRunning(now) {
		return false
	}
	if !bytes.Equal(w.seen, home.text) {
		w.seen = home.text
		w.changed = now
	}
	return now.Sub(w.changed) < leaseTime
}

// pause sleeps until it is time to look again, and reports false if the wait is over.
func (w *waiter) pause(ctx context.Context, onWait func()) bool {
	if w.began.IsZero() {
		w.began = time.Now()
	}
	left := maxWait - time.Since(w.began)
	if left <= 0 {
		return false
	}
	if onWait != nil {
		onWait()
	}
	w.poll = min(max(2*w.poll, firstPoll), maxPoll)
	select {
	case <-time.After(min(w.poll, left)):
		return true
	case <-ctx.Done():
		return false
	}
}

// await reads the call's keys until no other delivery is running it, or the wait is over.
func (c *Call) await(ctx context.Context, w *waiter) (standing, Verdict, error) {
	var v Verdict
	for {
		s, err := c.read(ctx, c.Keys)
		if err != nil && v.Ruling == Running { // What was seen last still tells the most.
			return s, v, nil
		}
		if err != nil {
			return s, Verdict{}, err
		}
		v = c.verdictOn(s, w.isRunning(&s.home))
		if v.Ruling != Running || !w.pause(ctx, c.OnWait) {
			return s, v, nil
		}
	}
}
