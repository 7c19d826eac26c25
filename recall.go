package toolreg

import (
	"context"

	"github.com/toolreg/toolreg/internal/journal"
)

// recall is the stage that keeps a call whose key is taken from being answered as if
// it had not run. Any stage inside it may refuse a turn that is delivered again, before
// the journal is asked. recall then asks the journal itself.
func recall(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		out, failure := next(ctx, req)
		if failure == nil || !req.mayHaveRecord() {
			return out, failure
		}
		f := req.history.read()
		switch {
		case isAccountedForByRun(failure, f):
			return out, failure
		case f.served:
			return req.afterServing(out, failure, f)
		case req.resumesWorkDone():
			return out, failure // judge knows of that work from the Pending.
		case failure.Kind == ErrPending && (f.journal != notAsked || req.sent.heldBy != ""):
			return out, failure // The journal is asked again when the call is resumed.
		case f.journal == waiting:
			return Output{}, req.stopAtUnfinished(journal.Verdict{Ruling: journal.Running}, failure.Err)
		case f.journal == unanswered:
			return out, req.unverified(failure)
		default:
			return req.afterPeeking(ctx, out, failure, f)
		}
	}
}

// afterPeeking asks the journal about a call that has failed without its answer, and returns what the call is told.
func (req *request) afterPeeking(ctx context.Context, out Output, failure *Error, f facts) (Output, *Error) {
	verdict, known := req.peek(ctx, failure, f)
	if known && verdict.Ruling != journal.Free {
		return req.afterRefusing(out, failure, verdict)
	}

	writes := req.route.writes()
	mayBeWrite := writes || failure.cutShort // An interrupted call may not have found its tool.
	switch {
	case writes && failure.ofJournal:
		return out, req.unverified(failure)
	case !known && mayBeWrite && failure.Kind != ErrPending:
		return out, req.unverified(failure)
	case writes && failure.Kind == ErrSkipped && req.sent.turn.contested.Load():
		req.history.noteWrite()
		return out, &Error{Kind: ErrSkipped, Message: "this call was skipped now, but another delivery of its turn may run it or " + saysInDoubt + checkFirst}
	default:
		return out, failure
	}
}

// isAccountedForByRun reports whether this delivery's own run tells what became of the
// call. It does not if each run has freed the key, and a later attempt was stopped:
// another delivery may have taken the key in between.
func isAccountedForByRun(failure *Error, f facts) bool {
	heldKey := f.written || f.runFailed || f.handedOn || f.lingers()
	return f.started && (heldKey || failure.NoEffect || failure.Kind == ErrPending)
}

// mayHaveRecord reports whether an earlier delivery of a call that has a key may be in a journal.
func (req *request) mayHaveRecord() bool {
	id := req.sent.turn.id
	return req.store() != nil && !req.sent.call.CutOff && (id == nil || id.id != "")
}

// unverified returns the failure of a call of which the journal could not be asked.
func (req *request) unverified(failure *Error) *Error {
	req.history.noteWrite()
	req.sent.turn.contested.Store(true)
	e := *failure
	e.cutShort = false
	e.Message += "; an earlier delivery of it " + saysInDoubt + checkFirst
	return &e
}

// afterServing returns the answer of a call that the journal has served, and that has
// failed. Middleware may have refused or paused a replay on its way out.
func (req *request) afterServing(out Output, failure *Error, f facts) (Output, *Error) {
	if failure.Kind == ErrPending && f.written {
		return out, failure // Middleware wants a replay reviewed, as it did the run.
	}
	v := f.verdict
	stored := readOutcome(v.Outcome)
	if v.Ruling == journal.Running && failure.cutShort {
		return Output{}, req.stopAtUnfinished(v, failure.Err)
	}
	if v.Ruling != journal.Replay || stored == nil || stored.Error != nil && failure.Kind != ErrPending {
		return out, failure
	}
	return Output{}, req.alreadyRun(failure, stored)
}

// afterRefusing returns the answer of a call that was stopped before the journal, though its key is taken.
func (req *request) afterRefusing(out Output, failure *Error, v journal.Verdict) (Output, *Error) {
	stored := readOutcome(v.Outcome)
	switch {
	case v.Ruling == journal.Enclosed && req.isInsideItsWrapper():
		return out, failure // The wrapper holds the key, and records this failure.
	case v.Ruling == journal.OtherArgs && !v.Own:
		return out, failure // That write is another.
	case failure.Kind == ErrSkipped:
		req.history.noteWrite()
		return Output{}, &Error{Kind: ErrSkipped, Message: "this call was skipped now, but an earlier delivery of it " + saysInDoubt + checkFirst}
	case stored != nil && v.Ruling != journal.InDoubt:
		req.history.noteServed(v)
		return Output{}, req.alreadyRun(failure, stored)
	default:
		return Output{}, req.stopAtUnfinished(v, failure.Err)
	}
}

// alreadyRun returns what stands for the refusal of a call that has an outcome. It
// holds nothing of that outcome, which only the middleware may let through.
func (req *request) alreadyRun(refusal *Error, stored *outcome) *Error {
	req.sent.turn.contested.Store(true) // The delivery that was not refused goes on.
	e := &Error{Kind: refusal.Kind, Err: hiding(refusal.Err, ErrPending)}
	if e.Kind == ErrPending {
		e.Kind = ErrDenied
	}
	if stored.Error != nil && stored.Error.isRefusal() {
		e.Message = "this call has already been refused, and was not run again"
		return e
	}
	req.history.noteWrite()
	e.Message = "this call has already run and " + saysInDoubt + ", so do not call it again; its outcome cannot be shown now"
	return e
}
