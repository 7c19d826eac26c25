package test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// mcpHangingUp serves a tool, and breaks the connection of each call once it has arrived.
func mcpHangingUp(t *testing.T, arrived func()) *httptest.Server {
	return mcpWeb(t, mcpTaker(mcpNew, func(http.ResponseWriter, *http.Request, mcpRequest) {
		arrived()
		panic(http.ErrAbortHandler)
	}))
}

func TestMCPCallIsSentOnceWhateverItsHeaders(t *testing.T) {
	for client, transport := range map[string]http.RoundTripper{"default": nil, "each user's": mcpAsUser{http.DefaultTransport}} {
		for _, header := range []string{"Idempotency-Key", "x-idempotency-key"} {
			t.Run(client+"/"+header, func(t *testing.T) {
				var arrivals atomic.Int32
				web, r := mcpHangingUp(t, func() { arrivals.Add(1) }), toolreg.New()
				mcpConnect(t, r, toolreg.MCPConfig{URL: web.URL, Headers: map[string]string{header: "k"}, HTTPClient: &http.Client{Transport: transport}})
				assert.True(t, testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrUnavailable).InDoubt)
				assert.Equal(t, int32(1), arrivals.Load())
			})
		}
	}
}

type mcpTransportFunc func(*http.Request) (*http.Response, error)

func (f mcpTransportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestMCPCallStaysInDoubtWhenAnotherAttemptOfItsTransportFailsToDial(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	for _, goneFirst := range []bool{false, true} {
		web, r, plain := mcpHangingUp(t, func() {}), toolreg.New(), &http.Transport{DisableKeepAlives: true}
		first, second := web, gone
		if goneFirst {
			first, second = gone, web
		}
		failOver := func(req *http.Request) (*http.Response, error) {
			try := func(ctx context.Context, at *httptest.Server) (*http.Response, error) {
				attempt := req.Clone(ctx)
				if attempt.URL.Host = at.Listener.Addr().String(); req.GetBody != nil {
					attempt.Body = testkit.Must(req.GetBody())
				}
				return plain.RoundTrip(attempt)
			}
			if resp, err := try(req.Context(), first); err == nil {
				return resp, nil
			}
			return try(t.Context(), second)
		}
		mcpConnect(t, r, toolreg.MCPConfig{URL: web.URL, HTTPClient: &http.Client{Transport: mcpTransportFunc(failOver)}})
		assert.True(t, testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrUnavailable).InDoubt, goneFirst)
	}
}

// An mcpResetConn is a client's HTTP/2 connection, on which each RST_STREAM arrives as edit makes it.
type mcpResetConn struct {
	net.Conn
	edit   func(stream uint32) []byte
	unread []byte
}

const (
	frameReset  = 3
	frameGoAway = 7
)

func mcpFrame(kind byte, stream uint32, words ...uint32) []byte {
	frame := binary.BigEndian.AppendUint32([]byte{0, 0, byte(4 * len(words)), kind, 0}, stream)
	for _, word := range words {
		frame = binary.BigEndian.AppendUint32(frame, word)
	}
	return frame
}

