package conn

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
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
		if c.awaited(l) {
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
		overloaded := slices.Contains([]int{http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, convert.Status(err))
		if !overloaded || !c.awaited(l) || !sleep(ctx, min(pause.after(0), demandPause)) {
			return err
		}
	}
}

// awaited reports whether any call that was sent on l still waits for its answer.
func (c *Conn) awaited(l *link) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for k := range c.calls {
		if k.link == l && k.ctx.Err() == nil {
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
		if convert.IsStateless(l.session) { // which has no ping
			return l.session.Discover(ctx, nil)
		}
		return nil, l.session.Ping(ctx, nil)
	})
	switch status := convert.Status(err); {
	case isUnanswered(err):
		return err
	case (status == http.StatusNotFound || status == http.StatusBadRequest) && !convert.HasCode(err, jsonrpc.CodeMethodNotFound):
		return errExpired
	default:
		return nil
	}
}

// isUnanswered reports whether a request that ended with err got no word from the server.
func isUnanswered(err error) bool {
	if err == nil {
		return false
	}
	fault, _ := convert.Diagnose(err)
	return fault == convert.Lost || fault == convert.Unsent
}
