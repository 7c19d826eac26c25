package toolreg

import (
	"context"
	"time"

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
		paused := failure.Kind == ErrPending
		switch {
		case isAccountedForByRun(failure, f) || req.resumesWorkDone() && !f.served:
			return out, failure
		case f.served && paused && f.written:
			return out, failure // Middleware wants a replay reviewed, as it did the run.
		case f.served:
			return req.afterServing(out, failure, f.verdict)
		case paused && (f.journal != notAsked || req.sent.heldBy != ""):
			return out, failure // The journal is asked again when the call is resumed.
		case f.journal == waiting:
			return Output{}, req.stopAtUnfinished(journal.Verdict{Ruling: journal.Running}, failure.Err)
		case f.journal == unanswered:
			return out, req.unverified(failure)
		}

		verdict, ok := req.peek(ctx, failure, f)
		switch {
		case ok && verdict.Ruling == journal.Enclosed && req.isInsideItsWrapper():
			return out, failure // The wrapper holds the key, and records this failure.
		case ok && verdict.Ruling != journal.Free:
			return req.afterRefusing(out, failure, verdict)
		case failure.ofJournal && req.route.writes() || !ok && !paused && (req.route.writes() || failure.cutShort):
			return out, req.unverified(failure)
		case failure.Kind == ErrSkipped && req.route.writes() && req.sent.turn.contested.Load():
			req.history.noteWrite()
			return out, &Error{Kind: ErrSkipped, Message: "this call was skipped now, but another delivery of its turn may run it or " + saysInDoubt + checkFirst}
		default:
			return out, failure
		}
	}
}

// isAccountedForByRun reports whether this delivery's own run tells what became of the
// call. It does not if each run has freed the key, and a later attempt was stopped:
// another delivery may have taken the key in between.
func isAccountedForByRun(failure *Error, f facts) bool {
	heldKey := f.written || f.runFailed || f.handedOn || f.lingers()
	return f.started && (heldKey || failure.NoEffect || failure.Kind == ErrPending)
}

// mayHaveRecord reports whether an earlier delivery of the call may be in a journal.
// An unknown name may have been a tool's then.
func (req *request) mayHaveRecord() bool {
	if id := req.sent.turn.id; req.store() == nil || req.sent.call.CutOff || id != nil && id.id == "" {
		return false
	}
	return req.isKeyed() || req.route.tool() == nil && req.hasCallKey()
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
func (req *request) afterServing(out Output, failure *Error, v journal.Verdict) (Output, *Error) {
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

// peek returns the journal's verdict on a call that has failed before the journal
// was asked. It reports false if there is no telling.
func (req *request) peek(ctx context.Context, failure *Error, f facts) (journal.Verdict, bool) {
	if refusal := req.sent.refusal; refusal != nil && refusal.cutShort {
		return journal.Verdict{}, false // Its name or its arguments were never read.
	}
	tool := req.route.tool()
	needsCheck := tool != nil && f.checkedArgs == "" && failure.Kind != ErrInvalidArgs
	if ctx.Err() != nil && needsCheck && len(req.call.Args) > maxInlineBytes {
		return journal.Verdict{}, false
	}
	ctx, cancel := req.contextForPeek(ctx)
	defer cancel()

	verdict, unknown := contained(ctx, req.route, func() (journal.Verdict, *Error) {
		checkedArgs := f.checkedArgs
		if needsCheck {
			checked, _ := tool.check(req.call, req.route.args) // A refusal leaves them empty.
			checkedArgs = checked.args
		}
		c, refusal := req.journalCall(ctx, req.argsForPeek(ctx, checkedArgs))
		if refusal != nil && !refusal.cutShort {
			return journal.Verdict{}, nil // A call without a scope has no key.
		}
		if refusal != nil {
			return journal.Verdict{}, refusal
		}
		verdict, err := c.Peek(ctx)
		if err != nil {
			return verdict, unrecorded(err)
		}
		return verdict, nil
	})
	if unknown == nil && verdict.Ruling != journal.Free {
		req.history.endJournalStep(verdict)
	}
	return verdict, unknown == nil
}

// argsForPeek returns what the keys of a call that was stopped early are made from.
// checkedArgs is "" if the tool has not accepted them.
func (req *request) argsForPeek(ctx context.Context, checkedArgs string) keyArgs {
	if checkedArgs == "" {
		return keyArgs{shown: req.call.Args}
	}
	if p := req.resumed(); p != nil && req.checkRequester(ctx, p) != nil {
		return keyArgs{shown: checkedArgs} // The business key would be another caller's.
	}
	args := keyArgs{shown: checkedArgs, checked: true}
	if req.route.tool().hasInjectedKey() {
		args.whole, _, _ = req.withInjected(req.carry(ctx), checkedArgs) // Without them, only the call key is read.
	}
	return args
}

// contextForPeek bounds a look at the journal by the tool's timeout. Once the caller's
// context has ended, all the calls of a turn share one moment more.
func (req *request) contextForPeek(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Err() != nil {
		deadline := req.sent.turn.lastMoment.get(func() time.Time { return time.Now().Add(graceTime) })
		return context.WithDeadline(context.WithoutCancel(ctx), deadline)
	}
	return req.route.withTimeout(ctx)
}

// isTaken reports whether the journal will answer for the call in place of its
// handler, so that no one need be asked about it. If so, the handler will not run,
// whatever becomes of the key. It waits for a delivery that is running the call.
func (req *request) isTaken(ctx context.Context) bool {
	if !req.isKeyed() || !req.mayHaveRecord() {
		return false
	}
	f := req.history.read()
	if f.taken != nil {
		return true
	}
	waitCtx, cancel := req.route.withTimeout(ctx)
	defer cancel()
	taken, _ := contained(ctx, req.route, func() (bool, *Error) {
		c, failure := req.journalCall(waitCtx, keyArgs{shown: f.checkedArgs, checked: true})
		if failure != nil {
			return false, nil
		}
		verdict, err := req.askJournal(func() (journal.Verdict, error) { return c.Await(waitCtx) })
		if err != nil || verdict.Ruling == journal.Free || verdict.Ruling == journal.Enclosed {
			return false, nil
		}
		req.history.keepVerdict(verdict)
		return true, nil
	})
	return taken
}
