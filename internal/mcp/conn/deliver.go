package conn

import (
	"net/http"
	"net/http/httptrace"
	"regexp"
	"sync/atomic"
)

// maxDeliveries bounds the attempts at a call that HTTP/2 refuses each time.
const maxDeliveries = 4

// unprocessed matches net/http's words for a request that an HTTP/2 server says it has not begun on.
var unprocessed = regexp.MustCompile(`^http2: Transport: cannot retry err \[[^]]*(graceful shutdown GOAWAY|REFUSED_STREAM)`)

// deliver hands a request to the transport. Left alone, net/http would send a call
// again that may have run: after an HTTP/2 protocol error, or if it has an
// Idempotency-Key. A transport of another type may need GetBody, and keeps it.
func (c *requester) deliver(req *http.Request, x *exchange) (*http.Response, error) {
	rewind := req.GetBody
	if !c.isPlain() || x.method != methodCall || rewind == nil {
		return c.attempt(req, x)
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
		if req.Body, err = rewind(); err != nil {
			return nil, err
		}
	}
}

// isPlain reports whether the transport is net/http's own, which hides no attempt from a trace.
func (c *requester) isPlain() bool {
	_, plain := c.next.(*http.Transport)
	return plain
}

// attempt makes a request, and tells x how far one that fails has come. The error
// cannot tell: a link that is given up cancels the requests that are still dialling,
// and a transport that retries may fail to dial after it has delivered.
func (c *requester) attempt(req *http.Request, x *exchange) (*http.Response, error) {
	if err := req.Context().Err(); err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // as a RoundTripper must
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
