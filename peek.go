package toolreg

import (
	"context"
	"time"

	"github.com/toolreg/toolreg/internal/journal"
)

// The methods here read a call's keys for the stages outside record, and write nothing.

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
