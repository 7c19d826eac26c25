package conn

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/toolreg/toolreg/internal/mcp/convert"
)

const (
	methodList   = "tools/list"
	methodCall   = "tools/call"
	methodCancel = "notifications/cancelled"
)

// An exchange is a request on its way through the SDK. It rides on the context, so that
// the transport underneath can note how far the request has come.
type exchange struct {
	method string
	ctx    context.Context // of the request; nil for a message that is no request of ours

	// sent is set before a copy of the request leaves. It is cleared if that copy
	// proves not to have reached the server, or is refused for its credentials.
	sent atomic.Bool
	// taken is set for good once the server may have begun on the request, or on its first round.
	taken atomic.Bool

	page       atomic.Pointer[convert.Page] // the answer to tools/list, as it was sent
	cancelling chan struct{}                // is signalled once the SDK has begun to send its cancellation

	// These belong to the goroutine that sends the request.
	signIns     int // how many had succeeded when it began
	signedInFor int // the HTTP status 401 or 403, if a sign-in has followed it
}

type exchangeKey struct{}

// exchangeOf returns the exchange that ctx belongs to, or one without a method.
func exchangeOf(ctx context.Context) *exchange {
	if x, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return x
	}
	return new(exchange)
}

// outgoing returns the exchange of a message that a transport is given under ctx. A request's
// cancellation has the request's values, but not its end. It gets an exchange of
// its own, since what becomes of it says nothing of the request.
func outgoing(ctx context.Context) *exchange {
	x := exchangeOf(ctx)
	// Unlike Err, Cause waits until the end has reached the contexts that were derived from x.ctx.
	if x.ctx != nil && context.Cause(x.ctx) != nil && ctx.Err() == nil {
		signal(x.cancelling)
		return &exchange{method: methodCancel}
	}
	return x
}

// awaitsAnswer reports whether the message is a request of ours, and no notification.
func (x *exchange) awaitsAnswer() bool {
	return x.method != "" && !strings.HasPrefix(x.method, "notifications/")
}

// explain adds to the error of a call what shows whether it may have run.
func (x *exchange) explain(err error) error {
	switch taken := x.taken.Load(); {
	case taken && wasNotRun(err): // That is true of a later request only.
		return fmt.Errorf("%w: %w", convert.ErrTaken, err)
	case taken, x.sent.Load(), isDenial(convert.Status(err)):
		return err
	default:
		return fmt.Errorf("%w: %w", convert.ErrUnsent, err)
	}
}

// isDenial reports whether an HTTP status refuses a request for its credentials.
func isDenial(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}
