package toolreg

import "context"

// Dispatch runs one call and returns its result, whatever the model sent and whatever the
// tool does. A [Destructive] call runs like any other.
//
// It looks the name up, byte for byte, checks the arguments, and runs the middleware and the
// handler. It then removes hidden characters from the output, redacts it, escapes its control
// tokens, caps it, and puts it in any envelope. A tool from [Registry.Get] or [Registry.Tools]
// takes the same steps.
//
// A typed tool refuses a key that its struct has no field for, even where a [TypeSchema] or
// an [Edit] has left the schema open. It lets pass a const, and a property that an Edit or a
// JSONSchema method has added for others to read.
//
// When ctx ends, Dispatch returns at once, even if the handler carries on. The exception is
// a result that the handler has returned in time. Writing and sanitizing that takes linear
// time, and is not interrupted.
func (r *Registry) Dispatch(ctx context.Context, call Call) Result {
	return r.request(ctx, call).answer(ctx)
}

// Check looks a call up, and repairs and validates its arguments, without
// running it. It returns the call as middleware would see it. If the call is refused,
// it returns the call as it was, and the [*Error] that Dispatch would give. No
// middleware or observer runs.
func (r *Registry) Check(ctx context.Context, call Call) (Call, error) {
	var checked Call
	keep := func(_ context.Context, req *request) (Output, *Error) {
		checked = req.call
		return Output{}, nil
	}
	req := r.request(ctx, call)
	if _, failure := refuse(check(keep))(ctx, req); failure != nil {
		failure = judge(req, failure, req.history.read())
		return call, req.exit(req.route.policy).cleanError(failure)
	}
	return checked, nil
}

// CallFrom returns the call that a handler, a middleware or an observer is
// serving. Once its arguments have been checked, they are the checked ones.
func CallFrom(ctx context.Context) (Call, bool) {
	req := requestFrom(ctx)
	switch {
	case req == nil:
		return Call{}, false
	case req.stopIndex == 0: // An observer's request is from before the check.
		return req.outerCall(req.history.read()), true
	default:
		return req.call, true
	}
}

// request returns the request of a call that is in no batch.
func (r *Registry) request(ctx context.Context, call Call) *request {
	targets := [1]target{{call: call}}
	r.resolve(ctx, targets[:], nil)
	return newRequest(ctx, targets[0], newTurn(ctx, ParallelReads))
}
