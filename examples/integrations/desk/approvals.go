package main

import (
	"net/http"

	"github.com/toolreg/toolreg"
)

// A client sends only its decision. The call comes from the database, and the name
// from the login.

func (d *desk) approve(r *http.Request) (ticketView, error) {
	return d.decide(r, func(_ *step, p *toolreg.Pending) {
		p.ApproveAs(userOf(r.Context()).Name)
	})
}

func (d *desk) deny(r *http.Request) (ticketView, error) {
	return d.decide(r, func(s *step, p *toolreg.Pending) {
		p.DenyAs(userOf(r.Context()).Name, "a supervisor said no")
		s.Denied = append(s.Denied, p.ID) // A later approval would replace the denial.
	})
}

// decide stores a decision before it acts on it, so that a crash loses none.
func (d *desk) decide(r *http.Request, answer func(*step, *toolreg.Pending)) (ticketView, error) {
	id := r.PathValue("ticket")
	err := d.tickets.update(r.Context(), id, func(t *ticket) error {
		for _, s := range t.steps {
			for _, p := range s.awaited() {
				if p.ID == r.PathValue("call") {
					answer(s, p)
					return nil
				}
			}
		}
		return httpError{http.StatusNotFound, "no such call waits for a decision"}
	})
	if err != nil {
		return ticketView{}, err
	}
	return d.advance(r.Context(), id)
}
