package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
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
	tools   []*mcp.Tool // as it first listed them

	process   *process.Process
	log       tail
	exit      *os.ProcessState // set by end
	requester *requester

	closing context.Context // ends to close the session in good order
	life    context.Context // ends to cut the transport
	close   context.CancelFunc
	cut     context.CancelFunc
	ended   chan struct{}
	err     error // set before ended is closed

	heard time.Time // when a call last got an answer or progress; under the Conn's lock

	changed chan struct{} // the list should be read again
	doubted chan struct{} // the server should be probed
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
	l := &link{ended: make(chan struct{}), changed: make(chan struct{}, 1), doubted: make(chan struct{}, 1)}
	l.life, l.cut = context.WithCancel(context.WithoutCancel(ctx))
	l.closing, l.close = context.WithCancel(l.life)
	transport, err := c.transport(l)
	if err != nil {
		l.cut()
		return nil, err
	}

	ready := make(chan struct{})
	go func() {
		defer close(l.ended)
		_, l.err = guard.Run(context.Background(), func() (struct{}, error) { return struct{}{}, c.converse(l, transport, ready) })
	}()
	select {
	case <-ready:
		if l.tools, err = l.list(ctx); err == nil {
			return l, nil
		}
	case <-l.ended:
		err = cmp.Or(l.err, io.EOF)
	case <-ctx.Done():
		err = fmt.Errorf("the server did not answer: %w", ctx.Err())
	}
	l.drop()
	return nil, c.explain(l, err)
}

// transport starts what the link needs, and returns a way to reach it.
func (c *Conn) transport(l *link) (func(context.Context) (mcp.Transport, error), error) {
	var t mcp.Transport
	switch target := &c.Target; {
	case target.Transport != nil:
		return target.Transport, nil
	case target.URL != "":
		t, l.requester = newHTTP(l.life, target, func() { c.doubt(l) }, func() { signal(l.changed) })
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
	if l.session, err = client.Connect(l.life, cuttable{t, l.life}, nil); err != nil {
		return err
	}
	closeSession := func() { _ = l.session.Close() } // Wait has the error
	defer closeSession()
	defer context.AfterFunc(l.closing, closeSession)()
	close(ready)
	return l.session.Wait()
}

// A cuttable closes its connection when life ends. Closing the session is not
// enough, as that waits for a write that may be blocked.
type cuttable struct {
	mcp.Transport
	life context.Context
}

func (t cuttable) Connect(ctx context.Context) (mcp.Connection, error) {
	conn, err := t.Transport.Connect(ctx)
	if err == nil {
		context.AfterFunc(t.life, func() { _ = guard.Catch(func() { _ = conn.Close() }) })
	}
	return conn, err // not wrapped: the SDK looks for unexported methods on it
}

func (l *link) list(ctx context.Context) ([]*mcp.Tool, error) {
	tools, err := guard.Run(ctx, func() ([]*mcp.Tool, error) { return convert.List(ctx, l.session) })
	if errors.Is(err, guard.ErrAbandoned) {
		err = fmt.Errorf("listing the tools: %w", ctx.Err())
	}
	return tools, err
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
	if l.requester != nil {
		defer l.requester.close()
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
