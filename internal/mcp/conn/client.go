package conn

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// newClient returns the link's client. The caller's own handlers still run.
func (l *link) newClient() *mcp.Client {
	own := &l.conn.Client
	opts := *own
	if opts.Capabilities == nil {
		opts.Capabilities = &mcp.ClientCapabilities{} // The default offers roots, and there are none.
	}
	opts.ToolListChangedHandler = func(ctx context.Context, req *mcp.ToolListChangedRequest) {
		signal(l.changed)
		if own.ToolListChangedHandler != nil {
			own.ToolListChangedHandler(ctx, req)
		}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "toolreg", Version: "1"}, &opts)
	client.AddReceivingMiddleware(l.receiving)
	client.AddSendingMiddleware(l.sending)
	return client
}

// receiving notes what a server's message says of the link, and contains the caller's handler of it.
func (l *link) receiving(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		switch params := req.GetParams().(type) {
		case *mcp.SubscriptionsAcknowledgedParams:
			if params != nil && params.Notifications.ToolsListChanged {
				l.announces.Store(true)
				signal(l.changed) // A change before this moment was not announced.
			}
		case *mcp.ProgressNotificationParams:
			if params != nil && l.carrier == hidden {
				l.relay(params)
			}
		}
		exchangeOf(ctx).taken.Store(true) // If there is one, a round of it has ended at this question.

		until, giveUp := context.WithCancel(l.life)
		defer giveUp()
		if strings.HasPrefix(method, "notifications/") {
			// The session does not end before its queue is empty, so Close does not wait for the link to be cut.
			if l.conn.ctx.Err() != nil || l.life.Err() != nil {
				return nil, nil
			}
			defer context.AfterFunc(l.conn.ctx, giveUp)()
			l.backlog.handle(true)
			defer l.backlog.handle(false)
		}
		res, err := guard.Run(until, func() (mcp.Result, error) { return next(ctx, method, req) })
		if caught, ok := errors.AsType[*guard.Panic](err); ok {
			l.conn.report(fmt.Errorf("handling %s: %w", method, caught))
			return nil, errors.New("the client failed with an internal error") // The stack is not the server's to see.
		}
		return res, err
	}
}

// sending passes a request on, with the care that its method needs.
func (l *link) sending(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		send := func(ctx context.Context) (mcp.Result, error) { return l.exchange(ctx, method, req, next) }
		if p, ok := req.GetParams().(*mcp.SubscriptionsListenParams); ok && p.Notifications != nil && p.Notifications.ToolsListChanged {
			return l.listen(ctx, send)
		}
		if method == "server/discover" && l.session == nil && l.isHurried() {
			return l.discover(ctx, send)
		}
		if method == "notifications/initialized" && l.hasStandalone {
			// The server may now send on that stream. The first list is yet to be read, so the signal is not missed.
			guard.Within(headerTime, l.changed)
		}
		return send(ctx)
	}
}

// exchange sends a request, and adds to its result what the transport has seen of it.
func (l *link) exchange(ctx context.Context, method string, req mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	x := &exchange{method: method, ctx: ctx, signIns: l.conn.signIn.count(), cancelling: make(chan struct{}, 1)}
	res, err := next(context.WithValue(ctx, exchangeKey{}, x), method, convert.WithEmptyCursor(req))
	if x.signedInFor != 0 && x.signedInFor == convert.Status(err) {
		l.conn.signIn.noteRejected(x.signedInFor)
	}
	if list, ok := res.(*mcp.ListToolsResult); ok && list != nil {
		convert.Attach(list, x.page.Load())
	}
	if err == nil || method != methodCall {
		return res, err
	}
	if ctx.Err() != nil {
		l.awaitCancellation(x)
	}
	if l.carrier != hidden || x.taken.Load() {
		err = x.explain(err)
	}
	return res, err
}

// listen keeps a subscription open. The SDK opens it once, and says nothing when it ends.
func (l *link) listen(ctx context.Context, subscribe func(context.Context) (mcp.Result, error)) (mcp.Result, error) {
	var pause backoff
	for {
		began := time.Now()
		res, err := subscribe(ctx)
		wasGranted := l.announces.Swap(false)
		if wasGranted {
			signal(l.changed) // The list must now expire by itself.
		}
		if ctx.Err() != nil || convert.HasCode(err, jsonrpc.CodeMethodNotFound) {
			return res, err
		}
		if wasGranted || err != nil {
			l.suspect()
		}
		if !sleep(ctx, pause.after(time.Since(began))) {
			return res, err
		}
	}
}
