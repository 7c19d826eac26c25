package tooltemporal

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/toolreg/toolreg"
)

const dispatchActivity, resumeActivity = "toolreg.dispatch", "toolreg.resume"

// Register makes w run [Workflow], and serve its calls from registry. Destructive calls
// with valid arguments wait for a decision. A resumed call meets the tools of the
// worker that resumes it, so one that a deploy has made destructive waits too.
//
// Every worker must have the same journal. A registry that has its own keeps it, and
// one with [toolreg.Once], or with rules that use After or Beyond, needs its own.
func Register(w worker.Registry, registry *toolreg.Registry, journal toolreg.Journal) {
	rules := []toolreg.Option{toolreg.WithJournal(journal, nil), toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"effect:destructive"}})}
	w.RegisterWorkflowWithOptions(runTurn, workflow.RegisterOptions{Name: Workflow})
	w.RegisterActivityWithOptions(func(ctx context.Context, turn Turn) ([]toolreg.Result, error) {
		ctx = toolreg.InConversation(ctx, turn.Conversation)
		return attempt(ctx, func() []toolreg.Result {
			return registry.Subset(nil, rules...).DispatchBatch(toolreg.InTurn(ctx, turn.ID), turn.Calls, turn.Mode)
		})
	}, activity.RegisterOptions{Name: dispatchActivity})
	w.RegisterActivityWithOptions(func(ctx context.Context, paused []toolreg.Result, conversation string) ([]toolreg.Result, error) {
		ctx = toolreg.InConversation(ctx, conversation)
		return attempt(ctx, func() []toolreg.Result { return registry.Subset(nil, rules...).Resume(ctx, paused) })
	}, activity.RegisterOptions{Name: resumeActivity})
}

// attempt tells the server that the worker is alive, for as long as run takes.
func attempt(ctx context.Context, run func() []toolreg.Result) ([]toolreg.Result, error) {
	done := make(chan []toolreg.Result)
	go func() { done <- run() }()
	for ticks := time.Tick(activity.GetInfo(ctx).HeartbeatTimeout / 4); ; {
		select {
		case <-ticks:
			activity.RecordHeartbeat(ctx)
		case results := <-done:
			if cause := context.Cause(ctx); cause != nil && !temporal.IsCanceledError(cause) {
				return nil, cause // the worker is stopping or out of time, so another takes over
			}
			return fit(results)
		}
	}
}
