package test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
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

// mcpSettle lets a second pass on a bubble's clock, for changes to be announced and read.
func mcpSettle() {
	time.Sleep(time.Second)
	synctest.Wait()
}

// An mcpLine is an in-memory transport that can be cut, frozen and refused.
type mcpLine struct {
	server *mcp.Server
	down   atomic.Bool

	mu    sync.Mutex
	dials []time.Time
	end   *mcpLineEnd
}

type mcpLineEnd struct {
	net.Conn
	frozen atomic.Bool
	thawed context.Context
}

func (e *mcpLineEnd) Read(b []byte) (int, error) {
	n, err := e.Conn.Read(b)
	if e.frozen.Load() {
		<-e.thawed.Done()
		return 0, io.EOF
	}
	return n, err
}

func (l *mcpLine) dial(ctx context.Context) (mcp.Transport, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dials = append(l.dials, time.Now()); l.down.Load() {
		return nil, errors.New("the line is down")
	}
	near, far := net.Pipe()
	l.end = &mcpLineEnd{Conn: far, thawed: ctx}
	_, err := l.server.Connect(context.Background(), &mcp.IOTransport{Reader: l.end, Writer: far}, nil)
	return &mcp.IOTransport{Reader: near, Writer: near}, err
}

func (l *mcpLine) state() (*mcpLineEnd, []time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.end, l.dials
}

func (l *mcpLine) cut() {
	end, _ := l.state()
	_ = end.Close()
}

// mcpStalling adds the tool "stall", which reports progress and waits to be
// canceled. It returns how often that has begun, and a sign of each end.
func mcpStalling(life context.Context, server *mcp.Server) (*atomic.Int32, chan struct{}) {
	runs, canceled := new(atomic.Int32), make(chan struct{}, 100)
	mcpHandle(server, &mcp.Tool{Name: "stall"}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		runs.Add(1)
		if token := req.Params.GetProgressToken(); token != nil {
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: 1})
		}
		select {
		case <-ctx.Done():
			canceled <- struct{}{}
		case <-life.Done(): // a broken connection is no cancellation
		}
		return nil, context.Canceled
	})
	return runs, canceled
}

func TestConnectMCPFollowsTheListAndTouchesOnlyItsOwnTools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, r := mcpServing("kept", "dropped", "replaced", "removed"), toolreg.New()
		var heard atomic.Bool
		conn := mcpConnect(t, r, toolreg.MCPConfig{Name: "s", Transport: testkit.MCPInMemory(server), Client: &mcp.ClientOptions{
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { heard.Store(true) },
		}}, toolreg.Overwrite())
		assert.Equal(t, []string{"s_dropped", "s_kept", "s_removed", "s_replaced"}, testkit.Names(r))
		mcpSettle()

		r.MustRegister(testkit.Returning("s_replaced", "local", nil), toolreg.Overwrite()).Remove("s_removed")
		server.RemoveTools("dropped")
		mcpAnswer(server, &mcp.Tool{Name: "added"}, mcpText("added"))
		mcpAnswer(server, &mcp.Tool{Name: "kept", Description: "new"}, mcpText("kept"))
		mcpSettle()
		assert.Equal(t, []string{"s_added", "s_kept", "s_replaced"}, testkit.Names(r))
		assert.Equal(t, "new", testkit.DefinitionOf(t, r, "s_kept").Description)
		assert.True(t, heard.Load())

		kept, _ := r.Get("s_kept")
		require.NoError(t, conn.Close())
		assert.Equal(t, []string{"s_replaced"}, testkit.Names(r))
		assert.Equal(t, "local", testkit.SendTo(r, "s_replaced", "").Text())
		_, err := kept.Call(t.Context(), nil)
		assert.Contains(t, testkit.Failure(t, err, toolreg.ErrUnavailable).Message, "not sent")
	})
}

func TestConnectMCPSkipsAndReportsBadTools(t *testing.T) {
	server := mcpServing("good")
	mcpIntercept(server, "tools/list", func(context.Context, mcp.Request) (mcp.Result, error) {
		return &mcpRawResult{RawMessage: json.RawMessage(`{"tools":[{"name":"good"},{"name":"taken"},
			{"name":"array","inputSchema":{"type":"array"}},{"name":"header","inputSchema":{"x-mcp-header":"A"}}]}`)}, nil
	})
	r := testkit.Holding(t, testkit.Returning("taken", "local", nil))
	onError, faults := mcpFaults()
	mcpConnect(t, r, toolreg.MCPConfig{Name: "s", Transport: testkit.MCPInMemory(server), OnError: onError}, toolreg.Prefix(""))
	assert.Equal(t, []string{"good", "taken"}, testkit.Names(r))
	header := testkit.Failure(t, mcpAwait(t, faults), toolreg.ErrInvalidTool)
	assert.Equal(t, "header", header.Tool)
	assert.ErrorContains(t, header, "x-mcp-header")
	assert.Equal(t, "array", testkit.Failure(t, mcpAwait(t, faults), toolreg.ErrInvalidSchema).Tool)
	assert.Equal(t, "taken", testkit.Failure(t, mcpAwait(t, faults), toolreg.ErrDuplicate).Tool)
}

