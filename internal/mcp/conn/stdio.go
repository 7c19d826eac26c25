package conn

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/process"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A stdio carries messages, one on each line, to and from a process. The SDK's
// transport ends the session at a line that is no message, and many servers
// print a banner; here such a line counts as standard error.
type stdio struct {
	in      io.WriteCloser
	writing chan struct{} // held during a write

	messages chan jsonrpc.Message
	err      error // set before messages is closed
	closed   chan struct{}
	close    sync.Once
}

func newStdio(p *process.Process, log io.Writer) *stdio {
	s := &stdio{in: p.Stdin, writing: make(chan struct{}, 1), messages: make(chan jsonrpc.Message), closed: make(chan struct{})}
	go func() {
		s.err = s.scan(p.Stdout, log)
		close(s.messages)
		_, _ = io.Copy(io.Discard, p.Stdout) // a process cannot end while its write is blocked
	}()
	return s
}

func (s *stdio) scan(stdout io.Reader, log io.Writer) error {
	for lines := bufio.NewReaderSize(stdout, 64<<10); ; {
		line, err := readLine(lines)
		if errors.Is(err, errTooLarge) {
			return err
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		switch msg, bad := jsonrpc.DecodeMessage(line); {
		case bad == nil:
			select {
			case s.messages <- msg:
			case <-s.closed:
			}
		case meantAsMessage(line) && !errors.Is(bad, errNoID):
			return errors.New("the server sent a message that is not valid JSON-RPC") // a call may be waiting for it
		case len(line) > 0:
			fmt.Fprintf(log, "%s\n", line)
		}
		if err != nil {
			return io.EOF
		}
	}
}

// meantAsMessage tells a broken message from a line of a log, which may be JSON
// and may quote a message.
func meantAsMessage(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("{")) || !bytes.Contains(line, []byte(`"jsonrpc"`)) {
		return false
	}
	var members map[string]json.RawMessage
	return json.Unmarshal(line, &members) != nil || members["jsonrpc"] != nil
}

// errNoID is the SDK's error for an answer to no request, which some servers
// give to a notification.
var errNoID = &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest}

func readLine(r *bufio.Reader) (line []byte, err error) {
	for {
		piece, err := r.ReadSlice('\n')
		if len(line)+len(piece) > maxMessage {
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
	case msg, ok := <-s.messages:
		if !ok {
			return nil, s.err
		}
		return msg, nil
	case <-s.closed:
		return nil, io.EOF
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
	_, err = s.in.Write(append(line, '\n'))
	return err
}

func (s *stdio) Close() error {
	s.close.Do(func() {
		close(s.closed)
		_ = s.in.Close() // the process may have ended, and closed it
	})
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
		_ = guard.Catch(func() { _, _ = t.next.Write(b) }) // a broken log must not stall the server
	}
	return len(b), nil
}

func (t *tail) text(f scrub.Filter) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(scrub.Tail(f.Clean(string(t.kept)), tailShown))
}
