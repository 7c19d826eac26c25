package toolreg

import (
	"context"
	"encoding/json"

	"github.com/toolreg/toolreg/internal/args"
)

// Call runs a tool from Func that the host, or a tool of the host's, calls directly.
// Its output and its error come back as they are: not sanitized, and not joined.
func (t *typedTool) Call(ctx context.Context, text json.RawMessage) (out Output, err error) {
	e, failure := t.compiled()
	if failure != nil {
		return Output{}, failure
	}
	caller := requestFrom(ctx)
	call := Call{Name: t.def.Name, Args: string(text)}
	rules := directRules(caller)

	// The registry of a wrapper takes over the options that the definition tells it of.
	takenOver := caller != nil && caller.stop().tool != nil && caller.stop().tool.wrapped == e
	if t.def.extras != nil && !takenOver {
		out, err = e.callThroughStages(ctx, call, rules)
	} else {
		out, err = e.callAlone(ctx, call, rules, caller)
	}
	caller.noteErrorOfCall(err, e.raw.Name, byFuncTool)
	return out, err
}

// directRules returns the rules for the arguments of a direct call. Within
// another call, that one's secrets hold too, and so does a higher limit.
func directRules(caller *request) args.Rules {
	rules := args.Rules{MaxBytes: defaults.maxArgsBytes, Filter: withSecretsOf(caller, defaults.filter())}
	if caller == nil {
		return rules
	}
	if limit := caller.route.args.MaxBytes; limit <= 0 || limit > rules.MaxBytes {
		rules.MaxBytes = limit
	}
	return rules
}

// callAlone checks a call and runs it, on the caller's goroutine.
func (e *entry) callAlone(ctx context.Context, call Call, rules args.Rules, caller *request) (Output, error) {
	var checked checkedArgs
	var failure *Error
	if e.injected != nil {
		checked, failure = e.checkBehindWrapper(call, rules, caller.run)
	} else {
		checked, failure = e.check(call, rules)
	}
	if failure != nil {
		return Output{}, failure
	}
	return e.run(ctx, checked.decoded, rules.Filter)
}

// callThroughStages runs a tool that has Use or Inject. Within another call it is a
// part of that one, and has its approval, its key and the answers to its questions.
func (e *entry) callThroughStages(ctx context.Context, call Call, rules args.Rules) (Output, error) {
	if e.once != nil {
		return Output{}, &Error{Kind: ErrUnavailable, Tool: e.raw.Name,
			Message: "this call was not run: the tool has Once, and so runs only in a registry with a journal"}
	}
	tool := *e
	tool.clean = tool.raw
	tool.rules = rules.Filter.Rules
	tool.raw.Timeout = 0
	s := *defaults
	s.maxArgsBytes = rules.MaxBytes
	serving, _ := CallFrom(ctx)
	call.ID = serving.ID

	req := newRequest(ctx, target{call: call, route: newRoute(&s, &tool, tool.raw.Sanitization), way: byFuncTool}, new(turn))
	if parent := req.sent.parent; parent != nil {
		req.history.countQuestions(parent.countQuestions(0))
		if parent.history.read().approved {
			req.history.approve()
		}
	}

	out, failure := req.stages()(ctx, req)
	f := req.history.close()
	if failure == nil {
		return out, nil
	}
	failure = judge(req, failure, f)
	if failure.Kind == ErrPending && !f.handedOn && failure.question == nil {
		failure.paused = true // Its middleware has paused it, and no one can resume it.
	}
	return out, failure
}
