package toolreg

import (
	"context"
	"slices"
	"strings"
)

// conclude makes the result of a call from what the stages returned and what has
// happened. It decides pauses and doubt, and sanitizes all that a model will read.
func conclude(ctx context.Context, req *request, out Output, failure *Error, f facts) (res Result) {
	res.CallID = req.call.ID
	res.Name = req.call.Name
	res.Output = out
	res.Ran = f.started
	res.Key = f.verdict.Key
	if f.journal == unanswered || f.journal == waiting {
		res.Key = f.keys.Home()
	}
	res.Replayed = f.isReplay()
	res.AnsweredBy = slices.Clone(f.answeredBy)
	res.echo, res.Notes = req.call.echo.forResult(req.route.args.Filter)
	res.Notes = append(res.Notes, f.notes...)

	if failure != nil && failure.Kind == ErrPending {
		res.Pending, failure = pause(ctx, req, failure, f)
	}

	way := req.exit(req.policy(f.policy))
	if failure == nil && f.source == nil && way.spares(&out) {
		way.pass(&res)
	} else {
		unusable := way.scrubStructured(&res)
		if failure == nil {
			failure = unusable
		}
		if failure != nil {
			failure = judge(req, failure, f)
		}
		req.release(ctx, way, out, &res, failure, f)
	}

	if earlier := req.sent.earlier; earlier != nil {
		res.Notes = slices.Concat(without(earlier.Notes, res.Notes), res.Notes)
		res.Ran = res.Ran || earlier.Ran && !res.Replayed
	}
	return res
}

// The words by which a failure tells the model what became of its call.
const (
	saysNotRun  = "the tool was not run"
	saysInDoubt = "may have taken effect"
	checkFirst  = ", so check before calling it again"
)

// judge returns a copy of a call's failure that says whether a write may have taken
// effect. Nothing else decides that. It may be given an error that it has returned.
func judge(req *request, failure *Error, f facts) *Error {
	e := *failure
	if e.Kind == ErrPending { // The call is not finished, so nothing is in doubt yet.
		return &e
	}
	unfinished := f.handedOn || f.lingers() || f.started && e.cutShort && !e.NoEffect
	e.InDoubt = e.InDoubt ||
		f.written ||
		req.route.writes() && unfinished ||
		req.resumesWorkDone() && (!f.answerTaken || e.cutShort)
	if e.InDoubt || f.runFailed && req.route.writes() {
		e.dropNoEffect()
	}

	switch {
	case strings.Contains(e.Message, saysInDoubt):
	case f.repeated && !e.cutShort:
		e.Message += "; an earlier attempt " + saysInDoubt
	case e.InDoubt:
		e.Message += "; it " + saysInDoubt + checkFirst
	case e.cutShort && !f.started && !strings.Contains(e.Message, saysNotRun):
		e.Message += "; " + saysNotRun
	}
	return &e
}
