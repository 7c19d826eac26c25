//go:build unix

package conn_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// patience bounds a wait for something that must happen.
const patience = time.Minute

// The test binary is a stdio server when it is started with this argument, a habit, and what
// to print for a call of its tool "t", with REPLY and WRONG for replies.
const serverArg = "serve-mcp"

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == serverArg {
		serve(os.Args[2], os.Args[3])
		if os.Args[2] == "stubborn" {
			time.Sleep(patience)
		}
		return
	}
	// These tests wait on timers and use little CPU, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", "8") // The command line still overrides it.
	goleak.VerifyTestMain(m)
}

func serve(habit, printed string) {
	fmt.Fprintln(os.Stderr, "started")
	if habit == "starts slowly" {
		time.Sleep(2 * time.Second) // This is longer than both waits of a greeting.
	}
	if habit == "stubborn" {
		signal.Ignore(syscall.SIGTERM)
	}
	requests := json.NewDecoder(os.Stdin)
	for {
		var req struct {
			ID     json.RawMessage
			Method string
			Params struct{ Name string }
		}
		if requests.Decode(&req) != nil {
			return
		}
		reply := func(result string) string {
			return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, req.ID, result)
		}
		says := func(text string) string { return reply(`{"content":[{"type":"text","text":"` + text + `"}]}`) }
		isDiscovery := req.Method == "server/discover"
		switch {
		case req.ID == nil, isDiscovery && habit == "ignores":
		case isDiscovery && habit == "exits":
			os.Exit(1)
		case isDiscovery && habit == "hangs":
			time.Sleep(patience)
		case isDiscovery && habit == "starts slowly":
			fmt.Println(reply(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`))
		case req.Method == "initialize" && habit != "starts slowly":
			fmt.Println(reply(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"script","version":"1"}}`))
		case req.Method == "tools/list":
			fmt.Println(reply(`{"tools":[{"name":"t"},{"name":"pid"},{"name":"stall"}]}`))
		case req.Params.Name == "t":
			fmt.Println(strings.NewReplacer("REPLY", says("done"), "WRONG", says("wrong")).Replace(printed))
		case req.Params.Name == "pid":
			fmt.Println(says(strconv.Itoa(os.Getpid())))
		case req.Params.Name == "stall":
			fmt.Fprintln(os.Stderr, "stalling")
		default:
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`+"\n", req.ID)
		}
	}
}

// A log gets what a child writes to its stderr.
type log chan string

func (l log) Write(b []byte) (int, error) {
	l <- string(b)
	return len(b), nil
}

func (l log) await(t *testing.T, text string) {
	t.Helper()
	for logged := ""; !strings.Contains(logged, text); {
		select {
		case logged = <-l:
		case <-time.After(patience):
			require.FailNow(t, "the child has not logged "+text)
		}
	}
}

func connect(t *testing.T, habit, printed string, opts ...toolreg.RegisterOption) (*toolreg.Registry, log) {
	t.Helper()
	r := toolreg.New()
	stderr := make(log, 100)
	conn, err := r.ConnectMCP(t.Context(), toolreg.MCPConfig{
		Command: testkit.Must(os.Executable()),
		Args:    []string{serverArg, habit, printed},
		Env:     map[string]string{"GORACE": "atexit_sleep_ms=0"},
		Stderr:  stderr,
		OnError: func(error) {},
	}, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	return r, stderr
}

func TestMCPChildThatHangsIsReplaced(t *testing.T) {
	t.Parallel()
	for _, effect := range []toolreg.Effect{toolreg.ReadOnly, toolreg.Mutating} {
		t.Run(fmt.Sprint(effect), func(t *testing.T) {
			t.Parallel()
			r, stderr := connect(t, "", "REPLY", effect)
			pid := testkit.Must(strconv.Atoi(testkit.SendTo(r, "pid", "").Text()))
			isGone := func() bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
			bystander := make(chan toolreg.Result)
			go func() { bystander <- testkit.SendTo(r, "stall", "") }()
			stderr.await(t, "stalling")
			require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))

			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
			res := r.Dispatch(ctx, toolreg.Call{Name: "stall", Args: `{"fills the pipe":"` + strings.Repeat("x", 100<<10) + `"}`})
			cancel()
			testkit.Failure(t, res.Err, toolreg.ErrTimeout)
			assert.Equal(t, "done", testkit.Send(r, "").Text())
			testkit.Failure(t, (<-bystander).Err, toolreg.ErrUnavailable)
			if effect == toolreg.ReadOnly {
				assert.True(t, isGone())
			} else { // It is given time to finish its write first.
				assert.Eventually(t, isGone, patience, 10*time.Millisecond)
			}
		})
	}
}

func TestMCPConnCloseEndsAStubbornGrandchild(t *testing.T) {
	t.Parallel()
	r := toolreg.New()
	conn, err := r.ConnectMCP(t.Context(), toolreg.MCPConfig{
		Command: "sh",
		Args:    []string{"-c", `"$@"; exit`, "sh", testkit.Must(os.Executable()), serverArg, "stubborn", ""},
	})
	require.NoError(t, err)
	pid := testkit.SendTo(r, "pid", "").Text()
	isRunning := func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output() // It fails if there is no such process.
		return len(state) > 0 && !strings.Contains(string(state), "Z")
	}
	assert.True(t, isRunning())
	require.NoError(t, conn.Close())
	assert.False(t, isRunning())
}

func TestConnectMCPReachesAnOlderProcess(t *testing.T) {
	t.Parallel()
	for habit, starts := range map[string]int{"exits": 2, "hangs": 2, "ignores": 1, "starts slowly": 1} {
		t.Run(habit, func(t *testing.T) {
			t.Parallel()
			if habit == "starts slowly" && runtime.GOOS != "linux" {
				t.Skip("only Linux tells whether a process has read its input")
			}
			r, stderr := connect(t, habit, "REPLY")
			assert.Equal(t, "done", testkit.Send(r, "").Text())
			assert.Len(t, stderr, starts)
		})
	}
}

func TestMCPReplyArrivesWhateverStandsBeforeIt(t *testing.T) {
	t.Parallel()
	for _, printed := range []string{
		"\x1b[2K\x1b[?25hREPLY", "\x1b]0;title\aREPLY\x1b[0m", "\x1b[32mDownloading... \x1b[0mREPLY", "{1/2} 10%\r{2/2} 100%REPLY",
		"Loading the model: REPLY", "Sending telemetry... REPLY", `{"level":"info"}REPLY`, strings.Repeat("\x1b[2K\r50%", 2000) + "REPLY",
		"Modell wird geladenREPLY",

		"sending WRONG\nREPLY", "Sending... WRONG\nREPLY", "[server] WRONG\nREPLY", "--> WRONG\nREPLY", "note: WRONG (cached)\nREPLY", "out: WRONG\nFetching... REPLY",
		`{"level":"debug","out":WRONG}` + "\nREPLY", "{ raw: 'WRONG' }\nREPLY", "{app} WRONG and more\nREPLY",
		`Handling... {"jsonrpc":"2.0","id":99,"result":{}}` + "\nREPLY",
	} {
		t.Run(fmt.Sprintf("%.60s", printed), func(t *testing.T) {
			t.Parallel()
			r, stderr := connect(t, "", printed)
			require.Equal(t, "done", testkit.Send(r, "").Text())
			if strings.Contains(printed, "WRONG") {
				stderr.await(t, "wrong")
			}
		})
	}
}

func TestMCPLogLineThatQuotesAReplyIsNoReply(t *testing.T) {
	t.Parallel()
	r, _ := connect(t, "", "DEBUG would send WRONG\nотправляю WRONG\nbody=WRONG\n-> WRONG")
	ctx, cancel := context.WithTimeout(t.Context(), time.Second) // A reply that was only held back would come sooner.
	defer cancel()
	testkit.Failure(t, r.Dispatch(ctx, toolreg.Call{Name: "t"}).Err, toolreg.ErrTimeout)
}
