package conn

import (
	"context"
	"net"
	"net/http"
)

// newPool returns a copy of the default transport whose connections end with life. CloseIdleConnections
// would miss an HTTP/2 connection whose last stream is still ending.
//
// If the host has put another kind of transport there, newPool returns that, and its connections are the host's.
func newPool(life context.Context) http.RoundTripper {
	shared, ok := http.DefaultTransport.(*http.Transport)
	if !ok || shared.DialContext == nil || shared.DialTLSContext != nil {
		return http.DefaultTransport
	}
	pool := shared.Clone()
	pool.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := shared.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		stop := context.AfterFunc(life, func() { _ = conn.Close() }) // No one is left to tell.
		return &pooledConn{Conn: conn, stop: stop}, nil
	}
	return pool
}

// A pooledConn stops waiting for the end of its pool once it is closed.
type pooledConn struct {
	net.Conn
	stop func() bool
}

func (c *pooledConn) Close() error {
	c.stop()
	return c.Conn.Close()
}
