package toolreg

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// pause returns the Pending of a call whose error is ErrPending, and the error
// that the model reads. If the call cannot be paused, it returns only why.
func pause(ctx context.Context, req *request, e *Error, f facts) (*Pending, *Error) {
	scope, failure := req.sent.scope.id(ctx)
	if failure != nil {
		return nil, failure
	}
	sent := req.sent
	call := req.outerCall(f)
	p := &Pending{
		ID:    req.callID(scope.digest, journal.CanonicalText(cmp.Or(f.checkedArgs, call.Args))),
		Call:  call,
		state: pauseState{Version: 1, Mode: modeKeys[sent.turn.mode], After: sent.heldBy, Inputs: sent.inputs, Turn: jsontree.Text(req.turnID())},
	}
	p.state.ShownBy = sent.spelling.by
	p.state.Conversation = req.conversationDigest()
	p.state.Scope = scope.digest
	p.state.ExactScope = scope.several
	if earlier := req.resumed(); earlier != nil {
		p.state.Conversation = cmp.Or(earlier.state.Conversation, p.state.Conversation)
		// The call key is made from the scope of the first pause.
		p.state.Scope = earlier.state.Scope
		p.state.ExactScope = earlier.state.ExactScope
	}
	p.state.Waits = awaited(req, e, f)
	p.Call.Args = req.route.tool().pendingArgs(call.Args, p.state.Waits)
	p.given = p.Call
	p.state.Edited = req.resumed() != nil && req.resumed().isEdited()
	p.keepArgsAsSent(f)
	p.keepApprovals(f)
	p.HandedOn = p.state.followsRun()
	p.Since = req.firstPaused()
	if req.route.repeats.times > 0 {
		p.state.Repeat = req.repeatKey()
	}

	reason := reasonOf(e)
	switch p.state.Waits {
	case forInput:
		p.state.Inputs = e.question.inputs
		p.Schema = e.question.schema
		reason = e.question.text
	case forOutcome:
		p.state.Job = f.verdict.Job
		p.state.Shared = f.verdict.Ruling == journal.Waiting && !f.verdict.Own
		if req.route.tool().once != nil {
			p.state.Business = f.verdict.Key
		}
	case forTurn:
		p.Held = true
	}
	reason = cmp.Or(reason, "it waits for its "+p.state.Waits)
	p.Reason = parts.Short(reason, req.route.maxOutput, req.route.args.Filter)
	message := "this call is not finished: " + reason
	if p.state.followsRun() {
		message += "; the work has started, so do not call it again"
	} else {
		var who caller
		who, failure = req.callerOf(ctx)
		p.state.Caller = who.digest
	}
	if failure != nil {
		return nil, failure
	}
	return p, &Error{Kind: ErrPending, Message: message, Err: e.Err, paused: true}
}

// keepApprovals says which approvals a call that is paused needs, and which it has.
func (p *Pending) keepApprovals(f facts) {
	for _, r := range f.asking {
		p.state.Rules = append(p.state.Rules, r.id(r.approvals))
	}
	if p.state.Waits == forApproval {
		p.Approvals = approvalsNeeded(f.asking)
	}
	if f.approval == nil {
		return
	}
	p.state.Approval = p.digest() // The approval now covers the arguments as they were repaired.
	p.Approvers = slices.Clone(f.approval.approvers)
	if !f.approved { // Resume weighs it again, since its rules may need fewer.
		p.state.Answer = approved
	}
}

// firstPaused returns when the call was first paused, which may be now.
func (req *request) firstPaused() time.Time {
	if p := req.resumed(); p != nil && !p.Since.IsZero() {
		return p.Since
	}
	return time.Now().UTC()
}

// awaited returns what a pending call waits for. A write that may have been made
// is not made again for an approval or an input.
func awaited(req *request, e *Error, f facts) string {
	written := f.written || req.route.writes() && f.lingers()
	switch {
	case e.question != nil && (!written || req.route.last().idempotent):
		return forInput
	case f.handedOn:
		return forOutcome
	case written:
		return forReview
	case req.sent.heldBy != "" && (!req.route.needsApproval && f.asking == nil || f.taken != nil):
		return forTurn
	default:
		return forApproval
	}
}

// reasonOf returns what an error says besides that it is ErrPending.
func reasonOf(e *Error) string {
	if e.Message == string(ErrPending) {
		return ""
	}
	return strings.TrimSuffix(strings.TrimPrefix(e.Message, "pending: "), ": pending")
}

// isPauseOfAnotherCall reports whether a handler's error is the pause of calls that it made.
func (e *Error) isPauseOfAnotherCall() bool {
	_, turnIsPaused := errors.AsType[*PausedError](e)
	return e.Kind == ErrPending && (e.paused || turnIsPaused)
}
