package conn

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A requester makes the HTTP requests of one link. It adds the headers here, for
// each request, since net/http would copy those of a first request to wherever
// a redirect leads.
type requester struct {
	next    http.RoundTripper
	own     *http.Transport // next, unless that is the caller's
	origin  *url.URL
	headers map[string]string
	life    context.Context // ends every request
	broke   func()          // a request failed, and not because it was canceled
	resumed func()          // a stream was opened again, and may have missed something
	streams atomic.Int64
}

func newHTTP(life context.Context, t *Target, broke, resumed func()) (mcp.Transport, *requester) {
	var client http.Client
	if t.HTTPClient != nil {
		client = *t.HTTPClient
	}
	origin, _ := url.Parse(t.URL) // Check has passed it
	c := &requester{next: client.Transport, origin: origin, headers: t.Headers, life: life, broke: broke, resumed: resumed}
	if c.next == nil {
		c.next = http.DefaultTransport
		if shared, ok := c.next.(*http.Transport); ok {
			c.own = shared.Clone()
			c.next = c.own
		}
	}
	client.Transport = c
	if t.SSE {
		return &mcp.SSEClientTransport{Endpoint: t.URL, HTTPClient: &client, MaxEventSize: maxMessage}, c
	}
	return &mcp.StreamableClientTransport{Endpoint: t.URL, HTTPClient: &client, MaxEventSize: maxMessage}, c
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

func (c *requester) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	stop := context.AfterFunc(c.life, cancel)
	release := func() { stop(); cancel() }

	req = req.Clone(ctx)
	if c.trusts(req.URL) {
		for name, value := range c.headers {
			if req.Header.Get(name) == "" { // the protocol's own headers stand
				req.Header.Set(name, value)
			}
		}
	} else {
		for _, name := range []string{"Authorization", "Mcp-Session-Id", "Referer"} {
			req.Header.Del(name)
		}
	}
	failed := func() {
		if ctx.Err() == nil {
			c.broke()
		}
	}

	resp, err := c.next.RoundTrip(req)
	if err != nil {
		failed()
		release()
		return nil, err
	}
	// The SDK bounds each event of a stream, but reads any other body whole.
	isStream := resp.StatusCode == http.StatusOK && strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/event-stream")
	if isStream && req.Method == http.MethodGet && c.streams.Add(1) > 1 {
		c.resumed()
	}
	resp.Body = &body{ReadCloser: resp.Body, bounded: !isStream, failed: failed, release: release}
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
