// Package tooltemporal runs the calls of a model's turn on any number of Temporal
// workers, which share a journal, and waits for people's decisions between them.
package tooltemporal

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/toolreg/toolreg"
)

const (
	// Workflow takes a [Turn] and returns a []toolreg.Result: one for each call, in
	// order and finished, even if it is canceled.
	Workflow = "toolreg.turn"
	// PendingQuery returns a []toolreg.Pending, which is empty unless the turn waits.
	PendingQuery = "toolreg.pending"
	// DecisionSignal takes a [Decision].
	DecisionSignal = "toolreg.decision"
)

// A Turn is the input of [Workflow].
type Turn struct {
	ID              string // for [toolreg.InTurn]; default the ID of the workflow's first run
	Conversation    string // for [toolreg.InConversation]; rules with After or Beyond need it
	Calls           []toolreg.Call
	Mode            toolreg.BatchMode
	AttemptTimeout  time.Duration // for a worker to finish the turn or pause it; default 15 minutes
	LostAfter       time.Duration // the silence after which a worker counts as lost; default 30 seconds
	ApprovalTimeout time.Duration // from the first pause until all that waits is given up; default 24 hours
}

// A Decision answers one pending call. With none of Approved, Input and Output, it denies.
type Decision struct {
	ID       string // of the Pending
	Approved bool
	By       string          // who approves or denies; a rule that asks for several people needs it
	Reason   string          // what the model reads of a denial
	Input    json.RawMessage `json:",omitempty"` // for [toolreg.Ask]
	Output   *string         // of work that was done elsewhere
}

func runTurn(ctx workflow.Context, turn Turn) ([]toolreg.Result, error) {
	var waiting []*toolreg.Pending
	if err := workflow.SetQueryHandler(ctx, PendingQuery, func() ([]*toolreg.Pending, error) { return waiting, nil }); err != nil {
		return nil, err
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: cmp.Or(turn.AttemptTimeout, 15*time.Minute),
		HeartbeatTimeout:    cmp.Or(turn.LostAfter, 30*time.Second),
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 3}, // the journal makes a retry safe
		WaitForCancellation: true,                                      // the worker knows which calls ran
	})
	turn.ID = cmp.Or(turn.ID, workflow.GetInfo(ctx).FirstRunID)

	var results []toolreg.Result
	if err := workflow.ExecuteActivity(ctx, dispatchActivity, turn).Get(ctx, &results); err != nil {
		for _, call := range turn.Calls { // their own policies are unknown, and none is stronger
			results = append(results, failed(toolreg.Result{CallID: call.ID, Name: call.Name, Sanitization: toolreg.Quarantine}, lost(err)))
		}
	}
	deadline := workflow.Now(ctx).Add(cmp.Or(turn.ApprovalTimeout, 24*time.Hour))
	for waiting = pending(results); waiting != nil; waiting = pending(results) {
		if awaitDecision(ctx, results, deadline) != nil {
			giveUp(results, canceled)
			continue
		}
		waiting = nil
		var resumed []toolreg.Result
		if err := workflow.ExecuteActivity(ctx, resumeActivity, results, turn.Conversation).Get(ctx, &resumed); err != nil {
			giveUp(results, lost(err))
			continue
		}
		results = resumed
	}
	return results, nil
}

func pending(results []toolreg.Result) (all []*toolreg.Pending) {
	for _, res := range results {
		if res.Pending != nil {
			all = append(all, res.Pending)
		}
	}
	return all
}

// awaitDecision records one decision in results, or at the deadline ends each call that needs one.
func awaitDecision(ctx workflow.Context, results []toolreg.Result, deadline time.Time) error {
	signals, waiting := workflow.GetSignalChannel(ctx, DecisionSignal), pending(results)
	for workflow.Now(ctx).Before(deadline) {
		// ReceiveWithTimeout would panic on a signal that is not a Decision.
		if _, err := workflow.AwaitWithTimeout(ctx, deadline.Sub(workflow.Now(ctx)), func() bool { return signals.Len() > 0 }); err != nil {
			return err
		}
		var d Decision
		signals.ReceiveAsync(&d)
		switch i := slices.IndexFunc(waiting, func(p *toolreg.Pending) bool { return p.ID == d.ID }); {
		case i < 0:
			continue
		case d.Input != nil:
			if err := waiting[i].Provide(d.Input); err != nil {
				workflow.GetLogger(ctx).Warn("the input was refused", "error", err)
				continue
			}
		case d.Output != nil:
			waiting[i].Complete(toolreg.Text(*d.Output), nil)
		case d.Approved:
			waiting[i].ApproveAs(d.By)
		default:
			waiting[i].DenyAs(d.By, d.Reason)
		}
		return nil
	}
	for _, res := range results {
		switch p := res.Pending; {
		case p == nil || p.Held:
		case res.Ran && p.Schema == nil: // its handler has handed the work on
			p.Complete(toolreg.Output{}, &toolreg.Error{Kind: toolreg.ErrTimeout, Message: "no result came in time" + check, InDoubt: true})
		default:
			p.Deny("the call was not approved in time")
		}
	}
	return nil
}
