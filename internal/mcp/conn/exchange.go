package conn

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/toolreg/toolreg/internal/mcp/convert"
)

const (
	methodList = "tools/list"
	methodCall = "tools/call"
)

// An exchange is a request on its way through the SDK. It rides on the context, so that
// the transport underneath can note how far the request has come.
type exchange struct {
	method  string
	ctx     context.Context // of the request; nil for a message that is no request of ours
	signIns int             // how many had succeeded when it began

	sent        atomic.Int32 // how many messages may have left for it, its cancellation included
	denied      atomic.Int32 // the HTTP status 401 or 403, if that is the last thing that it got
	signedInFor atomic.Int32 // such a status, if a sign-in has followed it
	taken       atomic.Bool  // the server may have begun on it, or on its first round
	unreached   atomic.Bool  // no copy of it got past connecting, HTTP/2 or the check of its token

	page       atomic.Pointer[convert.Page] // the answer to tools/list, as it was sent
	cancelSent chan struct{}                // is signalled once its cancellation has left
}

type exchangeKey struct{}

// exchangeOf returns the exchange that ctx belongs to, or one without a method.
func exchangeOf(ctx context.Context) *exchange {
	if x, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return x
	}
	return new(exchange)
}

// noteSending notes that a message is about to leave.
func (x *exchange) noteSending() {
	x.sent.Add(1)
	x.denied.Store(0)
}

// isCancellation reports whether a message that is sent under ctx cancels the request.
// The SDK sends that under the request's values, but without its end.
func (x *exchange) isCancellation(ctx context.Context) bool {
	return x.ctx != nil && x.ctx.Err() != nil && ctx.Err() == nil
}

// noteSent notes that the transport is done with a message that was sent under ctx.
func (x *exchange) noteSent(ctx context.Context) {
	if x.isCancellation(ctx) {
		signal(x.cancelSent)
	}
}

// failedToReach notes that the last message did not reach the server.
func (x *exchange) failedToReach() {
	if x.sent.Load() == 1 {
		x.unreached.Store(true)
	}
}

// noteStillRefused notes that the request or its connection has ended during a sign-in,
// so that the copy which the server refused was the last.
func (x *exchange) noteStillRefused() {
	if !x.taken.Load() {
		x.unreached.Store(true)
	}
}

// explain adds to the error of a call what shows whether it may have run.
func (x *exchange) explain(err error) error {
	status := int(x.denied.Load())
	switch {
	case x.sent.Load() == 0 && !x.taken.Load(), x.unreached.Load():
		return fmt.Errorf("%w: %w", convert.ErrUnsent, err)
	case x.taken.Load() && wasNotRun(err): // That is true of a later request only.
		return fmt.Errorf("%w: %w", convert.ErrTaken, err)
	case x.taken.Load():
		return err
	case status != 0 && x.ctx.Err() == nil: // Once the context has ended, the status may be that of the cancellation.
		if convert.Status(err) == status {
			return err
		}
		// The sign-in has failed, and the causes of that are not this request's.
		return fmt.Errorf("%v: %w", err, convert.StatusError(status)) //nolint:errorlint // As said above.
	default:
		return err
	}
}
