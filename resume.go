package toolreg

import (
	"context"
	"errors"
	"slices"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/journal"
)

// Resume goes on with a paused turn, in its batch mode, and returns a new result
// for each call, in order. Finished calls stay as they are, and unanswered ones
// stay pending. One whose turn has come goes through the whole pipeline of r.
//
// Give it all the results of the turn. ctx supplies the journal's scope and
// injected values, so resume as the requester and not as the approver. Without a
// journal, resuming the same results twice runs their calls twice.
func (r *Registry) Resume(ctx context.Context, results []Result) []Result {
	calls, dispatches := make([]Call, len(results)), make([]*dispatch, len(results))
	refusals, seen, mode := make([]*Error, len(results)), map[string]bool{}, ParallelAllowDestructive
	for i, res := range results {
		calls[i] = Call{ID: res.CallID, Name: res.Name, echo: res.echo}
		p := res.Pending
		if p == nil && !errors.Is(res.Err, ErrPending) {
			continue
		}
		if fault := p.fault(&res, seen); fault != "" {
			refusals[i] = &Error{Kind: ErrUnavailable, Message: "this call cannot be resumed: " + fault, InDoubt: res.Ran}
			continue
		}
		calls[i].Name, calls[i].Args, seen[p.ID] = p.Call.Name, p.Call.Args, true
		// Results that a host has gathered from several turns get the most careful of their modes.
		care := [...]int{Parallel: 1, ParallelReads: 2, SequentialStopOnError: 3}
		if own := BatchMode(slices.Index(modeKeys, p.state.Mode)); care[own] > care[mode] {
			mode = own
		}
	}
	r.lookUp(ctx, calls, dispatches)
	for i, d := range dispatches {
		d.earlier = new(results[i])
		if p := d.earlier.Pending; refusals[i] != nil {
			d.refusal, d.earlier.Pending, d.earlier.Err = refusals[i], nil, ErrPending // unfinished, with nothing to go by
		} else if p != nil { // whatever stops it now cannot undo what has been done
			d.acted.Store(p.state.Waits == forOutcome || p.state.Waits == forReview || p.state.Answer == completed)
		}
	}
	return runBatch(ctx, dispatches, mode)
}

// fault says why the Pending of res cannot be trusted. before holds the IDs of
// the sound ones that stand before it.
func (p *Pending) fault(res *Result, before map[string]bool) string {
	switch {
	case p != nil && p.state.Version > 1:
		return "it was paused by a newer version of the host"
	case p == nil || !p.state.sound() || p.ID == "" || p.Call.ID != res.CallID || p.Call.CutOff || !errors.Is(res.Err, ErrPending):
		return "its stored state is damaged"
	case before[p.ID]:
		return "it stands twice among the results"
	case p.state.After != "" && !before[p.state.After]:
		return "the call that it waits for is missing or damaged"
	default:
		return ""
	}
}

func (s *pauseState) sound() bool {
	return s.Version == 1 && slices.Contains(modeKeys, s.Mode) &&
		(s.Waits == forTurn && s.After != "" || s.Waits == forApproval || s.Waits == forOutcome || s.Waits == forReview || s.Waits == forInput && len(s.Inputs) > 0) &&
		(s.Answer == "" || s.Answer == approved || s.concluded()) && s.concluded() == (s.Outcome != nil)
}

// resumed returns the Pending that the call is resumed from, or nil.
func (d *dispatch) resumed() *Pending {
	if d.earlier == nil {
		return nil
	}
	return d.earlier.Pending
}

// result runs a call of a batch, unless it is resumed and has nothing to do now.
func (d *dispatch) result(ctx context.Context) Result {
	switch p := d.resumed(); {
	case d.earlier != nil && p == nil && !errors.Is(d.earlier.Err, ErrPending):
		return *d.earlier
	case p != nil && d.refusal == nil && (d.after != "" || !p.state.answered()):
		res := *d.earlier
		res.Pending = new(*p)
		res.Pending.state.After, res.Pending.Held = d.after, p.state.answered()
		return res
	default:
		var o outgoing
		d.run(ctx, &o)
		return o.Result
	}
}

