package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/toolreg/toolreg"
)

// A doubt is a write that may or may not have happened. Billing got its key as the
// Idempotency-Key, so a supervisor can look it up there.
type doubt struct {
	// ID names one attempt. If the write runs again and is in doubt again, it keeps
	// its key, and a finding about the first attempt must not settle the second.
	ID     string    `json:"id"`
	Key    string    `json:"key"`
	Tool   string    `json:"tool"`
	Ticket string    `json:"ticket"`
	Since  time.Time `json:"since"`
}

// listDoubts lists only the tenant's own, since the tenant is the journal's scope.
func (d *desk) listDoubts(r *http.Request) ([]doubt, error) {
	writes, err := d.registry.Unsettled(r.Context())
	doubts := []doubt{}
	for _, w := range writes {
		doubts = append(doubts, doubt{
			ID:     fmt.Sprintf("%s-%d", w.Key, w.Since.UnixMilli()),
			Key:    w.Key,
			Tool:   w.Tool,
			Ticket: path.Dir(w.TurnID), // A turn's id is TICKET/PLACE.
			Since:  w.Since,
		})
	}
	return doubts, err
}

// A finding is what became of a write. It has exactly one of its fields.
type finding struct {
	Receipt  string `json:"receipt"`   // The write happened, and the model reads this.
	NoEffect bool   `json:"no_effect"` // It did not happen, and it will run again.
}

// settleDoubt records a finding, and lets the write's ticket go on.
func (d *desk) settleDoubt(r *http.Request) (ticketView, error) {
	ctx, cancel := context.WithTimeout(r.Context(), timeToSettle)
	defer cancel()
	found, err := readBody[finding](r)
	if err != nil {
		return ticketView{}, err
	}
	if found.NoEffect == (strings.TrimSpace(found.Receipt) != "") {
		return ticketView{}, httpError{http.StatusBadRequest, `give either a "receipt" or "no_effect": true`}
	}
	doubts, err := d.listDoubts(r)
	if err != nil {
		return ticketView{}, err
	}
	i := slices.IndexFunc(doubts, func(w doubt) bool { return w.ID == r.PathValue("doubt") })
	if i < 0 {
		return ticketView{}, httpError{http.StatusNotFound, "no such write is in doubt"}
	}

	if err := d.tickets.claim(ctx, doubts[i].ID); err != nil {
		return ticketView{}, err
	}
	key := doubts[i].Key
	if found.NoEffect {
		err = d.registry.Settle(ctx, key, toolreg.Output{}, toolreg.ErrNoEffect)
	} else {
		err = d.registry.Settle(ctx, key, toolreg.Text(found.Receipt), nil)
	}
	if err != nil {
		return ticketView{}, err
	}
	slog.Info("a doubt was settled", "key", key, "by", userOf(ctx).Name, "no_effect", found.NoEffect)
	return d.advance(ctx, doubts[i].Ticket)
}
