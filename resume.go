package toolreg

import (
	"context"
	"errors"
	"slices"
)

// Resume continues a paused turn in its batch mode, and returns a new result for each
// call, in order. Give it all the results of the turn, and store the new ones in their
// place. Finished calls stay as they are, and unanswered ones stay pending without
// asking again. An answered call goes through all the checks and middleware of r, so a
// tool that is gone or has changed gives the error that a new call would get.
//
// Resume as the requester and not as the approver, since ctx supplies the journal's
// scope, the conversation and the injected values. With others, nothing runs and the call
// is [ErrDenied]. The same stored results can then be resumed as the requester.
//
// Resuming the same results again replays their writes. That holds across processes
// only with a journal. A registry without one remembers them in up to 64 MiB of memory,
// which it shares with its subsets.
//
// [Pending.Deny] and [Pending.Complete] claim the call's key as a run does. The first
// answer therefore wins, and the model is never told of a denial while another replica
// pays. Only the call that handed work on can call it off. If an answer cannot be
// recorded, the result is [ErrUnavailable], and the same results can be resumed again.
//
// A [Pending] that is damaged, is from a newer version, or has lost the call that it
// waits for is ErrUnavailable too.
func (r *Registry) Resume(ctx context.Context, results []Result) []Result {
	calls := make([]Call, len(results))
	faults := make([]string, len(results))
	soundIDs := map[string]bool{}
	mode := ParallelAllowDestructive
	for i, res := range results {
		calls[i] = Call{ID: res.CallID, Name: res.Name, echo: res.echo}
		if isFinished(&res) {
			continue
		}
		faults[i] = faultOfPause(&res, soundIDs)
		if faults[i] != "" {
			continue
		}
		p := res.Pending
		calls[i].Name = p.Call.Name
		calls[i].Args = p.Call.Args
		soundIDs[p.ID] = true
		mode = moreCareful(mode, BatchMode(slices.Index(modeKeys, p.state.Mode)))
	}

	in := newTurn(ctx, mode)
	in.id = nil // A resumed call has the key that it was paused with.
	b := r.newBatch(ctx, calls, in, nil)
	for i, req := range b.requests {
		req.sent.resumeFrom(results[i], faults[i])
	}
	r.respell(b.requests, results)
	return b.run(ctx)
}

func isFinished(res *Result) bool { return res.Pending == nil && !errors.Is(res.Err, ErrPending) }

// moreCareful returns the mode that runs less at once. A host may resume results
// that it has gathered from several turns.
func moreCareful(a, b BatchMode) BatchMode {
	care := [...]int{ParallelAllowDestructive: 0, Parallel: 1, ParallelReads: 2, SequentialStopOnError: 3}
	if care[b] > care[a] {
		return b
	}
	return a
}

// resumeFrom makes the delivery that of a stored result. fault, if set, says why
// its Pending cannot be trusted.
func (d *delivery) resumeFrom(earlier Result, fault string) {
	d.earlier = &earlier
	switch {
	case fault != "":
		d.refusal = &Error{Kind: ErrUnavailable, Message: "this call cannot be resumed: " + fault, InDoubt: earlier.Ran}
		earlier.Pending = nil
		earlier.Err = ErrPending // The call is still not finished.
	case earlier.Pending != nil:
		d.inputs = earlier.Pending.state.Inputs
	}
}

// faultOfPause says why the Pending of res cannot be trusted, or returns "".
// soundIDs holds the IDs of the sound ones that stand before it.
func faultOfPause(res *Result, soundIDs map[string]bool) string {
	switch p := res.Pending; {
	case p != nil && p.state.Version > 1:
		return "it was paused by a newer version of the host"
	case p == nil || !p.state.isSound() || p.ID == "" || p.Call.ID != res.CallID || p.Call.CutOff || !errors.Is(res.Err, ErrPending):
		return "its stored state is damaged"
	case soundIDs[p.ID]:
		return "it stands twice among the results"
	case p.state.After != "" && !soundIDs[p.state.After]:
		return "the call that it waits for is missing or damaged"
	default:
		return ""
	}
}

// standingResult returns the result of a resumed call that has nothing to do now:
// one that is finished, unanswered, or held by an earlier call.
func (req *request) standingResult() (Result, bool) {
	sent := req.sent
	if sent.earlier == nil {
		return Result{}, false
	}
	if isFinished(sent.earlier) {
		return *sent.earlier, true
	}
	p := sent.earlier.Pending
	if sent.refusal != nil || sent.heldBy == "" && p.state.isAnswered() {
		return Result{}, false
	}
	res := *sent.earlier
	res.Pending = new(*p)
	res.Pending.state.After = sent.heldBy
	res.Pending.Held = p.state.isAnswered() && !p.lacksApprovals()
	return res, true
}

// resumesWorkDone reports whether the call's write was made or begun before it was
// resumed. Whatever stops the call now cannot undo that.
func (req *request) resumesWorkDone() bool {
	p := req.resumed()
	return p != nil && (p.state.followsRun() || p.state.Answer == completed)
}
