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
	// ParallelReads runs neighbouring [ReadOnly] calls together, and every other call
	// alone, in order. Later calls wait for a pending one, except the reads beside it.
	//
	// Calls go on after a failure, but some are [ErrSkipped]:
	//   - After a write that failed, was skipped or named no tool, it skips each
	//     [Destructive] call that shares a string or a numeric id with that write.
	//   - After a denied write, it skips each Destructive call that no person has approved
	//     with [Pending.Approve]. One that must wait for a person still does.
	//   - After a write that timed out and is still running 200 ms later, or that finds
	//     its key in the journal unfinished, it skips all the rest.
	//
	// Strings and ids count at any depth of the arguments. The paths ./a.txt and .\a.txt are
	// a.txt, and a folder counts for the paths inside it. A number is an id under a key
	// such as id, orderIds or issue_number.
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

// A turn is what the calls of one batch share. A call that is in no batch has its own.
type turn struct {
	id     *turnID // may be nil
	mode   BatchMode
	asking askLock

	// These are zero for a call that is in no batch.
	calls    int
	maxBytes int // the tightest limit of WithMaxBatchBytes on any call's route

	contested  atomic.Bool     // another delivery of the turn may be running its calls
	lastMoment lazy[time.Time] // until when the journal may be asked, once the context has ended
}

// newTurn returns the turn of the calls that are dispatched under ctx.
func newTurn(ctx context.Context, mode BatchMode) *turn {
	if mode == Parallel && ctx.Value(allowDestructiveKey{}) != nil {
		mode = ParallelAllowDestructive
	}
	id, _ := ctx.Value(turnIDKey{}).(*turnID)
	return &turn{id: id, mode: mode}
}

// DispatchBatch runs the calls of one turn, and returns one result for each, in
// the calls' order. All of them see the same state of the registry.
//
// When ctx ends it returns at once, and the calls that have not started are
// [ErrCanceled] or [ErrTimeout] in every mode.
func (r *Registry) DispatchBatch(ctx context.Context, calls []Call, mode BatchMode) []Result {
	return r.newBatch(ctx, calls, newTurn(ctx, mode), nil).run(ctx)
}

// A batch decides when each call of a turn runs, and which of them do not.
type batch struct {
	turn     *turn
	requests []*request
	results  []Result
	setbacks setbacks
}

// newBatch resolves the calls of a turn. shown is nil unless they came through a binding.
func (r *Registry) newBatch(ctx context.Context, calls []Call, in *turn, shown *offer) *batch {
	targets := make([]target, len(calls))
	for i, call := range calls {
		targets[i].call = call
	}
	r.resolve(ctx, targets, shown)

	b := &batch{turn: in, requests: make([]*request, len(calls)), results: make([]Result, len(calls))}
	for i, t := range targets {
		b.requests[i] = newRequest(ctx, t, in)
		b.requests[i].sent.place = i
		in.maxBytes = tighter(in.maxBytes, t.route.maxBatch)
	}
	in.calls = len(calls)
	return b
}

// run answers every call, and returns the results.
func (b *batch) run(ctx context.Context) []Result {
	switch b.turn.mode {
	case ParallelReads:
		b.runReadsTogether(ctx)
	case Parallel:
		b.refuseDestructive()
		b.runTogether(ctx, 0, len(b.requests))
	case ParallelAllowDestructive:
		b.runTogether(ctx, 0, len(b.requests))
	case SequentialStopOnError:
		b.runUntilFailure(ctx)
	default:
		b.skipFrom(ctx, 0, fmt.Sprintf("the host asked for the unknown %v", b.turn.mode))
	}
	b.shareBytes(ctx)
	return b.results
}

func (b *batch) runReadsTogether(ctx context.Context) {
	for from := 0; from < len(b.requests); {
		to := from + 1
		for !b.mayWrite(from) && to < len(b.requests) && !b.mayWrite(to) {
			to++
		}
		for i := from; i < to && ctx.Err() == nil; i++ {
			b.skipIfUnsafe(i, from)
		}
		b.runTogether(ctx, from, to)
		if b.holdTheRest(ctx, from, to) || b.skipAfterUnfinished(ctx, to-1) {
			return
		}
		from = to
	}
}

