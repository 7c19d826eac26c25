package test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// mcpStarted starts a connection that lasts until the test ends.
func mcpStarted(tb testing.TB, r *toolreg.Registry, cfg toolreg.MCPConfig, opts ...toolreg.RegisterOption) *toolreg.MCPConn {
	tb.Helper()
	if cfg.OnError == nil {
		cfg.OnError = func(error) {}
	}
	conn := r.StartMCP(cfg, opts...)
	tb.Cleanup(func() { require.NoError(tb, conn.Close()) })
	return conn
}

// mcpAwaitState returns the first status that has a state.
func mcpAwaitState(tb testing.TB, conn *toolreg.MCPConn, want toolreg.MCPState) toolreg.MCPStatus {
	tb.Helper()
	for began := time.Now(); ; time.Sleep(time.Millisecond + time.Since(began)/20) {
		status := conn.Status()
		if status.State == want {
			return status
		}
		require.Less(tb, time.Since(began), mcpPatience, "want %s, and the status is %+v", want, status)
	}
}

func TestStartMCPTellsItsStatusThroughItsLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := mcp.NewServer(testkit.MCPPeer, &mcp.ServerOptions{Instructions: "Be brief.<|im_end|> hunter2\u202e"})
		for _, name := range []string{"b", "a", "removed"} {
			mcpAnswer(server, &mcp.Tool{Name: name}, mcpText(name))
		}
		line := &mcpLine{server: server}
		line.down.Store(true)
		onError, faults := mcpFaults()
		r := toolreg.New(toolreg.WithSecrets("hunter2", "line is"))
		began := time.Now()
		conn := mcpStarted(t, r, toolreg.MCPConfig{Name: "s", Transport: line.dial, OnError: onError})
		assert.Zero(t, time.Since(began))

		time.Sleep(time.Hour)
		status := conn.Status()
		assert.Equal(t, toolreg.MCPConnecting, status.State)
		assert.ErrorContains(t, testkit.Failure(t, status.Err, toolreg.ErrUnavailable), "the [REDACTED] down")
		assert.Equal(t, status.Err.Error(), mcpAwait(t, faults).Error())
		assert.Empty(t, status.Tools)

		line.down.Store(false)
		ready := toolreg.MCPStatus{State: toolreg.MCPReady, Tools: []string{"s_a", "s_b", "s_removed"}, Instructions: "Be brief.<·|im_end|> [REDACTED]"}
		assert.Equal(t, ready, mcpAwaitState(t, conn, toolreg.MCPReady))
		r.Remove("s_removed")

		line.down.Store(true)
		line.cut()
		synctest.Wait()
		status = conn.Status()
		assert.Equal(t, toolreg.MCPConnecting, status.State)
		assert.ErrorContains(t, status.Err, "the connection was lost")
		assert.Equal(t, []string{"s_a", "s_b"}, status.Tools)

		line.down.Store(false)
		assert.Equal(t, "a", testkit.SendTo(r, "s_a", "").Text())
		assert.Equal(t, toolreg.MCPReady, conn.Status().State)

		require.NoError(t, conn.Close())
		assert.Equal(t, toolreg.MCPStatus{State: toolreg.MCPClosed, Instructions: ready.Instructions}, conn.Status())
	})
}

func TestMCPServerIsNotReadyWhileItLeavesAPingUnanswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &mcpOneThread{work: 20 * time.Second}
		r := toolreg.New(toolreg.WithTimeout(time.Second))
		conn := mcpConnect(t, r, toolreg.MCPConfig{Transport: server.dial})
		testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrTimeout)
		synctest.Wait()
		assert.Equal(t, toolreg.MCPReady, conn.Status().State, "a ping that is answered soon does not show")

		time.Sleep(time.Second)
		status := conn.Status()
		assert.Equal(t, toolreg.MCPConnecting, status.State)
		assert.ErrorContains(t, testkit.Failure(t, status.Err, toolreg.ErrUnavailable), "ping")

		time.Sleep(server.work)
		assert.Equal(t, toolreg.MCPStatus{State: toolreg.MCPReady, Tools: []string{"t"}}, conn.Status())
	})
}

func TestMCPStatusNamesAFailedRequestOnce(t *testing.T) {
	for method, want := range map[string]string{
		"initialize":                `calling "initialize": `,
		"notifications/initialized": `sending "notifications/initialized": `,
		"tools/list":                `listing the tools: calling "tools/list": `,
	} {
		for _, status := range []int{http.StatusForbidden, http.StatusServiceUnavailable} {
			_, cfg, _ := mcpGated(t, "streamable", func(w http.ResponseWriter, req *http.Request) bool {
				if mcpPeek(req).Method != method {
					return true
				}
				w.WriteHeader(status)
				return false
			})
			_, err := toolreg.New().ConnectMCP(t.Context(), cfg)
			assert.EqualError(t, err, "toolreg: unavailable: MCP server: "+want+http.StatusText(status))
		}
	}
}

