package conn

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// lingerTime is how long a call whose progress is watched waits for more of it
// after the result. The SDK queues notifications and lets results overtake them.
const lingerTime = 10 * time.Millisecond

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

// Call sends a request once, as soon as there is a link. If watch is not nil it
// gets the call's progress, on the caller's goroutine.
func (c *Conn) Call(ctx context.Context, params *mcp.CallToolParams, watch func(*mcp.ProgressNotificationParams)) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	k := &call{ctx: ctx, cancel: cancel}
	k.deadline, _ = ctx.Deadline()
	if watch != nil {
		k.progress = make(chan *mcp.ProgressNotificationParams, 1024)
	}
	if err := c.admit(ctx, k); err != nil {
		return nil, fmt.Errorf("%w: %w", convert.ErrUnsent, err)
	}
	defer c.forget(k)
	// The SDK does not return from a write that the server does not read.
	defer context.AfterFunc(ctx, c.checkDeadlines)()

	res, err := k.send(ctx, params, watch)
	switch {
	case err != nil && ctx.Err() != nil:
		c.checkDeadlines()
		err = context.Cause(ctx)
	case isLost(err):
		c.doubt(k.link)
	default:
		k.answered = true
	}
	return res, err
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
			c.sending.Add(1)
			c.mu.Unlock()
			return nil
		}
		next := c.next
		signal(c.demand)
		c.mu.Unlock()

		select {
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
	defer c.sending.Done()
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

// abandon gives up the current link, and fails the calls on it.
func (c *Conn) abandon(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.link = nil
	for k := range c.calls {
		k.cancel(fmt.Errorf("%w: %w", mcp.ErrConnectionClosed, cause))
	}
}

// drain gives abandoned calls a moment to return, and reports whether any call
// has lately been canceled.
func (c *Conn) drain() bool {
	returned := make(chan struct{})
	go func() {
		c.sending.Wait()
		close(returned)
	}()
	guard.Within(dropTime, returned)
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.canceled) < closeTime
}

// relay hands progress to its call, if that is still in flight. A watcher that
// is very far behind misses some, and holds up no other call.
func (c *Conn) relay(p *mcp.ProgressNotificationParams) {
	if p == nil {
		return
	}
	token, _ := p.ProgressToken.(string)
	c.mu.Lock()
	defer c.mu.Unlock()
	for k := range c.calls {
		if k.progress != nil && k.token == token {
			k.link.heard = time.Now()
			select {
			case k.progress <- p:
			default:
			}
		}
	}
}

func (k *call) send(ctx context.Context, params *mcp.CallToolParams, watch func(*mcp.ProgressNotificationParams)) (res *mcp.CallToolResult, err error) {
	if watch == nil {
		return k.link.session.CallTool(ctx, params)
	}
	params.SetProgressToken(k.token)
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		res, err = guard.Run(context.Background(), func() (*mcp.CallToolResult, error) { return k.link.session.CallTool(ctx, params) })
	}()

	complete := false
	pass := func(p *mcp.ProgressNotificationParams) {
		watch(p)
		complete = p.Total > 0 && p.Progress >= p.Total
	}
	for waiting := true; waiting; {
		select {
		case p := <-k.progress:
			pass(p)
		case <-answered:
			waiting = false
		}
	}
	// The result is in, so waiting must not be what makes the call time out.
	linger := lingerTime
	if deadline, ok := ctx.Deadline(); ok {
		linger = min(linger, time.Until(deadline)/4)
	}
	for over := time.After(linger); err == nil && !complete; {
		select {
		case p := <-k.progress:
			pass(p)
		case <-over:
			complete = true
		}
	}
	for range len(k.progress) {
		watch(<-k.progress)
	}
	return res, err
}