func (c *mcpResetConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		var head [9]byte
		if _, err := io.ReadFull(c.Conn, head[:]); err != nil {
			return 0, err
		}
		payload := make([]byte, binary.BigEndian.Uint32(head[:])>>8)
		if _, err := io.ReadFull(c.Conn, payload); err != nil {
			return 0, err
		}
		if c.unread = append(head[:], payload...); head[3] == frameReset {
			c.unread = c.edit(binary.BigEndian.Uint32(head[5:]))
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func mcpWrapped(next http.RoundTripper) http.RoundTripper { return mcpTransportFunc(next.RoundTrip) }

// mcpSigning reads each body by GetBody, and makes a request of its own from it.
func mcpSigning(next http.RoundTripper) http.RoundTripper {
	return mcpTransportFunc(func(req *http.Request) (*http.Response, error) {
		body := testkit.Must(io.ReadAll(testkit.Must(req.GetBody())))
		signed := testkit.Must(http.NewRequestWithContext(req.Context(), req.Method, req.URL.String(), bytes.NewReader(body)))
		signed.Header = req.Header.Clone()
		return next.RoundTrip(signed)
	})
}

func TestMCPCallIsSentAgainOnlyIfHTTP2SaysThatItWasNotProcessed(t *testing.T) {
	const protocolError, refusedStream = 1, 7
	reset := func(code uint32) func(uint32) []byte {
		return func(stream uint32) []byte { return mcpFrame(frameReset, stream, code) }
	}
	for name, c := range map[string]struct {
		edit             func(stream uint32) []byte
		resets, arrivals int32
		want             string
		wrap             func(http.RoundTripper) http.RoundTripper
	}{
		"a protocol error":                       {reset(protocolError), 1, 1, "may have taken effect", nil},
		"a refused stream":                       {reset(refusedStream), 1, 2, "^done$", nil},
		"only refusals":                          {reset(refusedStream), 100, 4, "was not sent$", nil},
		"a protocol error behind a RoundTripper": {reset(protocolError), 1, 1, "may have taken effect", mcpWrapped},
		"a protocol error behind a signer":       {reset(protocolError), 1, 1, "may have taken effect", mcpSigning},
		"a signer":                               {nil, 0, 1, "^done$", mcpSigning},
		"a GOAWAY before it":                     {func(stream uint32) []byte { return mcpFrame(frameGoAway, 0, stream-2, 0) }, 1, 2, "^done$", nil},
	} {
		t.Run(name, func(t *testing.T) {
			var arrivals atomic.Int32
			web := httptest.NewUnstartedServer(mcpTaker(mcpNew, func(w http.ResponseWriter, _ *http.Request, req mcpRequest) {
				if arrivals.Add(1) <= c.resets {
					panic(http.ErrAbortHandler)
				}
				fmt.Fprint(w, req.reply(`{"content":[{"type":"text","text":"done"}]}`))
			}))
			web.Config.Protocols = new(http.Protocols)
			web.Config.Protocols.SetUnencryptedHTTP2(true)
			web.Start()
			t.Cleanup(web.Close)
			transport := &http.Transport{Protocols: web.Config.Protocols, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := new(net.Dialer).DialContext(ctx, network, address)
				return &mcpResetConn{Conn: conn, edit: c.edit}, err
			}}
			t.Cleanup(transport.CloseIdleConnections)
			client := &http.Client{Transport: transport}
			if c.wrap != nil {
				client.Transport = c.wrap(transport)
			}
			r := toolreg.New()
			mcpConnect(t, r, toolreg.MCPConfig{URL: web.URL, HTTPClient: client})
			assert.Regexp(t, c.want, testkit.Send(r, "").Text())
			assert.Equal(t, c.arrivals, arrivals.Load())
		})
	}
}

// An mcpSignedIn signs in whenever it is asked to.
type mcpSignedIn struct{ mcpSignIn }

func (mcpSignedIn) Authorize(_ context.Context, _ *http.Request, resp *http.Response) error {
	return resp.Body.Close()
}

func TestMCPCallIsNotSentAgainAfterSigningInForItsResult(t *testing.T) {
	var calls atomic.Int32
	url := mcpTaking(t, mcpOld, func(w http.ResponseWriter, r *http.Request, _ mcpRequest) {
		if r.Method == http.MethodGet {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		calls.Add(1)
		http.Redirect(w, r, "/result", http.StatusSeeOther)
	})
	r, following := toolreg.New(), &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return nil }}
	mcpConnect(t, r, toolreg.MCPConfig{Transport: func(context.Context) (mcp.Transport, error) {
		return &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: following, OAuthHandler: mcpSignedIn{}}, nil
	}})
	assert.ErrorIs(t, testkit.Send(r, "").Err, toolreg.ErrInDoubt)
	assert.EqualValues(t, 1, calls.Load())
}

// mcpDeliveredTwice delivers a turn twice to a tool that is served in memory, and counts its runs.
func mcpDeliveredTwice(t *testing.T, client *mcp.ClientOptions, handler mcp.ToolHandler) (first toolreg.Result, runs int32) {
	var count atomic.Int32
	server := mcpServing()
	mcpHandle(server, &mcp.Tool{Name: "t"}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		count.Add(1)
		return handler(ctx, req)
	})
	r, ctx := toolreg.New(toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)), toolreg.InTurn(t.Context(), "turn")
	mcpConnect(t, r, toolreg.MCPConfig{Client: client, Transport: (&mcpLine{server: server}).dial})
	first = r.Dispatch(ctx, toolreg.Call{Name: "t"})
	r.Dispatch(ctx, toolreg.Call{Name: "t"})
	return first, count.Load()
}

func TestMCPStatusThatAServerPassesOnIsNotTheCalls(t *testing.T) {
	for _, status := range []int{404, 429} {
		upstream := mcpTaking(t, mcpNew, func(w http.ResponseWriter, _ *http.Request, _ mcpRequest) { w.WriteHeader(status) })
		session := testkit.Must(mcp.NewClient(testkit.MCPPeer, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: upstream}, nil))
		res, runs := mcpDeliveredTwice(t, nil, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return session.CallTool(t.Context(), &mcp.CallToolParams{Name: "t"})
		})
		assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt, status)
		assert.EqualValues(t, 1, runs, status)
		_ = session.Close() // it may have failed
	}
}

const mcpQuestion = `{"resultType":"input_required","requestState":"half done","inputRequests":{"q":{"method":"elicitation/create","params":{"message":"Go on?"}}}}`

func TestMCPErrorOfAnElicitationHandlerIsNotTheCalls(t *testing.T) {
	for _, failure := range []error{&net.OpError{Op: "dial", Err: io.EOF}, mcp.ErrSessionMissing} {
		client := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) { return nil, failure }}
		res, runs := mcpDeliveredTwice(t, client, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			res := new(mcp.CallToolResult)
			return res, json.Unmarshal([]byte(mcpQuestion), res)
		})
		assert.Contains(t, testkit.Failure(t, res.Err, toolreg.ErrToolFailed).Message, "asked for input", failure)
		assert.EqualValues(t, 1, runs, failure)
	}
}

