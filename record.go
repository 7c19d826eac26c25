package toolreg

import (
	"context"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// record is the stage of the journal. It records the intent of a write that has a
// key before the handler starts, and the outcome after.
func record(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		if !req.isKeyed() {
			return next(ctx, req)
		}
		c, failure := req.journalCall(req.history.read().checkedArgs, req.run.args)
		if failure != nil {
			return Output{}, failure
		}
		if c.Store == nil {
			return next(ctx, req)
		}
		first, failure := req.takeStep(func() (journal.Verdict, error) { return c.Begin(ctx) })
		if failure != nil {
			return Output{}, failure
		}
		if first.outcome != nil {
			out, failure := req.open(first.outcome)
			req.noteRun(failure)
			return out, failure
		}

		out, failure := next(ctx, req)
		req.recordEnd(ctx, &c, out, failure)
		return out, failure
	}
}

// An earlierOutcome is what the journal has in place of a run or an answer. It is
// zero if the call may proceed.
type earlierOutcome struct {
	ruling  journal.Ruling
	outcome *outcome
}

// takeStep takes a step in the journal, and adds its verdict to the history.
func (req *request) takeStep(step func() (journal.Verdict, error)) (earlierOutcome, *Error) {
	var verdict journal.Verdict
	var err error
	if caught := guard.Catch(func() { verdict, err = step() }); caught != nil {
		err = caught
	}
	if err != nil {
		return earlierOutcome{}, unrecorded(err)
	}
	stored := readOutcome(verdict.Outcome)
	if stored == nil && (verdict.Ruling == journal.Replay || verdict.Ruling == journal.Waiting) {
		verdict.Ruling = journal.InDoubt
	}
	k := req.history.read().keys
	k.deciding = verdict.Key
	k.replayed = verdict.Ruling == journal.Replay
	k.shared = verdict.Ruling == journal.Waiting && verdict.Shared
	req.history.setKeys(k)

	switch verdict.Ruling {
	case journal.Proceed:
		if verdict.Repeats {
			req.history.wrote(mayHaveWritten)
		}
		return earlierOutcome{}, nil
	case journal.OtherArgs:
		return earlierOutcome{}, &Error{Kind: ErrInvalidArgs, Message: "this was done already, with other arguments, and was not run again"}
	case journal.InDoubt:
		req.history.block()
		req.history.wrote(mayHaveWritten)
		return earlierOutcome{}, &Error{Kind: ErrInDoubt,
			Message: "this call was begun before and its outcome is not known, so it was not run again; it may have taken effect, so check before calling it again"}
	default:
		return earlierOutcome{verdict.Ruling, stored}, nil
	}
}

func unrecorded(cause error) *Error {
	return &Error{Kind: ErrUnavailable, Message: "this call was not run, because it could not be recorded; try again later", Err: cause}
}

// recordTime bounds the recording of an outcome, which outlasts the call's context.
const recordTime = time.Minute

// recordEnd writes how a run came out. If it cannot, the keys stay in doubt.
func (req *request) recordEnd(ctx context.Context, c *journal.Call, out Output, failure *Error) {
	if failure != nil && failure.cutShort && ctx.Err() == nil {
		failure.InDoubt = true
	}
	how := ending(failure, req.route.last().idempotent)
	if how == journal.Refused && !req.isOwnError(failure) {
		how = journal.Failed
	}
	if how == journal.Failed && ctx.Err() != nil {
		how = journal.Unknown // The run was interrupted, so its error does not say how far it got.
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTime)
	defer cancel()
	var err error
	caught := guard.Catch(func() { err = c.End(ctx, how, req.forJournal(out, failure)) })
	if caught != nil || err != nil {
		req.history.note("the outcome could not be recorded, so this call is in doubt if it comes again")
	}
}

// recordAnswer records the outcome of Deny or Complete, unless another has come first.
func (req *request) recordAnswer(ctx context.Context, p *Pending, out Output, failure *Error) (earlierOutcome, *Error) {
	if !req.isKeyed() {
		return earlierOutcome{}, nil
	}
	whole, _, _ := req.withInjected(ctx, p.Call.Args)
	c, refusal := req.journalCall(p.Call.Args, whole)
	if refusal != nil || c.Store == nil {
		return earlierOutcome{}, refusal
	}
	awaited := p.state.Waits == forOutcome && (!p.state.Shared || p.state.Answer == completed)
	first, refusal := req.takeStep(func() (journal.Verdict, error) {
		return c.Answer(ctx, ending(failure, false), req.forJournal(out, failure), awaited)
	})
	if refusal != nil && refusal.Kind == ErrUnavailable {
		refusal.Message = "this call's answer could not be recorded"
	}
	return first, refusal
}

// forJournal returns an outcome as it is recorded: redacted, and without what is for the host.
func (req *request) forJournal(out Output, failure *Error) []byte {
	f := scrub.Filter{Rules: req.route.args.Filter.Rules, Raw: true}
	out.Meta = nil
	o := newOutcome(out, failure.orNil())
	if len(out.Structured) > 0 {
		clean, _, err := f.JSON(out.Structured)
		o.Structured = jsontree.Text(clean)
		if err != nil && failure == nil {
			o.Error = invalidOutput("has a structured result that cannot be used", err)
		}
	}
	o.Content, _ = parts.Scrub(o.Content, f)
	if o.Error != nil {
		o.Error = o.Error.cleaned(f.Clean)
	}
	text, _ := jsontree.Marshal(o) // Each field can be written.
	return text
}

// ending returns what the outcome of a run says of its write.
func ending(failure *Error, idempotent bool) journal.Ending {
	switch {
	case failure == nil || failure.Kind == ErrInvalidOutput:
		return journal.Succeeded
	case failure.InDoubt && idempotent:
		return journal.Unknown
	case failure.InDoubt:
		return journal.Failed
	case failure.notRun:
		return journal.Withdrawn
	case failure.Kind == ErrInvalidArgs || failure.Kind == ErrDenied:
		return journal.Refused
	case failure.Kind != ErrPending:
		return journal.Failed
	case failure.question != nil:
		return journal.Withdrawn
	default:
		return journal.HandedOn
	}
}

// skipped returns the error of a call that its batch skips, which says so if an
// earlier delivery of the turn did not.
func (req *request) skipped(ctx context.Context) *Error {
	if req.route.journal == nil || !req.isKeyed() {
		return req.sent.refusal
	}
	recorded, _ := guard.Run(ctx, func() (bool, error) {
		checked, refusal := req.route.tool().check(req.call, req.route.args)
		if refusal != nil {
			return false, nil
		}
		c, _ := req.journalCall(checked.args, "")
		if c.Store == nil || c.Key == "" {
			return false, nil
		}
		record, err := c.Store.Get(ctx, c.Key)
		return record != nil, err
	})
	if !recorded {
		return req.sent.refusal
	}
	req.history.wrote(mayHaveWritten)
	return &Error{Kind: ErrSkipped,
		Message: "this call was skipped now, but an earlier delivery of it may have taken effect, so check before calling it again"}
}