// reopen does what comes first for a resumed call. It reports whether that ends it.
func (v *visit) reopen(ctx context.Context, p *Pending) (out Output, err error, ended bool) { //nolint:revive // ended tells whether the others count
	if v.tool == nil || v.refusal != nil || ctx.Err() != nil {
		return out, nil, false // to be refused as any call is
	}
	out, err = guard.Run(ctx, func() (Output, error) {
		switch scope, failure := v.scope(); {
		case failure != nil:
			return Output{}, failure
		case scope != p.state.Scope:
			return Output{}, &Error{Kind: ErrDenied, Message: "this call was not resumed: it was paused under another scope"}
		case p.state.concluded():
			return v.conclude(ctx, p)
		default:
			return Output{}, nil
		}
	})
	return out, err, err != nil || p.state.concluded()
}

// conclude gives a resumed call the outcome of Deny or Complete, unless another
// answer has come first.
func (v *visit) conclude(ctx context.Context, p *Pending) (Output, error) {
	out, failure := v.checkAnswer(p.state.Outcome)
	if v.isKeyed() {
		whole, _ := v.inject(ctx, p.Call.Args)
		c, refusal := v.journalCall(p.Call.Args, whole)
		if refusal != nil {
			return Output{}, refusal
		}
		awaited := p.state.Waits == forOutcome && (!p.state.Shared || p.state.Answer == completed)
		if c.Store != nil {
			first, firstFailure, proceed := v.consult(func() (journal.Verdict, error) {
				return c.Answer(ctx, ending(failure, false), v.forJournal(out, failure), awaited)
			})
			if !proceed {
				return v.yield(ctx, p, first, firstFailure)
			}
		}
	}
	v.acted.Store(p.state.Waits == forReview)
	v.adopt(&out, failure != nil)
	return out, failure.orNil()
}

// yield returns what the journal has in place of an answer that came too late.
func (v *visit) yield(ctx context.Context, p *Pending, out Output, failure *Error) (Output, error) {
	switch ruling := v.keys().decided.Ruling; {
	case ruling == journal.Waiting:
		v.handedOn.Store(true)
	case ruling == journal.Replay && p.state.Waits != forOutcome && p.state.Waits != forReview:
		// The record may be a handler's own, which no model may read but through the middleware.
		v.acted.Store(false)
		v.approved.Store(true)
		v.replay.Store(newOutcome(out, failure.orNil()))
		v.checked.Store(&checkedArgs{args: v.call.Args})
		return v.intercept(ctx, v.middleware)
	case ruling == journal.Replay:
		v.acted.Store(p.state.Waits == forReview)
	case failure.Kind == ErrUnavailable:
		failure.Message = "this call's answer could not be recorded"
	}
	v.adopt(&out, failure != nil)
	return out, failure.orNil()
}

// checkAnswer holds the outcome of Complete to the tool's output schemas.
func (v *visit) checkAnswer(o *outcome) (Output, *Error) {
	out, failure := o.open()
	for i := 0; i < len(v.stops) && failure == nil; i++ {
		tool := *v.stops[i].tool
		if tool.output == nil && len(tool.raw.OutputSchema) > 0 && len(out.Structured) > 0 {
			_ = tool.compileOutput() // one from a Go type, which only its handler is sure to keep
		}
		out, failure = tool.checkOutput(out, v.args.Filter)
	}
	if failure != nil && (failure.Kind == ErrPending || failure.Kind == ErrInvalidOutput) {
		failure.InDoubt = v.last().effect != ReadOnly
	}
	if failure != nil && failure.Kind == ErrPending {
		failure.Kind = ErrToolFailed
	}
	return out, failure
}
