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

// A carrier is the kind of transport that a link has.
type carrier int8

const (
	hidden     carrier = iota // streamable HTTP inside a type of the caller's, whose messages cannot be screened
	streamable                // streamable HTTP, where each request fares on its own
	oneStream                 // any other, where a server's trouble with one request is trouble with all
)

// screen is the one place where messages are read before the SDK has them, over
// any transport. It may change msg, and reports whether to pass it on. x is the
// request that a response answers.
func (l *link) screen(msg jsonrpc.Message, x *exchange) bool {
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
				l.relay(p)
			}
			if l.conn.Client.ProgressNotificationHandler == nil {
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
func (l *link) tap(t mcp.Transport) mcp.Transport {
	switch t := t.(type) {
	case *mcp.LoggingTransport:
		return &mcp.LoggingTransport{Transport: l.tap(t.Transport), Writer: t.Writer}
	case *mcp.StreamableClientTransport:
		l.carrier = streamable
		own := *t
		own.HTTPClient = l.newHTTPClient(t.HTTPClient, t.Endpoint)
		if t.MaxRetries < 0 { // The standalone stream is opened by a retry. No retry sends a call again.
			own.MaxRetries = 1
		}
		if t.OAuthHandler != nil {
			own.OAuthHandler = oauthHandler{host: t.OAuthHandler, link: l}
		}
		return tapped{&own, l}
	case *mcp.SSEClientTransport:
		own := *t
		own.HTTPClient = l.newHTTPClient(t.HTTPClient, t.Endpoint)
		return tapped{&own, l}
	default:
		return tapped{t, l}
	}
}

type tapped struct {
	mcp.Transport
	link *link
}

// Connect connects for the link's life. The context that it is given ends with the greeting.
func (t tapped) Connect(context.Context) (mcp.Connection, error) {
	conn, err := t.Transport.Connect(t.link.life)
	if err != nil {
		return nil, err
	}
	// Closing the session is not enough, as that waits for a write that may be blocked.
	context.AfterFunc(t.link.life, func() { _ = guard.Catch(func() { _ = conn.Close() }) })

	if slices.Contains(unwrappable(), reflect.TypeOf(conn)) {
		return conn, nil
	}
	t.link.carrier = oneStream
	return &screenedConn{Connection: conn, link: t.link}, nil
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
		if err != nil || s.link.screen(msg, s.answeredBy(msg)) {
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
