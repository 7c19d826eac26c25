// Package process runs a process that is spoken to over its standard streams,
// and sees to it that the process and all that it started come to an end.
package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/config"
)

const (
	termGrace = time.Second            // between asking a process to end and killing it
	drainTime = 500 * time.Millisecond // for the last output of a process that has ended
)

// A Process is a running child. Its owner must call Stop.
type Process struct {
	Stdin *os.File

	group  group
	state  *os.ProcessState // set before exited is closed
	exited chan struct{}
	gone   chan struct{} // closed once the group has ended and its output is read
}

// Start starts a server's command, whose Env comes on top of the harmless part of this process's
// environment. In the background, it gives the standard output to read, and copies the standard error to stderr.
func Start(server config.Server, read func(stdout io.Reader), stderr io.Writer) (*Process, error) {
	env, err := environment(server.Env)
	if err != nil {
		return nil, err
	}
	if server.Dir != "" { // Package exec would blame the command.
		if info, err := os.Stat(server.Dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("its working directory %s is not a directory; create it, or change Dir", server.Dir)
		}
	}
	cmd := exec.Command(locate(server.Command, server.Env), server.Args...)
	cmd.Env = env
	cmd.Dir = server.Dir

	// With pipes of its own, exec would close them as the process ends and lose
	// its last words, or wait for a grandchild that holds them.
	var readers, writers [3]*os.File
	for i := range readers {
		readers[i], writers[i], err = os.Pipe()
		if err != nil {
			closeAll(readers[:]...)
			closeAll(writers[:]...)
			return nil, err
		}
	}
	cmd.Stdin = readers[0]
	cmd.Stdout = writers[1]
	cmd.Stderr = writers[2]
	g, err := startGroup(cmd)
	closeAll(readers[0], writers[1], writers[2])
	if err != nil {
		closeAll(writers[0], readers[1], readers[2])
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
			err = fmt.Errorf("%w; install the program or give its full path, and put its arguments in Args", err)
		}
		return nil, err
	}

	p := &Process{Stdin: writers[0], group: g, exited: make(chan struct{}), gone: make(chan struct{})}
	stdoutRead := drain(readers[1], read)
	stderrRead := drain(readers[2], func(r io.Reader) { _, _ = io.Copy(stderr, r) }) // The copy ends with the pipe.
	go func() {
		defer close(p.gone)
		_ = cmd.Wait() // The state says it all.
		p.state = cmd.ProcessState
		close(p.exited)
		g.finish()
		guard.Within(drainTime, stderrRead)
		guard.Within(drainTime, stdoutRead)
		closeAll(writers[0], readers[1], readers[2]) // A process that has left the group may hold them for ever.
		guard.Within(drainTime, stderrRead)
	}()
	return p, nil
}

// IsBusy reports whether Start has failed only for now: the system is short of
// memory, processes or files, or the program is still being written.
func IsBusy(err error) bool {
	errno, ok := errors.AsType[syscall.Errno](err)
	return ok && (errno.Temporary() || errno == syscall.ENOMEM || errno == syscall.ETXTBSY)
}

// Stop closes the process's input and gives it grace to end by itself. Then it
// is asked to, and then killed. Stop returns when the whole group has ended,
// with how the process did if that was of its own accord.
func (p *Process) Stop(grace time.Duration) *os.ProcessState {
	_ = p.Stdin.Close() // It may be closed already.
	if guard.Within(grace, p.exited) {
		<-p.gone
		return p.state
	}
	p.group.terminate()
	if !guard.Within(termGrace, p.exited) {
		p.group.kill()
	}
	guard.Within(10*termGrace, p.gone) // The kernel cannot always end a process.
	return nil
}

// IsBehind reports whether the process is known not to have read all its input.
func (p *Process) IsBehind() bool { return unread(p.Stdin) > 0 }

// drain gives a pipe to read, and returns a channel that is closed once the pipe has ended.
func drain(pipe io.Reader, read func(io.Reader)) <-chan struct{} {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		read(pipe)
		_, _ = io.Copy(io.Discard, pipe) // A process cannot end while its write is blocked.
	}()
	return ended
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // A pipe has nothing to flush, and a nil file is harmless.
	}
}
