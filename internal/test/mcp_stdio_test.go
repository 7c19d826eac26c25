//go:build unix

package test

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// The test binary is a scripted stdio server when it is started with this
// argument, a habit, and what to print for a call, with REPLY and WRONG for replies.
const mcpScriptArg = "script-mcp"

func init() {
	if len(os.Args) != 4 || os.Args[1] != mcpScriptArg {
		return
	}
	fmt.Fprintln(os.Stderr, "started")
	script, habit := mcpScript{version: mcpOld}, os.Args[2]
	if habit == "starts slowly" {
		script.version = mcpNew
		time.Sleep(6 * time.Second)
	}
	mcpLines(os.Stdin, func(req mcpRequest) {
		switch reply := script.answer(req); {
		case req.Method == "server/discover" && habit == "exits":
			os.Exit(1)
		case req.Method == "server/discover" && habit == "hangs":
			time.Sleep(mcpPatience)
		case req.Method == "server/discover" && habit == "ignores":
		case req.Method == "tools/call":
			fmt.Println(strings.NewReplacer("REPLY", reply, "WRONG", strings.Replace(reply, "done", "wrong", 1)).Replace(os.Args[3]))
		default:
			fmt.Println(reply)
		}
	})
	os.Exit(0)
}

func mcpScripted(tb testing.TB, habit, printed string) (*toolreg.Registry, mcpLog) {
	tb.Helper()
	cfg, log, r := mcpChild(tb), make(mcpLog, 100), toolreg.New()
	cfg.Args, cfg.Stderr = []string{mcpScriptArg, habit, printed}, log
	mcpConnect(tb, r, cfg)
	return r, log
}

func TestConnectMCPReachesAnOlderProcess(t *testing.T) {
	t.Parallel()
	for habit, starts := range map[string]int{"exits": 2, "hangs": 2, "ignores": 1, "starts slowly": 1} {
		t.Run(habit, func(t *testing.T) {
			if t.Parallel(); habit == "starts slowly" && runtime.GOOS != "linux" {
				t.Skip("only Linux tells whether a process has read its input")
			}
			r, log := mcpScripted(t, habit, "REPLY")
			assert.Equal(t, "done", testkit.Send(r, "").Text())
			assert.Len(t, log, starts)
		})
	}
}

func TestConnectMCPFallsBackInTime(t *testing.T) {
	for name, c := range map[string]struct {
		version     string
		delay, took time.Duration // of the answer to server/discover, and of connecting
	}{
		"older, and hangs":  {mcpOld, time.Hour, 5100 * time.Millisecond},
		"newer, and slow":   {mcpNew, 4 * time.Second, 8 * time.Second},
		"newer, and slower": {mcpNew, 20 * time.Second, 25100 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			var discoveries atomic.Int32
			r, began := toolreg.New(), time.Now()
			mcpConnect(t, r, toolreg.MCPConfig{Transport: mcpPiped(func(w io.Writer, req mcpRequest) {
				if req.Method == "server/discover" {
					discoveries.Add(1)
					select {
					case <-time.After(c.delay):
					case <-t.Context().Done():
					}
				}
				if reply := (mcpScript{version: c.version}).answer(req); reply != "" {
					fmt.Fprintln(w, reply)
				}
			})})
			assert.Equal(t, c.took, time.Since(began), name)
			assert.Equal(t, "done", testkit.Send(r, "").Text(), name)
			assert.Equal(t, c.version == mcpOld, discoveries.Load() == 1, name)
		})
	}
}

func TestMCPReplyArrivesWhateverStandsBeforeIt(t *testing.T) {
	t.Parallel()
	for _, printed := range []string{
		"\x1b[2K\x1b[?25hREPLY", "\x1b]0;title\aREPLY\x1b[0m", "\x1b[32mDownloading... \x1b[0mREPLY", "{1/2} 10%\r{2/2} 100%REPLY",
		"Loading the model: REPLY", "Sending telemetry... REPLY", `{"level":"info"}REPLY`, strings.Repeat("\x1b[2K\r50%", 2000) + "REPLY",

		"sending WRONG\nREPLY", "Sending... WRONG\nREPLY", "[server] WRONG\nREPLY", "--> WRONG\nREPLY", "note: WRONG (cached)\nREPLY", "out: WRONG\nFetching... REPLY",
		`{"level":"debug","out":WRONG}` + "\nREPLY", "{ raw: 'WRONG' }\nREPLY", "{app} WRONG and more\nREPLY",
		`Handling... {"jsonrpc":"2.0","id":99,"result":{}}` + "\nREPLY",
	} {
		t.Run(fmt.Sprintf("%.60s", printed), func(t *testing.T) {
			t.Parallel()
			r, log := mcpScripted(t, "", printed)
			require.Equal(t, "done", testkit.Send(r, "").Text())
			for logged := ""; strings.Contains(printed, "WRONG") && !strings.Contains(logged, "wrong"); {
				logged = mcpAwait(t, log)
			}
		})
	}
}

func TestMCPLogLineThatQuotesAReplyIsNoReply(t *testing.T) {
	t.Parallel()
	r, _ := mcpScripted(t, "", "DEBUG would send WRONG")
	ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
	defer cancel()
	testkit.Failure(t, r.Dispatch(ctx, toolreg.Call{Name: "t"}).Err, toolreg.ErrTimeout)
}
