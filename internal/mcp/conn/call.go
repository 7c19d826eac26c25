package conn

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// noticeTime is how long before its deadline a call stops waiting to be sent.
const noticeTime = 20 * time.Millisecond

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
	progress chan *mcp.ProgressNotificationParams // nil if no one watches

	// These are set under the Conn's lock.
	link     *link
	serial   uint64
	deadline time.Time // zero if there is none, or it has been acted on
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
	k := &call{request: req, ctx: ctx, cancel: cancel}
	k.deadline, _ = ctx.Deadline()
	if req.OnProgress != nil {
		k.progress = make(chan *mcp.ProgressNotificationParams, maxWaiting)
	}
	if err := c.admit(k); err != nil {
		return nil, fmt.Errorf("%w: %w", convert.ErrUnsent, err)
	}
	answered := false
	defer func() { c.release(k, answered) }()
	// The SDK does not return from a write that the server does not read.
	defer context.AfterFunc(ctx, c.checkDeadlines)()

	res, err := k.send()
	status := convert.Status(err)
	switch {
	case err == nil:
		answered = true
		c.noteAccepted(k.link)
	case status == http.StatusNotFound && wasNotRun(err) && k.link.hasSession():
		c.forgetSession(k.link)
		err = mark(err, errForgotten)
	case ctx.Err() != nil:
		c.checkDeadlines()
		err = interruption(ctx, err)
	case isUnanswered(err):
		c.suspect(k.link)
	case status == http.StatusBadRequest, status == http.StatusUnauthorized:
		// Some servers say 400 for 404, and a 401 may be about this caller alone. A probe will tell.
		c.suspect(k.link)
	default:
		answered = true
	}
	return res, err
}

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

// admit gives k a link, and waits for the probe or the attempt to connect that is due.
func (c *Conn) admit(k *call) error {
	came := time.Now()
	for {
		next, err := c.tryAdmit(k)
		if next == nil {
			return err
		}
		select {
		case <-nearDeadline(k.ctx):
			return context.DeadlineExceeded
		case <-k.ctx.Done():
			return k.ctx.Err()
		case <-c.ctx.Done():
		case <-next.ended:
			// The server may have come back since an attempt that began before the call.
			if next.err != nil && !next.began.Before(came) {
				return next.err
			}
		}
	}
}

// tryAdmit gives k the link if there is one. Otherwise it returns the attempt to wait for.
func (c *Conn) tryAdmit(k *call) (*attempt, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.checkDeadlinesLocked() // The call before may have timed out a moment ago, and not said so yet.
	if c.ctx.Err() != nil {
		return nil, errClosed
	}
	if c.link == nil || c.probing {
		signal(c.demand)
		return c.next, nil
	}
	c.serial++
	k.serial = c.serial
	k.link = c.link
	k.link.busy.Add(1)
	k.link.calls[k] = struct{}{}
	return nil, nil
}

// nearDeadline fires just before the deadline of ctx, if it has one. Once the
// time is up, no one would hear that the call was never run.
func nearDeadline(ctx context.Context) <-chan time.Time {
	deadline, ok := ctx.Deadline()
	if !ok {
		return nil
	}
	return time.After(time.Until(deadline) - sparing(ctx, noticeTime))
}

// release notes that a call has returned.
func (c *Conn) release(k *call, answered bool) {
	defer k.link.busy.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(k.link.calls, k)
	if answered {
		k.link.heard = time.Now()
	} else if k.request.Writes {
		k.link.unansweredWrite = max(k.link.unansweredWrite, k.serial)
	}
}

// checkDeadlines suspects the link in use if a call on it has run out of time. Only a
// probe can tell a slow tool from a server that hangs.
func (c *Conn) checkDeadlines() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.checkDeadlinesLocked()
}

func (c *Conn) checkDeadlinesLocked() {
	if c.link == nil {
		return
	}
	now := time.Now()
	for k := range c.link.calls {
		if !k.deadline.IsZero() && !now.Before(k.deadline) {
			k.deadline = time.Time{}
			c.suspectLocked(k.link)
		}
	}
}

// abandon gives up a link, and fails the calls on it.
func (c *Conn) abandon(l *link, cause error) {
	c.withdraw(l)
	c.mu.Lock()
	defer c.mu.Unlock()
	for k := range l.calls {
		k.cancel(fmt.Errorf("%w: %w", mcp.ErrConnectionClosed, cause))
	}
}
