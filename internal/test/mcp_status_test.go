package test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// mcpGated serves the tools "t", "bad" and "work" behind a gate, which returns
// false where it has answered. "work" reports progress, and waits for finish.
func mcpGated(t *testing.T, way string, gate func(http.ResponseWriter, *http.Request) bool) (server *mcp.Server, cfg toolreg.MCPConfig, finish func()) {
	server = mcpServing("t", "bad")
	finished, finish := context.WithCancel(t.Context())
	mcpHandle(server, &mcp.Tool{Name: "work"}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: 1})
		<-finished.Done()
		return mcpText("done"), nil
	})
	handler := mcpHandlers[way](server)
	web := mcpWeb(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if gate(w, req) {
			handler.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(func() { mcpHangUp(server) })
	return server, toolreg.MCPConfig{URL: web.URL, SSE: way == "sse"}, finish
}

func TestMCPStatusOfOneCallStaysWithIt(t *testing.T) {
	t.Parallel()
	for way := range mcpHandlers {
		t.Run(way, func(t *testing.T) {
			var answer atomic.Pointer[func(http.ResponseWriter)]
			var sent atomic.Int32
			_, cfg, finish := mcpGated(t, way, func(w http.ResponseWriter, req *http.Request) bool {
				if mcpPeek(req).Params.Name != "bad" {
					return true
				}
				sent.Add(1)
				(*answer.Load())(w)
				return false
			})
			cfg.OnError = func(err error) { t.Error(err) }
			r := toolreg.New()
			conn := mcpConnect(t, r, cfg)
			work := mcpStart(t.Context(), t, r, "work", "")
			for status, kind := range map[int]toolreg.Kind{
				400: toolreg.ErrToolFailed, 401: toolreg.ErrToolFailed, 403: toolreg.ErrToolFailed, 413: toolreg.ErrToolFailed, 422: toolreg.ErrToolFailed,
				429: toolreg.ErrUnavailable, 504: toolreg.ErrUnavailable, 524: toolreg.ErrUnavailable,
			} {
				for _, body := range []string{"", "<html>", `{"error":"invalid_token"}`, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"no"}}`} {
					answer.Store(new(func(w http.ResponseWriter) { http.Error(w, body, status) }))
					message := testkit.Failure(t, testkit.SendTo(r, "bad", "").Err, kind).Message
					if status < 500 {
						assert.Regexp(t, fmt.Sprint("was not run.*HTTP ", status), message)
						assert.NotContains(t, message, "may have")
					} else {
						assert.Contains(t, message, "may have taken effect")
					}
					assert.EqualValues(t, 1, sent.Swap(0))
					assert.Equal(t, "t", testkit.Send(r, "").Text())
				}
			}
			finish()
			assert.Equal(t, "done", mcpAwait(t, work).Text())
			require.NoError(t, conn.Close())
		})
	}
}

func TestRegisterMCPSaysThatACallWasTurnedAway(t *testing.T) {
	for _, status := range []int{400, 401, 403, 404, 413, 429} {
		_, cfg, _ := mcpGated(t, "stateless", func(w http.ResponseWriter, req *http.Request) bool {
			if mcpPeek(req).Params.Name == "bad" {
				w.WriteHeader(status)
				return false
			}
			return true
		})
		session := testkit.Must(mcp.NewClient(testkit.MCPPeer, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: cfg.URL}, nil))
		r := toolreg.New()
		testkit.Must(r.RegisterMCP(t.Context(), session))
		assert.Regexp(t, fmt.Sprint("was not run.*HTTP ", status, " [A-Za-z ]+$"), testkit.SendTo(r, "bad", "").Text())
		assert.Equal(t, "t", testkit.Send(r, "").Text())
		require.NoError(t, session.Close())
	}
}

func TestConnectMCPSendsACallOnceMoreInANewSession(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"streamable", "sse"} {
		t.Run(way, func(t *testing.T) {
			var current, expired atomic.Value
			var sessions, runs, bad atomic.Int32
			_, cfg, finish := mcpGated(t, way, func(w http.ResponseWriter, req *http.Request) bool {
				msg, session := mcpPeek(req), req.Header.Get("Mcp-Session-Id")+req.URL.RawQuery
				switch {
				case msg.Method == "tools/list" && current.Swap(session) != session:
					sessions.Add(1)
				case msg.Params.Name == "bad":
					bad.Add(1)
					fallthrough
				case session == expired.Load():
					http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"Session not found"}}`, http.StatusNotFound)
					return false
				case msg.Params.Name == "t":
					runs.Add(1)
				}
				return true
			})
			r := toolreg.New()
			mcpConnect(t, r, cfg)
			work := mcpStart(t.Context(), t, r, "work", "")
			expired.Store(current.Load())
			var callers sync.WaitGroup
			for range 8 {
				callers.Go(func() { assert.Equal(t, "t", testkit.Send(r, "").Text()) })
			}
			callers.Wait()
			assert.EqualValues(t, 8, runs.Load())
			assert.EqualValues(t, 2, sessions.Load())
			finish()
			assert.Equal(t, "done", mcpAwait(t, work).Text(), "a call that had begun is left to finish")

			assert.Regexp(t, "was not run.*HTTP 404", testkit.Failure(t, testkit.SendTo(r, "bad", "").Err, toolreg.ErrUnavailable).Message)
			assert.EqualValues(t, 2, bad.Load())
			assert.Equal(t, "t", testkit.Send(r, "").Text())
		})
	}
}

