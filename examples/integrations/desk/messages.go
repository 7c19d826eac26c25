package main

import (
	"net/http"
	"strings"
)

// addMessage opens a ticket or adds to one. The client gives each message an id,
// so that one which is delivered twice is stored once.
func (d *desk) addMessage(r *http.Request) (ticketView, error) {
	id := r.PathValue("ticket")
	m, err := readBody[message](r)
	if err != nil {
		return ticketView{}, err
	}
	if m.ID == "" || strings.TrimSpace(m.Text) == "" {
		return ticketView{}, httpError{http.StatusBadRequest, `a message needs an "id" and a "text"`}
	}
	err = d.tickets.update(r.Context(), id, func(t *ticket) error {
		return t.addOnce(userOf(r.Context()), m)
	})
	if err != nil {
		return ticketView{}, err
	}
	return d.advance(r.Context(), id)
}

func (t *ticket) addOnce(from user, m message) error {
	for _, s := range t.steps {
		if s.Message == nil || s.Message.ID != m.ID {
			continue
		}
		if s.Message.Text != m.Text {
			return httpError{http.StatusConflict, "another message of this ticket has that id"}
		}
		return nil
	}
	t.steps = append(t.steps, &step{Requester: from, Message: &m})
	return nil
}

// continueTicket goes on after a crash or an outage.
func (d *desk) continueTicket(r *http.Request) (ticketView, error) {
	return d.advance(r.Context(), r.PathValue("ticket"))
}

func (d *desk) showTicket(r *http.Request) (ticketView, error) {
	t, err := d.tickets.find(r.Context(), r.PathValue("ticket"))
	if err != nil {
		return ticketView{}, err
	}
	return viewOf(t), nil
}
