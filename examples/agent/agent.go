package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/toolreg/toolreg"
)

// A model answers a conversation with a Chat Completions response.
type model func(ctx context.Context, messages, tools []json.RawMessage) (json.RawMessage, error)

// A user returns nil to allow a call, or else the reason that the model will read.
type user func(ctx context.Context, call toolreg.Call) error

// An agent lets a model use the tools of a registry, while a user watches.
type agent struct {
	model          model
	user           user
	registry       *toolreg.Registry
	bindingOptions []toolreg.BindingOption
	servers        mcpServers
	show           *transcript
	maxTurns       int
}

// converse is the agent loop. It ends when the model replies without a call.
func (a agent) converse(ctx context.Context, task string) error {
	// The limit on repeats counts within a conversation, and this process has only one.
	ctx = toolreg.InConversation(ctx, "main")
	opening, err := json.Marshal(map[string]string{"role": "user", "content": task})
	if err != nil {
		return err
	}
	messages := []json.RawMessage{opening}
	a.show.says("user", task)

	for range a.maxTurns {
		binding := a.bindTools()
		reply, err := a.model(ctx, messages, binding.Tools())
		if err != nil {
			return err
		}
		turn, err := binding.ReadTurn(reply)
		if err != nil {
			return err
		}
		a.show.says("model", turn.Text)
		if len(turn.Calls) == 0 && turn.CutOff {
			return errors.New("the model's reply was cut off; the server's window or its limit on tokens may be too small")
		}
		if len(turn.Calls) == 0 {
			return nil
		}

		results := binding.DispatchBatch(ctx, turn.Calls, toolreg.ParallelReads)
		results = a.answerPauses(ctx, results)
		a.show.batch(turn.Calls, results)
		messages = append(messages, binding.WriteTurn(turn)...)
		messages = append(messages, binding.Messages(results)...)
	}
	return fmt.Errorf("the model was still calling tools after %d turns; -turns allows more", a.maxTurns)
}

// bindTools returns the tools as they are now, since an MCP server may become ready at
// any time. It also shows what has changed since the last turn.
func (a agent) bindTools() *toolreg.Binding {
	status := a.servers.status()
	binding := a.registry.For(toolreg.OpenAIChat).With(a.bindingOptions...)
	status = append(status, fmt.Sprint("Tools: ", a.registry))
	for _, warning := range slices.Concat(a.registry.Warnings(), binding.Warnings()) {
		status = append(status, "Warning: "+warning.Error())
	}
	a.show.status(status)
	return binding
}

// answerPauses puts each call that a rule has paused to the user, until none is pending.
func (a agent) answerPauses(ctx context.Context, results []toolreg.Result) []toolreg.Result {
	isPending := func(res toolreg.Result) bool { return res.Pending != nil }
	for ctx.Err() == nil && slices.ContainsFunc(results, isPending) {
		for _, res := range results {
			// A held call needs no answer. It only waits for an earlier one.
			if res.Pending == nil || res.Pending.Held {
				continue
			}
			a.show.question(res.Pending)
			if err := a.user(ctx, res.Pending.Call); err != nil {
				res.Pending.Deny(err.Error())
			} else {
				res.Pending.Approve()
			}
		}
		results = a.registry.Resume(ctx, results)
	}
	return results
}