func TestConnectMCPLeavesASessionThatGetsOnly400(t *testing.T) {
	t.Parallel()
	var current, forgotten atomic.Value
	_, cfg, _ := mcpGated(t, "streamable", func(w http.ResponseWriter, req *http.Request) bool {
		session := req.Header.Get("Mcp-Session-Id")
		if current.Store(session); session == forgotten.Load() {
			http.Error(w, `{"jsonrpc":"2.0","error":{"code":-32000,"message":"No valid session ID"}}`, http.StatusBadRequest)
			return false
		}
		return true
	})
	r := toolreg.New()
	mcpConnect(t, r, cfg)
	forgotten.Store(current.Load())
	assert.Regexp(t, "was not run.*No valid session ID", testkit.Send(r, "").Text())
	assert.Equal(t, "t", testkit.Send(r, "").Text())
}

// The failed call sets off a probe, whose own failure races with it. The server
// offers no subscription, which could end the link before the call has begun to dial.
func TestMCPCallThatCannotReachItsServerWasNotSent(t *testing.T) {
	for range 20 {
		server := mcp.NewServer(testkit.MCPPeer, &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
		mcpAnswer(server, &mcp.Tool{Name: "t"}, mcpText("t"))
		web, cfg := mcpOverHTTP(t, "stateless", server)
		cfg.HTTPClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		r := toolreg.New()
		mcpConnect(t, r, cfg)
		require.NoError(t, web.Listener.Close())
		e := testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrUnavailable)
		assert.Regexp(t, "was not sent$", e.Message)
		assert.False(t, e.InDoubt)
	}
}

func TestMCPCallStaysInDoubtThoughItsCancellationCannotBeSent(t *testing.T) {
	server, begun := mcpServing(), make(chan struct{})
	mcpHandle(server, &mcp.Tool{Name: "t"}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		close(begun)
		<-t.Context().Done()
		return mcpText("done"), nil
	})
	web, r := mcpWeb(t, mcpHandlers["stateless"](server)), toolreg.New()
	mcpConnect(t, r, toolreg.MCPConfig{URL: web.URL, HTTPClient: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}})
	go func() {
		<-begun
		_ = web.Listener.Close()
		web.CloseClientConnections()
	}()
	assert.True(t, testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrUnavailable).InDoubt)
}

func TestMCPCallThatTimesOutWaitingForItsServerWasNotSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line, r := &mcpLine{server: mcpServing("t")}, toolreg.New(toolreg.WithTimeout(time.Second))
		mcpConnect(t, r, toolreg.MCPConfig{Transport: line.dial})
		mcpSettle()
		end, _ := line.state()
		end.frozen.Store(true)
		assert.Contains(t, testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrTimeout).Message, "may have taken effect")
		assert.Regexp(t, "was not sent$", testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrTimeout).Message)
	})
}

// An mcpSignIn has no token, and cannot get one.
type mcpSignIn struct{ auth.OAuthHandler }

func (mcpSignIn) TokenSource(context.Context) (oauth2.TokenSource, error) { return nil, nil }

func (mcpSignIn) Authorize(_ context.Context, _ *http.Request, resp *http.Response) error {
	return errors.Join(resp.Body.Close(), errors.New("no browser for "+resp.Header.Get("WWW-Authenticate")))
}

