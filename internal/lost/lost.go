// Package lost tells from an error whether a request may have reached a server
// whose answer never came.
package lost

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/url"
	"syscall"
)

// Answer reports whether err says that the answer to a request was lost: the
// connection timed out, was reset or ended early, after it had been made.
func Answer(err error) bool {
	switch e := err.(type) { //nolint:errorlint // Each error in the tree is judged in turn.
	case nil:
		return false
	case *url.Error:
		return !wasNeverSent(e)
	case *net.OpError:
		return !isDial(e)
	case *net.DNSError:
		return false
	case syscall.Errno:
		return e == syscall.ECONNRESET
	case interface{ Unwrap() []error }:
		for _, each := range e.Unwrap() {
			if Answer(each) {
				return true
			}
		}
		return false
	}
	// A read of a response's body gives a context's deadline bare, so that counts too.
	// A bare io.EOF says nothing of a connection.
	if timeout, ok := err.(net.Error); ok && timeout.Timeout() { //nolint:errorlint // As above.
		return true
	}
	return err == io.ErrUnexpectedEOF || Answer(errors.Unwrap(err)) //nolint:errorlint // As above.
}

func isDial(e *net.OpError) bool { return e.Op == "dial" || e.Op == "proxyconnect" || e.Op == "listen" }

// wasNeverSent reports whether an HTTP client failed before it had a connection.
func wasNeverSent(e *url.Error) bool {
	target, err := url.Parse(e.URL)
	if e.Op == "parse" || err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return true
	}
	if op, ok := errors.AsType[*net.OpError](e.Err); ok && isDial(op) {
		return true
	}
	_, unresolved := errors.AsType[*net.DNSError](e.Err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](e.Err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](e.Err)
	return unresolved || untrusted || notTLS || errors.Is(e.Err, syscall.ECONNREFUSED)
}
