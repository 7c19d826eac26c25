package conn

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/config"
	"github.com/toolreg/toolreg/internal/mcp/process"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A stdio carries messages, one on each line, to and from a process. The SDK's
// transport ends the session at a line that is no message, and many servers
// print a banner; here such a line counts as standard error.
type stdio struct {
	process *process.Process
	writing chan struct{} // held during a write
	log     io.Writer
	awaited sync.Map // for the ID of each request without a reply, the *time.Timer of one that is held back, or nil

	messages chan jsonrpc.Message
	open     context.Context // its cause is what Read returns from then on
	end      context.CancelCauseFunc
}

// startStdio starts a server's command, and returns the way to speak to it.
func startStdio(server config.Server, log io.Writer) (*stdio, error) {
	s := &stdio{writing: make(chan struct{}, 1), log: log, messages: make(chan jsonrpc.Message)}
	s.open, s.end = context.WithCancelCause(context.Background())
	var err error
	s.process, err = process.Start(server, func(stdout io.Reader) { s.end(s.scan(stdout)) }, log)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *stdio) scan(stdout io.Reader) error {
	for lines := bufio.NewReaderSize(stdout, 64<<10); ; {
		line, err := readLine(lines, maxMessage)
		if errors.Is(err, errTooLarge) {
			return err
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		switch msg, bad := jsonrpc.DecodeMessage(line); {
		case bad == nil:
			s.deliver(msg)
		case s.rescue(line):
		case meantAsMessage(line) && !errors.Is(bad, errNoID):
			return errors.New("the server sent a message that is not valid JSON-RPC") // A call may be waiting for it.
		case len(line) > 0:
			fmt.Fprintf(s.log, "%s\n", line)
		}
		if err != nil {
			return io.EOF
		}
	}
}

func (s *stdio) deliver(msg jsonrpc.Message) {
	if reply, ok := msg.(*jsonrpc.Response); ok {
		s.stopAwaiting(reply.ID)
	}
	select {
	case s.messages <- msg:
	case <-s.open.Done():
	}
}

// stopAwaiting forgets a request and any reply that is held back for it, and
// reports whether it was awaited.
func (s *stdio) stopAwaiting(id jsonrpc.ID) bool {
	held, awaited := s.awaited.LoadAndDelete(id)
	if timer, ok := held.(*time.Timer); ok {
		timer.Stop()
	}
	return awaited
}

// rescue takes a message from the end of a line, and reports whether it did.
// After other text only an awaited reply counts, and not one that the text quotes. Unless
// the text has plainly broken off, the reply is held back, and a later one replaces it.
func (s *stdio) rescue(line []byte) bool {
	noise, msg := afterNoise(line)
	reply, isReply := msg.(*jsonrpc.Response)
	switch {
	case msg != nil && len(bytes.TrimSpace(noise)) == 0:
		s.deliver(msg)
	case !isReply || quoting.Match(lastWords(noise)) || !s.stopAwaiting(reply.ID):
		return false
	case brokenOff.Match(lastWords(noise)):
		fmt.Fprintf(s.log, "%s\n", noise)
		s.deliver(msg)
	default:
		fmt.Fprintf(s.log, "%s\n", line)
		s.awaited.Store(reply.ID, time.AfterFunc(quoteTime, func() { s.deliver(msg) }))
	}
	return true
}

// errNoID is the SDK's error for an answer to no request, which some servers
// give to a notification.
var errNoID = &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest}

func readLine(r *bufio.Reader, limit int) (line []byte, err error) {
	for {
		piece, err := r.ReadSlice('\n')
		if len(line)+len(piece) > limit {
			return nil, errTooLarge
		}
		if line = append(line, piece...); !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

func (s *stdio) Connect(context.Context) (mcp.Connection, error) { return s, nil }
func (s *stdio) SessionID() string                               { return "" }

func (s *stdio) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case msg := <-s.messages:
		return msg, nil
	case <-s.open.Done():
		return nil, context.Cause(s.open)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *stdio) Write(ctx context.Context, msg jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if req, ok := msg.(*jsonrpc.Request); ok && req.IsCall() {
		s.awaited.Store(req.ID, nil)
	}
	_, err = s.process.Stdin.Write(append(line, '\n'))
	return err
}

func (s *stdio) Close() error {
	s.end(io.EOF)
	_ = s.process.Stdin.Close() // It may be closed already.
	return nil
}

// More is kept than is shown, so that no secret is cut before it is redacted.
const (
	tailKept  = 32 << 10
	tailShown = 2 << 10
)

// A tail keeps the end of what a process logs, and passes all of it on.
type tail struct {
	mu   sync.Mutex
	kept []byte

	passing sync.Mutex // not mu, as next may block
	next    io.Writer  // may be nil
}

func (t *tail) Write(b []byte) (int, error) {
	t.mu.Lock()
	t.kept = append(t.kept, b[max(0, len(b)-tailKept):]...)
	t.kept = t.kept[max(0, len(t.kept)-tailKept):]
	t.mu.Unlock()

	if t.next != nil {
		t.passing.Lock()
		defer t.passing.Unlock()
		_ = guard.Catch(func() { _, _ = t.next.Write(b) }) // A broken log must not stall the server.
	}
	return len(b), nil
}

func (t *tail) text(f scrub.Filter) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(scrub.Tail(f.Clean(string(t.kept)), tailShown))
}
