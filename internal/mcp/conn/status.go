package conn

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// A Status describes a connection that has not been closed. Nothing in it has been redacted.
type Status struct {
	Ready        bool
	Err          error // why it is not ready; nil during the first attempt
	Instructions string
}

// Status returns the connection's status now.
func (c *Conn) Status() Status {
	latest := c.latest.Load()
	status := Status{Err: latest.err}
	if l := latest.link; l != nil {
		status.Err = cmp.Or(status.Err, l.trouble())
		status.Instructions = l.session.InitializeResult().Instructions
	}
	if c.signIn.isRunning() && !IsFatal(status.Err) {
		status.Err = errSigningIn
	}
	status.Ready = latest.link != nil && status.Err == nil
	return status
}

// These marks on an error say what follows from it.
var (
	// ErrConfig marks a fault of the configuration, or of the options of registration.
	ErrConfig = errors.New("the configuration is wrong")

	errNeverStarts = errors.New("the server cannot be started")
	errNeedsAuth   = errors.New("the server needs a sign-in")
)

// IsFatal reports whether a connection gives up after an attempt that has failed with err.
func IsFatal(err error) bool { return errors.Is(err, ErrConfig) || errors.Is(err, errNeverStarts) }

// NeedsAuth reports whether a request has failed for want of a sign-in.
func NeedsAuth(err error) bool {
	return errors.Is(err, errNeedsAuth) || convert.Status(err) == http.StatusUnauthorized
}

// cannotStart returns the error of a server that could not be started. That is
// fatal unless it has run before, in which case it may be in the middle of an upgrade.
func (c *Conn) cannotStart(err error) error {
	if c.link() != nil {
		return err
	}
	return mark(err, errNeverStarts)
}

// mark returns an error that reads as err, and in which errors.Is finds kind too. It keeps nil.
func mark(err, kind error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w%.0w", err, kind) // The precision leaves out the text of kind.
}