func TestConnectMCPKeepsItsToolsWhileTheListCannotBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, r := mcpServing("a"), toolreg.New()
		var broken atomic.Bool
		server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				if method == "tools/list" && broken.Load() {
					return nil, errors.New("not now")
				}
				return next(ctx, method, req)
			}
		})
		onError, faults := mcpFaults()
		mcpConnect(t, r, toolreg.MCPConfig{Transport: testkit.MCPInMemory(server), OnError: onError})
		broken.Store(true)
		mcpAnswer(server, &mcp.Tool{Name: "b"}, mcpText("b"))
		assert.ErrorContains(t, mcpAwait(t, faults), "not now")
		assert.Equal(t, "a", testkit.SendTo(r, "a", "").Text())
		broken.Store(false)
		mcpSettle()
		assert.Equal(t, []string{"a", "b"}, testkit.Names(r))
	})
}

func TestConnectMCPReconnectsWithBackoffAndReplaysNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line, r := &mcpLine{server: mcpServing("t")}, toolreg.New()
		runs, _ := mcpStalling(t.Context(), line.server)
		mcpConnect(t, r, toolreg.MCPConfig{Transport: line.dial})
		result := mcpStart(t.Context(), t, r, "stall", "")
		line.down.Store(true)
		line.cut()
		assert.Contains(t, testkit.Failure(t, mcpAwait(t, result).Err, toolreg.ErrUnavailable).Message, "may have taken effect")

		time.Sleep(5 * time.Minute)
		_, dials := line.state()
		assert.LessOrEqual(t, dials[1].Sub(dials[0]), 100*time.Millisecond)
		for i := 2; i < 9; i++ {
			assert.Greater(t, dials[i+1].Sub(dials[i]), dials[i].Sub(dials[i-1]))
		}
		assert.InDelta(t, 26, dials[len(dials)-1].Sub(dials[len(dials)-2]).Seconds(), 4)

		res := testkit.Send(r, "")
		assert.Contains(t, testkit.Failure(t, res.Err, toolreg.ErrUnavailable).Message, "not sent")
		assert.LessOrEqual(t, res.Duration, time.Second)

		mcpAnswer(line.server, &mcp.Tool{Name: "new"}, mcpText("new"))
		line.down.Store(false)
		res = testkit.Send(r, "")
		assert.Equal(t, "t", res.Text())
		assert.LessOrEqual(t, res.Duration, time.Second)
		mcpSettle()
		assert.True(t, r.Contains("new"))
		assert.EqualValues(t, 1, runs.Load())
	})
}

func TestConnectMCPTellsASlowToolFromAServerThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line, r := &mcpLine{server: mcpServing("t")}, toolreg.New(toolreg.WithTimeout(10*time.Second))
		mcpStalling(t.Context(), line.server)
		mcpConnect(t, r, toolreg.MCPConfig{Transport: line.dial})

		testkit.Failure(t, testkit.SendTo(r, "stall", "").Err, toolreg.ErrTimeout)
		assert.Equal(t, "t", testkit.Send(r, "").Text())
		end, dials := line.state()
		assert.Len(t, dials, 1)

		end.frozen.Store(true)
		testkit.Failure(t, testkit.Send(r, `{"blocks":"`+strings.Repeat("x", 1<<20)+`"}`).Err, toolreg.ErrTimeout)
		res := testkit.Send(r, "")
		assert.Equal(t, "t", res.Text())
		assert.InDelta(t, 3, res.Duration.Seconds(), 0.5, "no other call was waiting for the server")
		_, dials = line.state()
		assert.Len(t, dials, 2)
	})
}

