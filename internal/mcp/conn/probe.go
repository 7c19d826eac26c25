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

// slowProbe is how long a probe may take before the status shows it. Any timeout causes one, and most are answered at once.
const slowProbe = time.Second

var (
	errSilent  = errors.New("the server has not answered")
	errProbing = errors.New("the server has not answered a ping yet, and new calls wait for that")
)

// suspect holds new calls back until the link has answered a probe.
func (l *link) suspect() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.suspectLocked()
}

func (l *link) suspectLocked() {
	if l.held == nil {
		l.held = make(chan struct{})
		l.heldSince = time.Now()
		signal(l.suspected)
	}
}

// admitAgain wakes the calls that are held back.
func (l *link) admitAgain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held != nil {
		close(l.held)
		l.held = nil
	}
}

// watch probes a link on request, and for as long as the server refuses the connection's
// credentials. It returns once the link is retired, and no call is admitted after that.
func (l *link) watch() {
	defer l.admitAgain()
	var pause backoff
	var askAgain <-chan time.Time // nil unless the last probe was refused
	for {
		select {
		case <-l.inUse.Done():
			return
		case <-askAgain:
			l.suspect()
		case <-l.suspected:
			switch err := l.examine(); {
			case NeedsAuth(err):
				l.setDenied(err)
				askAgain = time.After(pause.after(0))
			case err != nil:
				l.retire(err)
			case askAgain != nil:
				l.noteAccepted()
				askAgain = nil
				pause = backoff{}
			}
			l.admitAgain()
		}
	}
}

// examine returns nil once a suspected link has answered a probe. Otherwise it returns
// the server's refusal of the connection's credentials, or the reason to give up the link.
func (l *link) examine() error {
	ctx, cancel := l.conn.withLimit(l.inUse, l.checkSilence)
	defer cancel()
	err := l.probe(ctx)
	// A server that turns new requests away may yet answer those that it has.
	var pause backoff
	for isOverload(convert.Status(err)) && l.isAwaited() && sleep(ctx, min(pause.after(0), demandPause)) {
		err = l.probe(ctx)
	}

	status := convert.Status(err)
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case NeedsAuth(err), isUnanswered(err):
		return err
	case (status == http.StatusNotFound || status == http.StatusBadRequest) && !convert.HasCode(err, jsonrpc.CodeMethodNotFound):
		return errForgotten
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.probes++
	l.unansweredWrite = false // A server with one thread has finished all that came before the probe.
	return nil
}

// checkSilence returns an error once a server has been silent for too long.
func (l *link) checkSilence(waited time.Duration) error {
	limit := idleSilence
	if l.isAwaited() || l.mayBeWriting() {
		limit = busySilence
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if min(waited, time.Since(l.heard)) >= limit {
		return fmt.Errorf("%w for %v", errSilent, limit)
	}
	return nil
}

// isAwaited reports whether any call that was sent on the link still waits for its answer.
func (l *link) isAwaited() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.calls) > 0
}

// mayBeWriting reports whether ending the link could stop its server in the middle of a write.
// A streamable HTTP server goes on whatever becomes of the link.
func (l *link) mayBeWriting() bool {
	if l.carrier != oneStream {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, k := range l.calls {
		if k.request.Writes {
			return true
		}
	}
	return l.unansweredWrite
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

// isRefusal reports whether the server has answered a request with a JSON-RPC error.
func isRefusal(err error) bool {
	fault, _ := convert.Diagnose(err)
	return fault == convert.Refused
}

func isOverload(status int) bool {
	return status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout
}
