package toolreg

import (
	"context"

	"github.com/toolreg/toolreg/internal/journal"
)

// resume is the stage that holds a resumed call to the caller and the conversation
// that it was paused for, and ends one that Deny or Complete has answered.
func resume(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		p := req.resumed() // The stage refuse has ended a call whose Pending is damaged.
		if failure := req.checkRequester(ctx, p); failure != nil {
			return Output{}, failure
		}
		if failure := req.checkConversation(p); failure != nil {
			return Output{}, failure
		}
		if !p.state.hasOutcome() {
			return next(ctx, req)
		}
		return contained(ctx, req.route, func() (Output, *Error) { return req.takeAnswer(req.carry(ctx), p, next) })
	}
}

// checkRequester refuses to resume a call under another scope, or to run it with
// other injected values.
func (req *request) checkRequester(ctx context.Context, p *Pending) *Error {
	scope, failure := req.sent.scope.id(ctx)
	if failure != nil {
		return failure
	}
	if p.state.Scope != scope.digest && (p.state.ExactScope || p.state.Scope != scope.former) {
		return &Error{Kind: ErrDenied, Message: "this call was not resumed: it was paused under another scope"}
	}

	// An answer runs nothing, so anyone may bring it, unless their values would make the key that it takes.
	takesKey := p.state.Answer == completed && req.route.tool().hasInjectedKey()
	if p.state.Caller == "" || p.state.hasOutcome() && !takesKey {
		return nil
	}
	who, failure := req.callerOf(ctx)
	switch {
	case failure != nil || who.digest == p.state.Caller:
		return failure
	case who.unknown != nil:
		return notInjected(who.unknown)
	default:
		return &Error{Kind: ErrDenied, Message: "this call was not resumed: it was paused with other values from the host, as for another user"}
	}
}

// takeAnswer gives a resumed call the outcome of Deny or Complete, unless the
// journal has another that came first.
func (req *request) takeAnswer(ctx context.Context, p *Pending, next stage) (Output, *Error) {
	out, failure := req.checkAnswer(p.state.Outcome)
	verdict, refusal := req.recordAnswer(ctx, p, out, failure)
	if refusal != nil {
		return Output{}, refusal
	}
	if verdict.Ruling == journal.Free || verdict.Ruling == journal.Replay {
		req.history.acceptAnswer()
	}
	if p.state.Waits == forReview || verdict.StillInDoubt {
		req.history.noteWrite()
	}

	isOfItsWork := p.state.followsRun() && (verdict.Job == "" || verdict.Job == p.state.Job)
	switch {
	case verdict.Ruling == journal.Free:
		req.history.noteServed(verdict)
		req.history.setAnsweredBy(p.answeredBy())
		req.unpack(&out, failure != nil)
		return out, failure
	case verdict.Ruling != journal.Replay || isOfItsWork:
		return req.serve(ctx, verdict, "")
	}

	// What came first may be a handler's own outcome, which no model may read but
	// through the middleware. The arguments no longer matter.
	req.history.approve()
	req.history.keepVerdict(verdict)
	inner := *req
	inner.checked = true
	return next(ctx, &inner)
}

// checkAnswer holds the outcome of Complete to the tool's output schemas.
func (req *request) checkAnswer(o *outcome) (Output, *Error) {
	out, failure := o.open()
	if failure == nil {
		out, failure = req.route.checkGivenOutput(out)
	}
	if failure != nil && (failure.Kind == ErrPending || failure.Kind == ErrInvalidOutput) {
		failure.InDoubt = req.route.writes() // The work was done, but this is no outcome of it.
	}
	if failure != nil && failure.Kind == ErrPending {
		failure.Kind = ErrToolFailed
	}
	return out, failure
}

// checkGivenOutput holds an output that no handler has made to the output schemas on the route.
func (rt *route) checkGivenOutput(out Output) (_ Output, failure *Error) {
	for _, stop := range rt.stops {
		tool := *stop.tool
		// A schema from a Go type is not compiled, since a handler is sure to keep it.
		if tool.output == nil && len(tool.raw.OutputSchema) > 0 && len(out.Structured) > 0 {
			_ = tool.compileOutput()
		}
		out, failure = tool.checkOutput(out, rt.args.Filter)
		if failure != nil {
			break
		}
	}
	return out, failure
}

// recordAnswer records the outcome of Deny or Complete. The verdict is Free unless
// something else has come first.
func (req *request) recordAnswer(ctx context.Context, p *Pending, out Output, failure *Error) (journal.Verdict, *Error) {
	if !req.isKeyed() {
		return journal.Verdict{}, nil
	}
	how := endingOfAnswer(failure)
	whole, _, notGiven := req.withInjected(ctx, p.argsAsSent())
	if notGiven != nil && req.route.tool().hasInjectedKey() && how != journal.Refused && !p.state.followsRun() {
		return journal.Verdict{}, &Error{Kind: ErrUnavailable, Err: notGiven.Err,
			Message: "this call's answer could not be recorded: the host could not supply the values of its key"}
	}
	c, refusal := req.journalCall(ctx, keyArgs{shown: p.argsAsSent(), whole: whole, checked: true})
	if refusal != nil {
		return journal.Verdict{}, refusal
	}
	c.Caller = p.state.Caller
	req.history.setKeys(c.Keys)

	answer := journal.Answer{
		How:     how,
		Outcome: req.route.forJournal(out, failure, p.answeredBy()),
		ForJob:  p.state.Waits == forOutcome && (!p.state.Shared || p.state.Answer == completed),
		Job:     p.state.Job,
		Shared:  p.state.Shared,
	}
	ctx, cancel := req.route.withTimeout(ctx)
	defer cancel()
	verdict, err := req.askJournal(func() (journal.Verdict, error) { return c.Answer(ctx, answer) })
	if err != nil {
		return verdict, &Error{Kind: ErrUnavailable, Message: "this call's answer could not be recorded", Err: err}
	}
	return verdict, nil
}

// endingOfAnswer returns what the outcome of Deny or Complete says of the write.
func endingOfAnswer(failure *Error) journal.Ending {
	switch {
	case failure == nil:
		return journal.Succeeded
	case failure.InDoubt:
		return journal.Doubtful
	case failure.NoEffect || failure.isRefusal():
		return journal.Refused
	default:
		return journal.Failed
	}
}
