package toolreg

import (
	"cmp"
	"errors"
	"path"

	"github.com/toolreg/toolreg/internal/args"
)

// A model writes a whole batch before it has seen any result, so it deletes a file
// on the assumption that the copy before has worked. This file skips a destructive
// call whose earlier writes have not gone as planned.

// setbacks are the writes of an ordered batch that have failed or were denied.
type setbacks struct {
	read   int                 // how many of the batch's results they cover
	denied *request            // the first write that was denied; may be nil
	failed map[string]*request // by each string among their arguments
}

// skipIfUnsafe refuses the i'th call if it is destructive, and may depend on a
// setback among the calls before it that have been answered.
func (b *batch) skipIfUnsafe(i, answered int) {
	req := b.requests[i]
	if req.route.last().effect != Destructive || req.sent.refusal != nil || req.isPastRunning() {
		return
	}
	s := &b.setbacks
	for ; s.read < answered; s.read++ {
		s.add(b.requests[s.read], b.results[s.read].Err)
	}

	if s.denied != nil && !req.restsWithAPerson() {
		req.skip(s.denied.describe("was denied"))
		return
	}
	if len(s.failed) == 0 {
		return
	}
	for _, subject := range req.subjects() {
		earlier := s.failed[subject]
		if earlier != nil {
			req.skip(earlier.describe("had one of the same arguments and failed"))
			return
		}
	}
}

// add notes how a call has ended. One to an unknown tool may have been meant as a write.
func (s *setbacks) add(req *request, err error) {
	isRead := req.route.tool() != nil && !req.route.writes()
	if err == nil || isRead || errors.Is(err, ErrPending) {
		return
	}
	if errors.Is(err, ErrDenied) {
		s.denied = cmp.Or(s.denied, req)
		return
	}
	if s.failed == nil {
		s.failed = map[string]*request{}
	}
	for _, subject := range req.subjects() {
		s.failed[subject] = cmp.Or(s.failed[subject], req)
	}
}

// subjects returns the strings among the call's arguments, with one spelling for
// "./a.txt" and "a.txt".
func (req *request) subjects() []string {
	subjects := args.Strings(req.sent.call.Args)
	for i, s := range subjects {
		subjects[i] = path.Clean(s)
	}
	return subjects
}

// isPastRunning reports whether a resumed call will not start its handler in any case.
func (req *request) isPastRunning() bool {
	if req.sent.earlier == nil {
		return false
	}
	p := req.resumed()
	return p == nil || p.state.hasOutcome() || p.state.followsRun()
}

// restsWithAPerson reports whether a person has approved the call, or must before it runs.
func (req *request) restsWithAPerson() bool {
	if req.route.needsApproval {
		return true
	}
	p := req.resumed()
	if p == nil {
		return false
	}
	isAsked := p.state.Waits == forApproval && p.state.Answer == ""
	return isAsked || p.state.Approval == p.digest()
}
