package toolreg

import (
	"context"

	"github.com/toolreg/toolreg/internal/journal"
)

// resume is the stage that holds a resumed call to the scope that it was paused
// under, and ends one that Deny or Complete has answered.
func resume(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		p := req.resumed()
		if p == nil {
			return next(ctx, req)
		}
		scope, failure := req.sent.scope.digest()
		if failure != nil {
			return Output{}, req.route.failureOf(ctx, failure)
		}
		if scope != p.state.Scope {
			return Output{}, &Error{Kind: ErrDenied, Message: "this call was not resumed: it was paused under another scope"}
		}
		if !p.state.hasOutcome() {
			return next(ctx, req)
		}
		return contained(ctx, req.route, func() (Output, *Error) { return req.takeAnswer(req.carry(ctx), p, next) })
	}
}

// takeAnswer gives a resumed call the outcome of Deny or Complete, unless the
// journal has another that came first.
func (req *request) takeAnswer(ctx context.Context, p *Pending, next stage) (Output, *Error) {
	out, failure := req.checkAnswer(p.state.Outcome)
	first, refusal := req.recordAnswer(ctx, p, out, failure)
	switch {
	case refusal != nil:
		return Output{}, refusal
	case first.ruling == journal.Waiting:
		req.history.handOn()
		return req.open(first.outcome)
	}

	req.history.takeAnswer()
	if p.state.Waits == forReview {
		req.history.wrote(hasWritten)
	}
	switch {
	case first.outcome == nil:
		req.unpack(&out, failure != nil)
		return out, failure
	case p.state.followsRun(): // What came first is another answer.
		return req.open(first.outcome)
	}

	// What came first may be a handler's own outcome, which no model may read but
	// through the middleware. The arguments no longer matter.
	req.history.approve()
	req.history.setReplay(first.outcome)
	inner := *req
	inner.checked = true
	return next(ctx, &inner)
}

// checkAnswer holds the outcome of Complete to the tool's output schemas.
func (req *request) checkAnswer(o *outcome) (Output, *Error) {
	out, failure := o.open()
	for _, stop := range req.route.stops {
		if failure != nil {
			break
		}
		tool := *stop.tool
		// A schema from a Go type is not compiled, since a handler is sure to keep it.
		if tool.output == nil && len(tool.raw.OutputSchema) > 0 && len(out.Structured) > 0 {
			_ = tool.compileOutput()
		}
		out, failure = tool.checkOutput(out, req.route.args.Filter)
	}
	if failure != nil && (failure.Kind == ErrPending || failure.Kind == ErrInvalidOutput) {
		failure.InDoubt = req.route.writes() // The work was done, but this is no outcome of it.
	}
	if failure != nil && failure.Kind == ErrPending {
		failure.Kind = ErrToolFailed
	}
	return out, failure
}
