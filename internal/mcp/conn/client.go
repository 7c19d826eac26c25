package conn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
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
		opts.Capabilities = &mcp.ClientCapabilities{} // the default offers roots, and there are none
	}
	var logs slog.Handler = exclusions{c}
	if opts.Logger != nil {
		logs = slog.NewMultiHandler(logs, opts.Logger.Handler())
	}
	opts.Logger = slog.New(logs)
	opts.ToolListChangedHandler = func(ctx context.Context, req *mcp.ToolListChangedRequest) {
		signal(l.changed)
		if own := c.Client.ToolListChangedHandler; own != nil {
			own(ctx, req)
		}
	}
	opts.ProgressNotificationHandler = func(ctx context.Context, req *mcp.ProgressNotificationClientRequest) {
		c.relay(req.Params)
		if own := c.Client.ProgressNotificationHandler; own != nil {
			own(ctx, req)
		}
	}

	client := mcp.NewClient(&mcp.Implementation{Name: "toolreg", Version: "1"}, &opts)
	client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "notifications/subscriptions/acknowledged" {
				signal(l.changed) // a change before this moment was not announced
			}
			res, err := guard.Run(l.life, func() (mcp.Result, error) { return next(ctx, method, req) })
			if caught, ok := errors.AsType[*guard.Panic](err); ok {
				c.report(fmt.Errorf("handling %s: %w", method, caught))
				return nil, errors.New("the client failed with an internal error") // the stack is not the server's to see
			}
			return res, err
		}
	})
	client.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if p, ok := req.GetParams().(*mcp.SubscriptionsListenParams); ok && p.Notifications != nil && p.Notifications.ToolsListChanged {
				return c.listen(ctx, l, func() (mcp.Result, error) { return next(ctx, method, req) })
			}
			res, err := next(ctx, method, req)
			if list, ok := res.(*mcp.ListToolsResult); ok && list != nil {
				list.TTLMs = 0 // the list is only asked for when it may have changed
			}
			return res, err
		}
	})
	return client
}

// listen keeps a subscription open. The SDK opens it once, and says nothing when it ends.
func (c *Conn) listen(ctx context.Context, l *link, subscribe func() (mcp.Result, error)) (mcp.Result, error) {
	var pause backoff
	for {
		began := time.Now()
		res, err := subscribe()
		if ctx.Err() != nil || convert.HasCode(err, jsonrpc.CodeMethodNotFound) {
			return res, err
		}
		c.doubt(l)
		if !sleep(ctx, pause.after(time.Since(began))) {
			return res, err
		}
	}
}

// exclusions reports the tools that the SDK drops from a list, which it only logs.
type exclusions struct{ conn *Conn }

func (exclusions) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }
func (e exclusions) WithAttrs([]slog.Attr) slog.Handler             { return e }
func (e exclusions) WithGroup(string) slog.Handler                  { return e }

func (e exclusions) Handle(_ context.Context, r slog.Record) error {
	if r.Message == "excluding tool from tools/list" {
		text := "skipped a tool:"
		for attr := range r.Attrs {
			text += " " + attr.String()
		}
		e.conn.report(errors.New(text))
	}
	return nil
}
