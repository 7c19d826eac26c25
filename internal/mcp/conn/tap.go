package conn

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// screen is the one place where messages are read before the SDK has them, over
// any transport. It may change msg, and reports whether to pass it on. x is the
// request that a response answers.
func (c *Conn) screen(l *link, msg jsonrpc.Message, x *exchange) bool {
	switch msg := msg.(type) {
	case *jsonrpc.Response:
		if msg.Error != nil {
			break
		}
		switch x.method {
		case methodList:
			var page *convert.Page
			msg.Result, page = convert.SetAside(msg.Result)
			x.page.Store(page)
		case methodCall:
			msg.Result = convert.WithContent(msg.Result)
		}
	case *jsonrpc.Request:
		if msg.IsCall() {
			break
		}
		if msg.Method == "notifications/progress" {
			if p := new(mcp.ProgressNotificationParams); json.Unmarshal(msg.Params, p) == nil {
				c.relay(l, p)
			}
			if c.Client.ProgressNotificationHandler == nil {
				return false
			}
		}
		admitted := l.backlog.admit(len(msg.Params))
		if !admitted && msg.Method == "notifications/tools/list_changed" {
			signal(l.changed)
		}
		return admitted
	}
	return true
}

// tap returns a transport whose messages pass through screen: those of
// streamable HTTP in its bodies, and any other's in its connection.
func (c *Conn) tap(l *link, t mcp.Transport) mcp.Transport {
	switch t := t.(type) {
	case *mcp.LoggingTransport:
		return &mcp.LoggingTransport{Transport: c.tap(l, t.Transport), Writer: t.Writer}
	case *mcp.StreamableClientTransport:
		own := *t
		own.HTTPClient = c.newHTTPClient(l, t.HTTPClient, t.Endpoint, true)
		if t.OAuthHandler != nil {
			own.OAuthHandler = oauthHandler{host: t.OAuthHandler, signIn: &c.signIn, link: l}
		}
		l.screened.Store(true)
		return tapped{&own, c, l}
	case *mcp.SSEClientTransport:
		own := *t
		own.HTTPClient = c.newHTTPClient(l, t.HTTPClient, t.Endpoint, false)
		return tapped{&own, c, l}
	default:
		return tapped{t, c, l}
	}
}

type tapped struct {
	mcp.Transport
	conn *Conn
	link *link
}

func (t tapped) Connect(ctx context.Context) (mcp.Connection, error) {
	conn, err := t.Transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	// Closing the session is not enough, as that waits for a write that may be blocked.
	context.AfterFunc(t.link.life, func() { _ = guard.Catch(func() { _ = conn.Close() }) })

	if slices.Contains(unwrappable(), reflect.TypeOf(conn)) {
		return conn, nil
	}
	t.link.screened.Store(true)
	t.link.greeter.oneStream = true
	return &screenedConn{Connection: conn, conn: t.conn, link: t.link}, nil
}

// unwrappable returns the types of the connections on which the SDK calls unexported methods,
// which a wrapper would hide. It makes one of each, and that sends nothing.
var unwrappable = sync.OnceValue(func() (types []reflect.Type) {
	streamable := new(mcp.StreamableClientTransport)
	for _, t := range []mcp.Transport{streamable, &mcp.LoggingTransport{Transport: streamable}} {
		if conn, err := t.Connect(context.Background()); err == nil {
			types = append(types, reflect.TypeOf(conn))
			_ = conn.Close() // It has no session to end.
		}
	}
	return types
})

// A screenedConn passes what it reads through screen.
type screenedConn struct {
	mcp.Connection
	conn    *Conn
	link    *link
	awaited sync.Map // an awaitedAnswer for each list and call in flight, by ID
}

type awaitedAnswer struct {
	exchange *exchange
	stop     func() bool // ends the wait for the request to be canceled
}

func (s *screenedConn) Write(ctx context.Context, msg jsonrpc.Message) error {
	x := outgoing(ctx)
	if req, ok := msg.(*jsonrpc.Request); ok && req.IsCall() {
		x.sent.Store(true)
		if x.method == methodList || x.method == methodCall {
			stop := context.AfterFunc(ctx, func() { s.awaited.Delete(req.ID) })
			s.awaited.Store(req.ID, awaitedAnswer{x, stop})
		}
	}
	return s.Connection.Write(ctx, msg)
}

func (s *screenedConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		msg, err := s.Connection.Read(ctx)
		if err != nil || s.conn.screen(s.link, msg, s.answeredBy(msg)) {
			return msg, err
		}
	}
}

// answeredBy returns the list or the call that msg answers, or else an exchange without a method.
func (s *screenedConn) answeredBy(msg jsonrpc.Message) *exchange {
	if answer, ok := msg.(*jsonrpc.Response); ok {
		stored, _ := s.awaited.LoadAndDelete(answer.ID)
		if awaited, ok := stored.(awaitedAnswer); ok {
			awaited.stop()
			return awaited.exchange
		}
	}
	return new(exchange)
}
