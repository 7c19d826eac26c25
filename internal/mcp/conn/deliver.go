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

// deliver hands a request to the transport, and sends a call again only if HTTP/2 has refused it.
func (r *requester) deliver(req *http.Request, x *exchange) (*http.Response, error) {
	if err := req.Context().Err(); err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // A RoundTripper must close it.
		}
		return nil, err
	}
	x.sent.Store(true)
	if x.method != methodCall || req.GetBody == nil {
		return r.next.RoundTrip(req)
	}
	for tries := 1; ; tries++ {
		resp, err := r.attempt(req, x)
		if !r.wasNotProcessed(err) {
			return resp, err
		}
		if tries == maxDeliveries {
			x.sent.Store(false)
			return nil, err
		}
		req = req.Clone(req.Context())
		req.Body, err = req.GetBody()
		if err != nil {
			return nil, err
		}
	}
}

// isPlain reports whether the transport is net/http's own, which hides no attempt from a trace.
func (r *requester) isPlain() bool {
	_, plain := r.next.(*http.Transport)
	return plain
}

func (r *requester) wasNotProcessed(err error) bool {
	return err != nil && r.isPlain() && unprocessed.MatchString(err.Error())
}

// attempt sends a call, and cancels it if anything begins to send it again while an
// earlier copy has had no answer.
//
// It tells x how far a call that fails has come. The error cannot tell: a link that is given up cancels
// the requests that are still dialling, and a transport that retries may fail to dial after it has delivered.
func (r *requester) attempt(req *http.Request, x *exchange) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context()) // The parent ends when the response is closed.
	var dialled, connected, unanswered atomic.Bool
	stopResend := func() {
		if unanswered.Load() {
			cancel(errResend)
		}
	}
	traced := req.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { dialled.Store(true) },
		GotConn: func(httptrace.GotConnInfo) {
			connected.Store(true)
			stopResend() // The host may have set a GetBody of its own.
		},
		WroteHeaderField:     func(string, []string) { unanswered.Store(true) },
		GotFirstResponseByte: func() { unanswered.Store(false) },
	}))
	// A RoundTripper of the host's may need GetBody to sign a call, or to send it again after a 401.
	traced.GetBody = func() (io.ReadCloser, error) {
		stopResend()
		if ctx.Err() != nil {
			return unreadable{}, nil
		}
		return req.GetBody()
	}
	if r.isPlain() {
		traced.GetBody = nil // net/http then says why it would have sent the call again.
	}

	resp, err := r.next.RoundTrip(traced)
	switch {
	case err == nil, r.wasNotProcessed(err):
	case connected.Load():
		x.taken.Store(true)
	case dialled.Load() && r.isPlain():
		x.sent.Store(false)
	}
	if err != nil && errors.Is(context.Cause(ctx), errResend) {
		err = errResend
	}
	return resp, err
}

// An unreadable is the body of a call that must not be sent again, even under another context.
type unreadable struct{}

func (unreadable) Read([]byte) (int, error) { return 0, errResend }
func (unreadable) Close() error             { return nil }
