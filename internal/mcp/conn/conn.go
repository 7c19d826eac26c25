// Package conn keeps a connection to an MCP server alive: it starts or
// reaches the server, signs in, follows its list, notices when it has died or hangs,
// and connects again. It never sends a call again that may have run.
//
// A Conn is a series of links, each of which is one session. One goroutine, in
// run, makes a link, uses it until it is of no more use, and makes the next.
package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
	"github.com/toolreg/toolreg/internal/mcp/secrets"
)

var (
	errClosed    = errors.New("the connection has been closed")
	errForgotten = errors.New("the server has forgotten the session")
)

// A Conn is a connection to one server. Set its exported fields, and then call Start or Open.
type Conn struct {
	Target    Target
	Client    mcp.ClientOptions
	Selection convert.Selection
	Secrets   *secrets.Set // learns the tokens of a sign-in

	// OnTools gets each list as it is read. It returns a function that tells the host of the
	// tools that it has skipped, which is called once the others can be. An error fails the
	// connection. OnError gets the faults in the background, one at a time. Close waits
	// for none of these, so they may call it.
	OnTools func([]*convert.Tool) (reportSkipped func(), err error)
	OnError func(error)

	ctx     context.Context // ends with Close, or when the connection has failed
	cancel  context.CancelFunc
	workers sync.WaitGroup
	faults  chan error
	demand  chan struct{} // says that a call is waiting for a link
	signIn  signIn

	// These belong to the goroutine that connects.
	greeting  greeting // to begin the next attempt with
	hasWorked bool     // an attempt has succeeded
	closeErr  error    // is read once the workers are done

	mu      sync.Mutex // guards the fields below
	status  Status
	link    *link    // the one in use, or nil
	probing bool     // that link takes no new calls until it has answered a probe
	next    *attempt // what calls wait for while they cannot be sent
	serial  uint64   // of the latest call

	expires    time.Time       // of the list; zero if it does not, or is being read again
	refreshed  <-chan struct{} // nil unless it is being read again for that reason
	endRefresh context.CancelFunc
}

// An attempt is a try at getting a link that works, by connecting or by a probe.
type attempt struct {
	ended chan struct{}
	err   error
	began time.Time // set if it has failed
}

// Start connects in the background, and tries until the connection has failed or is closed.
func (c *Conn) Start() {
	c.prepare(context.Background())
	if err := c.check(); err != nil {
		c.setState(Failed, err) // The caller can see that at once.
	}
	c.workers.Go(func() { c.run(c.connect(c.ctx)) })
}

// Open is Start with the first attempt made under ctx, before it returns. If that
// fails, nothing is left running. Otherwise only the values of ctx still matter.
func (c *Conn) Open(ctx context.Context) error {
	ctx = context.WithValue(ctx, exchangeKey{}, nil) // The caller may be another connection's callback.
	c.prepare(ctx)
	l, err := c.connect(ctx)
	if err != nil {
		c.cancel()
		return err
	}
	_ = contain(ctx, l.reportSkipped) // It catches the host's panics itself.
	l.reportSkipped = func() {}
	c.workers.Go(func() { c.run(l, nil) })
	return nil
}

func (c *Conn) prepare(ctx context.Context) {
	c.ctx, c.cancel = context.WithCancel(context.WithoutCancel(ctx))
	c.faults = make(chan error, 256)
	c.demand = make(chan struct{}, 1)
	c.next = &attempt{ended: make(chan struct{})}
	c.signIn = signIn{conn: c, refusals: map[int]error{}}
	c.status.State = Connecting
}

// Close ends the server and the calls in flight. It may be called again.
func (c *Conn) Close() error {
	c.setState(Closed, nil)
	c.cancel()
	c.workers.Wait()
	return c.closeErr
}

// check returns what is wrong with the configuration.
func (c *Conn) check() error {
	return mark(cmp.Or(c.Target.check(), c.Selection.Check()), ErrConfig)
}

// connect makes one attempt. The link that it returns has given its tools to OnTools, and takes calls.
func (c *Conn) connect(ctx context.Context) (*link, error) {
	began := time.Now()
	l, err := c.dial(ctx)
	if err == nil {
		l.reportSkipped, err = c.install(c.ctx, l, l.listing)
		if err != nil {
			l.drop()
		}
	}
	if err != nil {
		c.noteFailure(err, began)
		return nil, err
	}
	c.hasWorked = true
	c.noteReady(l)
	return l, nil
}

