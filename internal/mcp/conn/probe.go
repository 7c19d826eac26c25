package conn

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// These say how long a suspected server may be silent. One with a single thread answers
// no probe while it works, and dropping it would cut that work short. Tests shorten them.
var (
	idleSilence = 3 * time.Second  // before it is replaced, where no work would be lost with it
	busySilence = 30 * time.Second // the same, while a call waits for its answer or a write may be running
	writeGrace  = 10 * time.Minute // after it is replaced, to finish that write
)

const silencePoll = 100 * time.Millisecond

var errSilent = errors.New("the server has not answered")

// examine returns nil once a suspected link has answered a probe. Otherwise it returns
// the server's refusal of the connection's credentials, or the reason to give up the link.
func (c *Conn) examine(ctx context.Context, l *link) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answer := make(chan error, 1)
	go func() { answer <- c.probeThroughOverload(ctx, l) }()

	began := c.signIn.now()
	for {
		select {
		case err := <-answer:
			if ctx.Err() != nil {
				return errClosed
			}
			return c.noteProbe(l, err)
		case <-time.After(silencePoll):
		}
		limit := idleSilence
		if c.isAwaited(l) || c.mayBeWriting(l) {
			limit = busySilence
		}
		if min(c.signIn.now().Sub(began), c.silence(l)) >= limit {
			return fmt.Errorf("%w for %v", errSilent, limit)
		}
	}
}

// noteProbe takes the result of a probe, and returns what examine does.
func (c *Conn) noteProbe(l *link, err error) error {
	status := convert.Status(err)
	switch {
	case needsAuth(err), isUnanswered(err):
		return err
	case (status == http.StatusNotFound || status == http.StatusBadRequest) && !convert.HasCode(err, jsonrpc.CodeMethodNotFound):
		return errForgotten
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l.probedAfter = c.serial // No call has been admitted since the probe was sent.
	return nil
}

// probeThroughOverload probes again for as long as a server turns new requests
// away, but may yet answer those that it has.
func (c *Conn) probeThroughOverload(ctx context.Context, l *link) error {
	var pause backoff
	for {
		err := l.probe(ctx)
		status := convert.Status(err)
		overloaded := status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout
		if !overloaded || !c.isAwaited(l) || !sleep(ctx, min(pause.after(0), demandPause)) {
			return err
		}
	}
}

// isAwaited reports whether any call that was sent on l still waits for its answer.
func (c *Conn) isAwaited(l *link) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for k := range l.calls {
		if k.ctx.Err() == nil {
			return true
		}
	}
	return false
}

// mayBeWriting reports whether ending l could stop its server in the middle of a write.
// A streamable HTTP server goes on whatever becomes of the link.
func (c *Conn) mayBeWriting(l *link) bool {
	if !l.greeter.oneStream {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for k := range l.calls {
		if k.request.Writes && k.ctx.Err() == nil {
			return true
		}
	}
	return l.unansweredWrite > l.probedAfter
}

func (c *Conn) silence(l *link) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(l.heard)
}

// workDone returns a channel that is closed once a silent server answers again, has ended, or has had writeGrace.
func (l *link) workDone() <-chan struct{} {
	ctx, cancel := context.WithTimeout(l.life, writeGrace)
	go func() {
		defer cancel()
		_ = l.probe(ctx) // Any answer will do.
	}()
	return ctx.Done()
}

// probe sends a request that needs no work.
func (l *link) probe(ctx context.Context) error {
	_, err := guard.Run(ctx, func() (*mcp.DiscoverResult, error) {
		if convert.IsStateless(l.session) { // That revision has no ping.
			return l.session.Discover(ctx, nil)
		}
		return nil, l.session.Ping(ctx, nil)
	})
	return err
}

// isUnanswered reports whether a request that ended with err got no word from the server.
func isUnanswered(err error) bool {
	if err == nil {
		return false
	}
	fault, _ := convert.Diagnose(err)
	return fault == convert.Lost || fault == convert.Unsent
}

// wasNotRun reports whether err shows that the server did not act on a request.
func wasNotRun(err error) bool {
	fault, _ := convert.Diagnose(err)
	return fault.NotRun()
}
