package conn

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// headerTime is how long a server has to send the headers of the standalone stream. It
// may hold them back until it has something to say, so the stream then counts as open.
const headerTime = 100 * time.Millisecond

// refusalTime takes the place of headerTime once the stream has been refused. The
// list would otherwise be read again for each refusal of a distant server.
const refusalTime = 2 * time.Second

func isStream(resp *http.Response) bool {
	return resp.StatusCode == http.StatusOK && strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/event-stream")
}

// standalone answers a request for the stream of the server's own messages. The SDK does not finish
// connecting without its headers. So it is first given a stream that ends at once, and opens the real
// one in the background.
func (r *requester) standalone(req *http.Request) (*http.Response, error) {
	l := r.link
	if !l.hasStandalone {
		l.hasStandalone = true
		return askAgainAfter(time.Millisecond), nil
	}
	if strings.HasPrefix(req.Header.Get("Last-Event-ID"), ownEventID) {
		req = req.Clone(req.Context())
		req.Header.Del("Last-Event-ID")
	}
	wait := headerTime
	if r.streamOpened.IsZero() && r.streamPause != (backoff{}) {
		wait = refusalTime
	}
	withheld := time.AfterFunc(wait, func() { signal(l.changed) })
	resp, err := guard.Run(context.Background(), func() (*http.Response, error) { return r.send(req, new(exchange)) })
	withheld.Stop()
	if err != nil || r.isFollowed(req, resp) {
		return resp, err
	}
	if r.streamOpened.IsZero() && mayPass(resp.StatusCode) {
		_ = resp.Body.Close()
		return askAgainAfter(r.streamPause.after(0)), nil
	}
	signal(l.changed) // A change before this moment may not have been announced.
	if isStream(resp) {
		r.noteStream(resp)
		return resp, nil
	}
	_ = resp.Body.Close()
	switch {
	case r.streamOpened.IsZero(), resp.StatusCode == http.StatusMethodNotAllowed: // The server has no such stream.
	case resp.StatusCode == http.StatusNotFound:
		l.retire(errForgotten)
	default:
		return nil, convert.StatusError(resp.StatusCode) // The SDK tries again.
	}
	<-l.life.Done() // The SDK would end the session over any answer.
	return nil, l.life.Err()
}

// mayPass reports whether a server that has answered with an HTTP status may take the same request later.
func mayPass(status int) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	default:
		return status >= http.StatusInternalServerError && status != http.StatusNotImplemented
	}
}

// askAgainAfter returns a stream that ends at once. The SDK asks for the next after the pause, with its newest token.
func askAgainAfter(pause time.Duration) *http.Response {
	text := fmt.Sprintf("retry: %d\n%s", pause.Milliseconds(), ownEvent())
	header := http.Header{"Content-Type": {"text/event-stream"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader(text))}
}

// ownEventID begins the ids that ownEvent makes up. The server is never sent one.
const ownEventID = "toolreg-stream-"

// ownEvent returns an event with a new id. The SDK ends the session once a few streams in a row have brought none.
func ownEvent() string { return "id: " + ownEventID + rand.Text() + "\n\n" }

// noteStream notes that the standalone stream has opened. A proxy that ends idle streams must
// not end the session, so a stream that follows one which has lasted is given an event to begin with.
func (r *requester) noteStream(resp *http.Response) {
	if stream, ok := resp.Body.(*events); ok && time.Since(r.streamOpened) >= stableTime {
		stream.ready.WriteString(ownEvent())
	}
	r.streamOpened = time.Now()
}

// isFollowed reports whether the response to a GET is a redirect that the SDK's client will follow.
func (r *requester) isFollowed(req *http.Request, resp *http.Response) bool {
	location := resp.Header.Get("Location")
	target, err := req.URL.Parse(location)
	if resp.StatusCode/100 != 3 || location == "" || err != nil {
		return false
	}
	if r.checkRedirect == nil {
		return r.trusts(target)
	}
	next := req.Clone(req.Context())
	next.URL = target
	next.Response = resp
	_, err = guard.Run(r.link.life, func() (struct{}, error) { return struct{}{}, r.checkRedirect(next, []*http.Request{req}) })
	return err == nil
}

// An events passes on a stream of server-sent events, with the message of each
// one as edit returns it. An event whose message is dropped keeps its id.
type events struct {
	io.Closer
	lines *bufio.Reader
	edit  func([]byte) []byte
	ready bytes.Buffer
	err   error
}

func (e *events) Read(p []byte) (int, error) {
	for e.ready.Len() == 0 {
		if e.err != nil {
			return 0, e.err
		}
		e.ready = bytes.Buffer{} // This lets go of a large event.
		e.err = e.next()
	}
	return e.ready.Read(p)
}

func (e *events) next() error {
	var data []byte
	for {
		line, err := readLine(e.lines, maxMessage-len(data)-e.ready.Len())
		if err != nil && err != io.EOF { //nolint:errorlint // A reader gives it bare, and a wrapped one is a break.
			e.ready.Reset()
			return err
		}
		line = bytes.TrimRight(line, "\r\n")
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(append(data, value...), '\n')
		} else if len(line) > 0 {
			e.ready.Write(append(line, '\n'))
		}
		if len(line) == 0 || err != nil {
			for piece := range bytes.Lines(e.edit(bytes.TrimSpace(data))) {
				e.ready.WriteString("data: ")
				e.ready.Write(bytes.TrimSuffix(piece, []byte("\n")))
				e.ready.WriteByte('\n')
			}
			e.ready.WriteByte('\n')
			return err
		}
	}
}
