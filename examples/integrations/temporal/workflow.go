// Package tooltemporal runs the calls of a model's turn on any number of Temporal
// workers, which share a journal, and waits for people's decisions between them.
//
// If a worker is lost, stopped or out of time, another starts again from the last
// pause. Reads run again, so they may see the turn's later writes. A finished write
// gives its stored outcome, and one that is still running is waited for, up to a
// minute. Once the 8-second lease of a lost write has lapsed, it runs again if it is
// idempotent, and is otherwise in doubt. In the ordered modes, the calls after such a
// doubt are skipped. After three attempts, each call that was unfinished at the last
// pause is [toolreg.ErrUnavailable] and in doubt.
//
// A worker that is cut off rather than dead carries on until a heartbeat fails. While
// it can reach the journal, the next worker waits for its write.
//
// Results pass through JSON, so an error's cause stays on the worker. The workflow
// builds some results itself, for calls that were lost, too large, or canceled while
// they waited. Those have fixed text, under the tool's policy or, if no worker has
// answered, [toolreg.Quarantine]. Observers do not see them.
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

// A Turn is the input of [Workflow]. Its ID names the model's reply, so a second
// workflow with the same ID and calls repeats no write. Conversation is set at dispatch
// and at each resume, and [toolreg.WithMaxRepeats] needs it too. The default Mode is
// [toolreg.ParallelReads].
//
// At ApprovalTimeout, a call that still needs an answer is denied, and work that was
// handed on is [toolreg.ErrTimeout] and in doubt.
type Turn struct {
	ID              string // for [toolreg.InTurn]; default the ID of the workflow's first run
	Conversation    string // for [toolreg.InConversation]; rules with After or Beyond need it
	Calls           []toolreg.Call
	Mode            toolreg.BatchMode
	AttemptTimeout  time.Duration // for a worker to finish the turn or pause it; default 15 minutes
	LostAfter       time.Duration // the silence after which a worker counts as lost; default 30 seconds
	ApprovalTimeout time.Duration // from the first pause until all that waits is given up; default 24 hours
}

// A Decision answers one pending call, in any order. With none of Approved, Input and
// Output, it denies the call. The model reads Reason, sanitized, redacted and capped
// like any other error.
//
// By is taken on trust, and comes back in the result's AnsweredBy. Under a rule that
// asks for two approvals, the call stays pending until two decisions with different
// names have approved it.
//
// A decision changes nothing if it is for no pending call, or if its Input breaks the
// schema.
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