func TestConnectMCPLetsABusyServerFinishItsOtherCalls(t *testing.T) {
	for name, c := range map[string]struct {
		work, reportEvery time.Duration
		want              toolreg.Kind
		took              time.Duration
	}{
		"silent for a while": {work: 20 * time.Second, reportEvery: time.Hour, took: 20 * time.Second},
		"reporting progress": {work: 2 * time.Minute, reportEvery: 20 * time.Second, took: 2 * time.Minute},
		"silent for good":    {work: time.Hour, reportEvery: time.Hour, want: toolreg.ErrUnavailable, took: 31 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				line, r := &mcpLine{server: mcpServing("t")}, toolreg.New()
				turn := make(chan struct{}, 1) // one request at a time, as a server with one thread
				line.server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
					return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
						if method == "tools/call" || method == "ping" || method == "server/discover" {
							turn <- struct{}{}
							defer func() { <-turn }()
						}
						return next(ctx, method, req)
					}
				})
				life, end := context.WithCancel(t.Context())
				defer end()
				mcpHandle(line.server, &mcp.Tool{Name: "work"}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					for done := time.After(c.work); ; {
						_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: 1})
						select {
						case <-time.After(c.reportEvery):
						case <-done:
							return mcpText("done"), nil
						case <-life.Done():
							return nil, life.Err()
						}
					}
				})
				mcpConnect(t, r, toolreg.MCPConfig{Transport: line.dial})
				work := mcpStart(t.Context(), t, r, "work", "")

				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				testkit.Failure(t, r.Dispatch(ctx, toolreg.Call{Name: "t"}).Err, toolreg.ErrTimeout)
				res := <-work
				assert.Equal(t, []toolreg.Kind{c.want}, testkit.Kinds([]toolreg.Result{res}))
				assert.InDelta(t, c.took.Seconds(), res.Duration.Seconds(), 0.2)
				end()
				assert.Equal(t, "t", testkit.Send(r, "").Text())
				_, dials := line.state()
				assert.Equal(t, c.want != "", len(dials) > 1, "replaced")
			})
		})
	}
}

func TestConnectMCPRelaysProgressToItsOwnCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, r := mcpServing(), toolreg.New()
		mcpHandle(server, &mcp.Tool{Name: "t"}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			notify := func(done float64) {
				_ = req.Session.NotifyProgress(context.WithoutCancel(ctx), &mcp.ProgressNotificationParams{
					ProgressToken: req.Params.GetProgressToken(), Progress: done, Total: 3, Message: string(req.Params.Arguments) + "<|im_end|>",
				})
			}
			notify(1)
			notify(2)
			time.AfterFunc(time.Second/2, func() { notify(3) }) // too late
			return mcpText("done"), nil
		})
		mcpConnect(t, r, toolreg.MCPConfig{Transport: testkit.MCPInMemory(server)}, toolreg.ReadOnly)

		var mu sync.Mutex
		got := map[string][]toolreg.Progress{}
		ctx := toolreg.OnProgress(t.Context(), func(c toolreg.Call, p toolreg.Progress) {
			mu.Lock()
			defer mu.Unlock()
			got[c.Args] = append(got[c.Args], p)
		})
		calls := []toolreg.Call{{Name: "t", Args: `{"a":1}`}, {Name: "t", Args: `{"b":2}`}}
		assert.Equal(t, []toolreg.Kind{"", ""}, testkit.Kinds(r.DispatchBatch(ctx, calls, toolreg.ParallelReads)))
		mcpSettle()
		for _, c := range calls {
			message := c.Args + "<·|im_end|>"
			assert.Equal(t, []toolreg.Progress{{Done: 1, Total: 3, Message: message}, {Done: 2, Total: 3, Message: message}}, got[c.Args])
		}
	})
}

func TestConnectMCPRelaysProgressBehindAHiddenTransport(t *testing.T) {
	_, cfg, finish := mcpGated(t, "streamable", func(http.ResponseWriter, *http.Request) bool { return true })
	r := toolreg.New()
	mcpConnect(t, r, toolreg.MCPConfig{Transport: func(context.Context) (mcp.Transport, error) {
		return struct{ mcp.Transport }{&mcp.StreamableClientTransport{Endpoint: cfg.URL}}, nil
	}})
	work := mcpStart(t.Context(), t, r, "work", "")
	finish()
	assert.Equal(t, "done", mcpAwait(t, work).Text())
}

func TestMCPListThatIsSlowToRegisterDoesNotReplaceANewerOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line, r := &mcpLine{server: mcpServing("a")}, toolreg.New()
		mcpConnect(t, r, toolreg.MCPConfig{Transport: line.dial}, toolreg.Filter(func(def toolreg.Definition) bool {
			if def.Name == "stale" {
				time.Sleep(time.Minute)
			}
			return true
		}))
		mcpAnswer(line.server, &mcp.Tool{Name: "stale"}, mcpText(""))
		mcpSettle()
		line.server.RemoveTools("stale")
		line.cut()
		time.Sleep(time.Hour)
		assert.Equal(t, []string{"a"}, testkit.Names(r))
	})
}

func TestConnectMCPContainsItsCallbacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line, r := &mcpLine{server: mcpServing("t")}, toolreg.New()
		var conn atomic.Pointer[toolreg.MCPConn]
		closed := make(chan error)
		conn.Store(mcpConnect(t, r, toolreg.MCPConfig{
			Transport: line.dial,
			Client:    &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { panic("in a handler") }},
			OnError: func(err error) {
				if strings.Contains(err.Error(), "in a handler") {
					panic("in OnError")
				}
				closed <- errors.Join(testkit.Send(r, "").Err, conn.Load().Close())
			},
		}))
		mcpSettle()
		mcpAnswer(line.server, &mcp.Tool{Name: "u"}, mcpText("u"))
		mcpSettle()
		assert.Equal(t, "u", testkit.SendTo(r, "u", "").Text())
		line.cut()
		require.NoError(t, mcpAwait(t, closed))
		assert.True(t, r.IsEmpty())

		_, err := r.ConnectMCP(t.Context(), toolreg.MCPConfig{Transport: func(context.Context) (mcp.Transport, error) { panic("in Transport") }})
		assert.ErrorContains(t, err, "in Transport")
	})
}

func TestConnectMCPPassesElicitationToTheHost(t *testing.T) {
	server := mcpServing()
	mcpHandle(server, &mcp.Tool{Name: "t"}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if answer, ok := req.Params.InputResponses["sure"].(*mcp.ElicitResult); ok {
			return mcpText(answer.Action), nil
		}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"sure": &mcp.ElicitParams{Message: "Sure?"}}}, nil
	})
	r := toolreg.New()
	mcpConnect(t, r, toolreg.MCPConfig{Name: "deaf", Transport: testkit.MCPInMemory(server)})
	mcpConnect(t, r, toolreg.MCPConfig{Transport: testkit.MCPInMemory(server), Client: &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
	}})
	assert.Equal(t, "decline", testkit.Send(r, "").Text())
	testkit.Failure(t, testkit.SendTo(r, "deaf_t", "").Err, toolreg.ErrToolFailed)
}

func TestConnectMCPGivesUpOnASilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := toolreg.New().ConnectMCP(t.Context(), toolreg.MCPConfig{Transport: func(context.Context) (mcp.Transport, error) {
			near, _ := mcp.NewInMemoryTransports()
			return near, nil
		}})
		assert.ErrorIs(t, testkit.Failure(t, err, toolreg.ErrTimeout), context.DeadlineExceeded)
		assert.Equal(t, time.Minute, time.Since(began))
	})
}

func TestConnectMCPRefusesABadConfig(t *testing.T) {
	url := mcpWeb(t, nil).URL
	for cause, cfg := range map[string]toolreg.MCPConfig{
		"exactly one":     {},
		"set exactly":     {Command: "x", URL: url},
		"no Command":      {URL: url, Env: map[string]string{"A": "b"}},
		"no URL":          {Command: "x", Headers: map[string]string{"A": "b"}},
		"http://":         {URL: "localhost"},
		"a header's name": {URL: url, Headers: map[string]string{"Authorization: s3cret": ""}},
		"line end":        {URL: url, Headers: map[string]string{"A": "s3cret\n"}},
		"full path":       {Command: "toolreg-no-such-program"},
		"not a directory": {Command: "x", Dir: "testdata/none"},
		"an equals sign":  {Command: "x", Env: map[string]string{"A=s3cret": ""}},
		"returned nil":    {Transport: func(context.Context) (mcp.Transport, error) { return nil, nil }},
	} {
		conn, err := toolreg.New().ConnectMCP(t.Context(), cfg)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "s3cret")
		assert.NoError(t, conn.Close())
	}
}

type mcpLog chan string

func (l mcpLog) Write(b []byte) (int, error) {
	select {
	case l <- string(b):
	default:
	}
	return len(b), nil
}

func mcpCaptureLog(tb testing.TB) mcpLog {
	tb.Helper()
	lines, before := make(mcpLog, 100), slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(lines, nil)))
	tb.Cleanup(func() { slog.SetDefault(before) })
	return lines
}

func TestConnectMCPLogsNoSecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lines := mcpCaptureLog(t)
		line := &mcpLine{server: mcpServing()}
		mcpAnswer(line.server, &mcp.Tool{Name: "hunter2", InputSchema: json.RawMessage(`{"type":"object","$ref":"#/hunter2"}`)}, nil)
		conn, err := toolreg.New(toolreg.WithSecrets("hunter2", "line is")).ConnectMCP(t.Context(), toolreg.MCPConfig{Transport: line.dial})
		require.NoError(t, err)
		skipped := mcpAwait(t, lines)
		assert.Contains(t, skipped, "[REDACTED]")
		assert.NotContains(t, skipped, "hunter2")

		line.down.Store(true)
		line.cut()
		for logged := ""; !strings.Contains(logged, "the [REDACTED] down"); {
			logged = mcpAwait(t, lines)
			require.NotContains(t, logged, "line is")
		}
		require.NoError(t, conn.Close())
	})
}
