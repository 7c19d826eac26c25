package toolreg

import (
	"cmp"
	"errors"
	"path"
	"strings"

	"github.com/toolreg/toolreg/internal/args"
)

// A model writes a whole batch before it has seen any result, so it deletes a file
// on the assumption that the copy before has worked. This file skips a destructive
// call whose earlier writes have not gone as planned.

// setbacks are the writes of an ordered batch that have failed or were denied.
type setbacks struct {
	read    int                 // how many of the batch's results they cover
	denied  *request            // the first write that was denied; may be nil
	failed  map[string]*request // by each of their subjects
	folders map[string]*request // the same, by each folder that holds a subject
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
		earlier = s.failedOnPathOf(subject)
		if earlier != nil {
			req.skip(earlier.describe("failed, and one of the two has a path inside the other's"))
			return
		}
	}
}

// failedOnPathOf returns a failed write with a path inside subject, or with a folder that holds it, or nil.
func (s *setbacks) failedOnPathOf(subject string) *request {
	earlier := s.folders[subject]
	for _, folder := range foldersOf(subject) {
		earlier = cmp.Or(earlier, s.failed[folder])
	}
	return earlier
}

// maxFolders keeps the work for a long text with many slashes linear.
const maxFolders = 32

// foldersOf returns "a" and "a/b" for "a/b/c.txt". A text of several lines is no path.
func foldersOf(subject string) (folders []string) {
	if strings.Contains(subject, "\n") {
		return nil
	}
	for i := 1; i < len(subject) && len(folders) < maxFolders; i++ {
		if subject[i] == '/' {
			folders = append(folders, subject[:i])
		}
	}
	return folders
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
		s.folders = map[string]*request{}
	}
	for _, subject := range req.subjects() {
		s.failed[subject] = cmp.Or(s.failed[subject], req)
		for _, folder := range foldersOf(subject) {
			s.folders[folder] = cmp.Or(s.folders[folder], req)
		}
	}
}

// subjects returns the strings and ids among the call's arguments, with one spelling for
// "./a.txt", `.\a.txt` and "a.txt".
func (req *request) subjects() []string {
	subjects := args.Subjects(req.sent.call.Args)
	for i, s := range subjects {
		subjects[i] = path.Clean(strings.ReplaceAll(s, `\`, "/"))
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
