package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
	"github.com/toolreg/toolreg/internal/mcp/process"
)

const (
	setupTime = time.Minute            // to connect or to list, where the caller sets no deadline
	closeTime = 2 * time.Second        // for a sound server to end by itself
	dropTime  = 250 * time.Millisecond // for a broken one, which tells its exit status

	// The SDK's CommandTransport, if a caller supplies one, takes up to ten seconds to close.
	transportCloseTime = 12 * time.Second
)

// A link is one session, and the process or the HTTP connections under it.
type link struct {
	session       *mcp.ClientSession
	listing       convert.Listing // the first
	reportSkipped func()          // tells the host of the tools that were skipped in that list

	process   *process.Process
	log       tail
	exit      *os.ProcessState // set by end
	requester atomic.Pointer[requester]

	greeter   greeter
	screened  atomic.Bool // its messages pass through screen
	announces atomic.Bool // the server has granted a subscription to the changes of its list
	backlog   backlog

	closing context.Context // ends to close the session in good order
	life    context.Context // ends to cut the transport
	close   context.CancelFunc
	cut     context.CancelFunc
	ended   chan struct{}
	err     error // set before ended is closed

	busy sync.WaitGroup // counts the calls in flight, and their cancellations until those have left

	// The Conn's lock guards these.
	calls           map[*call]struct{} // in flight
	heard           time.Time          // when a call last got an answer or progress
	unansweredWrite uint64             // the serial of the latest write that returned without an answer
	probedAfter     uint64             // the serial of the latest call before a probe that was answered

	changed     chan struct{} // says that the list should be read again
	suspected   chan struct{} // says that the server should be probed
	sessionGone chan struct{} // says that the server has forgotten the session
}

func newLink(ctx context.Context, how greeting) *link {
	l := &link{
		greeter:     greeter{greeting: how, stalled: make(chan struct{})},
		calls:       map[*call]struct{}{},
		ended:       make(chan struct{}),
		changed:     make(chan struct{}, 1),
		suspected:   make(chan struct{}, 1),
		sessionGone: make(chan struct{}, 1),
	}
	l.life, l.cut = context.WithCancel(context.WithoutCancel(ctx))
	l.closing, l.close = context.WithCancel(l.life)
	return l
}

// dial returns a link that has listed its tools, or leaves nothing behind.
func (c *Conn) dial(ctx context.Context) (*link, error) {
	if err := cmp.Or(c.check(), ctx.Err()); err != nil {
		return nil, err
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = c.signIn.withTimeout(ctx, setupTime)
		defer cancel()
	}
	// What worked last time spares an older server a second start.
	how := c.greeting
	c.greeting = briefly
	for {
		l, err := c.greet(ctx, how)
		if err == nil {
			if how == theOldWay {
				c.greeting = how
			}
			return l, nil
		}
		next, mayHelp := l.greeter.next()
		if !mayHelp || ctx.Err() != nil {
			return nil, err
		}
		how = next
	}
}

// greet makes one attempt. Beside an error, the link has ended and tells how far it came.
func (c *Conn) greet(ctx context.Context, how greeting) (*link, error) {
	l := newLink(ctx, how)
	transport, err := c.transport(l)
	if err != nil {
		l.cut()
		return l, err
	}

	ready := make(chan struct{})
	go func() {
		defer close(l.ended)
		_, l.err = guard.Run(context.Background(), func() (struct{}, error) { return struct{}{}, c.converse(l, transport, ready) })
	}()
	select {
	case <-ready:
		l.listing, err = l.list(ctx)
		if err == nil {
			return l, nil
		}
	case <-l.greeter.stalled:
		err = errStalled
	case <-l.ended:
		err = cmp.Or(l.err, io.EOF)
	case <-ctx.Done():
		err = fmt.Errorf("the server did not answer: %w", endOf(ctx))
	}
	l.drop()
	return l, c.explain(l, err)
}