// run goes on from the result of the first attempt, until the connection has failed or is closed.
func (c *Conn) run(l *link, err error) {
	c.workers.Go(c.passFaults)
	var pause backoff
	for {
		began := time.Now()
		switch {
		case err == nil:
			c.use(l)
		case c.Status().State == Failed:
			c.tell(err)
			c.cancel()
		case c.hasWorked:
			c.report(fmt.Errorf("connecting again: %w", err))
		default:
			c.report(err)
		}
		if !c.rest(pause.after(time.Since(began))) {
			return
		}
		l, err = c.connect(c.ctx)
	}
}

// use serves calls on a link, and ends the link when it is of no more use.
func (c *Conn) use(l *link) {
	cause := c.watch(l)
	lost := fmt.Errorf("the connection was lost: %w", cause)
	switch {
	case c.ctx.Err() != nil: // This is asked before abandon, so that no call is admitted after it.
		c.abandon(l, cause)
		if !l.shutDown() {
			c.closeErr = errors.New("its transport has not closed")
		}
	case errors.Is(cause, errForgotten):
		c.setState(Connecting, cause)
		c.withdraw(l)
		c.dropAfter(l, l.idle()) // Each call's own answer tells whether it ran.
	case errors.Is(cause, errSilent) && c.mayBeWriting(l):
		c.setState(Connecting, lost)
		c.abandon(l, cause)
		c.dropAfter(l, l.workDone())
		c.report(fmt.Errorf("%w; it may be in a write, and is left up to %v to finish that", lost, writeGrace))
	default:
		c.setState(Connecting, lost)
		c.abandon(l, cause)
		l.drop()
		lost = fmt.Errorf("the connection was lost: %w", c.explain(l, cause))
		c.setState(Connecting, lost)
		c.report(lost)
	}
}

// watch follows the list of a link, and probes it on request and for as long as the server
// refuses the connection's credentials. It returns why the link is of no more use.
func (c *Conn) watch(l *link) error {
	ctx, cancel := context.WithCancel(c.ctx)
	var follower sync.WaitGroup
	follower.Go(func() { c.follow(ctx, l) })
	defer follower.Wait()
	defer cancel()

	var pause backoff
	var askAgain <-chan time.Time // nil unless the last probe was refused
	for {
		select {
		case <-ctx.Done():
			return errClosed
		case <-l.ended:
			return cmp.Or(l.err, errors.New("the server ended it"))
		case <-l.sessionGone:
			return errForgotten
		case <-askAgain:
			c.suspect(l)
		case <-l.suspected:
			switch err := c.examine(ctx, l); {
			case needsAuth(err):
				c.noteDenied(l, err)
				askAgain = time.After(pause.after(0))
			case err != nil:
				return err
			case askAgain != nil:
				c.noteAccepted(l)
				askAgain = nil
				pause = backoff{}
			}
			c.endProbe(l)
		}
	}
}

// dropAfter ends a link that takes no more calls, once done is closed or the connection is.
func (c *Conn) dropAfter(l *link, done <-chan struct{}) {
	c.workers.Go(func() {
		select {
		case <-done:
		case <-c.ctx.Done():
			c.abandon(l, errClosed)
		}
		l.drop()
	})
}

// rest waits out a pause, or less of it if a call is waiting. It reports
// whether the connection is still open.
func (c *Conn) rest(pause time.Duration) bool {
	if sleep(c.ctx, min(pause, demandPause)) && pause > demandPause {
		select {
		case <-c.ctx.Done():
		case <-c.demand:
		case <-time.After(pause - demandPause):
		}
	}
	return c.ctx.Err() == nil
}

// report queues a fault, so that a slow listener cannot hold up recovery. A
// listener that is very far behind misses some.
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
			c.tell(err)
		}
	}
}

// tell gives a fault to OnError, unless the connection is closed.
func (c *Conn) tell(err error) {
	if c.ctx.Err() == nil {
		_ = contain(c.ctx, func() { c.OnError(err) }) // There is no one else to tell of its panic.
	}
}

// contain runs the host's code. It returns a panic as an error, and does not wait beyond the end of ctx.
func contain(ctx context.Context, fn func()) error {
	_, err := guard.Run(ctx, func() (struct{}, error) {
		fn()
		return struct{}{}, nil
	})
	return err
}
