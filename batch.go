package toolreg

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A BatchMode says which calls of a batch may run together.
type BatchMode uint8

const (
	// ParallelReads runs neighbouring [ReadOnly] calls together, and every other
	// call alone, in order. A failure stops nothing, except that a write which
	// was abandoned and is still running, or whose key is unfinished, makes the
	// rest [ErrSkipped]. A pending call holds every later one but the reads beside it.
	ParallelReads BatchMode = iota

	// Parallel runs all calls together. Each [Destructive] call is refused with
	// [ErrDestructive], even when it is alone, unless the context is from
	// [AllowDestructive]. This guards against races; it is not permission.
	Parallel

	// ParallelAllowDestructive runs all calls together.
	ParallelAllowDestructive

	// SequentialStopOnError runs calls one by one. After the first failure, or
	// a write that is left running, the rest are [ErrSkipped]. A pending call
	// holds the rest.
	SequentialStopOnError
)

// String returns the name of the mode's constant.
func (m BatchMode) String() string {
	if m > SequentialStopOnError {
		return fmt.Sprintf("BatchMode(%d)", uint8(m))
	}
	return [...]string{"ParallelReads", "Parallel", "ParallelAllowDestructive", "SequentialStopOnError"}[m]
}

type allowDestructiveKey struct{}

// AllowDestructive returns a context under which a [Parallel] batch runs its
// [Destructive] calls. Handlers do not inherit it.
func AllowDestructive(ctx context.Context) context.Context {
	return context.WithValue(ctx, allowDestructiveKey{}, true)
}

// DispatchBatch runs the calls of one turn, and returns one result for each, in
// the calls' order. All of them see the same state of the registry.
//
// When ctx ends it returns at once, and the calls that have not started are
// [ErrCanceled] or [ErrTimeout] in every mode.
func (r *Registry) DispatchBatch(ctx context.Context, calls []Call, mode BatchMode) []Result {
	dispatches := make([]*dispatch, len(calls))
	r.lookUp(ctx, calls, dispatches)
	return runBatch(ctx, dispatches, mode)
}

// settleTime is how long a batch waits for an abandoned write to end. A handler
// that heeds its context needs a moment to return, and should not cost the
// calls after it their turn.
const settleTime = 100 * time.Millisecond

type batch struct {
	calls   []*dispatch
	results []Result
}

func runBatch(ctx context.Context, calls []*dispatch, mode BatchMode) []Result {
	b := batch{calls, make([]Result, len(calls))}
	ctx = context.WithValue(ctx, askLockKey{}, make(chan struct{}, 1))

	if mode == Parallel && ctx.Value(allowDestructiveKey{}) != nil {
		mode = ParallelAllowDestructive
	}
	for i, d := range calls {
		d.mode, d.place = mode, i
	}

	switch mode {
	case ParallelReads:
		b.readsTogether(ctx)
	case Parallel:
		b.refuseDestructive()
		b.together(ctx, 0, len(calls))
	case ParallelAllowDestructive:
		b.together(ctx, 0, len(calls))
	case SequentialStopOnError:
		b.untilFailure(ctx)
	default:
		b.skip(ctx, 0, fmt.Sprintf("the host asked for the unknown %v", mode))
	}
	return b.results
}

func (b batch) readsTogether(ctx context.Context) {
	for from := 0; from < len(b.calls); {
		to := from + 1
		for !b.calls[from].writes() && to < len(b.calls) && !b.calls[to].writes() {
			to++
		}
		b.together(ctx, from, to)
		if b.holdsTheRest(ctx, from, to) || b.stopsTheRest(ctx, to-1) {
			return
		}
		from = to
	}
}

func (b batch) untilFailure(ctx context.Context) {
	for i, d := range b.calls {
		if b.together(ctx, i, i+1); b.holdsTheRest(ctx, i, i+1) {
			return
		}
		if b.results[i].Err != nil {
			b.skip(ctx, i+1, fmt.Sprintf("an earlier call, to %q, failed", cmp.Or(d.alias, d.first.shownName())))
			return
		}
		if b.stopsTheRest(ctx, i) {
			return
		}
	}
}

// holdsTheRest makes the calls after from..to wait, if one of those is pending.
func (b batch) holdsTheRest(ctx context.Context, from, to int) bool {
	i := slices.IndexFunc(b.results[from:to], func(res Result) bool { return res.Pending != nil })
	for later := to; i >= 0 && later < len(b.calls); later++ {
		b.calls[later].after = b.results[from+i].Pending.ID
		b.together(ctx, later, later+1)
	}
	return i >= 0
}

// stopsTheRest skips the calls after the i'th, if that is a write which was
// abandoned and does not end in a moment. Its result cannot tell, since a
// middleware may have turned the timeout into a success. So does one whose key is unfinished.
func (b batch) stopsTheRest(ctx context.Context, i int) bool {
	d := b.calls[i]
	if d.blocks.Load() {
		b.skip(ctx, i+1, fmt.Sprintf("an earlier call, to %q, may still be changing things", cmp.Or(d.alias, d.first.shownName())))
		return true
	}
	if i == len(b.calls)-1 || !d.writes() || !d.activity.Lingers() {
		return false
	}
	moment, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	if d.activity.Wait(moment) {
		return false
	}
	b.skip(ctx, i+1, fmt.Sprintf("an earlier call, to %q, is still running and may be changing things", cmp.Or(d.alias, d.first.shownName())))
	return true
}

func (b batch) refuseDestructive() {
	for _, d := range b.calls {
		if d.first.effect == Destructive {
			d.refusal = &Error{Kind: ErrDestructive, Message: "this call was not run: the tool is destructive, and this batch runs its calls in parallel"}
		}
	}
}

// skip answers the rest of the calls without running them. Observers still see them.
func (b batch) skip(ctx context.Context, from int, because string) {
	for i := from; i < len(b.calls); i++ {
		b.calls[i].refusal = &Error{Kind: ErrSkipped, Message: "this call was not run, because " + because}
		b.together(ctx, i, i+1)
	}
}

// together runs the calls from..to, as many at a time as the registry allows.
func (b batch) together(ctx context.Context, from, to int) {
	if to-from < 2 {
		for i := from; i < to; i++ {
			b.results[i] = b.calls[i].result(ctx)
		}
		return
	}
	workers := tighter(b.calls[from].first.maxParallel, to-from)
	var taken atomic.Int64
	work := func() {
		for i := from + int(taken.Add(1)) - 1; i < to; i = from + int(taken.Add(1)) - 1 {
			b.results[i] = b.calls[i].result(ctx)
		}
	}
	var others sync.WaitGroup
	for range workers - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}

// writes reports whether the call may change anything. That to an unknown tool cannot,
// unless it was paused while the tool was known.
func (d *dispatch) writes() bool {
	return d.first.effect != ReadOnly || d.first.tool == nil && d.resumed() != nil
}
