package toolreg

import (
	"context"
	"slices"
	"time"

	"github.com/toolreg/toolreg/internal/conversation"
)

// count is the stage that adds a call to its conversation's memory, just before the
// handler starts. It tests After and Beyond again in the same step, which makes them
// exact when calls race. A run that does nothing is taken out of the counts again.
func count(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		f := req.history.read()
		added := make([][]conversation.Entry, len(req.route.ruleSets))
		for i := range req.route.ruleSets {
			var failure *Error
			added[i], failure = req.enter(ctx, i, f, slices.Concat(added...))
			if failure != nil {
				req.releaseEntries(ctx, added)
				return Output{}, failure
			}
		}
		req.history.noteMarked()

		out, failure := next(ctx, req)
		if failure != nil && failure.saysNothingWasDone() {
			req.releaseEntries(ctx, added)
		}
		return out, failure
	}
}

// An entrance is how a call has fared with the memory of one set of rules.
type entrance struct {
	added    []conversation.Entry // in the counts that it is new to
	stopping []*rule              // that apply now, if they keep it from running
}

// enter adds the call to the counts and the marks of the route's i'th set of rules, unless
// one of those stops it. It returns the call's new entries. entered are those that
// this run has made for other sets.
func (req *request) enter(ctx context.Context, i int, f facts, entered []conversation.Entry) ([]conversation.Entry, *Error) {
	set := &req.route.ruleSets[i]
	var rules []*rule
	if f.concerned != nil {
		rules = f.concerned[i]
	}
	if set.borrowed || set.marks == nil && !slices.ContainsFunc(rules, (*rule).counts) {
		return nil, nil
	}

	update := func(ctx context.Context, book conversation.Book, callID string) (e entrance, _ error) {
		err := book.Update(ctx, func(m *conversation.Memory) {
			e.stopping = fittingHistory(rules, m, callID)
			if slices.ContainsFunc(e.stopping, func(r *rule) bool { return !f.approval.lifts(r) }) {
				return
			}
			e.stopping = nil
			for _, r := range rules {
				isOfRule := func(entry conversation.Entry) bool { return entry.Count == r.count }
				isOwnEntry := slices.ContainsFunc(slices.Concat(entered, e.added), isOfRule) || req.isInsideItsWrapper()
				switch {
				case !r.counts() || !r.isArmed(m, callID):
				case m.Add(r.count, callID):
					e.added = append(e.added, m.EntryOf(r.count, callID))
				case !isOwnEntry:
					m.Pin(r.count, callID)
				}
			}
			if slices.ContainsFunc(rules, func(r *rule) bool { return r.after != nil }) {
				m.Claim(set.marks, callID)
			}
			m.Mark(set.marks)
		})
		return e, err
	}
	e, failure := inBook(ctx, req, set.shelf, update)
	if failure != nil || e.stopping == nil {
		return e.added, failure
	}
	if refusal := refusalBy(e.stopping); refusal != nil {
		return nil, refusal
	}
	asking := slices.Concat(f.asking, without(e.stopping, f.asking))
	req.history.demandApprovals(asking)
	req.history.setApproval(nil, false)
	return nil, &Error{Kind: ErrPending, Message: reasonsOf(asking), notRun: true}
}

// uncountTime bounds the step that takes a call out of its counts, which outlasts the call's context.
const uncountTime = 2 * time.Second

// uncount changes a memory so that the call no longer counts. If that fails, the call
// counts, which errs on the safe side.
func (req *request) uncount(ctx context.Context, on shelf, change func(m *conversation.Memory, callID string)) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), uncountTime)
	defer cancel()
	_ = req.changeMemory(ctx, on, change)
}

// releaseEntries takes back the entries that a run has made, for each set of rules.
func (req *request) releaseEntries(ctx context.Context, added [][]conversation.Entry) {
	for i, entries := range added {
		if entries == nil {
			continue
		}
		req.uncount(ctx, req.route.ruleSets[i].shelf, func(m *conversation.Memory, callID string) {
			for _, entry := range entries {
				m.Release(entry, callID)
			}
		})
	}
}

// countAnswer is the stage that keeps the memory true of a call which is answered
// without a run: by the journal, by middleware, or by Complete or Deny.
func countAnswer(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		out, failure := next(ctx, req)
		f := req.history.read()
		nothingDone := failure != nil && failure.saysNothingWasDone()
		switch p := req.resumed(); {
		case f.marked:
		case nothingDone && f.answerTaken && p.state.Waits == forOutcome:
			req.leaveCounts(ctx)
		case failure == nil || f.served && !nothingDone:
			if unmarked := req.mark(ctx); unmarked != nil { // The model must not read what the rules do not know it has.
				unmarked.Message = "this call's result cannot be shown: " + unmarked.Message
				return Output{}, unmarked
			}
		}
		return out, failure
	}
}

// mark records that the call's tool has run, for the rules whose After names it.
func (req *request) mark(ctx context.Context) *Error {
	for _, set := range req.route.ruleSets {
		if set.marks == nil {
			continue
		}
		if failure := req.changeMemory(ctx, set.shelf, func(m *conversation.Memory, _ string) { m.Mark(set.marks) }); failure != nil {
			return failure
		}
	}
	return nil
}

// leaveCounts takes a call whose work has been called off out of each count that it may be in.
func (req *request) leaveCounts(ctx context.Context) {
	for _, set := range req.route.ruleSets {
		if set.borrowed || !slices.ContainsFunc(set.rules, (*rule).counts) {
			continue
		}
		req.uncount(ctx, set.shelf, func(m *conversation.Memory, callID string) {
			for _, r := range set.rules {
				m.Remove(r.count, callID)
			}
		})
	}
}
