package conn

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// noticeTime is how long before its deadline a call stops waiting for a link.
const noticeTime = 20 * time.Millisecond

// A call is a request in flight.
type call struct {
	link     *link
	ctx      context.Context
	cancel   context.CancelCauseFunc
	deadline time.Time // zero if there is none, or it has been acted on
	answered bool
	token    string
	progress chan *mcp.ProgressNotificationParams // nil if no one watches
}

// Call sends a request as soon as there is a link, and once more only if the
// server says that it has forgotten the session. If watch is not nil it gets the
// call's progress, on the caller's goroutine.
func (c *Conn) Call(ctx context.Context, params *mcp.CallToolParams, watch func(*mcp.ProgressNotificationParams)) (*mcp.CallToolResult, error) {
	await(ctx, c.refresh())
	res, expired, err := c.callOnce(ctx, params, watch)
	if expired {
		res, _, err = c.callOnce(ctx, params, watch)
	}
	return res, err
}

func (c *Conn) callOnce(ctx context.Context, params *mcp.CallToolParams, watch func(*mcp.ProgressNotificationParams)) (res *mcp.CallToolResult, expired bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	k := &call{ctx: ctx, cancel: cancel}
	k.deadline, _ = ctx.Deadline()
	if watch != nil {
		k.progress = make(chan *mcp.ProgressNotificationParams, maxWaiting)
	}
	if err := c.admit(ctx, k); err != nil {
		return nil, false, fmt.Errorf("%w: %w", convert.ErrUnsent, err)
	}
	defer c.forget(k)
	// The SDK does not return from a write that the server does not read.
	defer context.AfterFunc(ctx, c.checkDeadlines)()

	if watch == nil {
		res, err = k.link.session.CallTool(ctx, params)
	} else {
		res, err = k.sendWatched(params, watch)
	}
	switch status := convert.Status(err); {
	case status == http.StatusNotFound && k.link.hasSession():
		c.expire(k.link)
		return nil, true, err
	case err != nil && ctx.Err() != nil:
		c.checkDeadlines()
		if cause, unsent := context.Cause(ctx), errors.Is(err, convert.ErrUnsent); status == 0 && !unsent {
			err = cause
		} else if unsent && errors.Is(cause, mcp.ErrConnectionClosed) { // it was not the caller who canceled
			err = fmt.Errorf("%w: %w", convert.ErrUnsent, cause)
		}
	case isUnanswered(err), status == http.StatusBadRequest: // which is how some servers say 404
		c.doubt(k.link)
	default:
		k.answered = true
	}
	return res, false, err
}

// admit gives k a link, waiting for the probe or the attempt that is due.
func (c *Conn) admit(ctx context.Context, k *call) error {
	for came := time.Now(); ; {
		c.mu.Lock()
		// The call before may have timed out a moment ago, and not said so yet.
		c.checkDeadlinesLocked()
		switch {
		case c.ctx.Err() != nil:
			c.mu.Unlock()
			return errClosed
		case c.link != nil:
			if k.link, c.calls[k] = c.link, struct{}{}; k.progress != nil {
				c.tokens++
				k.token = "toolreg-" + strconv.FormatUint(c.tokens, 10)
			}
			k.link.calls.Add(1)
			c.mu.Unlock()
			return nil
		}
		next := c.next
		signal(c.demand)
		c.mu.Unlock()

		// Once its time is up, no one would hear that the call was never sent.
		var giveUp <-chan time.Time
		if !k.deadline.IsZero() {
			giveUp = time.After(time.Until(k.deadline) - sparing(ctx, noticeTime))
		}
		select {
		case <-giveUp:
			return context.DeadlineExceeded
		case <-ctx.Done():
			return ctx.Err()
		case <-c.ctx.Done():
		case <-next.reached:
			if next.err != nil && !next.began.Before(came) { // or the server may be back since
				return next.err
			}
		}
	}
}

func (c *Conn) forget(k *call) {
	defer k.link.calls.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	if delete(c.calls, k); k.ctx.Err() != nil {
		c.canceled = time.Now()
	}
	if k.answered {
		k.link.heard = time.Now()
	}
}

// checkDeadlines doubts the link of each call that has run out of time. Only a
// probe can tell a slow tool from a server that hangs.
func (c *Conn) checkDeadlines() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.checkDeadlinesLocked()
}

func (c *Conn) checkDeadlinesLocked() {
	now := time.Now()
	for k := range c.calls {
		if !k.deadline.IsZero() && !now.Before(k.deadline) {
			k.deadline = time.Time{}
			c.doubtLocked(k.link)
		}
	}
}

// abandon gives up a link, and fails the calls on it.
func (c *Conn) abandon(l *link, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == l {
		c.link = nil
	}
	for k := range c.calls {
		if k.link == l {
			k.cancel(fmt.Errorf("%w: %w", mcp.ErrConnectionClosed, cause))
		}
	}
}

// idle returns a channel that is closed once the calls on a link that takes no more have returned.
func (l *link) idle() <-chan struct{} {
	returned := make(chan struct{})
	go func() {
		l.calls.Wait()
		close(returned)
	}()
	return returned
}

// drain gives abandoned calls a moment to return, and reports whether any call
// has lately been canceled.
func (c *Conn) drain(l *link) bool {
	guard.Within(dropTime, l.idle())
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.canceled) < closeTime
}
