package conn

import (
	"errors"
	"net/http"
	"time"

	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// This file has all the changes to what the host and the waiting calls see of a connection.

// A State is what a connection is doing.
type State string

// The states. Their texts are those of the public MCPState.
const (
	Connecting State = "connecting"
	Ready      State = "ready"
	NeedsAuth  State = "needs_auth"
	Failed     State = "failed"
	Closed     State = "closed"
)

// A Status describes a connection. Nothing in it has been redacted.
type Status struct {
	State        State
	Err          error
	Instructions string
}

// These marks on an error decide the state that follows it.
var (
	// ErrConfig marks a fault of the configuration, or of the options of registration.
	ErrConfig = errors.New("the configuration is wrong")

	errCannotStart = errors.New("the server cannot be started")
	errNeedsAuth   = errors.New("the server needs a sign-in")
)

// mark returns an error that reads as err, and in which errors.Is finds kind too. It keeps nil.
func mark(err, kind error) error {
	if err == nil {
		return nil
	}
	return &markedError{err, kind}
}

type markedError struct{ err, kind error }

func (e *markedError) Error() string   { return e.err.Error() }
func (e *markedError) Unwrap() []error { return []error{e.err, e.kind} }

// needsAuth reports whether a request has failed for want of a sign-in.
func needsAuth(err error) bool {
	return errors.Is(err, errNeedsAuth) || convert.Status(err) == http.StatusUnauthorized
}

// Status returns the connection's status now.
func (c *Conn) Status() Status {
	c.mu.Lock()
	status := c.status
	c.mu.Unlock()
	if c.signIn.inProgress() != nil && status.State != Closed && status.State != Failed {
		status.State = NeedsAuth
		status.Err = errSigningIn
	}
	return status
}

func (c *Conn) setState(state State, why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setStateLocked(state, why)
}

func (c *Conn) setStateLocked(state State, why error) {
	if c.status.State != Closed {
		c.status.State = state
		c.status.Err = why
	}
}

// noteReady takes a new link into use.
func (c *Conn) noteReady(l *link) {
	c.signIn.noteAccepted()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setStateLocked(Ready, nil)
	c.status.Instructions = l.session.InitializeResult().Instructions
	c.link = l
	c.probing = false
	c.endAttemptLocked()
}

// noteFailure tells the host and the waiting calls why an attempt has given no link.
func (c *Conn) noteFailure(err error, began time.Time) {
	state := Connecting
	switch {
	case errors.Is(err, ErrConfig):
		state = Failed
	case errors.Is(err, errCannotStart) && !c.hasWorked: // A program that has run may be in the middle of an upgrade.
		state = Failed
	case needsAuth(err):
		state = NeedsAuth
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setStateLocked(state, err)
	c.next.err = err
	c.next.began = began
	c.endAttemptLocked()
}

// noteDenied says that the server of the link in use refuses the connection's own credentials.
func (c *Conn) noteDenied(l *link, why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == l {
		c.setStateLocked(NeedsAuth, why)
	}
}

// noteAccepted takes back noteDenied.
func (c *Conn) noteAccepted(l *link) {
	c.signIn.noteAccepted()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == l && c.status.State == NeedsAuth {
		c.setStateLocked(Ready, nil)
	}
}

// endProbe gives the waiting calls a link that has answered, unless it has been withdrawn meanwhile.
func (c *Conn) endProbe(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == l {
		c.probing = false
		c.endAttemptLocked()
	}
}

func (c *Conn) endAttemptLocked() {
	select {
	case <-c.demand: // The demand has been met.
	default:
	}
	close(c.next.ended)
	c.next = &attempt{ended: make(chan struct{})}
}

// suspect holds new calls back until l has answered a probe.
func (c *Conn) suspect(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.suspectLocked(l)
}

func (c *Conn) suspectLocked(l *link) {
	if c.link == l && !c.probing {
		c.probing = true
		signal(l.suspected)
	}
}

// forgetSession holds new calls back until another link has replaced l, whose session the server has forgotten.
func (c *Conn) forgetSession(l *link) {
	c.withdraw(l)
	signal(l.sessionGone)
}

// withdraw takes a link out of use for good.
func (c *Conn) withdraw(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == l {
		c.link = nil
	}
}
