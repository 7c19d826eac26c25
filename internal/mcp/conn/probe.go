package conn

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// How long a server in doubt may be silent. One with a single thread answers no
// probe while it works, and dropping it would cut that work short.
const (
	idleSilence = 3 * time.Second  // where no call would be lost with it
	busySilence = 30 * time.Second // while a call still waits for its answer

	silencePoll = 100 * time.Millisecond
)

// examine returns nil once a link in doubt has answered a probe, or else the
// reason to drop it.
func (c *Conn) examine(ctx context.Context, l *link) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answer := make(chan error, 1)
	go func() { answer <- c.probeThroughOverload(ctx, l) }()

	for began := time.Now(); ; {
		select {
		case err := <-answer:
			if ctx.Err() != nil {
				return errClosed
			}
			return err
		case <-time.After(silencePoll):
		}
		limit := idleSilence
		if c.awaited() {
			limit = busySilence
		}
		if min(time.Since(began), c.silence(l)) >= limit {
			return fmt.Errorf("the server has not answered for %v", limit)
		}
	}
}

// probeThroughOverload probes again for as long as a server turns new requests
// away, but may yet answer those that it has.
func (c *Conn) probeThroughOverload(ctx context.Context, l *link) error {
	for pause := (backoff{}); ; {
		err := l.probe(ctx)
		overloaded := convert.HasStatus(err, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout)
		if !overloaded || !c.awaited() || !sleep(ctx, min(pause.after(0), demandPause)) {
			return err
		}
	}
}

// awaited reports whether any call that was sent still waits for its answer.
func (c *Conn) awaited() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for k := range c.calls {
		if k.ctx.Err() == nil {
			return true
		}
	}
	return false
}

func (c *Conn) silence(l *link) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(l.heard)
}

// probe returns nil if the server answers, with whatever.
func (l *link) probe(ctx context.Context) error {
	_, err := guard.Run(ctx, func() (*mcp.DiscoverResult, error) {
		if l.session.InitializeResult().ProtocolVersion >= "2026-07-28" { // which has no ping
			return l.session.Discover(ctx, nil)
		}
		return nil, l.session.Ping(ctx, nil)
	})
	if !isLost(err) || convert.HasStatus(err, http.StatusTooManyRequests) {
		return nil
	}
	return err
}

// isLost reports whether a request that ended with err got no answer.
func isLost(err error) bool {
	if err == nil {
		return false
	}
	fault, _ := convert.Diagnose(err)
	return fault == convert.Lost
}
