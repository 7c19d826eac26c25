package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"golang.org/x/oauth2"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// The OAuth flow is the host's handler, which the SDK calls for every request that
// gets 401 or 403. This file stands between the two, and decides when the handler is asked.

var (
	errSigningIn     = mark(errors.New("the sign-in has not been finished yet"), errNeedsAuth)
	errTokenRejected = mark(errors.New("the server refused the token of a new sign-in"), errNeedsAuth)
	errForbidden     = errors.New("the server answered 403 Forbidden, and asked for no further scope")
)

// A signIn lets one flow run at a time, and remembers how the earlier ones ended. It
// outlives the links, and a flow outlives the request that began it: a person may be slow.
type signIn struct {
	mu        sync.Mutex // guards the fields below
	flow      *flow      // nil unless one is running
	successes int

	// refusals says why no flow is begun for an HTTP status: 401 for a sign-in, and 403 for more
	// scope. errTokenRejected lasts until the server accepts a request, and any other for good.
	refusals map[int]error
}

// A flow is one run of the handler's Authorize.
type flow struct {
	ended chan struct{}
	err   error // set before ended is closed
}

// An oauthHandler is what the SDK is given for one link, in place of the host's handler.
type oauthHandler struct {
	host auth.OAuthHandler
	link *link
}

// TokenSource returns the host's source, whose tokens it notes as secrets.
func (h oauthHandler) TokenSource(ctx context.Context) (oauth2.TokenSource, error) {
	return tokenFunc(func() (*oauth2.Token, error) {
		// A refresh has no context, so it is left behind when the link ends.
		token, err := guard.Run(h.link.life, func() (*oauth2.Token, error) { return h.token(ctx) })
		if err != nil && !isOutage(err) && h.link.life.Err() == nil {
			err = mark(err, errNeedsAuth)
		}
		return token, err
	}), nil
}

type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

// token returns nil if the host has no token yet.
func (h oauthHandler) token(ctx context.Context) (*oauth2.Token, error) {
	source, err := h.host.TokenSource(ctx)
	if source == nil || err != nil {
		return nil, err
	}
	token, err := source.Token()
	if token != nil {
		idToken, _ := token.Extra("id_token").(string)
		h.link.conn.Secrets.AddTokens(token.AccessToken, token.RefreshToken, idToken)
	}
	return token, err
}

// Authorize waits for a sign-in. If it returns nil, the SDK sends the request once more.
func (h oauthHandler) Authorize(ctx context.Context, req *http.Request, resp *http.Response) error {
	_ = resp.Body.Close() // The requester has read it into memory, where the host can still read it.
	x := outgoing(ctx)
	if x.method == methodCancel {
		return errNeedsAuth // No one is asked to sign in for that.
	}
	err := h.await(ctx, x, req, resp)
	switch {
	case err == nil, ctx.Err() != nil:
		return nil // An error would now make the SDK end the session. The request fails as it is sent again.
	case h.link.conn.ctx.Err() != nil:
		return errClosed // The flow's error would say that the caller has canceled.
	case x.method == methodCall: // The causes of a failed sign-in must not be taken for the call's.
		return fmt.Errorf("%v: %w", err, convert.StatusError(resp.StatusCode)) //nolint:errorlint // As said above.
	default:
		return err
	}
}

// await returns nil once there is a newer token than the one that a request was refused with.
func (h oauthHandler) await(ctx context.Context, x *exchange, req *http.Request, resp *http.Response) error {
	challenge := strings.Join(resp.Header.Values("WWW-Authenticate"), ",")
	if resp.StatusCode == http.StatusForbidden && !strings.Contains(challenge, "insufficient_scope") {
		return errForbidden
	}
	f, err := h.join(x, req, resp)
	if f == nil {
		return err
	}
	if h.link.conn.waitToSend(ctx, f.ended) != nil {
		return errSigningIn
	}
	if f.err == nil {
		x.signedInFor = resp.StatusCode
	}
	return f.err
}

// join returns the flow that a refused request must wait for, and begins one if need be.
// Without a flow, it returns why there will be none, or nil if the request only lacks the newest token.
func (h oauthHandler) join(x *exchange, req *http.Request, resp *http.Response) (*flow, error) {
	s := &h.link.conn.signIn
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.flow != nil:
		return s.flow, nil
	case s.successes > x.signIns:
		return nil, nil
	case s.refusals[resp.StatusCode] != nil:
		return nil, s.refusals[resp.StatusCode]
	}
	s.flow = &flow{ended: make(chan struct{})}
	go h.runFlow(s.flow, req, resp)
	return s.flow, nil
}

func (h oauthHandler) runFlow(f *flow, req *http.Request, resp *http.Response) {
	c := h.link.conn
	_, err := guard.Run(c.ctx, func() (struct{}, error) {
		return struct{}{}, h.host.Authorize(c.ctx, req.WithContext(c.ctx), resp)
	})
	if err == nil {
		h.link.noteAccepted()
	} else {
		f.err = mark(fmt.Errorf("signing in: %w", err), errNeedsAuth)
		if resp.StatusCode == http.StatusUnauthorized { // Without more scope, the other tools still work.
			h.link.setDenied(f.err)
		}
	}
	c.signIn.end(f, resp.StatusCode)
}

// end notes the result of the flow for an HTTP status. Any error but an outage counts as
// declined, since a handler has no way to say that a person has refused.
func (s *signIn) end(f *flow, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case f.err == nil:
		s.successes++
	case !isOutage(f.err):
		s.refusals[status] = f.err
	}
	s.flow = nil
	close(f.ended)
}

// isOutage reports whether the authorization server could not be reached, or was out of order.
func isOutage(err error) bool {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response != nil {
		return refusal.Response.StatusCode >= http.StatusInternalServerError
	}
	_, unreached := errors.AsType[*url.Error](err)
	return unreached || convert.IsDiscoveryFailure(err)
}

// count returns how many flows have succeeded.
func (s *signIn) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.successes
}

// noteRejected says that the server has answered the token of a new sign-in with the
// same status as before. Another flow would only trouble the person again.
func (s *signIn) noteRejected(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals[status] = cmp.Or(s.refusals[status], errTokenRejected)
}

// noteAccepted says that the server has accepted a token.
func (s *signIn) noteAccepted() {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.refusals, func(_ int, why error) bool { return errors.Is(why, errTokenRejected) })
}

// isRunning reports whether a flow is running.
func (s *signIn) isRunning() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.flow != nil
}
