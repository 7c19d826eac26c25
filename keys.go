package toolreg

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// isKeyed reports whether the call is a write that has a key.
func (req *request) isKeyed() bool { return req.route.hasKey(req.arrival()) }

// hasKey reports whether a call that arrives so is a write that has a key.
func (rt *route) hasKey(how arrival) bool {
	return rt.writes() && (how != unkeyed || rt.tool().once != nil)
}

// mayHaveKey is hasKey, but allows that an unknown name was a write's in an earlier delivery.
func (rt *route) mayHaveKey(how arrival) bool {
	return rt.hasKey(how) || rt.tool() == nil && how != unkeyed
}

// store returns the journal that keeps the call's keys, or nil. A registry that was
// given none remembers resumed calls by itself.
func (req *request) store() Journal {
	rt := req.route
	if rt.journal == nil && req.sent.earlier != nil {
		return rt.last().settings.ownJournal
	}
	return rt.journal
}

// journalName returns the tool's name in the registry whose journal serves the call.
func (req *request) journalName() string {
	if tool := req.route.journalTool(); tool != nil {
		return tool.raw.Name
	}
	return req.sent.call.Name
}

// callID returns what names the call until it is finished.
func (req *request) callID(scope, canonicalArgs string) string {
	if p := req.resumed(); p != nil {
		return p.ID
	}
	turn := req.sent.turn.id
	if turn == nil || turn.id == "" {
		return req.history.randomID()
	}
	place := strconv.Itoa(req.sent.place)
	first := journal.Digest("id", scope, turn.id, place, req.journalName(), canonicalArgs)[:32]
	if n := turn.callsBefore(first, req.sent.call); n > 0 {
		return journal.Digest("id", first, strconv.Itoa(n))[:32]
	}
	return first
}

// keyArgs are the arguments that a call's keys are made from.
type keyArgs struct {
	shown   string // as the model knows them
	whole   string // with the injected values; "" if those cannot be had
	checked bool   // the tool has accepted them
}

// withRunsValues returns checked arguments with the values that were injected for this run.
// The run's own arguments will not do for a key, since restore may have changed them.
func (req *request) withRunsValues(checked string) string {
	if req.run.injected == nil {
		return checked
	}
	doc, _ := jsontree.Parse(checked) // They have been checked.
	for _, property := range req.route.tool().injected {
		doc.Set(property, cmp.Or(req.run.injected.Get(property), jsontree.NewNull()))
	}
	return doc.String()
}

// journalCall works out the keys of a call. Its Store is nil if there is no journal
// to keep them.
func (req *request) journalCall(ctx context.Context, args keyArgs) (*journal.Call, *Error) {
	rt := req.route
	if rt.journal == nil && slices.ContainsFunc(rt.stops, func(s stop) bool { return s.settings.wantsJournal }) {
		return nil, unrecordable("the journal given to WithJournal is nil")
	}
	scope, failure := req.sent.scope.id(ctx)
	if failure != nil {
		return nil, failure
	}
	c := &journal.Call{
		Store:      req.store(),
		Idempotent: rt.last().idempotent,
		About:      req.about(scope.digest),
		Enclosing:  req.enclosingJobs(),
		OnWait:     req.history.waitForTwin,
	}

	// A default that changes between two deliveries must not change the call key.
	sent := journal.CanonicalText(args.shown)
	c.Keys.Call = req.callKey(scope.digest, sent)
	former := c.Keys
	if scope.former != scope.digest {
		former.Call = req.callKey(scope.former, sent)
	}
	if args.checked {
		now, before := req.describeWrite(scope, args, sent)
		c.Keys.Business = now.business
		former.Business = before.business
		c.Digests = without(slices.Compact([]string{now.digest, before.digest}), []string{""})
	}

	switch p := req.resumed(); {
	case p != nil && p.state.Waits == forOutcome:
		c.Keys.Business = p.state.Business
	case p != nil && p.state.Waits == forReview: // The run has its record, and the answer gets another.
		c.Keys = journal.Keys{Call: journal.Digest("review", p.state.Scope, p.ID)}
	case former != c.Keys:
		if former.Call == c.Keys.Call {
			former.Call = ""
		}
		c.Former = []journal.Keys{former}
	}
	return c, nil
}

// callKey returns "" for a call that has none.
func (req *request) callKey(scope, canonicalArgs string) string {
	if req.arrival() == unkeyed {
		return ""
	}
	if p := req.resumed(); p != nil {
		scope = p.state.Scope
	}
	return journal.Digest("call", scope, req.callID(scope, canonicalArgs))
}

// about returns what an operator is told of the call's write.
func (req *request) about(scope string) journal.About {
	rt := req.route
	return journal.About{
		Scope:  scope,
		Tool:   req.sent.call.Name,
		TurnID: req.turnID(),
		CallID: scrub.Clip(rt.redact(req.sent.call.ID), maxNameBytes),
	}
}

// turnID returns the id that was given to InTurn when the call first came, or "".
func (req *request) turnID() string {
	if p := req.resumed(); p != nil {
		return string(p.state.Turn)
	}
	if turn := req.sent.turn.id; turn != nil {
		return turn.id
	}
	return ""
}

// enclosingJobs returns the jobs that the call's ancestors are running.
func (req *request) enclosingJobs() (jobs []string) {
	for parent := req.sent.parent; parent != nil; parent = parent.sent.parent {
		if f := parent.history.read(); f.verdict.Ruling == journal.Free && f.verdict.Job != "" {
			jobs = append(jobs, f.verdict.Job)
		}
	}
	return jobs
}