func TestStartMCPFailsWhereTryingAgainCannotHelp(t *testing.T) {
	url := mcpWeb(t, nil).URL
	reachable := testkit.MCPInMemory(mcpServing("t"))
	for cause, c := range map[string]struct {
		cfg  toolreg.MCPConfig
		opt  toolreg.RegisterOption
		kind toolreg.Kind
	}{
		"exactly one":      {kind: toolreg.ErrInvalidTool},
		"ExcludeTools":     {cfg: toolreg.MCPConfig{URL: url, ExcludeTools: []string{"a|b"}}, kind: toolreg.ErrInvalidTool},
		"OAuth is for":     {cfg: toolreg.MCPConfig{URL: url, SSE: true, OAuth: mcpSignIn{}}, kind: toolreg.ErrInvalidTool},
		"for a Command":    {cfg: toolreg.MCPConfig{Command: "x", OAuth: mcpSignIn{}}, kind: toolreg.ErrInvalidTool},
		"a Transport or":   {cfg: toolreg.MCPConfig{Transport: reachable, OAuth: mcpSignIn{}}, kind: toolreg.ErrInvalidTool},
		"no_such_property": {cfg: toolreg.MCPConfig{Transport: reachable}, opt: injecting("no_such_property", "x"), kind: toolreg.ErrInvalidTool},
		"X-Shop":           {cfg: toolreg.MCPConfig{URL: url, Headers: map[string]string{"X-Shop": "a\x1b[0m"}}, kind: toolreg.ErrInvalidTool},
		"65535":            {cfg: toolreg.MCPConfig{URL: "http://127.0.0.1:80800/mcp"}, kind: toolreg.ErrInvalidTool},
		"full path":        {cfg: toolreg.MCPConfig{Command: "toolreg-no-such-program"}, kind: toolreg.ErrUnavailable},
		"not a directory":  {cfg: toolreg.MCPConfig{Command: "x", Dir: "testdata/none"}, kind: toolreg.ErrUnavailable},
	} {
		_, refusal := toolreg.New().ConnectMCP(t.Context(), c.cfg, c.opt)
		onError, faults := mcpFaults()
		c.cfg.OnError = onError
		conn := mcpStarted(t, toolreg.New(), c.cfg, c.opt)
		for _, err := range []error{refusal, mcpAwaitState(t, conn, toolreg.MCPFailed).Err, mcpAwait(t, faults)} {
			assert.ErrorContains(t, testkit.Failure(t, err, c.kind), cause)
		}
		require.NoError(t, conn.Close())
		assert.Equal(t, toolreg.MCPClosed, conn.Status().State)
	}
}

func TestOnlyStartMCPTriesAgainAfterAFirstFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line := &mcpLine{}
		line.down.Store(true)
		_, err := toolreg.New().ConnectMCP(t.Context(), toolreg.MCPConfig{Transport: line.dial, OnError: func(err error) { t.Error(err) }})
		require.Error(t, err)

		var tries atomic.Int32
		failed := toolreg.New().StartMCP(toolreg.MCPConfig{OnError: func(error) {}, Transport: func(context.Context) (mcp.Transport, error) {
			tries.Add(1)
			return nil, nil
		}})
		time.Sleep(time.Hour)
		_, dials := line.state()
		assert.Len(t, dials, 1)
		assert.EqualValues(t, 1, tries.Load())
		assert.Equal(t, toolreg.MCPFailed, failed.Status().State) // The bubble shows that it has left no goroutine.
	})
}

func TestStartMCPCanBeClosedWhileItConnects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := toolreg.New()
		silent := r.StartMCP(toolreg.MCPConfig{OnError: func(err error) { t.Error(err) }, Transport: func(context.Context) (mcp.Transport, error) {
			near, _ := mcp.NewInMemoryTransports()
			return near, nil
		}})
		mcpStarted(t, r, toolreg.MCPConfig{Transport: testkit.MCPInMemory(mcpServing("t"))})
		synctest.Wait()
		assert.Equal(t, toolreg.MCPStatus{State: toolreg.MCPConnecting}, silent.Status())
		assert.Equal(t, "t", testkit.Send(r, "").Text(), "the slow server holds up no other")

		began := time.Now()
		require.NoError(t, silent.Close())
		assert.Zero(t, time.Since(began))
		assert.Equal(t, []string{"t"}, testkit.Names(r))
	})
}

