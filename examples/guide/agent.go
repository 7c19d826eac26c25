package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/toolreg/toolreg"
)

// An Agent is the loop as it stands after the guide's last step.
type Agent struct {
	model    Model
	registry *toolreg.Registry
	confirm  func(call toolreg.Call, reason string) bool // asks a person
}

// converse answers the messages of one conversation.
func (a Agent) converse(ctx context.Context, conversationID string, messages []json.RawMessage) (string, error) {
	ctx = toolreg.InConversation(ctx, conversationID)
	for range 20 {
		binding := a.registry.For(toolreg.OpenAIChat)
		reply, err := a.model.Complete(ctx, messages, binding.Tools())
		if err != nil {
			return "", err
		}
		turn, err := binding.ReadTurn(reply)
		if err != nil || len(turn.Calls) == 0 {
			return turn.Text, err
		}
		turnID := fmt.Sprint(conversationID, "/", len(messages))
		results := binding.DispatchBatch(toolreg.InTurn(ctx, turnID), turn.Calls, toolreg.ParallelReads)
		results = decide(ctx, a.registry, results, a.confirm)
		messages = append(messages, binding.WriteTurn(turn)...)
		messages = append(messages, binding.Messages(results)...)
	}
	return "", errors.New("the model is still calling tools after 20 turns")
}

// decide puts each pending call to a person, and returns the finished results.
func decide(ctx context.Context, registry *toolreg.Registry, results []toolreg.Result, confirm func(toolreg.Call, string) bool) []toolreg.Result {
	for slices.ContainsFunc(results, func(res toolreg.Result) bool { return res.Pending != nil }) {
		for _, res := range results {
			switch p := res.Pending; {
			case p == nil || p.Held: // There is nothing to ask about this call.
			case confirm(p.Call, p.Reason):
				p.Approve()
			default:
				p.Deny("the operator said no")
			}
		}
		results = registry.Resume(ctx, results)
	}
	return results
}
