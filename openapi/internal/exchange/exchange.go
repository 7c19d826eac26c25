// Package exchange sends a request and reads its response. It decides what a
// failure means for a write, and keeps the host's headers to one origin and from the model.
package exchange

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi/internal/request"
)

const (
	// defaultTimeout bounds a call where neither its context nor the client does.
	defaultTimeout = 5 * time.Minute

	maxRedirects = 10
)

// A Client sends the requests of one API. It is safe for concurrent use.
type Client struct {
	http    *http.Client
	base    *url.URL
	headers http.Header

	inResults, inFailures *redactor
}

// New returns a client that adds headers to the requests for base's origin. client may be nil.
func New(client *http.Client, base *url.URL, headers http.Header) *Client {
	sure, possible := credentials(base, headers)
	return &Client{
		http:       cmp.Or(client, http.DefaultClient),
		base:       base,
		headers:    headers,
		inResults:  newRedactor(sure),
		inFailures: newRedactor(slices.Concat(sure, possible)),
	}
}

// Do sends a request, and returns what the model reads of the response. writes says
// whether the request may change anything. The error is a [*toolreg.Error].
func (c *Client) Do(ctx context.Context, req *request.Request, writes bool) (toolreg.Output, error) {
	if _, ok := ctx.Deadline(); !ok && c.http.Timeout == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
	}
	if err := ctx.Err(); err != nil {
		return toolreg.Output{}, c.neverSent(err)
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var progress progress
	out, err := http.NewRequestWithContext(progress.trace(ctx), req.Method, req.URL.String(), bytes.NewReader(req.Body))
	if err != nil {
		return toolreg.Output{}, c.neverSent(err)
	}
	c.setHeaders(out, req.Header)
	if req.StatesLength {
		// Without this, net/http leaves a length of zero out of a DELETE.
		out.TransferEncoding = []string{"identity"}
	}

	client := *c.http
	client.CheckRedirect = c.checkRedirect
	if writes {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		preventReplay(out)
		// Over HTTP/2, net/http also repeats a request without a body whose stream the server has reset.
		progress.onResend = func() { stop(errReset) }
	}
	resp, err := client.Do(out)
	if err != nil && progress.sentNothing(err) {
		return toolreg.Output{}, c.neverSent(err)
	}
	if err != nil && errors.Is(context.Cause(ctx), errReset) {
		err = errReset
	}
	if err != nil {
		return toolreg.Output{}, c.unanswered(err, writes)
	}
	defer resp.Body.Close() //nolint:errcheck // All that matters has been read.
	return c.read(resp, writes)
}

var errReset = errors.New("the server broke it off")

// setHeaders joins the headers of a call and those of the host, which win.
func (c *Client) setHeaders(out *http.Request, own http.Header) {
	out.Header = own.Clone()
	maps.Copy(out.Header, c.headers.Clone())
	if cookies := own.Get("Cookie"); cookies != "" && c.headers.Get("Cookie") != "" {
		out.Header.Set("Cookie", c.headers.Get("Cookie")+"; "+cookies)
	}
	// These belong to one request, so a fixed value would be wrong.
	for name, values := range own {
		if name == "Content-Type" || IsIdempotencyKey(name) {
			out.Header[name] = values
		}
	}
	if host := out.Header.Get("Host"); host != "" {
		out.Host = host
		out.Header.Del("Host")
	}
}

// preventReplay stops net/http from sending a write again by itself. It does that
// when a reused connection drops, if the request has an idempotency key and can be rewound.
func preventReplay(out *http.Request) {
	if out.ContentLength > 0 {
		out.GetBody = nil
		return
	}
	// A request without a body can always be rewound. net/http looks for the key only in
	// its canonical spelling, and to a server every spelling is the same.
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := out.Header[name]; ok {
			delete(out.Header, name)
			out.Header[strings.ToLower(name)] = values
		}
	}
}

// checkRedirect lets a read follow a redirect. Once it has left the origin it goes on
// without the host's headers, and without those of its arguments, which the host may have injected.
func (c *Client) checkRedirect(next *http.Request, via []*http.Request) error {
	isForeign := func(r *http.Request) bool { return origin(r.URL) != origin(c.base) }
	if isForeign(next) || slices.ContainsFunc(via, isForeign) {
		// Referer goes too, as it holds the query of BaseURL.
		maps.DeleteFunc(next.Header, func(name string, _ []string) bool {
			return c.headers[name] != nil || name != "Accept" && name != "Range" && name != "Content-Type"
		})
		next.Host = ""
	}
	if c.http.CheckRedirect != nil {
		return c.http.CheckRedirect(next, via)
	}
	if len(via) > maxRedirects {
		return fmt.Errorf("it was redirected more than %d times", maxRedirects)
	}
	return nil
}

func origin(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + port
}
