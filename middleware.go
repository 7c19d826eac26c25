package toolreg

import (
	"context"
	"fmt"
	"slices"

	"github.com/toolreg/toolreg/internal/guard"
)

// An Invocation is a call and the definition of its tool, which is zero for an
// unknown name. The definition's slices are shared and must not be changed.
type Invocation struct {
	Call       Call
	Definition Definition
}

// A Middleware runs around the handler of each call whose arguments were accepted. It
// may refuse the call, answer it, or call next one or more times. Each call of next
// runs the handler under its own timeout.
//
// It sees the checked arguments, and cannot change them. They lack the schema's
// defaults, which only [Approve] adds.
//
// The function next returns an output and, apart from it, a nil error or an [*Error].
// Neither has been sanitized or redacted yet, in any registry; that is done to what the
// middleware returns. If it returns another error in place of next's, the model does
// not see the first. When an earlier run may have taken effect, a later run's error
// says so.
//
// While a run that timed out is still going, [errors.As] finds in the error a method
// Wait(context.Context) bool. It waits for that run to end, and reports false if the
// context ends first.
//
// Middleware runs once however a call arrives: by [Registry.Dispatch], in a batch, or
// through [Registry.Get], a [Binding], an MCP server, a subset or an outer registry. If
// an outer registry gives the tool a graver effect, the inner one's middleware sees
// that effect.
type Middleware func(ctx context.Context, inv Invocation, next func(context.Context) (Output, error)) (Output, error)

// Use adds middleware for these tools alone, inside the registry's. The first one
// given is the outermost, and those given to Register go around those given to Func.
//
// A [Tool] of your own may wrap one from [Func] or [Registry.Get]. The Use, [Inject]
// and [Once] options that were given to Func then hold through the wrapper, once. The
// wrapped tool gets the call's ID, and its errors are redacted for the outer registry's
// secrets.
func Use(middleware ...Middleware) ToolOption {
	added := appendMiddleware(nil, middleware)
	return extraOption(func(x *extras) { x.middleware = slices.Concat(x.middleware, without(added, x.middleware)) })
}

// appendMiddleware appends a pointer to each middleware that is not nil.
func appendMiddleware(list []*Middleware, middleware []Middleware) []*Middleware {
	for _, m := range middleware {
		if m != nil {
			list = append(list, &m)
		}
	}
	return list
}

// intercept is the stage that runs the middleware of one registry, all on one
// goroutine, which is left behind if the context ends.
func intercept(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		return contained(ctx, req.route, func() (Output, *Error) {
			return req.callMiddleware(ctx, req.stop().middleware, next)
		})
	}
}

// callMiddleware runs a chain of middleware around the stage last. A panic in
// one of them is an error to the one outside it.
func (req *request) callMiddleware(ctx context.Context, chain []*Middleware, last stage) (Output, *Error) {
	if len(chain) == 0 {
		return last(ctx, req)
	}
	next := func(ctx context.Context) (Output, error) {
		out, failure := req.callMiddleware(ctx, chain[1:], last)
		return out, req.forMiddleware(failure)
	}

	var out Output
	var err error
	caught := guard.Catch(func() {
		out, err = (*chain[0])(req.carry(ctx), req.invocation(), next)
		req.unpack(&out, err != nil)
		out, err = fromMiddleware(out, err)
	})
	if caught != nil {
		return Output{}, req.route.failureOf(ctx, caught)
	}
	return out, req.route.failureOf(ctx, err)
}

// forMiddleware returns the error of next. It says what is in doubt so far, and
// lets the middleware wait for a run that is still going.
func (req *request) forMiddleware(failure *Error) error {
	if failure == nil {
		return nil
	}
	f := req.history.read()
	e := judge(req, failure, f)
	if f.running > 0 {
		e.Err = stillRunning{e.Err, req.history}
	}
	return e
}

// fromMiddleware returns what a middleware has returned, with its error as an
// *Error and without the method Wait.
func fromMiddleware(out Output, err error) (Output, error) {
	if err == nil {
		return out, nil
	}
	e := asError(err)
	if running, ok := e.Err.(stillRunning); ok { //nolint:errorlint // Only next's own is taken off.
		e.Err = running.cause
	}
	return plugLeaks(out, e), e
}

// stillRunning gives the cause of an error the method Wait.
type stillRunning struct {
	cause   error
	history *history
}

func (s stillRunning) Error() string                 { return fmt.Sprint(s.cause) }
func (s stillRunning) Unwrap() error                 { return s.cause }
func (s stillRunning) Wait(ctx context.Context) bool { return s.history.waitUntilIdle(ctx) }
