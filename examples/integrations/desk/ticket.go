package main

import (
	"slices"

	"github.com/toolreg/toolreg"
)

// A ticket is a conversation, in no provider's format. It never leaves the server,
// since whoever can edit its results can run any tool. Clients get a ticketView.
type ticket struct {
	id      string
	version int // It is zero until the ticket is first saved.
	steps   []*step
}

// A step is a person's message, or a turn of the model with its results.
type step struct {
	// Requester wrote the message. A turn has the requester of the step before it.
	Requester user     `json:"requester"`
	Message   *message `json:"message,omitempty"`

	Provider string           `json:"provider,omitempty"`
	Turn     toolreg.Turn     `json:"turn,omitzero"`
	Results  []toolreg.Result `json:"results,omitempty"`
	// Denied holds the IDs of the pending calls that someone has denied.
	Denied []string `json:"denied,omitempty"`
}

type message struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// isOpen reports whether the step is a turn with calls that are not finished.
func (s *step) isOpen() bool {
	isPending := func(res toolreg.Result) bool { return res.Pending != nil }
	return len(s.Results) < len(s.Turn.Calls) || slices.ContainsFunc(s.Results, isPending)
}

// awaited returns the calls of the step that a supervisor can approve or deny.
func (s *step) awaited() []*toolreg.Pending {
	var calls []*toolreg.Pending
	for _, res := range s.Results {
		p := res.Pending
		if p != nil && !p.Held && !slices.Contains(s.Denied, p.ID) {
			calls = append(calls, p)
		}
	}
	return calls
}

func (t *ticket) last() *step { return t.steps[len(t.steps)-1] }

// isAnswered reports whether the model has had the last word.
func (t *ticket) isAnswered() bool {
	return t.last().Message == nil && len(t.last().Turn.Calls) == 0
}

func (t *ticket) turnsSinceMessage() int {
	turns := 0
	for _, s := range t.steps {
		turns++
		if s.Message != nil {
			turns = 0
		}
	}
	return turns
}

func (t *ticket) hasCall(id string) bool {
	return slices.ContainsFunc(t.steps, func(s *step) bool {
		return slices.ContainsFunc(s.Turn.Calls, func(call toolreg.Call) bool { return call.ID == id })
	})
}
