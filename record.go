package toolreg

import (
	"context"
	"errors"

	"github.com/toolreg/toolreg/internal/journal"
)

// record is the stage of the journal. It records the intent of a write that has a
// key before the handler starts, and the outcome after.
func record(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		f := req.history.read()
		caller := req.route.callerDigest(req.run.injected.Get)
		if f.taken != nil {
			return req.serve(ctx, *f.taken, caller)
		}
		c, failure := req.journalCall(ctx, keyArgs{shown: f.checkedArgs, whole: req.withRunsValues(f.checkedArgs), checked: true})
		if failure != nil {
			return Output{}, failure
		}
		req.history.setKeys(c.Keys)
		if c.Store == nil {
			return next(ctx, req)
		}

		c.Caller = caller
		var run *journal.Run
		verdict, err := req.askJournal(func() (verdict journal.Verdict, err error) {
			run, verdict, err = c.Begin(ctx)
			return verdict, err
		})
		switch {
		case errors.Is(err, journal.ErrNeverBegun):
			req.history.endJournalStep(verdict)
			return Output{}, &Error{Kind: ErrUnavailable, Err: err,
				Message: "this call was not started now, because it could not be recorded; it runs if its turn is delivered again"}
		case err != nil:
			return Output{}, &Error{Kind: ErrUnavailable, Message: "the journal cannot be reached, so this call was not started now", Err: err}
		case verdict.Ruling == journal.Enclosed && req.isInsideItsWrapper():
			return next(ctx, req) // The wrapper holds the key for both.
		case run == nil:
			return req.serve(ctx, verdict, caller)
		}
		return req.runRecorded(ctx, run, next)
	}
}

// askJournal takes a step in the journal, and adds its verdict to the history.
func (req *request) askJournal(step func() (journal.Verdict, error)) (journal.Verdict, error) {
	req.history.beginJournalStep()
	verdict, err := step()
	if err == nil {
		req.history.endJournalStep(verdict)
	}
	return verdict, err
}

// unrecorded returns the error of a call whose journal has failed.
func unrecorded(cause error) *Error {
	return &Error{Kind: ErrUnavailable, Message: "this call was not run, because it could not be recorded; try again later", Err: cause}
}

// unrecordable returns the error of a call that a mistake in the host's program keeps
// out of the journal. Trying again cannot help.
func unrecordable(mistake string) *Error {
	return &Error{Kind: ErrUnavailable, Err: errors.New(mistake),
		Message: "this call was not run, and cannot be until the host's program is fixed: " + mistake}
}

// isInsideItsWrapper reports whether a wrapper is calling the tool that it stands for.
func (req *request) isInsideItsWrapper() bool {
	return req.sent.way != byName && req.sent.parent != nil && req.sent.parent.wraps(req.sent.call.Name)
}

// runRecorded calls next for a call that holds its keys, and records how that ends.
func (req *request) runRecorded(ctx context.Context, run *journal.Run, next stage) (out Output, failure *Error) {
	if run.Repeats {
		req.history.noteWrite()
	}
	returned := false
	defer func() {
		if !returned { // The handler has panicked or called Goexit.
			req.recordEnd(ctx, run, journal.Doubtful, nil)
		}
	}()
	out, failure = next(ctx, req)

	how := endingOf(failure)
	var stored []byte
	// The error of a run that was interrupted is not its outcome.
	if how != journal.NoEffect && (how != journal.Doubtful || ctx.Err() == nil) {
		stored = req.route.forJournal(out, failure, req.history.read().answeredBy)
	}
	returned = true
	if recorded := req.recordEnd(ctx, run, how, stored); !recorded && failure != nil && failure.question != nil {
		return Output{}, &Error{Kind: ErrUnavailable, Message: "the tool has a question, which could not be recorded"}
	}
	return out, failure
}

// recordEnd ends a run in the journal, and reports whether it could.
func (req *request) recordEnd(ctx context.Context, run *journal.Run, how journal.Ending, stored []byte) bool {
	inDoubt, err := run.End(ctx, how, stored)
	if inDoubt {
		req.history.noteWrite()
	}
	switch {
	case errors.Is(err, journal.ErrOvertaken):
		req.history.note("the outcome was not recorded: " + err.Error())
	case err != nil:
		req.history.note("the outcome could not be recorded, so this call is in doubt if it comes again")
	}
	return err == nil
}

// endingOf returns what the end of a run says of its write.
func endingOf(failure *Error) journal.Ending {
	switch {
	case failure == nil:
		return journal.Succeeded
	case failure.InDoubt:
		return journal.Doubtful
	case failure.NoEffect || failure.notRun || failure.question != nil:
		return journal.NoEffect
	case failure.Kind == ErrPending:
		return journal.HandedOn
	case failure.isRefusal() && !failure.passedOn:
		return journal.Refused
	case failure.cutShort:
		return journal.Doubtful
	default:
		return journal.Failed
	}
}

// serve returns what stands in for the run of a call whose key is taken.
func (req *request) serve(ctx context.Context, v journal.Verdict, caller string) (Output, *Error) {
	req.history.noteServed(v)
	req.history.setAnsweredBy(nil) // This delivery's approval has run nothing.
	stored := readOutcome(v.Outcome)
	hasOutcome := stored != nil && (v.Ruling == journal.Replay || v.Ruling == journal.Waiting)
	switch {
	case v.Ruling == journal.OtherArgs:
		return Output{}, &Error{Kind: ErrInvalidArgs, Message: "this was done already, with other arguments, and was not run again"}
	case !hasOutcome:
		return Output{}, req.stopAtUnfinished(v, ctx.Err())
	case req.isAnotherCallers(v, caller):
		req.history.noteWrite()
		return Output{}, &Error{Kind: ErrDenied,
			Message: "a call with this key has already run, with other values from the host, so this one was not started; it " + saysInDoubt}
	}

	req.history.setAnsweredBy(stored.AnsweredBy)
	out, failure := req.open(stored)
	req.noteRun(failure)
	if v.StillInDoubt {
		req.history.noteWrite()
		req.sent.turn.contested.Store(true)
	}
	return out, failure
}

// isAnotherCallers reports whether a record was made for other injected values. Under a
// scope, the host has said that callers share the outcome of a business key.
func (req *request) isAnotherCallers(v journal.Verdict, caller string) bool {
	return v.Caller != "" && caller != "" && v.Caller != caller && (v.Own || req.sent.scope == nil)
}

// stopAtUnfinished returns the error of a call whose key is unfinished, and stops its batch.
func (req *request) stopAtUnfinished(v journal.Verdict, cause error) *Error {
	req.history.block()
	req.history.noteWrite()
	if v.Ruling == journal.Running || v.Own && v.Job != "" {
		req.sent.turn.contested.Store(true)
	}
	return &Error{Kind: ErrInDoubt, Err: cause,
		Message: "this call was begun before and its outcome is not known, so it was not run again; it may have taken effect, so check before calling it again"}
}
