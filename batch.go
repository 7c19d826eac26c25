package toolreg

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A BatchMode says which calls of a batch may run together.
type BatchMode uint8

const (
	// ParallelReads runs neighbouring [ReadOnly] calls together, and every other
	// call alone, in order. A failure stops nothing, except that a write which
	// was abandoned and is still running makes the rest [ErrSkipped].
	ParallelReads BatchMode = iota

	// Parallel runs all calls together. Each [Destructive] call is refused with
	// [ErrDestructive], even when it is alone, unless the context is from
	// [AllowDestructive]. This guards against races; it is not permission.
	Parallel

	// ParallelAllowDestructive runs all calls together.
	ParallelAllowDestructive

	// SequentialStopOnError runs calls one by one. After the first failure, or
	// a write that is left running, the rest are [ErrSkipped].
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
	r.lookUp(calls, dispatches)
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
	ctx = context.WithValue(ctx, turnKey{}, make(chan struct{}, 1))

	switch mode {
	case ParallelReads:
		b.readsTogether(ctx)
	case Parallel:
		if ctx.Value(allowDestructiveKey{}) == nil {
			b.refuseDestructive()
		}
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
		if b.stopsTheRest(ctx, to-1) {
			return
		}
		from = to
	}
}

func (b batch) untilFailure(ctx context.Context) {
	for i, d := range b.calls {
		if b.together(ctx, i, i+1); b.results[i].Err != nil {
			b.skip(ctx, i+1, fmt.Sprintf("an earlier call, to %q, failed", cmp.Or(d.alias, d.first.shownName())))
			return
		}
		if b.stopsTheRest(ctx, i) {
			return
		}
	}
}

// stopsTheRest skips the calls after the i'th, if that is a write which was
// abandoned and does not end in a moment. Its result cannot tell, since a
// middleware may have turned the timeout into a success.
func (b batch) stopsTheRest(ctx context.Context, i int) bool {
	d := b.calls[i]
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
	if from == to {
		return
	}
	workers := to - from
	if limit := b.calls[from].first.maxParallel; limit > 0 {
		workers = min(workers, limit)
	}
	var taken atomic.Int64
	work := func() {
		for i := from + int(taken.Add(1)) - 1; i < to; i = from + int(taken.Add(1)) - 1 {
			b.results[i] = b.calls[i].run(ctx).Result
		}
	}
	var others sync.WaitGroup
	for range workers - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}

// writes reports whether the call may change anything. That to an unknown tool cannot.
func (d *dispatch) writes() bool { return d.first.effect != ReadOnly }
