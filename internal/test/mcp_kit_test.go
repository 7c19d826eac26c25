package test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// mcpPatience bounds a wait for something that must happen.
const mcpPatience = time.Minute

// mcpServing returns a server whose tools answer with their own names.
func mcpServing(names ...string) *mcp.Server {
	server := mcp.NewServer(testkit.MCPPeer, &mcp.ServerOptions{PageSize: 2})
	for _, name := range names {
		mcpAnswer(server, &mcp.Tool{Name: name}, mcpText(name))
	}
	return server
}

func mcpText(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func mcpHandle(server *mcp.Server, tool *mcp.Tool, handler mcp.ToolHandler) {
	if tool.InputSchema == nil {
		tool.InputSchema = json.RawMessage(`{"type":"object"}`)
	}
	server.AddTool(tool, handler)
}

func mcpAnswer(server *mcp.Server, tool *mcp.Tool, res *mcp.CallToolResult) {
	mcpHandle(server, tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		own := *res // the SDK writes to it
		return &own, nil
	})
}

// mcpIntercept lets answer reply to a method in the server's place.
func mcpIntercept(server *mcp.Server, method string, answer func(context.Context, mcp.Request) (mcp.Result, error)) {
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, m string, req mcp.Request) (mcp.Result, error) {
			if m == method {
				return answer(ctx, req)
			}
			return next(ctx, m, req)
		}
	})
}

// mcpConnect connects with a context that has ended by the time it returns.
func mcpConnect(tb testing.TB, r *toolreg.Registry, cfg toolreg.MCPConfig, opts ...toolreg.RegisterOption) *toolreg.MCPConn {
	tb.Helper()
	if cfg.OnError == nil {
		cfg.OnError = func(error) {}
	}
	ctx, cancel := context.WithCancel(tb.Context())
	defer cancel()
	conn, err := r.ConnectMCP(ctx, cfg, opts...)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, conn.Close()) })
	return conn
}

func mcpWeb(tb testing.TB, handler http.Handler) *httptest.Server {
	tb.Helper()
	web := httptest.NewServer(handler)
	tb.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	return web
}

// mcpHandlers are the ways to serve over HTTP.
var mcpHandlers = map[string]func(*mcp.Server) http.Handler{
	"streamable": func(s *mcp.Server) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, nil)
	},
	"stateless": func(s *mcp.Server) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s },
			&mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
	},
	"sse": func(s *mcp.Server) http.Handler {
		return mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return s }, nil)
	},
}

// mcpOverHTTP serves server in one of those ways.
func mcpOverHTTP(tb testing.TB, way string, server *mcp.Server) (*httptest.Server, toolreg.MCPConfig) {
	tb.Helper()
	web := mcpWeb(tb, mcpHandlers[way](server))
	tb.Cleanup(func() { mcpHangUp(server) })
	return web, toolreg.MCPConfig{URL: web.URL, SSE: way == "sse"}
}

func mcpHangUp(server *mcp.Server) {
	for session := range server.Sessions() {
		_ = session.Close()
	}
}

func mcpAwait[T any](tb testing.TB, ch <-chan T) T {
	tb.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(mcpPatience):
		require.FailNow(tb, "nothing came")
		panic("unreachable")
	}
}

// mcpStart dispatches a call in the background, and returns once it has reported progress.
func mcpStart(ctx context.Context, tb testing.TB, r *toolreg.Registry, name, args string) <-chan toolreg.Result {
	tb.Helper()
	begun, result := make(chan struct{}), make(chan toolreg.Result, 1)
	begin := sync.OnceFunc(func() { close(begun) })
	ctx = toolreg.OnProgress(ctx, func(toolreg.Call, toolreg.Progress) { begin() })
	go func() { result <- r.Dispatch(ctx, toolreg.Call{Name: name, Args: args}) }()
	mcpAwait(tb, begun)
	return result
}

// mcpFaults returns an OnError and what it gets.
func mcpFaults() (func(error), chan error) {
	faults := make(chan error, 1000)
	return func(err error) { faults <- err }, faults
}