func TestMCPCallThatAskedStaysInDoubtBehindAHiddenTransport(t *testing.T) {
	client := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept"}, nil
	}}
	for _, status := range []int{401, 404, 429} {
		var rounds atomic.Int32
		url := mcpTaking(t, mcpNew, func(w http.ResponseWriter, _ *http.Request, req mcpRequest) {
			if rounds.Add(1) == 1 {
				fmt.Fprint(w, req.reply(mcpQuestion))
			} else {
				w.WriteHeader(status)
			}
		})
		r := toolreg.New()
		mcpConnect(t, r, toolreg.MCPConfig{Client: client, Transport: func(context.Context) (mcp.Transport, error) {
			return struct{ mcp.Transport }{&mcp.StreamableClientTransport{Endpoint: url}}, nil
		}})
		assert.ErrorIs(t, testkit.Send(r, "").Err, toolreg.ErrInDoubt, status)
		assert.EqualValues(t, 2, rounds.Load(), status)
	}
}

func TestAnIdempotentWriteStaysInDoubtWhenItsRepeatIsTurnedAway(t *testing.T) {
	var status atomic.Int32
	r, ctx := toolreg.New(toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)), toolreg.InTurn(t.Context(), "turn")
	mcpConnect(t, r, toolreg.MCPConfig{URL: mcpTaking(t, mcpNew, func(w http.ResponseWriter, _ *http.Request, _ mcpRequest) {
		w.WriteHeader(int(status.Load()))
	})}, toolreg.Idempotent())
	for _, code := range []int32{504, 429} {
		status.Store(code)
		res := r.Dispatch(ctx, toolreg.Call{Name: "t"})
		assert.True(t, res.Ran, code)
		assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt, code)
		assert.Contains(t, res.Text(), "may have taken effect", code)
	}
}

func TestMCPHandlersErrorKeepsItsKeyWhateverStatusItComesWith(t *testing.T) {
	for _, code := range []int64{jsonrpc.CodeInvalidParams, jsonrpc.CodeMethodNotFound, mcp.CodeMissingRequiredClientCapabilities, mcp.CodeUnsupportedProtocolVersion} {
		var runs atomic.Int32
		server := mcpServing()
		mcpHandle(server, &mcp.Tool{Name: "t"}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			runs.Add(1)
			return nil, &jsonrpc.Error{Code: code, Message: "no receipt"}
		})
		_, cfg := mcpOverHTTP(t, "stateless", server)
		connected := toolreg.New(toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
		mcpConnect(t, connected, cfg)
		registered := toolreg.New(toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
		session := testkit.Must(mcp.NewClient(testkit.MCPPeer, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: cfg.URL}, nil))
		testkit.Must(registered.RegisterMCP(t.Context(), session))

		for _, r := range []*toolreg.Registry{connected, connected, registered, registered} {
			res := r.Dispatch(toolreg.InTurn(t.Context(), "turn"), toolreg.Call{Name: "t"})
			assert.NotContains(t, testkit.Failure(t, res.Err, toolreg.ErrToolFailed).Message, "not run", code)
		}
		assert.EqualValues(t, 2, runs.Load(), code)
		assert.NoError(t, session.Close())
	}
}

func TestMCPRoundTripperMaySendACallAgainAfterAnAnswer(t *testing.T) {
	_, cfg, _ := mcpGated(t, "stateless", func(w http.ResponseWriter, req *http.Request) bool {
		if req.Header.Get("Authorization") == "" {
			w.WriteHeader(http.StatusUnauthorized)
			return false
		}
		return true
	})
	plain := &http.Transport{DisableKeepAlives: true}
	cfg.HTTPClient = &http.Client{Transport: mcpTransportFunc(func(req *http.Request) (*http.Response, error) {
		resp, err := plain.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		_ = resp.Body.Close()
		again := req.Clone(req.Context())
		again.Header.Set("Authorization", "Bearer new")
		again.Body = testkit.Must(req.GetBody())
		return plain.RoundTrip(again)
	})}
	r := toolreg.New()
	mcpConnect(t, r, cfg)
	assert.Equal(t, "t", testkit.Send(r, "").Text())
}

// Only the tool's own handler can free a key, so a server's word that nothing happened is not taken.
func TestServedErrNoEffectIsAPlainFailureToItsClient(t *testing.T) {
	var runs atomic.Int32
	origin := testkit.Holding(t, toolreg.Func("t", "Pays.", func(context.Context, struct{}) (string, error) {
		runs.Add(1)
		return "", toolreg.ErrNoEffect
	}))
	r := toolreg.New(toolreg.WithMiddleware(toolreg.Retry(3, 0)))
	mcpConnect(t, r, toolreg.MCPConfig{Transport: testkit.MCPInMemory(testkit.MCPExposing(t, origin))})
	e := testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrToolFailed)
	assert.False(t, e.NoEffect || e.InDoubt)
	assert.EqualValues(t, 1, runs.Load())
}
