package test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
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

// An mcpRequest is a message as a scripted server reads it.
type mcpRequest struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name   string
		Cursor *string
		Meta   struct{ ProgressToken json.RawMessage } `json:"_meta"`
	}
}

func (req mcpRequest) reply(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, req.ID, result)
}

const (
	mcpOld = "2025-11-25"
	mcpNew = "2026-07-28"
)

// An mcpScript is a server that writes its results by hand, so that they can be anything.
type mcpScript struct {
	version string
	list    func(cursor *string) string
	call    string
}

// answer returns the reply to a request, or "" for a notification.
func (s mcpScript) answer(req mcpRequest) string {
	switch {
	case req.ID == nil:
		return ""
	case req.Method == "server/discover" && s.version == mcpNew:
		return req.reply(`{"supportedVersions":["` + mcpNew + `"],"capabilities":{"tools":{}}}`)
	case req.Method == "initialize" && s.version == mcpOld:
		return req.reply(`{"protocolVersion":"` + mcpOld + `","capabilities":{"tools":{}},"serverInfo":{"name":"script","version":"1"}}`)
	case req.Method == "tools/list" && s.list != nil:
		return req.reply(s.list(req.Params.Cursor))
	case req.Method == "tools/list":
		return req.reply(`{"tools":[{"name":"t"}]}`)
	case req.Method == "tools/call":
		return req.reply(cmp.Or(s.call, `{"content":[{"type":"text","text":"done"}]}`))
	default:
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`, req.ID)
	}
}

// mcpLines passes each line of a stream to serve.
func mcpLines(in io.Reader, serve func(mcpRequest)) {
	for lines := json.NewDecoder(in); ; {
		var req mcpRequest
		if lines.Decode(&req) != nil {
			return
		}
		serve(req)
	}
}

// mcpPiped returns a Transport to a server that writes what it likes for each request.
func mcpPiped(serve func(io.Writer, mcpRequest)) func(context.Context) (mcp.Transport, error) {
	return func(context.Context) (mcp.Transport, error) {
		near, far := net.Pipe()
		go mcpLines(far, func(req mcpRequest) { serve(far, req) })
		return &mcp.IOTransport{Reader: near, Writer: near}, nil
	}
}

func (s mcpScript) piped() toolreg.MCPConfig {
	return toolreg.MCPConfig{Transport: mcpPiped(func(w io.Writer, req mcpRequest) {
		if reply := s.answer(req); reply != "" {
			fmt.Fprintln(w, reply)
		}
	})}
}

// unframed is a Transport that hands each reply over as a message. It spares a large one
// the SDK's reading of a stream, which scans it four times.
func (s mcpScript) unframed(context.Context) (mcp.Transport, error) {
	c := &mcpUnframed{script: s, replies: make(chan jsonrpc.Message, 1)}
	c.open, c.close = context.WithCancel(context.Background())
	return c, nil
}

type mcpUnframed struct {
	script  mcpScript
	replies chan jsonrpc.Message
	open    context.Context
	close   context.CancelFunc
}

func (c *mcpUnframed) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *mcpUnframed) SessionID() string                               { return "" }

func (c *mcpUnframed) Close() error {
	c.close()
	return nil
}

func (c *mcpUnframed) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case reply := <-c.replies:
		return reply, nil
	case <-c.open.Done():
		return nil, io.EOF
	}
}

func (c *mcpUnframed) Write(_ context.Context, msg jsonrpc.Message) error {
	var req mcpRequest
	if err := json.Unmarshal(testkit.Must(jsonrpc.EncodeMessage(msg)), &req); err != nil {
		return err
	}
	if req.Method == "tools/list" && c.script.list != nil {
		c.replies <- &jsonrpc.Response{ID: msg.(*jsonrpc.Request).ID, Result: json.RawMessage(c.script.list(req.Params.Cursor))}
	} else if reply := c.script.answer(req); reply != "" {
		c.replies <- testkit.Must(jsonrpc.DecodeMessage([]byte(reply)))
	}
	return nil
}

// session returns a session of the caller's own.
func (s mcpScript) session(tb testing.TB) *mcp.ClientSession {
	tb.Helper()
	session, err := mcp.NewClient(testkit.MCPPeer, nil).Connect(tb.Context(), testkit.Must(s.unframed(tb.Context())), nil)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = session.Close() })
	return session
}

// everyWay returns a config for each way that a reply can travel.
func (s mcpScript) everyWay(tb testing.TB) map[string]toolreg.MCPConfig {
	tb.Helper()
	web := mcpWeb(tb, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch reply := s.answer(mcpPeek(r)); {
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case reply == "":
			w.WriteHeader(http.StatusAccepted)
		case r.URL.Path == "/events":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, ": hello\r\n\r\nevent: message\r\ndata: %s\r\n\r\n", strings.ReplaceAll(reply, "\n", "\r\ndata: "))
		default:
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, reply)
		}
	}))
	return map[string]toolreg.MCPConfig{
		"a pipe": s.piped(), "JSON": {URL: web.URL}, "events": {URL: web.URL + "/events"},
		"a transport of the caller's": {Transport: func(context.Context) (mcp.Transport, error) {
			return &mcp.LoggingTransport{Transport: &mcp.StreamableClientTransport{Endpoint: web.URL}, Writer: io.Discard}, nil
		}},
	}
}

// mcpPeek returns the message of an HTTP request, and leaves it to be read again.
func mcpPeek(r *http.Request) (req mcpRequest) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	_ = json.Unmarshal(body, &req) // a GET has none
	return req
}

// mcpInProcess returns a transport that reaches handler over pipes in memory, whatever
// the address, so that HTTP can run on a fake clock. It keeps no connection open.
func mcpInProcess(handler http.Handler) *http.Transport {
	return &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() { _ = http.Serve(&mcpOneConn{far}, handler) }() // It returns at the second Accept, and the connection lives on.
		return near, nil
	}}
}

// An mcpOneConn is a listener that has one connection to give.
type mcpOneConn struct{ conn net.Conn }

func (l *mcpOneConn) Accept() (net.Conn, error) {
	conn := l.conn
	l.conn = nil
	if conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*mcpOneConn) Close() error   { return nil }
func (*mcpOneConn) Addr() net.Addr { return &net.TCPAddr{} }