// transport starts what the link needs, and returns a way to reach it.
func (c *Conn) transport(l *link) (func(context.Context) (mcp.Transport, error), error) {
	var t mcp.Transport
	switch target := &c.Target; {
	case target.Transport != nil:
		return target.Transport, nil
	case target.SSE:
		t = &mcp.SSEClientTransport{Endpoint: target.URL, HTTPClient: target.HTTPClient, MaxEventSize: maxMessage}
	case target.URL != "":
		t = &mcp.StreamableClientTransport{Endpoint: target.URL, HTTPClient: target.HTTPClient, MaxEventSize: maxMessage, OAuthHandler: target.OAuth}
	default:
		var err error
		l.log.next = target.Stderr
		l.process, err = process.Start(target.Process, &l.log)
		if process.IsBusy(err) {
			return nil, err
		}
		if err != nil {
			return nil, mark(err, errCannotStart)
		}
		t = newStdio(l.process, &l.log)
	}
	return func(context.Context) (mcp.Transport, error) { return t, nil }, nil
}

// converse opens the session, closes ready, and returns when the session has ended.
func (c *Conn) converse(l *link, transport func(context.Context) (mcp.Transport, error), ready chan<- struct{}) error {
	client := c.newClient(l)
	t, err := transport(l.life)
	if err != nil {
		return err
	}
	if t == nil {
		return mark(errors.New("its Transport function returned nil; return a transport or an error"), errCannotStart)
	}
	l.session, err = client.Connect(l.life, c.tap(l, t), l.greeter.options())
	if err != nil {
		return err
	}
	closeSession := func() { _ = l.session.Close() } // Wait returns the error.
	defer closeSession()
	defer context.AfterFunc(l.closing, closeSession)()
	close(ready)
	return l.session.Wait()
}

// hasSession reports whether an HTTP server keeps a session for the link, which it may forget.
func (l *link) hasSession() bool { return l.session.ID() != "" || l.greeter.oneStream }

func (l *link) list(ctx context.Context) (convert.Listing, error) {
	listing, err := guard.Run(ctx, func() (convert.Listing, error) { return convert.List(ctx, l.session) })
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("listing the tools: %w", endOf(ctx))
	}
	return listing, err
}

// endOf returns the error of a context that has ended, which may be one from signIn.withTimeout.
func endOf(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}

// idle returns a channel that is closed once the calls on a link that takes no more have ended.
func (l *link) idle() <-chan struct{} {
	ended := make(chan struct{})
	go func() {
		l.busy.Wait()
		close(ended)
	}()
	return ended
}

// awaitCancellation keeps the link from being idle until the SDK has begun to send the cancellation
// of a call. It does that in the background, and not at all once the session is closing.
func (l *link) awaitCancellation(x *exchange) {
	l.busy.Go(func() {
		select {
		case <-x.cancelling:
		case <-l.life.Done():
		case <-time.After(closeTime):
		}
	})
}

// shutDown ends a link in good order, and reports whether its session has ended.
func (l *link) shutDown() bool {
	guard.Within(closeTime, l.idle())
	l.close()
	guard.Within(closeTime, l.ended)
	return l.end(closeTime, transportCloseTime)
}

// drop ends a link that is broken.
func (l *link) drop() { l.end(dropTime, time.Second) }

func (l *link) end(processTime, sessionTime time.Duration) bool {
	l.cut()
	if l.process != nil {
		l.exit = l.process.Stop(processTime)
	}
	if r := l.requester.Load(); r != nil {
		defer r.close()
	}
	return guard.Within(sessionTime, l.ended)
}

// explain adds, to the cause of an ended link, what its process said and did last.
func (c *Conn) explain(l *link, cause error) error {
	select {
	case <-l.ended:
		if l.err != nil && errors.Is(cause, mcp.ErrConnectionClosed) {
			cause = l.err // A request noticed first, but the session knows why.
		}
	default:
	}
	if l.exit != nil {
		cause = fmt.Errorf("%w (the process ended: %v)", cause, l.exit)
	}
	if said := l.log.text(c.Secrets.InErrors()); said != "" {
		cause = fmt.Errorf("%w; the end of its stderr:\n%s", cause, said)
	}
	return cause
}

// signal leaves one mark in a channel with room for one, however often it is called.
func signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