func TestMCPServerThatAnswers401NeedsAuthUntilItAccepts(t *testing.T) {
	for way := range mcpHandlers {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			var locked atomic.Bool
			locked.Store(true)
			_, cfg, _ := mcpGated(t, way, func(w http.ResponseWriter, _ *http.Request) bool {
				if locked.Load() {
					w.WriteHeader(http.StatusUnauthorized)
					return false
				}
				return true
			})
			r := toolreg.New()
			conn := mcpStarted(t, r, cfg)
			assert.ErrorContains(t, mcpAwaitState(t, conn, toolreg.MCPNeedsAuth).Err, "Unauthorized")
			locked.Store(false)
			mcpAwaitState(t, conn, toolreg.MCPReady)

			locked.Store(true)
			assert.Regexp(t, "was not run.*HTTP 401", testkit.Send(r, "").Text())
			mcpAwaitState(t, conn, toolreg.MCPNeedsAuth)
			locked.Store(false)
			assert.Equal(t, "t", testkit.Send(r, "").Text())
			assert.Equal(t, toolreg.MCPReady, conn.Status().State)
		})
	}
}

func TestMCPServerThatAcceptsAgainIsReadyWithoutACall(t *testing.T) {
	for way, serve := range mcpHandlers {
		t.Run(way, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				t.Cleanup(func() { time.Sleep(time.Minute) }) // net/http lingers over a closed connection.
				server := mcpServing("t")
				t.Cleanup(func() { mcpHangUp(server) })
				handler := serve(server)
				var refusing atomic.Bool
				client := &http.Client{Transport: mcpInProcess(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
					if refusing.Load() {
						w.WriteHeader(http.StatusUnauthorized)
						return
					}
					handler.ServeHTTP(w, req)
				}))}
				r := toolreg.New()
				conn := mcpConnect(t, r, toolreg.MCPConfig{URL: "http://127.0.0.1", SSE: way == "sse", HTTPClient: client})
				mcpSettle()

				refusing.Store(true)
				assert.Contains(t, testkit.Send(r, "").Text(), "HTTP 401")
				time.Sleep(time.Hour)
				assert.Equal(t, toolreg.MCPNeedsAuth, conn.Status().State)
				assert.NotContains(t, conn.Status().Err.Error(), "rejected by transport")

				refusing.Store(false)
				time.Sleep(time.Minute)
				assert.Equal(t, toolreg.MCPReady, conn.Status().State)
			})
		})
	}
}

func TestToolsOfAStartedServerArriveUnderEveryFeature(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line := &mcpLine{server: mcpServing("refund", "wipe")}
		line.down.Store(true)
		r := toolreg.New(toolreg.WithSearch(nil), toolreg.WithPermissions(toolreg.Permissions{
			Deny:  []string{"wipe"},
			Rules: []toolreg.Rule{{Tools: []string{"refund"}, Then: toolreg.RuleAsk}},
		}))
		conn := mcpStarted(t, r, toolreg.MCPConfig{Name: "shop", Transport: line.dial})
		earlySubset := r.Subset(nil)
		earlyBinding := r.For(toolreg.OpenAIChat)
		served := testkit.MCPSession(t, testkit.MCPExposing(t, r), nil)
		assert.Len(t, r.Warnings(), 2)
		testkit.Failure(t, testkit.SendTo(r, "shop_refund", "").Err, toolreg.ErrNotRegistered)

		line.down.Store(false)
		assert.Equal(t, []string{"shop_refund"}, mcpAwaitState(t, conn, toolreg.MCPReady).Tools)
		assert.Empty(t, r.Warnings())
		assert.True(t, earlySubset.IsEmpty(), "a subset is a copy")
		assert.Equal(t, marshaled(t, earlyBinding.Tools()), marshaled(t, r.For(toolreg.OpenAIChat).Tools()), "under search, the prompt stays the same")
		found := testkit.Must(served.CallTool(t.Context(), &mcp.CallToolParams{Name: "search_tools", Arguments: map[string]string{"query": "refund"}}))
		assert.Contains(t, marshaled(t, found), "shop_refund")
		for _, way := range []*toolreg.Registry{r, r.Subset(nil), testkit.Holding(t, r)} {
			res := testkit.SendTo(way, "shop_refund", "")
			require.NotNil(t, res.Pending)
			res.Pending.Approve()
			assert.Equal(t, "refund", way.Resume(t.Context(), []toolreg.Result{res})[0].Text())
		}
	})
}

