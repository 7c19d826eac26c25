package toolreg

import (
	"context"
	"errors"

	"github.com/toolreg/toolreg/internal/journal"
)

// gate is the stage that pauses a checked call which needs an approval that it
// lacks, or which waits for an earlier call of its batch.
func gate(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		if req.bringsApproval() {
			req.history.approve()
		}
		if id := req.sent.turn.id; id != nil && id.id == "" && req.isKeyed() {
			return Output{}, unrecorded(errors.New("the id given to InTurn is empty"))
		}
		if req.route.needsApproval && !req.history.read().approved && !req.isTaken(ctx) {
			return Output{}, req.awaitsApproval()
		}
		if req.sent.heldBy != "" {
			return Output{}, &Error{Kind: ErrPending, Message: "it waits for an earlier call"}
		}
		return next(ctx, req)
	}
}

// bringsApproval reports whether a person has approved exactly what would run.
// A default that they were not shown voids the approval.
func (req *request) bringsApproval() bool {
	p := req.resumed()
	if p == nil || p.state.Approval != p.digest() {
		return false
	}
	filled := req.route.tool().defaultsToApprove(req.call.Args, p)
	return journal.CanonicalText(filled) == journal.CanonicalText(req.call.Args)
}

func (req *request) awaitsApproval() *Error {
	if p := req.resumed(); p != nil && p.state.Approval != "" {
		return &Error{Kind: ErrPending, Message: "it waits for approval again, as what would run is not what was approved"}
	}
	return &Error{Kind: ErrPending}
}

// Approved reports whether a person has approved the call that ctx is serving.
// Middleware that returned [ErrPending] asks it when the call is resumed.
func Approved(ctx context.Context) bool {
	req := requestFrom(ctx)
	return req != nil && req.history.read().approved
}