func (b *batch) runUntilFailure(ctx context.Context) {
	for i := range b.requests {
		b.runOne(ctx, i)
		if b.holdTheRest(ctx, i, i+1) {
			return
		}
		if b.results[i].Err != nil {
			b.skipAfter(ctx, i, "failed")
			return
		}
		if b.skipAfterUnfinished(ctx, i) {
			return
		}
	}
}

// mayWrite reports whether the i'th call may change anything. One to an unknown
// tool cannot, unless it was paused while the tool was known.
func (b *batch) mayWrite(i int) bool {
	req := b.requests[i]
	return req.stop().effect != ReadOnly || req.route.tool() == nil && req.resumed() != nil
}

// holdTheRest makes the calls after from..to wait if one of those is pending, and
// reports whether it has.
func (b *batch) holdTheRest(ctx context.Context, from, to int) bool {
	pending := slices.IndexFunc(b.results[from:to], func(res Result) bool { return res.Pending != nil })
	if pending < 0 {
		return false
	}
	for i := to; i < len(b.requests); i++ {
		b.requests[i].sent.heldBy = b.results[from+pending].Pending.ID
		b.skipIfUnsafe(i, i) // A later Resume will not have the arguments of a call that has failed.
		b.runOne(ctx, i)
	}
	return true
}

// skipAfterUnfinished skips the calls after the i'th if that may still be changing
// things, and reports whether it has. The call's result cannot tell, since
// middleware may have turned a timeout into a success.
func (b *batch) skipAfterUnfinished(ctx context.Context, i int) bool {
	if i == len(b.requests)-1 {
		return false
	}
	h := b.requests[i].history
	f := h.read()
	if f.blocked {
		b.skipAfter(ctx, i, "may still be changing things")
		return true
	}
	if !b.mayWrite(i) || !f.lingers() {
		return false
	}
	// A handler that heeds its context should not cost the calls after it their turn.
	moment, cancel := context.WithTimeout(ctx, graceTime)
	defer cancel()
	if h.waitUntilIdle(moment) {
		return false
	}
	b.skipAfter(ctx, i, "is still running and may be changing things")
	return true
}

func (b *batch) refuseDestructive() {
	for _, req := range b.requests {
		if req.stop().effect == Destructive {
			req.sent.refusal = &Error{Kind: ErrDestructive,
				Message: "this call was not run: the tool is destructive, and this batch runs its calls in parallel"}
		}
	}
}

// skipAfter skips the calls after the i'th, and tells the model what that one has done.
func (b *batch) skipAfter(ctx context.Context, i int, deed string) {
	b.skipFrom(ctx, i+1, b.requests[i].describe(deed))
}

// describe tells a later call of the batch what this one has done.
func (req *request) describe(deed string) string {
	return fmt.Sprintf("an earlier call, to %q, %s", cmp.Or(req.sent.spelling.tool, req.shownName()), deed)
}

// skip has the call answered without running it.
func (req *request) skip(because string) {
	req.sent.refusal = &Error{Kind: ErrSkipped, Message: "this call was not run, because " + because}
}

// skipFrom answers the rest of the calls without running them. Observers still see them.
func (b *batch) skipFrom(ctx context.Context, from int, because string) {
	for i := from; i < len(b.requests); i++ {
		b.requests[i].skip(because)
		b.runOne(ctx, i)
	}
}

// runTogether runs the calls from..to, as many at a time as the registry allows.
func (b *batch) runTogether(ctx context.Context, from, to int) {
	switch to - from {
	case 0:
		return
	case 1:
		b.runOne(ctx, from)
		return
	}
	var taken atomic.Int64
	work := func() {
		for {
			i := from + int(taken.Add(1)) - 1
			if i >= to {
				return
			}
			b.runOne(ctx, i)
		}
	}
	workers := tighter(b.requests[from].stop().settings.maxParallel, to-from)
	var others sync.WaitGroup
	for range workers - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}

// runOne answers the i'th call.
func (b *batch) runOne(ctx context.Context, i int) {
	req := b.requests[i]
	if res, ok := req.standingResult(); ok {
		b.results[i] = res
		return
	}
	b.results[i] = req.answer(ctx)
}