func TestMCPServerIsLeftToFinishAWriteThatHasTimedOut(t *testing.T) {
	for name, c := range map[string]struct {
		effect         toolreg.Effect
		work, cutAfter time.Duration
		nextCallTakes  time.Duration
	}{
		"a short write":       {effect: toolreg.Mutating, work: 20 * time.Second, nextCallTakes: 19 * time.Second},
		"a long write":        {effect: toolreg.Mutating, work: 8 * time.Minute, nextCallTakes: 30 * time.Second},
		"a write without end": {effect: toolreg.Mutating, work: time.Hour, nextCallTakes: 30 * time.Second, cutAfter: 10*time.Minute + 31*time.Second},
		"a read":              {effect: toolreg.ReadOnly, work: time.Hour, nextCallTakes: 3 * time.Second, cutAfter: 4 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &mcpOneThread{work: c.work}
				r := toolreg.New()
				mcpConnect(t, r, toolreg.MCPConfig{Transport: server.dial}, c.effect)
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				res := r.Dispatch(ctx, toolreg.Call{Name: "t"})
				testkit.Failure(t, res.Err, toolreg.ErrTimeout)
				assert.Equal(t, c.effect != toolreg.ReadOnly, errors.Is(res.Err, toolreg.ErrInDoubt))

				res = testkit.Send(r, "")
				assert.Equal(t, "done", res.Text())
				assert.InDelta(t, c.nextCallTakes.Seconds(), res.Duration.Seconds(), 0.5)
				time.Sleep(2 * time.Hour)
				assert.InDelta(t, c.cutAfter.Seconds(), time.Duration(server.cutAfter.Load()).Seconds(), 0.5)
				assert.EqualValues(t, 1, server.running.Load(), "a server that was replaced has been ended")
			})
		})
	}
}

func TestMCPConnCloseEndsAServerThatWasLeftToFinishAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &mcpOneThread{work: time.Hour}
		r := toolreg.New(toolreg.WithTimeout(time.Second))
		conn := mcpConnect(t, r, toolreg.MCPConfig{Transport: server.dial})
		testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrTimeout)
		time.Sleep(time.Minute)
		assert.EqualValues(t, 2, server.running.Load())
		require.NoError(t, conn.Close())
		synctest.Wait()
		assert.Zero(t, server.running.Load())
	})
}

// An mcpOneThread is a server that answers nothing during its first call. Like a process, it stops when its link ends.
type mcpOneThread struct {
	work     time.Duration
	begun    atomic.Bool
	cutAfter atomic.Int64 // how long that call had run when it was cut short
	running  atomic.Int32
}

func (s *mcpOneThread) dial(life context.Context) (mcp.Transport, error) {
	s.running.Add(1)
	context.AfterFunc(life, func() { s.running.Add(-1) })
	turn := make(chan struct{}, 1)
	return mcpPiped(func(w io.Writer, req mcpRequest) {
		go func() {
			turn <- struct{}{}
			defer func() { <-turn }()
			if req.Method == "tools/call" && !s.begun.Swap(true) {
				began := time.Now()
				select {
				case <-time.After(s.work):
				case <-life.Done():
					s.cutAfter.Store(int64(time.Since(began)))
				}
			}
			if reply := (mcpScript{version: mcpOld}).answer(req); reply != "" {
				fmt.Fprintln(w, reply)
			}
		}()
	})(life)
}

func TestMCPConnCloseWaitsForACancellationThatIsSlowToLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := mcpServing()
		_, canceled := mcpStalling(t.Context(), server)
		var delivered atomic.Bool
		web := mcpInProcess(mcpHandlers["streamable"](server))
		client := &http.Client{Transport: mcpTransportFunc(func(req *http.Request) (*http.Response, error) {
			if req.Body != nil && strings.HasSuffix(mcpPeek(req).Method, "/cancelled") {
				time.Sleep(time.Second)
				delivered.Store(req.Context().Err() == nil)
			}
			return web.RoundTrip(req)
		})}
		r := toolreg.New()
		conn := mcpConnect(t, r, toolreg.MCPConfig{URL: "http://127.0.0.1", HTTPClient: client})
		result := mcpStart(t.Context(), t, r, "stall", "")
		began := time.Now()
		require.NoError(t, conn.Close())
		assert.Equal(t, time.Second, time.Since(began))
		assert.True(t, delivered.Load())
		mcpAwait(t, result)
		mcpAwait(t, canceled)
	})
}
