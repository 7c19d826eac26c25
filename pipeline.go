package toolreg

import (
	"context"
	"slices"
	"time"
)

// A stage does one job for a call. It ends the call, or hands it to the stage
// inside it. What a stage has learnt goes inward in a copy of the request, and
// what has happened goes into the request's history.
//
// The error that a stage gets back is its own to change.
type stage func(context.Context, *request) (Output, *Error)

// An arrival says how a call has come. Some stages are only for some arrivals.
type arrival uint8

const (
	unkeyed arrival = iota
	inTurn          // under InTurn, which gives the call a key
	resumed         // from a stored result, whose key it has
	arrivals
)

// pipeline lists the stages of a route, outermost first, and returns them as one.
// It leaves out those that the route and the arrival do not need.
//
// [Registry.resolve] has chosen the route by then, since a batch must know each
// tool's effect before it starts a call. [request.answer] puts the first
// registry's observers around the whole.
func (rt *route) pipeline(how arrival) stage {
	var stages stageList
	stages.addIf(rt.mayHaveKey(how), recall)
	stages.addIf(rt.repeats.times > 0, limitRepeats)
	stages.add(refuse)
	stages.addIf(rt.counts(), countAnswer)
	stages.addIf(how == resumed, tellOfEdit)
	stages.addIf(how == resumed, resume)
	stages.add(check)
	stages.addIf(rt.remembers(), restore)
	stages.addIf(rt.hasRules(), enforce)
	stages.add(gate)
	stages.addIf(rt.stops[0].middleware != nil, intercept)
	for _, inner := range rt.stops[1:] {
		stages.add(enterRegistry)
		stages.addIf(inner.observers != nil, observeInner)
		stages.add(check)
		stages.addIf(inner.middleware != nil, intercept)
	}
	stages.add(attempt)
	stages.addIf(rt.injects(), inject)
	stages.addIf(rt.hasKey(how), record)
	stages.addIf(rt.counts(), count)
	return stages.around(runHandler)
}

// A stageList holds the functions that each put one stage around the next.
type stageList []func(next stage) stage

func (l *stageList) add(wrap func(next stage) stage) { *l = append(*l, wrap) }

func (l *stageList) addIf(needed bool, wrap func(next stage) stage) {
	if needed {
		l.add(wrap)
	}
}

func (l *stageList) around(innermost stage) stage {
	whole := innermost
	for _, wrap := range slices.Backward(*l) {
		whole = wrap(whole)
	}
	return whole
}

// stages returns the pipeline of the request, which its route keeps.
func (req *request) stages() stage {
	how := req.arrival()
	return req.route.pipelines[how].get(func() stage { return req.route.pipeline(how) })
}

// answer takes a request through the pipeline and returns its result. Every way
// in that gives a Result ends here.
func (req *request) answer(ctx context.Context) Result {
	if req.stop().observers != nil {
		return observe(ctx, req, req.runStages)
	}
	return req.runStages(ctx, time.Now())
}

// runStages is answer without the observers.
func (req *request) runStages(ctx context.Context, began time.Time) (res Result) {
	out, failure := req.stages()(ctx, req)
	res = conclude(ctx, req, out, failure, req.history.close())
	res.Duration = time.Since(began)
	req.sent.parent.noteErrorOfCall(res.Err, req.call.Name, req.sent.way)
	return res
}
