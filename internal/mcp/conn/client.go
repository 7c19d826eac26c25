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

// newClient returns a client for one link. The caller's own handlers still run.
func (c *Conn) newClient(l *link) *mcp.Client {
	opts := c.Client
	if opts.Capabilities == nil {
		opts.Capabilities = &mcp.ClientCapabilities{} // The default offers roots, and there are none.
	}
	opts.ToolListChangedHandler = func(ctx context.Context, req *mcp.ToolListChangedRequest) {
		signal(l.changed)
		if own := c.Client.ToolListChangedHandler; own != nil {
			own(ctx, req)
		}
	}
	opts.ProgressNotificationHandler = func(ctx context.Context, req *mcp.ProgressNotificationClientRequest) {
		if !l.screened.Load() {
			c.relay(l, req.Params)
		}
		if own := c.Client.ProgressNotificationHandler; own != nil {
			own(ctx, req)
		}
	}

	client := mcp.NewClient(&mcp.Implementation{Name: "toolreg", Version: "1"}, &opts)
	client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if granted, ok := req.GetParams().(*mcp.SubscriptionsAcknowledgedParams); ok && granted != nil && granted.Notifications.ToolsListChanged {
				l.announces.Store(true)
				signal(l.changed) // A change before this moment was not announced.
			}
			exchangeOf(ctx).taken.Store(true) // If there is one, a round of it has ended at this question.
			until := l.life
			if strings.HasPrefix(method, "notifications/") {
				until = l.closing
				if until.Err() != nil { // Closing waits for the queue.
					return nil, nil
				}
				l.backlog.handle(true)
				defer l.backlog.handle(false)
			}
			res, err := guard.Run(until, func() (mcp.Result, error) { return next(ctx, method, req) })
			if caught, ok := errors.AsType[*guard.Panic](err); ok {
				c.report(fmt.Errorf("handling %s: %w", method, caught))
				return nil, errors.New("the client failed with an internal error") // The stack is not the server's to see.
			}
			return res, err
		}
	})
	client.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			send := func(ctx context.Context) (mcp.Result, error) { return c.exchange(ctx, l, method, req, next) }
			if p, ok := req.GetParams().(*mcp.SubscriptionsListenParams); ok && p.Notifications != nil && p.Notifications.ToolsListChanged {
				return c.listen(ctx, l, send)
			}
			if session, ok := req.GetSession().(*mcp.ClientSession); ok && method == "server/discover" && session.InitializeResult() == nil {
				return l.greeter.discover(ctx, l.process, send)
			}
			res, err := send(ctx)
			if method == "initialize" {
				l.greeter.initialized(err)
			}
			return res, err
		}
	})
	return client
}

// exchange sends a request, and adds to its result what the transport has seen of it.
func (c *Conn) exchange(ctx context.Context, l *link, method string, req mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	x := &exchange{method: method, ctx: ctx, signIns: c.signIn.count(), cancelling: make(chan struct{}, 1)}
	res, err := next(context.WithValue(ctx, exchangeKey{}, x), method, convert.WithEmptyCursor(req))
	if x.signedInFor != 0 && x.signedInFor == convert.Status(err) {
		c.signIn.noteRejected(x.signedInFor)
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
	if l.screened.Load() || x.taken.Load() {
		err = x.explain(err)
	}
	return res, err
}

// listen keeps a subscription open. The SDK opens it once, and says nothing when it ends.
func (c *Conn) listen(ctx context.Context, l *link, subscribe func(context.Context) (mcp.Result, error)) (mcp.Result, error) {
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
			c.suspect(l)
		}
		if !sleep(ctx, pause.after(time.Since(began))) {
			return res, err
		}
	}
}
