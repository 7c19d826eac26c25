package toolreg

import (
	"context"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// Progress is how far a running call has come.
type Progress struct {
	Done    float64
	Total   float64 // zero if it is not known
	Message string
}

type progressKey struct{}

// OnProgress returns a context under which fn gets each [Report] of a handler, and the
// call that the handler is serving. Messages are sanitized and capped, but not wrapped
// in a quarantine's tags.
//
// The function runs on the handler's goroutine, so calls that run together call it
// concurrently. A panic in it does not fail the call.
func OnProgress(ctx context.Context, fn func(Call, Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, fn)
}

// Report tells the host how far a handler has come. It does nothing if the host
// is not listening, or once the call has been answered.
func Report(ctx context.Context, p Progress) {
	listener, _ := ctx.Value(progressKey{}).(func(Call, Progress))
	req := requestFrom(ctx)
	if listener == nil || req == nil {
		return
	}
	limit := 0
	for via := req; via != nil; via = via.sent.parent {
		if via.history.read().closed {
			return
		}
		p.Message = via.route.args.Filter.Clean(p.Message)
		limit = tighter(limit, via.route.maxOutput)
	}
	p.Message = parts.Short(p.Message, limit, req.route.args.Filter)

	whole := req.whole()
	call := whole.outerCall(whole.history.read())
	_ = guard.Catch(func() { listener(call, p) }) // A listener must not fail the call.
}