func TestMCPCallWhoseSignInFailsWasNotRun(t *testing.T) {
	_, cfg, _ := mcpGated(t, "streamable", func(w http.ResponseWriter, req *http.Request) bool {
		if mcpPeek(req).Params.Name != "bad" {
			return true
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.WriteHeader(http.StatusUnauthorized)
		return false
	})
	r := toolreg.New()
	mcpConnect(t, r, toolreg.MCPConfig{Transport: func(context.Context) (mcp.Transport, error) {
		return &mcp.StreamableClientTransport{Endpoint: cfg.URL, OAuthHandler: mcpSignIn{}}, nil
	}})
	e := testkit.Failure(t, testkit.SendTo(r, "bad", "").Err, toolreg.ErrToolFailed)
	assert.Regexp(t, "was not run.*HTTP 401", e.Message)
	assert.ErrorContains(t, e.Err, "no browser for Bearer")
	assert.Equal(t, "t", testkit.Send(r, "").Text())
}

// An mcpUnflushed holds its headers back until there is an event.
type mcpUnflushed struct {
	http.ResponseWriter
	event bool
}

func (w *mcpUnflushed) Write(b []byte) (int, error) {
	w.event = w.event || bytes.Contains(b, []byte("data:"))
	return w.ResponseWriter.Write(b)
}

func (w *mcpUnflushed) Flush() {
	if w.event {
		w.ResponseWriter.(http.Flusher).Flush()
	}
}

func TestConnectMCPDoesNotWaitForTheStandaloneStream(t *testing.T) {
	t.Parallel()
	server, r := mcpServing("t"), toolreg.New()
	handler := mcpHandlers["streamable"](server)
	web := mcpWeb(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != "/mcp/" {
			http.Redirect(w, req, "/mcp/", http.StatusTemporaryRedirect)
			return
		}
		if req.Method == http.MethodGet {
			w = &mcpUnflushed{ResponseWriter: w}
		}
		handler.ServeHTTP(w, req)
	}))
	t.Cleanup(func() { mcpHangUp(server) })
	mcpConnect(t, r, toolreg.MCPConfig{URL: web.URL})
	require.NoError(t, mcpConnect(t, toolreg.New(), toolreg.MCPConfig{URL: web.URL}).Close())
	assert.Equal(t, "t", testkit.Send(r, "").Text())
	for _, name := range []string{"added", "later", "after a break"} {
		if name == "after a break" {
			web.CloseClientConnections()
		}
		mcpAnswer(server, &mcp.Tool{Name: name}, mcpText(name))
		require.Eventually(t, func() bool { return r.Contains(name) }, mcpPatience, time.Millisecond)
	}
}

func TestConnectMCPOpensTheStandaloneStreamBeforeItLists(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // net/http lingers over a closed connection.
		pinged := make(chan error, 1)
		server := mcp.NewServer(testkit.MCPPeer, &mcp.ServerOptions{InitializedHandler: func(_ context.Context, req *mcp.InitializedRequest) {
			pinged <- req.Session.Ping(t.Context(), nil)
		}})
		t.Cleanup(func() { mcpHangUp(server) })
		var lists atomic.Int32
		mcpIntercept(server, "tools/list", func(context.Context, mcp.Request) (mcp.Result, error) {
			lists.Add(1)
			return &mcp.ListToolsResult{Tools: []*mcp.Tool{}}, nil
		})
		client := &http.Client{Transport: mcpInProcess(mcpHandlers["streamable"](server))}
		began := time.Now()
		mcpConnect(t, toolreg.New(), toolreg.MCPConfig{URL: "http://127.0.0.1", HTTPClient: client})
		assert.Less(t, time.Since(began), 10*time.Millisecond)
		require.NoError(t, mcpAwait(t, pinged))
		time.Sleep(time.Minute)
		assert.EqualValues(t, 1, lists.Load())
	})
}

