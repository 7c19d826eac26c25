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
}

func (p *progress) trace(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { p.asked.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { p.connected.Store(true) },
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
