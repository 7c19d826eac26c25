package conn

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"sync/atomic"
)

// Left alone, net/http sends a call again that may have run: after an HTTP/2 protocol
// error, or after a broken connection if it has an Idempotency-Key. This file stops that.

// maxDeliveries bounds the attempts at a call that HTTP/2 refuses each time.
const maxDeliveries = 4

// unprocessed matches net/http's words for a request that an HTTP/2 server says it has not begun
// on. That error has no type. TestMCPCallIsSentAgainOnlyIfHTTP2SaysThatItWasNotProcessed provokes
// both forms, and fails if they are reworded; such calls would then be in doubt, and never repeated.
var unprocessed = regexp.MustCompile(`^http2: Transport: cannot retry err \[[^]]*(graceful shutdown GOAWAY|REFUSED_STREAM)`)

var errResend = errors.New("the answer was lost, and the call is not sent again")

// deliver hands a request to the transport. net/http's own gets a call without GetBody,
// so that it says why it would have sent the call again.
func (c *requester) deliver(req *http.Request, x *exchange) (*http.Response, error) {
	rewind := req.GetBody
	if x.method != methodCall || rewind == nil {
		return c.attempt(req, x)
	}
	if !c.isPlain() {
		return c.attemptWithoutResend(req, x)
	}
	req.GetBody = nil
	for tries := 1; ; tries++ {
		resp, err := c.attempt(req, x)
		if err == nil || !unprocessed.MatchString(err.Error()) {
			return resp, err
		}
		if tries == maxDeliveries {
			x.failedToReach()
			return nil, err
		}
		req = req.Clone(req.Context())
		req.Body, err = rewind()
		if err != nil {
			return nil, err
		}
	}
}

// isPlain reports whether the transport is net/http's own, which hides no attempt from a trace.
func (c *requester) isPlain() bool {
	_, plain := c.next.(*http.Transport)
	return plain
}

// attemptWithoutResend is for a RoundTripper of the host's, which may need GetBody to sign
// a call, or to send it again after a 401. It cancels the request if anything begins to
// send it again while an earlier copy has had no answer.
func (c *requester) attemptWithoutResend(req *http.Request, x *exchange) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context()) // The parent ends when the response is closed.
	var unanswered atomic.Bool
	stopResend := func() {
		if unanswered.Load() {
			cancel(errResend)
		}
	}
	req = req.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn:              func(httptrace.GotConnInfo) { stopResend() }, // The host may have set a GetBody of its own.
		WroteHeaderField:     func(string, []string) { unanswered.Store(true) },
		GotFirstResponseByte: func() { unanswered.Store(false) },
	}))
	rewind := req.GetBody
	req.GetBody = func() (io.ReadCloser, error) {
		stopResend()
		if ctx.Err() != nil {
			return unreadable{}, nil
		}
		return rewind()
	}
	resp, err := c.attempt(req, x)
	if err != nil && errors.Is(context.Cause(ctx), errResend) {
		err = errResend
	}
	return resp, err
}

// An unreadable is the body of a call that must not be sent again, even under another context.
type unreadable struct{}

func (unreadable) Read([]byte) (int, error) { return 0, errResend }
func (unreadable) Close() error             { return nil }

// attempt makes a request, and tells x how far one that fails has come. The error
// cannot tell: a link that is given up cancels the requests that are still dialling,
// and a transport that retries may fail to dial after it has delivered.
func (c *requester) attempt(req *http.Request, x *exchange) (*http.Response, error) {
	if err := req.Context().Err(); err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // A RoundTripper must close it.
		}
		x.failedToReach()
		return nil, err
	}
	var sought, got atomic.Bool
	resp, err := c.next.RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { sought.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { got.Store(true) },
	})))
	switch {
	case err == nil, unprocessed.MatchString(err.Error()):
	case got.Load():
		x.taken.Store(true)
	case sought.Load() && c.isPlain():
		x.failedToReach()
	}
	return resp, err
}
