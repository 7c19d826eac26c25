// Package conn keeps a connection to an MCP server alive: it starts or
// reaches the server, follows its list, notices when it has died or hangs, and
// connects again. It never sends a call again that may have run.
package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// listPause keeps a server that announces changes without end from taking a core.
const listPause = 20 * time.Millisecond

var (
	errClosed  = errors.New("the connection has been closed")
	errExpired = errors.New("the server has forgotten the session")
)

// A Conn is a series of links to one server. Set its exported fields, then call Open.
type Conn struct {
	Target Target
	Client mcp.ClientOptions
	Filter scrub.Filter // for what a process has logged

	Selection convert.Selection

	// Neither is waited for by Close, so they may call it.
	OnTools func([]*mcp.Tool) // gets each list as it is read, one at a time
	OnError func(error)       // gets the faults in the background, one at a time

	ctx      context.Context // ends with Close
	cancel   context.CancelFunc
	workers  sync.WaitGroup
	err      error // for Close; set before workers is done
	faults   chan error
	demand   chan struct{} // a call is waiting for a link
	greeting greeting      // to begin the next attempt with

	mu       sync.Mutex
	link     *link    // nil while there is none, or it is in doubt
	next     *verdict // what calls wait for while link is nil
	calls    map[*call]struct{}
	tokens   uint64
	canceled time.Time // when a call last was

	expires    time.Time       // of the list; zero if it does not, or is being read again
	refreshed  <-chan struct{} // nil unless it is being read again for that reason
	endRefresh context.CancelFunc
}

// A verdict is the outcome of a probe or of an attempt to connect.
type verdict struct {
	reached chan struct{}
	err     error
	began   time.Time // of the attempt that failed
}

// Open connects, and passes the first list to OnTools. After it has returned
// nil, ctx no longer matters and Close must be called.
func (c *Conn) Open(ctx context.Context) error {
	ctx = context.WithValue(ctx, exchangeKey{}, nil) // another connection's callback may be the caller
	c.ctx, c.cancel = context.WithCancel(context.WithoutCancel(ctx))
	c.faults, c.demand = make(chan error, 256), make(chan struct{}, 1)
	c.next, c.calls = &verdict{reached: make(chan struct{})}, map[*call]struct{}{}
	l, err := c.dial(ctx)
	if err != nil {
		c.cancel()
		return err
	}
	c.settle(l)
	c.deliver(c.ctx, l.listing)
	c.workers.Go(func() { c.supervise(l) })
	c.workers.Go(c.passFaults)
	return nil
}

// Close ends the server and the calls in flight. It may be called again.
func (c *Conn) Close() error {
	c.cancel()
	c.workers.Wait()
	return c.err
}

func (c *Conn) supervise(l *link) {
	var pause backoff
	for l != nil {
		began := time.Now()
		cause := c.serve(l)
		switch {
		case c.ctx.Err() != nil: // asked before abandon, so that no call is admitted after it
			c.abandon(l, cause)
			if !l.shutDown(c.drain(l)) {
				c.err = errors.New("its transport has not closed")
			}
			return
		case errors.Is(cause, errExpired):
			c.retire(l)
		default:
			c.abandon(l, cause)
			l.drop()
			c.report(fmt.Errorf("the connection was lost: %w", c.explain(l, cause)))
		}
		l = c.redial(&pause, time.Since(began))
	}
}

// expire holds new calls back until another link has replaced l.
func (c *Conn) expire(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l.forgotten = true
	if c.link == l {
		c.link = nil
	}
	signal(l.expired)
}

// retire ends an expired link once each call on it has its own answer, which
// tells whether it ran.
func (c *Conn) retire(l *link) {
	c.expire(l)
	c.workers.Go(func() {
		select {
		case <-l.idle():
		case <-c.ctx.Done():
			c.abandon(l, errClosed)
		}
		l.drop()
	})
}

