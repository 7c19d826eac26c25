package guard

import (
	"context"
	"sync"
)

// An Activity follows the runs of one call's handler, which may outlive the call.
type Activity struct {
	// Within is the activity of the handler that made this call, if one did.
	// A run that is left going here is left going there too.
	Within *Activity

	mu        sync.Mutex
	started   bool
	closed    bool
	abandoned bool
	running   int32
	idle      chan struct{} // closed when running drops to zero; made by a waiter
}

// Begin records the start of a run, unless ctx has ended or the call has been
// answered: its result would then say that nothing ran.
func (a *Activity) Begin(ctx context.Context) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed || ctx.Err() != nil {
		return false
	}
	a.Within.add(1)
	a.started = true
	a.running++
	return true
}

// End records the end of a run.
func (a *Activity) End() { a.add(-1) }

func (a *Activity) add(runs int32) {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running += runs; a.running == 0 && a.idle != nil {
		close(a.idle)
		a.idle = nil
	}
	a.Within.add(runs)
}

// Abandon records that a run was not waited for, here and in the calls that
// this one is within.
func (a *Activity) Abandon() {
	for ; a != nil; a = a.Within {
		a.mu.Lock()
		a.abandoned = true
		a.mu.Unlock()
	}
}

// Lingers reports whether a run that was abandoned may still be going.
func (a *Activity) Lingers() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.abandoned && a.running > 0
}

// Close lets no further run begin.
func (a *Activity) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
}

// State reports whether a run has begun, and whether Close has been called.
func (a *Activity) State() (started, closed bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.started, a.closed
}

// Wait waits until no run is going, and reports false if ctx ends first.
func (a *Activity) Wait(ctx context.Context) bool {
	a.mu.Lock()
	if a.running == 0 {
		a.mu.Unlock()
		return true
	}
	if a.idle == nil {
		a.idle = make(chan struct{})
	}
	idle := a.idle
	a.mu.Unlock()

	select {
	case <-idle:
		return true
	case <-ctx.Done():
		return false
	}
}