func TestConnectMCPOutlivesAStandaloneStreamThatIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		statuses []int // of the requests for the stream, where 200 is one that ends at once
		sessions int32
	}{
		"never offered": {[]int{404}, 1},
		"withdrawn":     {[]int{200, 405}, 1},
		"interrupted":   {[]int{200, 503, 405}, 1},
		"forgotten":     {[]int{200, 404, 405}, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			t.Cleanup(func() { time.Sleep(time.Minute) }) // net/http lingers over a closed connection.
			var streams, sessions atomic.Int32
			script := mcpTaker(mcpOld, func(w http.ResponseWriter, _ *http.Request, req mcpRequest) { fmt.Fprint(w, mcpScript{}.answer(req)) })
			client := &http.Client{Transport: mcpInProcess(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if req.Method == http.MethodGet {
					w.Header().Set("Content-Type", "text/event-stream")
					w.WriteHeader(c.statuses[min(int(streams.Add(1)), len(c.statuses))-1])
					return
				}
				if mcpPeek(req).Method == "initialize" {
					sessions.Add(1)
				}
				script.ServeHTTP(w, req)
			}))}
			r := toolreg.New()
			mcpConnect(t, r, toolreg.MCPConfig{URL: "http://127.0.0.1", HTTPClient: client, OnError: func(err error) { t.Error(name, err) }})
			time.Sleep(time.Hour)
			assert.Equal(t, "done", testkit.Send(r, "").Text(), name)
			assert.EqualValues(t, len(c.statuses), streams.Load(), name)
			assert.Equal(t, c.sessions, sessions.Load(), name)
		})
	}
}

type mcpTokenKey struct{}

// An mcpAsUser signs each request with the token in its context.
type mcpAsUser struct{ next http.RoundTripper }

func (u mcpAsUser) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if token, ok := req.Context().Value(mcpTokenKey{}).(string); ok {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return u.next.RoundTrip(req)
}

// mcpNeedsUser refuses a call that has no user's token.
func mcpNeedsUser(ctx context.Context, _ toolreg.Invocation, next func(context.Context) (toolreg.Output, error)) (toolreg.Output, error) {
	if token, _ := ctx.Value(mcpTokenKey{}).(string); token == "" {
		return toolreg.Output{}, fmt.Errorf("%w: the user has not signed in", toolreg.ErrDenied)
	}
	return next(ctx)
}

func TestConnectMCPGivesEachUsersOwnCredentials(t *testing.T) {
	for _, way := range []string{"streamable", "stateless"} {
		server, cfg, _ := mcpGated(t, way, func(w http.ResponseWriter, req *http.Request) bool {
			token := req.Header.Get("Authorization")
			assert.Equal(t, mcpPeek(req).Method != "tools/call", token == "Bearer of-the-service", token)
			if token == "Bearer revoked" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			return token != "Bearer revoked"
		})
		mcpHandle(server, &mcp.Tool{Name: "whoami"}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcpText(req.Extra.Header.Get("Authorization")), nil
		})
		registry, ctx, url, serviceToken := toolreg.New(), t.Context(), cfg.URL, "of-the-service"

		conn, err := registry.ConnectMCP(ctx, toolreg.MCPConfig{
			URL:        url,
			Headers:    map[string]string{"Authorization": "Bearer " + serviceToken}, // for connecting and listing
			HTTPClient: &http.Client{Transport: mcpAsUser{http.DefaultTransport}},
		}, toolreg.Use(mcpNeedsUser))
		require.NoError(t, err)
		for _, way := range []*toolreg.Registry{registry, registry.Subset(nil), testkit.Holding(t, registry)} {
			testkit.Failure(t, testkit.SendTo(way, "whoami", "").Err, toolreg.ErrDenied)
		}
		var users sync.WaitGroup
		for _, token := range slices.Repeat([]string{"ann", "bob", "revoked"}, 10) {
			users.Go(func() {
				res := registry.Dispatch(context.WithValue(ctx, mcpTokenKey{}, token), toolreg.Call{Name: "whoami"})
				if token == "revoked" {
					assert.Contains(t, res.Text(), "HTTP 401")
				} else {
					assert.Equal(t, "Bearer "+token, res.Text())
				}
			})
		}
		users.Wait()
		assert.Equal(t, toolreg.MCPReady, conn.Status().State, "one user's 401 is not the connection's")
		require.NoError(t, conn.Close())
	}
}

