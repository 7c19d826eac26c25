package exchange

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// maxFailureText is how much the model reads of the body of a failure.
const maxFailureText = 64 << 10

func (c *Client) neverSent(err error) error {
	failure := c.broken("the request was not sent: ", err)
	failure.NoEffect = true
	return failure
}

func (c *Client) unanswered(err error, writes bool) error {
	failure := c.broken("the request got no answer: ", err)
	failure.InDoubt = writes
	return failure
}

// broken returns the failure of a connection. The URL stays out of it, even out of its
// cause, since BaseURL and the injected arguments are the host's.
func (c *Client) broken(lead string, err error) *toolreg.Error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	kind := toolreg.ErrUnavailable
	timeout, isNetwork := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		kind = toolreg.ErrCanceled
	case isNetwork && timeout.Timeout():
		kind = toolreg.ErrTimeout
	case errors.Is(err, errTooLarge):
		kind = toolreg.ErrInvalidOutput
	}
	return &toolreg.Error{Kind: kind, Message: c.inFailures.clean(lead + err.Error()), Err: err}
}

// refused returns the failure of a response whose status is no success. body is what could be read of it.
func (c *Client) refused(resp *http.Response, body []byte, writes bool) error {
	message := "the server answered " + describe(resp, "Location", "Retry-After")
	if text, ok := asText(resp, body); ok && strings.TrimSpace(text) != "" {
		message += "\n" + strings.TrimSpace(text)
	}
	failure := &toolreg.Error{Kind: toolreg.ErrToolFailed, Message: tree.Shorten(c.inFailures.clean(message), maxFailureText)}
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		failure.Kind = toolreg.ErrUnavailable
	}
	failure.NoEffect = turnsAway(resp.StatusCode)
	failure.InDoubt = writes && !failure.NoEffect
	return failure
}

// turnsAway reports whether a status says that the request was not carried out. A timeout,
// a conflict and a failed dependency do not: each can follow work that was done, or an earlier delivery of it.
func turnsAway(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusFailedDependency:
		return false
	default:
		return status/100 == 4
	}
}
