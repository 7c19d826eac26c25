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
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// A requester makes the HTTP requests of one link. It adds the headers here, for
// each request, since net/http would copy those of a first request to wherever
// a redirect leads.
type requester struct {
	link          *link // whose life ends every request
	next          http.RoundTripper
	origin        *url.URL
	checkRedirect func(*http.Request, []*http.Request) error // the host's, or nil

	// These are of the standalone stream, which the SDK asks for from one goroutine.
	streamOpened time.Time // when it last opened, or zero
	streamPause  backoff   // between the requests for it, until it has opened
}

// newHTTPClient returns a copy of base, which may be nil, whose requests are the link's.
func (l *link) newHTTPClient(base *http.Client, endpoint string) *http.Client {
	var client http.Client
	if base != nil {
		client = *base
	}
	origin, _ := url.Parse(endpoint) // Without one, the SDK makes no request.
	r := &requester{link: l, next: client.Transport, origin: origin, checkRedirect: client.CheckRedirect}
	if r.next == nil {
		r.next = newPool(l.life)
	}
	client.Transport = r
	return &client
}

// isStreamable tells streamable HTTP from the older transport.
func (r *requester) isStreamable() bool { return r.link.carrier == streamable }

// trusts reports whether u is the configured origin, or that moved to HTTPS.
func (r *requester) trusts(u *url.URL) bool {
	upgraded := u.Scheme == "https" && u.Port() == "" && r.origin.Port() == ""
	return strings.EqualFold(u.Hostname(), r.origin.Hostname()) &&
		(upgraded || u.Scheme == r.origin.Scheme && port(u) == port(r.origin))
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
func (r *requester) RoundTrip(req *http.Request) (*http.Response, error) {
	x := outgoing(req.Context())
	if r.isStreamable() && req.Method == http.MethodGet && x.method == "" {
		return r.standalone(req)
	}
	resp, err := r.send(req, x)
	if err != nil {
		return nil, err
	}
	switch status := resp.StatusCode; {
	case status >= http.StatusBadRequest:
		return r.confineFailure(req, resp, x)
	case status == http.StatusFound, status == http.StatusSeeOther:
		x.taken.Store(true) // These redirects lead to a result, and not to where the call should go.
	case status/100 == 2:
		x.taken.Store(true)
		if r.isStreamable() && req.Method == http.MethodPost && x.awaitsAnswer() && !isStream(resp) {
			return r.screenAnswer(resp, x)
		}
	}
	return resp, nil
}

// confineFailure returns an HTTP error in a form that the SDK takes for the failure of one request.
func (r *requester) confineFailure(req *http.Request, resp *http.Response, x *exchange) (*http.Response, error) {
	status := resp.StatusCode
	isPost := req.Method == http.MethodPost
	switch {
	case isPost && r.isStreamable():
		if isDenial(status) {
			x.sent.Store(false)
		}
		text, _ := readAndClose(resp) // The status says enough.
		return withJSON(resp, convert.StatusBody(text)), nil
	case isPost,
		status == http.StatusUnauthorized && !r.isStreamable(),
		x.method == methodCall && req.Response != nil: // This fetches a result. The SDK might sign in, and send the call again.
		_ = resp.Body.Close()
		return nil, convert.StatusError(status)
	default:
		return resp, nil
	}
}

// screenAnswer screens an answer that has come as one JSON body.
func (r *requester) screenAnswer(resp *http.Response, x *exchange) (*http.Response, error) {
	text, err := readAndClose(resp)
	if err != nil {
		return nil, err
	}
	text, err = r.screen(text, x)
	if err != nil || text == nil {
		return nil, errors.New("the server's answer is not a JSON-RPC response")
	}
	return withJSON(resp, text), nil
}

func readAndClose(resp *http.Response) ([]byte, error) {
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, errTooLarge
	}
	return text, err
}

// withJSON gives a response another body.
func withJSON(resp *http.Response, text []byte) *http.Response {
	resp.Header.Set("Content-Type", "application/json")
	resp.Body = io.NopCloser(bytes.NewReader(text))
	resp.ContentLength = int64(len(text))
	return resp
}

// screen returns a message as the SDK should have it, or nil if it should not.
func (r *requester) screen(text []byte, x *exchange) ([]byte, error) {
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
	case !r.link.screen(msg, x):
		return nil, nil
	case isAnswer && !bytes.Equal(answer.Result, sent):
		return jsonrpc.EncodeMessage(msg)
	default:
		return text, nil
	}
}

// send makes one request, on behalf of x.
func (r *requester) send(req *http.Request, x *exchange) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	stop := context.AfterFunc(r.link.life, cancel)
	release := func() {
		stop()
		cancel()
	}

	req = req.Clone(ctx)
	if r.trusts(req.URL) {
		for name, value := range r.link.conn.Server.Headers {
			if req.Header.Get(name) == "" { // The protocol's own headers stand.
				req.Header.Set(name, value)
			}
		}
	} else if r.link.conn.Server.URL != "" { // A transport of the caller's keeps its own rules.
		for _, name := range []string{"Authorization", "Mcp-Session-Id", "Referer"} {
			req.Header.Del(name)
		}
	}
	failed := func() {
		if ctx.Err() == nil {
			r.link.suspect()
		}
	}

	resp, err := r.deliver(req, x)
	if err != nil {
		failed()
		release()
		return nil, err
	}
	resp.Body = &body{ReadCloser: resp.Body, failed: failed, release: release}
	if !isStream(resp) { // A stream has no bound, but each of its events has.
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessage)
	} else if r.isStreamable() {
		resp.Body = &events{Closer: resp.Body, lines: bufio.NewReader(resp.Body), edit: func(text []byte) []byte {
			text, _ = r.screen(text, x) // The SDK knows what to do with an event that is no message.
			return text
		}}
	}
	return resp, nil
}

// A body tells when reading it fails, and when it is closed.
type body struct {
	io.ReadCloser
	failed, release func()
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		b.failed()
	}
	return n, err
}

func (b *body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
