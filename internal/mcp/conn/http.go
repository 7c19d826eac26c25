package conn

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// A requester makes the HTTP requests of one link. It adds the headers here, for
// each request, since net/http would copy those of a first request to wherever
// a redirect leads.
type requester struct {
	conn       *Conn
	link       *link // whose life ends every request
	next       http.RoundTripper
	own        *http.Transport // next, unless that is the caller's
	origin     *url.URL
	streamable bool // or else it is the older transport
	streams    atomic.Int64
	follower   http.Client // for the standalone stream, whose redirects may come too late for the SDK
}

// newHTTPClient returns a copy of base, which may be nil, whose requests are the link's.
func (c *Conn) newHTTPClient(l *link, base *http.Client, endpoint string, streamable bool) *http.Client {
	var client http.Client
	if base != nil {
		client = *base
	}
	origin, _ := url.Parse(endpoint) // Without one, the SDK makes no request.
	r := &requester{conn: c, link: l, next: client.Transport, origin: origin, streamable: streamable}
	if r.next == nil {
		r.next = http.DefaultTransport
		if shared, ok := r.next.(*http.Transport); ok {
			r.own = shared.Clone()
			r.next = r.own
		}
	}
	r.follower = http.Client{Transport: streamOpener{r}, CheckRedirect: client.CheckRedirect}
	if client.CheckRedirect == nil {
		r.follower.CheckRedirect = r.withinOrigin
	}
	client.Transport = r
	l.requester.Store(r)
	return &client
}

func (c *requester) close() {
	if c.own != nil {
		c.own.CloseIdleConnections()
	}
}

// trusts reports whether u is the configured origin, or that moved to HTTPS.
func (c *requester) trusts(u *url.URL) bool {
	upgraded := u.Scheme == "https" && u.Port() == "" && c.origin.Port() == ""
	return strings.EqualFold(u.Hostname(), c.origin.Hostname()) &&
		(upgraded || u.Scheme == c.origin.Scheme && port(u) == port(c.origin))
}

func port(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	default:
		return "80"
	}
}

// RoundTrip sees to it that a bad answer fails only its own request. Before
// revision 2026-07-28, the SDK would end the session over most of them.
func (c *requester) RoundTrip(req *http.Request) (*http.Response, error) {
	x := exchangeOf(req.Context())
	x.noteSending()
	if c.streamable && req.Method == http.MethodGet && x.method == "" {
		return c.standalone(req)
	}
	resp, err := c.send(req, x)
	if err != nil {
		x.noteSent(req.Context())
		return nil, err
	}
	status := resp.StatusCode
	if status/100 != 3 {
		x.noteSent(req.Context())
	}
	if status/100 == 2 || status == http.StatusFound || status == http.StatusSeeOther {
		x.taken.Store(true) // These redirects lead to a result, and not to where the call should go.
	}

	isPost := req.Method == http.MethodPost
	failed := status >= http.StatusBadRequest
	isAnswer := c.streamable && status/100 == 2 && x.method != "" && !strings.HasPrefix(x.method, "notifications/")
	fetchesResult := x.method == methodCall && req.Response != nil && !isPost
	switch {
	case failed && fetchesResult, // The SDK might sign in, and send the call again.
		failed && isPost && !c.streamable,
		status == http.StatusUnauthorized && !c.streamable:
		_ = resp.Body.Close()
		return nil, convert.StatusError(status)
	case failed && isPost:
		if status == http.StatusUnauthorized || status == http.StatusForbidden {
			x.denied.Store(int32(status))
		}
		text, _ := readAndClose(resp) // The status says enough.
		return withJSON(resp, convert.StatusBody(text)), nil
	case isAnswer && isPost && !isStream(resp):
		return c.screenAnswer(resp, x)
	default:
		return resp, nil
	}
}

// screenAnswer screens an answer that has come as one JSON body.
func (c *requester) screenAnswer(resp *http.Response, x *exchange) (*http.Response, error) {
	text, err := readAndClose(resp)
	if err != nil {
		return nil, err
	}
	text, err = c.screen(text, x)
	if err != nil || text == nil {
		return nil, errors.New("the server's answer is not a JSON-RPC response")
	}
	return withJSON(resp, text), nil
}

func readAndClose(resp *http.Response) ([]byte, error) {
	defer func() { _ = resp.Body.Close() }()
	return io.ReadAll(resp.Body)
}

// withJSON gives a response another body.
func withJSON(resp *http.Response, text []byte) *http.Response {
	resp.Header.Set("Content-Type", "application/json")
	resp.Body = io.NopCloser(bytes.NewReader(text))
	resp.ContentLength = int64(len(text))
	return resp
}

// screen returns a message as the SDK should have it, or nil if it should not.
func (c *requester) screen(text []byte, x *exchange) ([]byte, error) {
	msg, err := jsonrpc.DecodeMessage(text)
	if err != nil {
		return text, err
	}
	answer, isAnswer := msg.(*jsonrpc.Response)
	var sent []byte
	if isAnswer {
		sent = answer.Result
	}
	switch {
	case !c.conn.screen(c.link, msg, x):
		return nil, nil
	case isAnswer && !bytes.Equal(answer.Result, sent):
		return jsonrpc.EncodeMessage(msg)
	default:
		return text, nil
	}
}

// send makes one request, on behalf of x.
func (c *requester) send(req *http.Request, x *exchange) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	stop := context.AfterFunc(c.link.life, cancel)
	release := func() {
		stop()
		cancel()
	}

	req = req.Clone(ctx)
	if c.trusts(req.URL) {
		for name, value := range c.conn.Target.Headers {
			if req.Header.Get(name) == "" { // The protocol's own headers stand.
				req.Header.Set(name, value)
			}
		}
	} else if c.conn.Target.URL != "" { // A transport of the caller's keeps its own rules.
		for _, name := range []string{"Authorization", "Mcp-Session-Id", "Referer"} {
			req.Header.Del(name)
		}
	}
	failed := func() {
		if ctx.Err() == nil {
			c.conn.suspect(c.link)
		}
	}

	resp, err := c.deliver(req, x)
	if err != nil {
		failed()
		release()
		return nil, err
	}
	// Each event of a stream is bounded, and any other body as a whole.
	resp.Body = &body{ReadCloser: resp.Body, bounded: !isStream(resp), failed: failed, release: release}
	if c.streamable && isStream(resp) {
		resp.Body = &events{Closer: resp.Body, lines: bufio.NewReader(resp.Body), edit: func(text []byte) []byte {
			text, _ = c.screen(text, x) // The SDK knows what to do with an event that is no message.
			return text
		}}
	}
	return resp, nil
}

type body struct {
	io.ReadCloser
	bounded         bool
	read            int
	failed, release func()
}

func (b *body) Read(p []byte) (int, error) {
	if b.read > maxMessage {
		return 0, errTooLarge
	}
	n, err := b.ReadCloser.Read(p)
	if b.bounded {
		b.read += n
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.failed()
	}
	return n, err
}

func (b *body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