// serve returns when l is of no more use, with the reason.
func (c *Conn) serve(l *link) error {
	ctx, cancel := context.WithCancel(c.ctx)
	var follower sync.WaitGroup
	follower.Go(func() { c.follow(ctx, l) })
	defer follower.Wait()
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return errClosed
		case <-l.ended:
			return cmp.Or(l.err, errors.New("the server ended it"))
		case <-l.expired:
			return errExpired
		case <-l.doubted:
			if err := c.examine(ctx, l); err != nil {
				return err
			}
			c.settle(l)
		}
	}
}

// follow reads the list again whenever it may have changed. Until that has
// worked, the last list stands.
func (c *Conn) follow(ctx context.Context, l *link) {
	c.deliver(ctx, l.listing)
	var retry backoff
	for pause := time.Duration(0); sleep(ctx, pause); {
		select {
		case <-ctx.Done():
			return
		case <-l.changed:
		}
		bounded, cancel := context.WithTimeout(ctx, setupTime)
		listing, err := l.list(bounded)
		cancel()
		switch {
		case ctx.Err() != nil:
		case err == nil:
			c.deliver(ctx, listing)
			retry, pause = backoff{}, listPause
		default:
			// If the link is lost, that is reported, and says more.
			if !isUnanswered(err) && convert.Status(err) != http.StatusNotFound || retry != (backoff{}) {
				c.report(err)
			}
			c.listed(0)
			c.doubt(l)
			signal(l.changed)
			pause = retry.after(0)
		}
	}
}

// redial returns a new link, or nil once the connection is closed.
func (c *Conn) redial(pause *backoff, lasted time.Duration) *link {
	for ; c.rest(pause.after(lasted)); lasted = 0 {
		began := time.Now()
		l, err := c.dial(c.ctx)
		if err == nil {
			c.settle(l)
			return l
		}
		if c.ctx.Err() == nil {
			c.report(fmt.Errorf("connecting again: %w", err))
			c.refuse(err, began)
		}
	}
	return nil
}

// rest waits out a pause, or less of it if a call is waiting. It reports
// whether the connection is still open.
func (c *Conn) rest(pause time.Duration) bool {
	if pause <= demandPause {
		return sleep(c.ctx, pause)
	}
	if sleep(c.ctx, demandPause) {
		select {
		case <-c.ctx.Done():
		case <-c.demand:
		case <-time.After(pause - demandPause):
		}
	}
	return c.ctx.Err() == nil
}

// settle gives the waiting calls a link.
func (c *Conn) settle(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !l.forgotten {
		c.link = l
		c.announceLocked()
	}
}

// refuse tells the waiting calls why an attempt gave them none.
func (c *Conn) refuse(err error, began time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.next.err, c.next.began = err, began
	c.announceLocked()
}

func (c *Conn) announceLocked() {
	select {
	case <-c.demand: // it is being met
	default:
	}
	close(c.next.reached)
	c.next = &verdict{reached: make(chan struct{})}
}

// doubt holds new calls back until l has answered a probe.
func (c *Conn) doubt(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.doubtLocked(l)
}

func (c *Conn) doubtLocked(l *link) {
	if c.link == l {
		c.link = nil
		signal(l.doubted)
	}
}

func (c *Conn) deliver(ctx context.Context, listing convert.Listing) {
	defer c.listed(listing.TTL)
	tools := c.Selection.Of(listing.Tools)
	_, err := guard.Run(ctx, func() (struct{}, error) { c.OnTools(tools); return struct{}{}, nil })
	if caught, ok := errors.AsType[*guard.Panic](err); ok {
		c.report(fmt.Errorf("registering the tools: %w", caught))
	}
}

// report queues a fault, so that a slow listener cannot hold up recovery. One
// that is very far behind misses some.
func (c *Conn) report(err error) {
	select {
	case c.faults <- err:
	default:
	}
}

func (c *Conn) passFaults() {
	for c.ctx.Err() == nil {
		select {
		case <-c.ctx.Done():
		case err := <-c.faults:
			_, _ = guard.Run(c.ctx, func() (struct{}, error) { c.OnError(err); return struct{}{}, nil }) // there is no one else to tell
		}
	}
}
