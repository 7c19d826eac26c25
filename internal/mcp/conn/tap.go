package conn

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// An exchange is a request on its way through the SDK. It rides on the context.
type exchange struct {
	method    string
	sent      atomic.Int32 // how many messages may have left for it, its cancellation included
	denied    atomic.Int32 // the HTTP status 401 or 403, if that is the last thing that it got
	taken     atomic.Bool  // the server may have begun on it, or on its first round
	unreached atomic.Bool  // its first message got no HTTP connection, or was refused by one

	page atomic.Pointer[convert.Page] // the answer to tools/list, as it was sent
}

type exchangeKey struct{}

// sending returns the request that is about to leave under ctx, or one without a method.
func sending(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	if x == nil {
		return new(exchange)
	}
	x.sent.Add(1)
	x.denied.Store(0)
	return x
}

// failedToReach notes that the last message did not reach the server.
func (x *exchange) failedToReach() {
	if x.sent.Load() == 1 {
		x.unreached.Store(true)
	}
}

// explain adds to the error of a call what shows whether it may have run.
func (x *exchange) explain(ctx context.Context, err error) error {
	if x.sent.Load() == 0 && !x.taken.Load() || x.unreached.Load() {
		return fmt.Errorf("%w: %w", convert.ErrUnsent, err)
	}
	if fault, _ := convert.Diagnose(err); x.taken.Load() {
		if fault.NotRun() { // which is true of a later request only
			return fmt.Errorf("%w: %w", convert.ErrTaken, err)
		}
		return err
	}
	// Signing in again has failed. Once ctx has ended, the status may be that of the cancellation.
	if status := int(x.denied.Load()); status != 0 && ctx.Err() == nil && convert.Status(err) == 0 {
		return fmt.Errorf("%v: %w", err, convert.StatusError(status)) //nolint:errorlint // its causes are not this request's
	}
	return err
}

const (
	methodList = "tools/list"
	methodCall = "tools/call"
)

// screen is the one place where messages are read before the SDK has them, over
// any transport. It may change msg, and reports whether to pass it on. x is the
// request that a response answers, and may be nil unless that is tools/list.
func (c *Conn) screen(l *link, msg jsonrpc.Message, x *exchange) bool {
	switch msg := msg.(type) {
	case *jsonrpc.Response:
		if x != nil && x.method == methodList && msg.Error == nil {
			var page *convert.Page
			msg.Result, page = convert.SetAside(msg.Result)
			x.page.Store(page)
		}
	case *jsonrpc.Request:
		if msg.IsCall() {
			break
		}
		if msg.Method == "notifications/progress" {
			if p := new(mcp.ProgressNotificationParams); json.Unmarshal(msg.Params, p) == nil {
				c.relay(p)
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

// The most that may wait for a listener who is behind.
const (
	maxWaiting      = 1024
	maxWaitingBytes = 4 << 20
)

// A backlog bounds the SDK's queue of notifications, which has no limit of its own.
type backlog struct {
	mu       sync.Mutex
	sizes    []int // of those that wait, in order
	bytes    int
	handling bool
	moved    time.Time
}

func (b *backlog) admit(size int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	// The SDK discards what it cannot decode, and says nothing. A queue that stands still is empty.
	if !b.handling && time.Since(b.moved) > time.Second {
		b.sizes, b.bytes, b.moved = nil, 0, time.Now()
	}
	if len(b.sizes) >= maxWaiting || b.bytes >= maxWaitingBytes {
		return false
	}
	b.sizes, b.bytes = append(b.sizes, size), b.bytes+size
	return true
}

// handle notes that the SDK has begun on a notification, or has finished it.
func (b *backlog) handle(begun bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.handling, b.moved = begun, time.Now(); begun && len(b.sizes) > 0 {
		b.sizes, b.bytes = b.sizes[1:], b.bytes-b.sizes[0]
	}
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

	// The SDK looks for unexported methods on these, which a wrapper would hide.
	if kind := fmt.Sprintf("%T", conn); strings.HasPrefix(kind, "*mcp.streamable") || strings.HasPrefix(kind, "*mcp.logging") {
		return conn, nil
	}
	t.link.screened.Store(true)
	t.link.greeter.oneStream = true
	return &screenedConn{Connection: conn, conn: t.conn, link: t.link}, nil
}

type screenedConn struct {
	mcp.Connection
	conn  *Conn
	link  *link
	lists sync.Map // the *exchange of each request for tools/list that awaits an answer, by ID
}

func (s *screenedConn) Write(ctx context.Context, msg jsonrpc.Message) error {
	if req, ok := msg.(*jsonrpc.Request); ok && req.IsCall() {
		if x := sending(ctx); x.method == methodList {
			s.lists.Store(req.ID, x)
		}
	}
	return s.Connection.Write(ctx, msg)
}

func (s *screenedConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		msg, err := s.Connection.Read(ctx)
		var x *exchange
		if answer, ok := msg.(*jsonrpc.Response); ok {
			list, _ := s.lists.LoadAndDelete(answer.ID)
			x, _ = list.(*exchange)
		}
		if err != nil || s.conn.screen(s.link, msg, x) {
			return msg, err
		}
	}
}
