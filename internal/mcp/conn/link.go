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
	session *mcp.ClientSession
	listing convert.Listing // as it first listed them

	process   *process.Process
	log       tail
	exit      *os.ProcessState // set by end
	requester atomic.Pointer[requester]

	greeter  greeter
	screened atomic.Bool // its messages pass through screen
	backlog  backlog

	closing context.Context // ends to close the session in good order
	life    context.Context // ends to cut the transport
	close   context.CancelFunc
	cut     context.CancelFunc
	ended   chan struct{}
	err     error // set before ended is closed

	calls     sync.WaitGroup
	heard     time.Time // when a call last got an answer or progress; under the Conn's lock
	forgotten bool      // by the server; under the Conn's lock

	changed chan struct{} // the list should be read again
	doubted chan struct{} // the server should be probed
	expired chan struct{} // the server has forgotten the session
}

// dial returns a link that has listed its tools, or leaves nothing behind.
func (c *Conn) dial(ctx context.Context) (*link, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, setupTime)
		defer cancel()
	}
	// What worked last time spares an older server a second start.
	how := c.greeting
	for c.greeting = briefly; ; {
		l, err := c.greet(ctx, how)
		if err == nil {
			if how == theOldWay {
				c.greeting = how
			}
			return l, nil
		}
		var again bool
		if how, again = l.greeter.next(); !again || ctx.Err() != nil {
			return nil, err
		}
	}
}

// greet makes one attempt. Beside an error, the link has ended and tells how far it came.
func (c *Conn) greet(ctx context.Context, how greeting) (*link, error) {
	l := &link{ended: make(chan struct{}), changed: make(chan struct{}, 1), doubted: make(chan struct{}, 1), expired: make(chan struct{}, 1)}
	l.greeter.greeting, l.greeter.stalled = how, make(chan struct{})
	l.life, l.cut = context.WithCancel(context.WithoutCancel(ctx))
	l.closing, l.close = context.WithCancel(l.life)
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
		if l.listing, err = l.list(ctx); err == nil {
			return l, nil
		}
	case <-l.greeter.stalled:
		err = errStalled
	case <-l.ended:
		err = cmp.Or(l.err, io.EOF)
	case <-ctx.Done():
		err = fmt.Errorf("the server did not answer: %w", ctx.Err())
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
		t = &mcp.StreamableClientTransport{Endpoint: target.URL, HTTPClient: target.HTTPClient, MaxEventSize: maxMessage}
	default:
		var err error
		l.log.next = target.Stderr
		if l.process, err = process.Start(target.Process, &l.log); err != nil {
			return nil, err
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
		return errors.New("its Transport function returned nil; return a transport or an error")
	}
	if l.session, err = client.Connect(l.life, c.tap(l, t), l.greeter.options()); err != nil {
		return err
	}
	closeSession := func() { _ = l.session.Close() } // Wait has the error
	defer closeSession()
	defer context.AfterFunc(l.closing, closeSession)()
	close(ready)
	return l.session.Wait()
}

// hasSession reports whether an HTTP server keeps a session for the link, which it may forget.
func (l *link) hasSession() bool { return l.session.ID() != "" || l.greeter.oneStream }

func (l *link) list(ctx context.Context) (convert.Listing, error) {
	listing, err := guard.Run(ctx, func() (convert.Listing, error) { return convert.List(ctx, l.session) })
	if errors.Is(err, guard.ErrAbandoned) {
		err = fmt.Errorf("listing the tools: %w", ctx.Err())
	}
	return listing, err
}

// shutDown ends a link in good order, and reports whether its session has ended.
func (l *link) shutDown(interrupted bool) bool {
	if interrupted {
		// The SDK tells the server of a canceled call in the background, and not
		// at all once the session is closing. A round trip gives it the time.
		ctx, cancel := context.WithTimeout(l.life, dropTime)
		_ = l.probe(ctx)
		cancel()
	}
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
			cause = l.err // a request noticed first, but the session knows why
		}
	default:
	}
	if l.exit != nil {
		cause = fmt.Errorf("%w (the process ended: %v)", cause, l.exit)
	}
	if said := l.log.text(c.Filter); said != "" {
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
