package main

import (
	"encoding/json"

	"github.com/toolreg/toolreg"
)

// A ticketView is all that a client sees of a ticket. It has no results.
type ticketView struct {
	Answered bool          `json:"answered"`
	Lines    []line        `json:"lines"`
	Waiting  []waitingCall `json:"waiting,omitempty"`
}

// A line is what a person or a model said, and the tools that it called.
type line struct {
	From  string   `json:"from"`
	Text  string   `json:"text,omitempty"`
	Calls []string `json:"calls,omitempty"`
}

// A waitingCall shows a supervisor exactly what would run.
type waitingCall struct {
	ID        string          `json:"id"`
	Tool      string          `json:"tool"`
	Args      json.RawMessage `json:"args"`
	Reason    string          `json:"reason"`
	Approvals int             `json:"approvals"`
	Approvers []string        `json:"approvers,omitempty"`
}

func viewOf(t *ticket) ticketView {
	view := ticketView{Answered: t.isAnswered()}
	for _, s := range t.steps {
		view.Lines = append(view.Lines, lineOf(s))
		for _, p := range s.awaited() {
			view.Waiting = append(view.Waiting, waitingCall{
				ID:        p.ID,
				Tool:      p.Call.Name,
				Args:      json.RawMessage(p.Call.Args),
				Reason:    reasonOf(p),
				Approvals: p.Approvals,
				Approvers: p.Approvers,
			})
		}
	}
	return view
}

// reasonOf says what a call waits for. The stored reason is out of date once the call
// has all its approvals, since a result in doubt is never stored.
func reasonOf(p *toolreg.Pending) string {
	if len(p.Approvers) >= p.Approvals {
		return "it is approved, and may have run; settle it if it is in /doubts, or else continue the ticket"
	}
	return p.Reason
}

func lineOf(s *step) line {
	if s.Message != nil {
		return line{From: s.Requester.Name, Text: s.Message.Text}
	}
	said := line{From: s.Provider, Text: s.Turn.Text}
	for _, call := range s.Turn.Calls {
		said.Calls = append(said.Calls, call.Name)
	}
	return said
}
