package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/toolreg/toolreg"
)

// askModel adds the model's next turn to a ticket. It tries the providers in order.
func (d *desk) askModel(ctx context.Context, t *ticket) error {
	for _, p := range d.providers {
		turn, err := nextTurn(ctx, p, d.registry.For(p.format), t)
		if err != nil {
			slog.Warn("a provider failed", "model", p.model, "error", err)
			continue
		}
		// Some servers use the same call id in every turn, which Anthropic refuses.
		for i, call := range turn.Calls {
			if t.hasCall(call.ID) {
				turn.Calls[i].ID = rand.Text()
			}
		}
		t.steps = append(t.steps, &step{Requester: t.last().Requester, Provider: p.model, Turn: turn})
		return nil
	}
	return httpError{http.StatusServiceUnavailable, "no provider answered; try again later"}
}

// nextTurn writes the whole ticket in one provider's format, and reads the reply.
func nextTurn(ctx context.Context, p provider, binding *toolreg.Binding, t *ticket) (toolreg.Turn, error) {
	var messages []json.RawMessage
	for _, s := range t.steps {
		if s.Message != nil {
			messages = append(messages, textMessage("user", s.Message.Text))
			continue
		}
		messages = append(messages, binding.WriteTurn(s.Turn)...)
		messages = append(messages, binding.Messages(s.Results)...)
	}
	reply, err := p.complete(ctx, messages, binding.Tools())
	if err != nil {
		return toolreg.Turn{}, err
	}
	turn, err := binding.ReadTurn(reply)
	if err == nil && len(turn.Calls) == 0 && (turn.CutOff || turn.Text == "") {
		err = errors.New("the answer is empty or cut off")
	}
	return turn, err
}
