package conn

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
)

// headerTime is how long connecting waits for the headers of the standalone stream.
const headerTime = 100 * time.Millisecond

func isStream(resp *http.Response) bool {
	return resp.StatusCode == http.StatusOK && strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/event-stream")
}

// standalone opens the stream of the server's own messages. The SDK does not
// finish connecting without its headers, which a server may hold back until it
// has something to say, so the SDK is then given a stream that fills later.
func (r *requester) standalone(req *http.Request) (*http.Response, error) {
	first := r.streams.Add(1) == 1
	var resp *http.Response
	var err error
	came := make(chan struct{})
	go func() {
		defer close(came)
		resp, err = guard.Run(context.Background(), func() (*http.Response, error) { return r.follower.Do(req) }) //nolint:bodyclose // It is handed on.
	}()
	select {
	case <-came:
		if first {
			return resp, err
		}
	case <-time.After(headerTime):
		if !first {
			signal(r.link.changed) // The list may have changed during the break, and the headers may never come.
		}
	}

	stream, w := io.Pipe()
	go func() {
		<-came
		if err == nil {
			err = r.pour(w, resp, first)
		}
		w.CloseWithError(err) // The SDK then opens the stream again.
	}()
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: stream, Request: req}, nil
}

// A streamOpener makes each request of a standalone stream, which may be redirected.
type streamOpener struct{ *requester }

func (o streamOpener) RoundTrip(req *http.Request) (*http.Response, error) {
	return o.send(req, new(exchange))
}

// withinOrigin is the SDK's rule for redirects.
func (r *requester) withinOrigin(req *http.Request, via []*http.Request) error {
	if !r.trusts(req.URL) || len(via) >= 10 {
		return errors.New("redirect not followed")
	}
	return nil
}

// pour passes on a standalone stream that has come late, or has been opened again.
func (r *requester) pour(w io.Writer, resp *http.Response, first bool) error {
	defer func() { _ = resp.Body.Close() }()
	switch {
	case isStream(resp):
		signal(r.link.changed) // A change before this moment may not have been announced.
		_, err := io.Copy(w, resp.Body)
		return err
	case first, resp.StatusCode == http.StatusMethodNotAllowed: // The server has no such stream.
	case resp.StatusCode == http.StatusNotFound:
		r.link.retire(errForgotten)
	default:
		return nil
	}
	<-r.link.life.Done()
	return nil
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
