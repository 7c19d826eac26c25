package conn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
)

const (
	closeTime = 2 * time.Second        // for a sound server to end by itself
	dropTime  = 250 * time.Millisecond // for a broken one, which tells its exit status

	// The SDK's CommandTransport, if a caller supplies one, takes up to ten seconds to close.
	transportCloseTime = 12 * time.Second
)

// maxMessage bounds one message from a server. The SDK's own 16 MiB is too
// little for a file of 9 MiB, which servers send as text and as structure.
const maxMessage = 64 << 20

var errTooLarge = fmt.Errorf("the server sent a message of more than %d MiB", maxMessage>>20)

// A link is one session, and the process or the HTTP connections under it.
// It is in use until it is retired, and lives until it is cut.
type link struct {
	conn *Conn

	inUse  context.Context // its cause says why the link takes no more calls
	retire context.CancelCauseFunc
	life   context.Context // ends every request, and the transport
	cut    context.CancelFunc

	// These are set while the link is opened.
	greeting      greeting
	stdio         *stdio // nil unless the server is a process
	carrier       carrier
	session       *mcp.ClientSession
	hasStandalone bool // the SDK asks for a stream of the server's own messages

	ended chan struct{} // closed once the session has ended
	err   error         // set before that
	log   tail

	backlog   backlog
	announces atomic.Bool    // the server has granted a subscription to the changes of its list
	changed   chan struct{}  // says that the list should be read again
	suspected chan struct{}  // says that the server should be probed
	busy      sync.WaitGroup // counts the calls that have not returned, and their cancellations

	mu              sync.Mutex       // guards the fields below
	held            chan struct{}    // nil unless new calls are held back, which wait for it to be closed
	heldSince       time.Time        // when the link was last suspected
	calls           map[string]*call // those that someone waits for, by their progress tokens
	heard           time.Time        // when a call last got an answer or progress
	probes          int              // how many have been answered
	unansweredWrite bool             // a write has returned without an answer, and no probe has had one since
	denied          error            // the server's refusal of the connection's own credentials, while that lasts
	expires         time.Time        // of the list; zero if it does not, or is being read again
	refreshed       <-chan struct{}  // nil unless it is being read again for that reason
	endRefresh      context.CancelFunc
}

func (c *Conn) newLink(how greeting) *link {
	l := &link{
		conn:      c,
		greeting:  how,
		ended:     make(chan struct{}),
		log:       tail{next: c.Stderr},
		changed:   make(chan struct{}, 1),
		suspected: make(chan struct{}, 1),
		held:      make(chan struct{}), // This also keeps it from being suspected before it is open.
		calls:     map[string]*call{},
	}
	l.inUse, l.retire = context.WithCancelCause(c.ctx)
	l.life, l.cut = context.WithCancel(context.WithoutCancel(c.ctx))
	return l
}

// trouble returns why a link that has worked is not ready, or nil.
func (l *link) trouble() error {
	if cause := context.Cause(l.inUse); cause != nil {
		return lost(cause)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.denied == nil && l.held != nil && time.Since(l.heldSince) >= slowProbe {
		return errProbing
	}
	return l.denied
}

// setDenied says why the server refuses the connection's own credentials, or with nil that it does not.
func (l *link) setDenied(why error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.denied = why
}

// noteAccepted says that the server has accepted a request.
func (l *link) noteAccepted() {
	l.conn.signIn.noteAccepted()
	l.setDenied(nil)
}

// idle returns a channel that is closed once the calls on a retired link have ended.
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
	guard.Start(func() (struct{}, error) { return struct{}{}, l.session.Close() }) // Wait returns its error too.
	guard.Within(closeTime, l.ended)
	l.stop(closeTime)
	return guard.Within(transportCloseTime, l.ended)
}

// stop cuts the link and ends its process. It returns how that has exited, if it did so by itself within grace.
func (l *link) stop(grace time.Duration) *os.ProcessState {
	l.retire(errClosed)
	l.cut()
	if l.stdio == nil {
		return nil
	}
	return l.stdio.process.Stop(grace)
}

// drop ends a link that is broken. It adds to the cause what the link's process said and did last.
func (l *link) drop(cause error) error {
	exit := l.stop(dropTime)
	if guard.Within(time.Second, l.ended) && l.err != nil && errors.Is(cause, mcp.ErrConnectionClosed) {
		cause = l.err // A request noticed first, but the session knows why.
	}
	if exit != nil {
		cause = fmt.Errorf("%w (the process ended: %v)", cause, exit)
	}
	if said := l.log.text(l.conn.Secrets.InErrors()); said != "" {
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
