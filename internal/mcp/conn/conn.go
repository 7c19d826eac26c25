// Package conn keeps a connection to an MCP server alive: it starts or
// reaches the server, signs in, follows its list, notices when it has died or hangs,
// and connects again. It never sends a call again that may have run.
//
// A Conn is a series of links, each of which is one session. One goroutine, in run,
// makes a link, serves it until something retires it, ends it, and makes the next.
// All that is known of a session is kept in its link, so an old one cannot disturb the next.
package conn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/config"
	"github.com/toolreg/toolreg/internal/mcp/convert"
	"github.com/toolreg/toolreg/internal/mcp/secrets"
)

var (
	errClosed    = errors.New("the connection has been closed")
	errForgotten = errors.New("the server has forgotten the session")
)

// A Conn is a connection to one server. Set its exported fields, and then call Start or Open.
type Conn struct {
	// These are the settings of the public MCPConfig.
	Server     config.Server
	Stderr     io.Writer
	HTTPClient *http.Client
	OAuth      auth.OAuthHandler
	Transport  func(context.Context) (mcp.Transport, error)
	Client     mcp.ClientOptions

	Prefix  string       // what the registry puts before each tool's name
	Secrets *secrets.Set // learns the tokens of a sign-in

	// OnTools gets each list as it is read, and must not install it once the context has ended.
	// It returns a function that tells the host of the tools that it has skipped, which is
	// called once the others can be. An error fails the connection. OnError gets the faults
	// in the background, one at a time. Close waits for none of these, so they may call it.
	OnTools func(context.Context, []*convert.Tool) (reportSkipped func(), err error)
	OnError func(error)

	ctx      context.Context // ends with Close, or when the connection has failed
	cancel   context.CancelFunc
	workers  sync.WaitGroup
	closeErr error // is read once the workers are done
	faults   chan error
	demand   chan struct{} // says that a call is waiting for a link
	signIn   signIn
	latest   atomic.Pointer[outcome] // is replaced only by the goroutine that connects
}

// An outcome is what connecting has come to so far. It never changes.
type outcome struct {
	link     *link         // the latest that has worked, which may have been retired since; nil before the first
	err      error         // why that has not been replaced yet, once that is known
	began    time.Time     // of the attempt that has failed with err, if one has
	outdated chan struct{} // closed when there is a newer outcome
}

// Start connects in the background, and tries until the connection has failed or is closed.
func (c *Conn) Start() {
	c.prepare(context.Background())
	c.workers.Go(func() { c.run(c.connect(c.ctx)) })
}

// Open is Start with the first attempt made under ctx, before it returns. If that
// fails, nothing is left running. Otherwise only the values of ctx still matter.
func (c *Conn) Open(ctx context.Context) error {
	ctx = context.WithValue(ctx, exchangeKey{}, nil) // The caller may be another connection's callback.
	c.prepare(ctx)
	reportSkipped, err := c.connect(ctx)
	if err != nil {
		c.cancel()
		return err
	}
	_ = contain(ctx, reportSkipped) // It catches the host's panics itself.
	c.workers.Go(func() { c.run(func() {}, nil) })
	return nil
}

func (c *Conn) prepare(ctx context.Context) {
	c.ctx, c.cancel = context.WithCancel(context.WithoutCancel(ctx))
	c.faults = make(chan error, 256)
	c.demand = make(chan struct{}, 1)
	c.signIn.refusals = map[int]error{}
	c.latest.Store(&outcome{err: c.check(), outdated: make(chan struct{})}) // The caller sees a wrong configuration at once.
}

// Close ends the server and the calls in flight. It may be called again.
func (c *Conn) Close() error {
	c.cancel()
	c.workers.Wait()
	return c.closeErr
}

// link returns the latest link that has worked, or nil.
func (c *Conn) link() *link { return c.latest.Load().link }

// publish shows an outcome to the host, and to the calls that wait for a link.
func (c *Conn) publish(next outcome) {
	select {
	case <-c.demand: // The calls that must wait on will signal again.
	default:
	}
	next.outdated = make(chan struct{})
	close(c.latest.Swap(&next).outdated)
}

// connect makes one attempt. If that succeeds, OnTools has had the list, and the latest link takes calls.
func (c *Conn) connect(ctx context.Context) (reportSkipped func(), err error) {
	began := time.Now()
	l, listing, err := c.dial(ctx)
	if err == nil {
		reportSkipped, err = l.install(c.ctx, listing)
		if err != nil {
			_ = l.drop(err) // The fault is not the server's, so its stderr would not help.
		}
	}
	if err != nil {
		c.publish(outcome{link: c.link(), err: err, began: began})
		return nil, err
	}
	l.noteAccepted()
	l.admitAgain()
	c.publish(outcome{link: l})
	return reportSkipped, nil
}

// run goes on from the result of the first attempt, until the connection has failed or is closed.
func (c *Conn) run(reportSkipped func(), err error) {
	c.workers.Go(c.passFaults)
	var pause backoff
	for {
		began := time.Now()
		switch {
		case err == nil:
			c.serve(c.link(), reportSkipped)
		case IsFatal(err):
			c.tell(err)
			c.cancel()
		case c.link() != nil:
			c.report(fmt.Errorf("connecting again: %w", err))
		default:
			c.report(err)
		}
		if !c.rest(pause.after(time.Since(began))) {
			return
		}
		reportSkipped, err = c.connect(c.ctx)
	}
}

// serve looks after a link until it is retired, and then ends it as the cause allows.
func (c *Conn) serve(l *link, reportSkipped func()) {
	c.workers.Go(func() {
		_ = contain(l.inUse, reportSkipped) // It catches the host's panics itself.
		l.follow()
	})
	l.watch()

	switch cause := context.Cause(l.inUse); {
	case c.ctx.Err() != nil:
		l.abandon(errClosed)
		if !l.shutDown() {
			c.closeErr = errors.New("its transport has not closed")
		}
	case errors.Is(cause, errForgotten):
		c.dropAfter(l, l.idle()) // Each call's own answer tells whether it ran.
	case errors.Is(cause, errSilent) && l.mayBeWriting():
		l.abandon(cause)
		c.dropAfter(l, l.workDone())
		c.report(fmt.Errorf("%w; it may be in a write, and is left up to %v to finish that", lost(cause), writeGrace))
	default:
		l.abandon(cause)
		explained := lost(l.drop(cause))
		c.publish(outcome{link: l, err: explained})
		c.report(explained)
	}
}

func lost(cause error) error { return fmt.Errorf("the connection was lost: %w", cause) }

// dropAfter ends a retired link once done is closed, or the connection is.
func (c *Conn) dropAfter(l *link, done <-chan struct{}) {
	c.workers.Go(func() {
		select {
		case <-done:
		case <-c.ctx.Done():
			l.abandon(errClosed)
		}
		_ = l.drop(errClosed) // The cause was told when the link was retired.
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