func TestACallThatIsTurnedAwayFreesItsKeys(t *testing.T) {
	var status atomic.Int32
	_, cfg, _ := mcpGated(t, "sse", func(w http.ResponseWriter, req *http.Request) bool {
		if mcpPeek(req).Params.Name != "bad" || status.Load() == 0 {
			return true
		}
		w.WriteHeader(int(status.Swap(0)))
		return false
	})
	r := toolreg.New(toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
	defer func(conn *toolreg.MCPConn) { _ = conn.Close() }(mcpConnect(t, r, cfg))
	for code, runsAgain := range map[int32]bool{401: true, 429: true, 504: false} {
		ctx := toolreg.InTurn(t.Context(), fmt.Sprint(code))
		status.Store(code)
		assert.Error(t, r.Dispatch(ctx, toolreg.Call{Name: "bad"}).Err)
		assert.Equal(t, runsAgain, r.Dispatch(ctx, toolreg.Call{Name: "bad"}).Ran, code)
	}
}

// mcpTaking serves a script, but leaves each call, and each GET that follows one up, to take.
func mcpTaking(t *testing.T, version string, take func(http.ResponseWriter, *http.Request, mcpRequest)) string {
	return mcpWeb(t, mcpTaker(version, take)).URL
}

func mcpTaker(version string, take func(http.ResponseWriter, *http.Request, mcpRequest)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		req := mcpPeek(r)
		w.Header().Set("Content-Type", "application/json")
		if req.Method == "initialize" {
			w.Header().Set("Mcp-Session-Id", "1")
		}
		switch reply := (mcpScript{version: version}).answer(req); {
		case req.Method == "tools/call", r.Header.Get("Last-Event-ID") != "", r.URL.Path == "/result":
			take(w, r, req)
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case reply == "":
			w.WriteHeader(http.StatusAccepted)
		default:
			fmt.Fprint(w, reply)
		}
	})
}

func TestMCPCallThatWasTakenStaysInDoubtWhateverStatusFollows(t *testing.T) {
	for name, begin := range map[string]func(http.ResponseWriter, *http.Request, mcpRequest){
		"its stream breaks": func(w http.ResponseWriter, _ *http.Request, _ mcpRequest) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "id: 1\nretry: 1\ndata:\n\n")
		},
		"its result is elsewhere": func(w http.ResponseWriter, r *http.Request, _ mcpRequest) {
			http.Redirect(w, r, "/result", http.StatusSeeOther)
		},
		"it needs another round": func(w http.ResponseWriter, _ *http.Request, req mcpRequest) {
			fmt.Fprint(w, req.reply(`{"resultType":"input_required","requestState":"half done"}`))
		},
	} {
		for _, version := range []string{mcpOld, mcpNew} {
			for _, status := range []int{401, 404, 429} {
				t.Run(fmt.Sprint(name, " ", version, " ", status), func(t *testing.T) {
					var requests atomic.Int32
					r := toolreg.New()
					following := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return nil }}
					mcpConnect(t, r, toolreg.MCPConfig{HTTPClient: following, URL: mcpTaking(t, version, func(w http.ResponseWriter, r *http.Request, req mcpRequest) {
						if requests.Add(1) == 1 {
							begin(w, r, req)
						} else {
							w.WriteHeader(status)
						}
					})})
					res := testkit.Send(r, "")
					assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt)
					assert.NotContains(t, res.Text(), "not run")
					assert.EqualValues(t, 2, requests.Load(), "it is not sent again")
				})
			}
		}
	}
}

func TestRegisterMCPCallWhoseStreamCannotBeResumedIsInDoubt(t *testing.T) {
	for _, status := range []int{400, 401, 404, 429} {
		url := mcpTaking(t, mcpOld, func(w http.ResponseWriter, r *http.Request, _ mcpRequest) {
			if r.Method == http.MethodGet {
				w.WriteHeader(status)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "id: 1\nretry: 1\ndata:\n\n")
		})
		session := testkit.Must(mcp.NewClient(testkit.MCPPeer, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url}, nil))
		r := toolreg.New()
		testkit.Must(r.RegisterMCP(t.Context(), session))
		assert.ErrorIs(t, testkit.Send(r, "").Err, toolreg.ErrInDoubt, status)
		_ = session.Close() // it has failed
	}
}

func TestMCPGatewaysInternalErrorLeavesACallInDoubt(t *testing.T) {
	for _, status := range []int{408, 504, 524} {
		r := toolreg.New()
		mcpConnect(t, r, toolreg.MCPConfig{URL: mcpTaking(t, mcpNew, func(w http.ResponseWriter, _ *http.Request, req mcpRequest) {
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":"upstream timed out"}}`, req.ID)
		})})
		assert.ErrorIs(t, testkit.Send(r, "").Err, toolreg.ErrInDoubt, status)
	}
}
