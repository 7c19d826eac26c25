package conn

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// A Request is a call of a tool.
type Request struct {
	Params *mcp.CallToolParams
	Writes bool // the tool may change something

	// OnProgress, unless it is nil, gets the call's progress on the caller's goroutine.
	OnProgress func(*mcp.ProgressNotificationParams)
}

// A call is a request in flight.
type call struct {
	request  Request
	ctx      context.Context
	cancel   context.CancelCauseFunc
	token    string                               // names it in its link, and in its progress
	progress chan *mcp.ProgressNotificationParams // nil if no one watches
	probes   int                                  // how many its link had answered when it swept the call
}

// Call sends a request as soon as there is a link, and once more only if the
// server says that it has forgotten the session.
func (c *Conn) Call(ctx context.Context, req Request) (*mcp.CallToolResult, error) {
	await(ctx, c.refresh())
	res, err := c.callOnce(ctx, req)
	if errors.Is(err, errForgotten) {
		return c.callOnce(ctx, req)
	}
	return res, err
}

func (c *Conn) callOnce(ctx context.Context, req Request) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	k := &call{request: req, ctx: ctx, cancel: cancel, token: rand.Text()}
	if req.OnProgress != nil {
		k.progress = make(chan *mcp.ProgressNotificationParams, maxWaiting)
	}
	l, err := c.admit(k)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", convert.ErrUnsent, err)
	}
	answered := false
	defer func() { l.release(k, answered) }()
	// The SDK does not return from a write that the server does not read.
	defer context.AfterFunc(ctx, l.sweep)()

	res, err := k.send(l.session)
	status := convert.Status(err)
	switch {
	case err == nil:
		answered = true
		l.noteAccepted()
	case status == http.StatusNotFound && wasNotRun(err) && l.hasSession():
		l.retire(errForgotten)
		err = mark(err, errForgotten)
	case ctx.Err() != nil:
		l.sweep()
		err = interruption(ctx, err)
	case isUnanswered(err):
		l.suspect()
	case status == http.StatusBadRequest, status == http.StatusUnauthorized:
		// Some servers say 400 for 404, and a 401 may be about this caller alone. A probe will tell.
		l.suspect()
	default:
		answered = true
	}
	return res, err
}

// hasSession reports whether an HTTP server keeps a session for the link, which it may forget.
func (l *link) hasSession() bool { return l.session.ID() != "" || l.carrier == oneStream }

// interruption returns the error of a call that failed with err after its context had ended.
func interruption(ctx context.Context, err error) error {
	cause := context.Cause(ctx)
	unsent := errors.Is(err, convert.ErrUnsent)
	switch {
	case !unsent && convert.Status(err) == 0:
		return cause
	case unsent && errors.Is(cause, mcp.ErrConnectionClosed): // It was not the caller who canceled.
		return fmt.Errorf("%w: %w", convert.ErrUnsent, cause)
	default:
		return err
	}
}

// admit returns the link that has taken k. It waits for the probe or the attempt to connect that is due.
func (c *Conn) admit(k *call) (*link, error) {
	came := time.Now()
	for {
		latest := c.latest.Load()
		admitted, wait := latest.link.admit(k)
		if admitted {
			return latest.link, nil
		}
		if wait == nil {
			signal(c.demand)
			wait = latest.outdated
		}
		if err := c.waitToSend(k.ctx, wait); err != nil {
			return nil, err
		}
		// The server may have come back since an attempt that began before the call.
		if next := c.latest.Load(); next.err != nil && !next.began.Before(came) {
			return nil, next.err
		}
	}
}

// admit takes a call, or returns what it must wait for. It does neither if the link is nil or retired.
func (l *link) admit(k *call) (admitted bool, held <-chan struct{}) {
	if l == nil {
		return false, nil
	}
	l.sweep() // The call before may have timed out a moment ago, and not said so yet.
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.inUse.Err() != nil:
		return false, nil
	case l.held != nil:
		return false, l.held
	}
	l.busy.Add(1)
	l.calls[k.token] = k
	return true, nil
}

// release notes that a call has returned.
func (l *link) release(k *call, answered bool) {
	defer l.busy.Done()
	l.mu.Lock()
	defer l.mu.Unlock()
	// The probe that a timeout causes may be answered before the call has returned.
	probedSince := l.calls[k.token] == nil && l.probes > k.probes
	delete(l.calls, k.token)
	if answered {
		l.heard = time.Now()
	} else if k.request.Writes && !probedSince {
		l.unansweredWrite = true
	}
}

// sweep forgets the calls that no one waits for any more. If one has run out of time, it
// suspects the link, since only a probe can tell a slow tool from a server that hangs.
func (l *link) sweep() {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for token, k := range l.calls {
		deadline, hasDeadline := k.ctx.Deadline()
		timedOut := hasDeadline && !now.Before(deadline)
		if timedOut {
			l.suspectLocked()
		}
		if timedOut || k.ctx.Err() != nil {
			delete(l.calls, token)
			k.probes = l.probes
		}
	}
}

// abandon fails the calls on a retired link.
func (l *link) abandon(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, k := range l.calls {
		k.cancel(fmt.Errorf("%w: %w", mcp.ErrConnectionClosed, cause))
	}
}
