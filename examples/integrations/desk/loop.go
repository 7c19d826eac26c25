package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/toolreg/toolreg"
)

// maxTurns is how many turns the model may take after one message.
const maxTurns = 20

// A desk is one replica. All that it knows of tickets is in the database.
type desk struct {
	logins    logins
	tickets   store
	registry  *toolreg.Registry
	providers []provider
}

// advance takes a ticket as far as it can go, and saves it after each step. Any number
// of replicas may do so at once. They all deliver the turn that was saved first, and
// the journal runs its writes once.
func (d *desk) advance(ctx context.Context, id string) (ticketView, error) {
	// A client that hangs up must not cut a refund short.
	ctx = context.WithoutCancel(ctx)
	for {
		t, err := d.tickets.find(ctx, id)
		if err != nil {
			return ticketView{}, err
		}
		if t.isAnswered() {
			return viewOf(t), nil
		}
		paused, err := d.takeStep(ctx, t)
		if err != nil {
			return ticketView{}, err
		}
		err = d.tickets.save(ctx, t)
		if errors.Is(err, errStale) {
			continue
		}
		if err != nil || paused {
			return viewOf(t), err
		}
	}
}

// takeStep runs the ticket's open turn, or else asks the model for a new one.
// It never does both, so a turn is stored before any of it runs.
func (d *desk) takeStep(ctx context.Context, t *ticket) (paused bool, err error) {
	open := slices.IndexFunc(t.steps, (*step).isOpen)
	if open >= 0 {
		err = d.runTurn(ctx, t, open)
		return t.steps[open].isOpen(), err
	}
	if t.turnsSinceMessage() >= maxTurns {
		return false, httpError{http.StatusConflict, "the model has used all its turns; send another message"}
	}
	return false, d.askModel(ctx, t)
}

// runTurn delivers the turn at one place of a ticket, and sets its results.
func (d *desk) runTurn(ctx context.Context, t *ticket, place int) error {
	s := t.steps[place]
	ctx = asUser(ctx, s.Requester) // The user so far may be an approver.
	ctx = toolreg.InConversation(ctx, t.id)
	ctx = toolreg.InTurn(ctx, fmt.Sprintf("%s/%d", t.id, place))

	var results []toolreg.Result
	if s.Results == nil {
		results = d.registry.DispatchBatch(ctx, s.Turn.Calls, toolreg.ParallelReads)
	} else {
		results = d.registry.Resume(ctx, s.Results)
	}

	// A doubt is not final, and nor is a call that could not start, as when the journal is
	// down. Neither is stored: the turn stays open, and a later delivery gets the outcome.
	for _, res := range results {
		if errors.Is(res.Err, toolreg.ErrInDoubt) {
			return httpError{http.StatusServiceUnavailable, "a write is in doubt; a supervisor must settle it at /doubts"}
		}
		if errors.Is(res.Err, toolreg.ErrUnavailable) && !res.Ran && !res.Replayed {
			return res.Err
		}
	}
	s.Results = results
	return nil
}
