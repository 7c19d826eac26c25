package toolreg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/journal"
)

// gate is the stage that pauses a checked call which needs an approval that it
// lacks, or which waits for an earlier call of its batch.
func gate(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		if id := req.sent.turn.id; id != nil && id.id == "" && req.isKeyed() {
			return Output{}, unrecordable("the id given to InTurn is empty")
		}
		if waiting := req.weighApproval(); waiting != nil && !req.isTaken(ctx) {
			return Output{}, waiting
		}
		if req.sent.heldBy != "" {
			return Output{}, &Error{Kind: ErrPending, Message: "it waits for an earlier call"}
		}
		return next(ctx, req)
	}
}

// An approval is what people have given for exactly the call that would run.
type approval struct {
	approvers []string // each once; none after a nameless Approve
	rules     []string // the ids of the rules that applied when they were asked
	needed    int      // how many people were needed then
}

// wasAskedBy reports whether those who approved were told of a rule. It may have
// needed another number of people then.
func (a *approval) wasAskedBy(r *rule) bool {
	return slices.Contains(a.rules, r.id(r.approvals)) || slices.Contains(a.rules, r.id(a.needed))
}

// lifts reports whether the approval, which may be nil, lets a call run that a rule applies to.
func (a *approval) lifts(r *rule) bool {
	return a != nil && !r.refuses && a.wasAskedBy(r) && max(len(a.approvers), 1) >= r.approvals
}

// approvalsNeeded returns how many people must approve a call that these rules ask about.
func approvalsNeeded(asking []*rule) int {
	needed := 1
	for _, r := range asking {
		needed = max(needed, r.approvals)
	}
	return needed
}

// weighApproval records the approval that the call brings. It returns the call's pause
// if that is not all that it needs.
func (req *request) weighApproval() *Error {
	given := req.broughtApproval()
	if given == nil && !req.route.mayAsk() {
		return nil
	}
	asking := req.history.read().asking
	var why string
	switch p := req.resumed(); {
	case given == nil && asking == nil && !req.route.needsApproval:
		return nil
	case given == nil && p != nil && p.state.Approval != "":
		why = "it waits for approval again, as what would run is not what was approved"
	case given == nil:
	case slices.ContainsFunc(asking, func(r *rule) bool { return !given.wasAskedBy(r) }):
		why = "it waits for approval again, as another rule applies now"
	case slices.ContainsFunc(asking, func(r *rule) bool { return !given.lifts(r) }):
		req.history.setApproval(given, false)
		why = fmt.Sprintf("it waits for the approval of %d different people, and has that of %d", approvalsNeeded(asking), len(given.approvers))
	default:
		req.history.setApproval(given, true)
		return nil
	}
	return &Error{Kind: ErrPending, Message: strings.Trim(why+"; "+reasonsOf(asking), "; ")}
}

// broughtApproval returns the approval of exactly what would run, or nil. A default
// that a person was not shown voids it.
func (req *request) broughtApproval() *approval {
	p := req.resumed()
	if p == nil || p.state.Approval != p.digest() {
		return req.sent.approval
	}
	filled := req.route.tool().defaultsToApprove(req.call.Args, p)
	if journal.CanonicalText(filled) != journal.CanonicalText(req.call.Args) {
		return nil
	}
	return &approval{approvers: distinctNames(p.Approvers), rules: p.state.Rules, needed: p.Approvals}
}

// distinctNames returns each name once, as it first stands. Letter case and the spaces
// around a name do not make another person.
func distinctNames(names []string) (distinct []string) {
	for _, name := range names {
		name = strings.TrimSpace(name)
		isSame := func(other string) bool { return strings.EqualFold(name, other) }
		if name != "" && !slices.ContainsFunc(distinct, isSame) {
			distinct = append(distinct, name)
		}
	}
	return distinct
}

// Approved reports whether a person has approved the call that ctx is serving.
// Middleware that returned [ErrPending] asks it when the call is resumed.
func Approved(ctx context.Context) bool {
	req := requestFrom(ctx)
	return req != nil && req.history.read().approved
}
