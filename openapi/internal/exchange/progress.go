package exchange

import (
	"context"
	"errors"
	"net"
	"net/http/httptrace"
	"sync/atomic"
)

// A progress records how far a request has come. Its error alone cannot tell: a
// timeout looks the same before there is a connection and after the server has acted.
type progress struct {
	asked, connected atomic.Bool
	// unanswered counts the times that the request was written and no response has begun.
	unanswered atomic.Int32
	// onResend, if set, is called before a request that is unanswered is written again.
	onResend func()
}

func (p *progress) trace(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { p.asked.Store(true) },
		GotConn: func(httptrace.GotConnInfo) {
			p.connected.Store(true)
			if p.onResend != nil && p.unanswered.Load() > 0 {
				p.onResend()
			}
		},
		WroteHeaders:         func() { p.unanswered.Add(1) },
		GotFirstResponseByte: func() { p.unanswered.Add(-1) },
	})
}

// sentNothing reports whether a request that failed with err surely reached no server.
// A transport that is not net/http's may report no progress, and then only a failure to dial is sure.
func (p *progress) sentNothing(err error) bool {
	if p.connected.Load() {
		return false
	}
	failed, ok := errors.AsType[*net.OpError](err)
	return p.asked.Load() || ok && failed.Op == "dial"
}
