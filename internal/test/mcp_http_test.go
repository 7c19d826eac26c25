package test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestConnectMCPOverHTTP(t *testing.T) {
	for way := range mcpHandlers {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			server, r := mcpServing("t"), toolreg.New()
			runs, canceled := mcpStalling(t.Context(), server)
			web, cfg := mcpOverHTTP(t, way, server)
			conn := mcpConnect(t, r, cfg)
			follows := func(name string) {
				mcpAnswer(server, &mcp.Tool{Name: name}, mcpText(name))
				require.Eventually(t, func() bool { return r.Contains(name) }, mcpPatience, time.Millisecond)
			}
			assert.Equal(t, "t", testkit.Send(r, "").Text())
			follows("added")

			ctx, cancel := context.WithCancel(t.Context())
			result := mcpStart(ctx, t, r, "stall", "")
			cancel()
			testkit.Failure(t, mcpAwait(t, result).Err, toolreg.ErrCanceled)
			mcpAwait(t, canceled)

			result = mcpStart(t.Context(), t, r, "stall", "")
			web.CloseClientConnections()
			res := mcpAwait(t, result)
			testkit.Failure(t, res.Err, toolreg.ErrUnavailable)
			assert.NotContains(t, res.Text(), "127.0.0.1")
			assert.Equal(t, "t", testkit.Send(r, "").Text())
			assert.EqualValues(t, 2, runs.Load())
			follows("later")
			require.NoError(t, conn.Close())
		})
	}
}

func TestMCPConnCloseCancelsTheCallsInFlight(t *testing.T) {
	for _, way := range []string{"in memory", "streamable", "stateless", "sse"} {
		t.Run(way, func(t *testing.T) {
			server, r := mcpServing(), toolreg.New()
			_, canceled := mcpStalling(t.Context(), server)
			cfg := toolreg.MCPConfig{Transport: testkit.MCPInMemory(server)}
			if way != "in memory" {
				_, cfg = mcpOverHTTP(t, way, server)
			}
			conn := mcpConnect(t, r, cfg)
			result := mcpStart(t.Context(), t, r, "stall", "")
			require.NoError(t, conn.Close())
			testkit.Failure(t, mcpAwait(t, result).Err, toolreg.ErrUnavailable)
			mcpAwait(t, canceled)
		})
	}
}

// An mcpInflating writes 17 MiB in place of the word LARGE. The SDK's server is slow to encode that much.
type mcpInflating struct{ http.ResponseWriter }

func (w mcpInflating) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w mcpInflating) Write(b []byte) (int, error) {
	text := b
	if before, after, found := bytes.Cut(b, []byte("LARGE")); found {
		text = slices.Concat(before, bytes.Repeat([]byte("x"), 17<<20), after)
	}
	_, err := w.ResponseWriter.Write(text)
	return len(b), err
}

func TestConnectMCPOverHTTPTakesMoreThanTheSDKsLimit(t *testing.T) {
	t.Parallel()
	server := mcpServing()
	mcpAnswer(server, &mcp.Tool{Name: "t"}, mcpText("LARGE"))
	for _, way := range []string{"streamable", "sse"} {
		handler := mcpHandlers[way](server)
		web := mcpWeb(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { handler.ServeHTTP(mcpInflating{w}, req) }))
		t.Cleanup(func() { mcpHangUp(server) })
		r := toolreg.New()
		mcpConnect(t, r, toolreg.MCPConfig{URL: web.URL, SSE: way == "sse"})
		res := testkit.Send(r, "")
		require.NoError(t, res.Err)
		assert.Contains(t, res.Text(), strings.Repeat("x", 1000))
		assert.LessOrEqual(t, len(res.Text()), 128<<10)
	}
}

func TestConnectMCPOutlivesABadAnswerOverHTTP(t *testing.T) {
	t.Parallel()
	flood := func(mime, start string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", mime)
			_, err := io.WriteString(w, start)
			for chunk := bytes.Repeat([]byte("x"), 1<<20); err == nil; {
				_, err = w.Write(chunk)
			}
		}
	}
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	for name, answer := range map[string]http.HandlerFunc{
		"JSON without end":     flood("application/json", `{"a":"`),
		"an event without end": flood("text/event-stream", "data: "),
		"a web page":           func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"a bad gateway":        status(http.StatusBadGateway),
	} {
		t.Run(name, func(t *testing.T) {
			server := mcpServing("t", "bad")
			handler := mcpHandlers["streamable"](server)
			var answers atomic.Int32
			web := mcpWeb(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				body, _ := io.ReadAll(req.Body)
				if req.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte(`"bad"`)) {
					answers.Add(1)
					answer(w, req)
				} else {
					handler.ServeHTTP(w, req)
				}
			}))
			t.Cleanup(func() { mcpHangUp(server) })
			r := toolreg.New()
			mcpConnect(t, r, toolreg.MCPConfig{URL: web.URL})
			testkit.Failure(t, testkit.SendTo(r, "bad", "").Err, toolreg.ErrUnavailable)
			assert.Equal(t, "t", testkit.Send(r, "").Text())
			assert.EqualValues(t, 1, answers.Load())
		})
	}
}

func TestConnectMCPLetsAnOverloadedServerFinishItsOtherCalls(t *testing.T) {
	t.Parallel()
	server, finish := mcpServing("t"), make(chan struct{})
	mcpHandle(server, &mcp.Tool{Name: "work"}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: 1})
		select {
		case <-finish:
		case <-t.Context().Done():
		}
		return mcpText("done"), nil
	})
	handler := mcpHandlers["streamable"](server)
	var toRefuse atomic.Int32
	web := mcpWeb(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodPost {
			if left := toRefuse.Add(-1); left >= 0 {
				if w.WriteHeader(http.StatusServiceUnavailable); left == 0 {
					close(finish)
				}
				return
			}
		}
		handler.ServeHTTP(w, req)
	}))
	t.Cleanup(func() { mcpHangUp(server) })
	r := toolreg.New()
	mcpConnect(t, r, toolreg.MCPConfig{URL: web.URL})

	work := mcpStart(t.Context(), t, r, "work", "")
	toRefuse.Store(4) // a call, and the pings after it
	testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrUnavailable)
	assert.Equal(t, "done", mcpAwait(t, work).Text())
	assert.Equal(t, "t", testkit.Send(r, "").Text())
}

func TestConnectMCPRedactsAnyQueryFromItsErrors(t *testing.T) {
	web := mcpWeb(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	for query, want := range map[string]string{
		"key=s3cret%2f+x":  "key=[REDACTED]",
		"key=s3cret;v=1":   "key=[REDACTED]",
		"v=1&key=s3cret%z": "v=1&key=[REDACTED]",
		"s3cret-alone":     "[REDACTED]",
		"s3cret-padded==":  "[REDACTED]",
	} {
		_, err := toolreg.New().ConnectMCP(t.Context(), toolreg.MCPConfig{URL: web.URL + "?" + query})
		assert.ErrorContains(t, err, web.URL+"?"+want+`"`)
	}
}

func TestMCPServerErrorIsAToolFailureWhateverItsCode(t *testing.T) {
	for _, code := range []int64{-32000, -32001, -32002, -32003, -32005, -32600, 429} {
		server := mcpServing()
		mcpHandle(server, &mcp.Tool{Name: "t"}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return nil, &jsonrpc.Error{Code: code, Message: "limit exceeded"}
		})
		_, cfg := mcpOverHTTP(t, "streamable", server)
		connected := toolreg.New()
		mcpConnect(t, connected, cfg)
		for _, r := range []*toolreg.Registry{connected, testkit.MCPRegistered(t, server)} {
			assert.Equal(t, "limit exceeded", testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrToolFailed).Message, code)
		}
	}
}

func TestConnectMCPSendsHeadersToTheirOriginOnly(t *testing.T) {
	headers := map[string]string{"Authorization": "Bearer s3cret", "X-Api-Key": "s3cret"}
	server := mcpServing("t")
	t.Cleanup(func() { mcpHangUp(server) })
	var visits atomic.Int32
	handler := mcpHandlers["stateless"](server)
	other := mcpWeb(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		visits.Add(1)
		assert.NotContains(t, fmt.Sprint(req.Header), "s3cret")
		handler.ServeHTTP(w, req)
	}))
	home := mcpWeb(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		for name, value := range headers {
			assert.Equal(t, value, req.Header.Get(name))
		}
		switch req.URL.Path {
		case "/near":
			http.Redirect(w, req, "/", http.StatusTemporaryRedirect)
		case "/far":
			http.Redirect(w, req, other.URL, http.StatusTemporaryRedirect)
		case "/sse":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other.URL)
			w.(http.Flusher).Flush()
			<-req.Context().Done()
		default:
			handler.ServeHTTP(w, req)
		}
	}))

	r := toolreg.New()
	mcpConnect(t, r, toolreg.MCPConfig{Name: "near", URL: home.URL + "/near", Headers: headers})
	assert.Equal(t, "t", testkit.SendTo(r, "near_t", "").Text())

	far := toolreg.MCPConfig{URL: home.URL + "/far?key=s3cret", Headers: headers}
	_, err := r.ConnectMCP(t.Context(), far)
	require.ErrorContains(t, err, "redirect not followed")
	assert.NotContains(t, err.Error(), "s3cret")
	assert.Zero(t, visits.Load())

	_, err = r.ConnectMCP(t.Context(), toolreg.MCPConfig{URL: home.URL + "/sse", SSE: true, Headers: headers})
	require.Error(t, err)
	assert.Positive(t, visits.Load(), "an SSE server may name another host to post to")

	far.HTTPClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return nil }}
	mcpConnect(t, r, far)
	assert.Equal(t, "t", testkit.Send(r, "").Text())
}

func TestConnectMCPRedactsItsCredentialsFromFailures(t *testing.T) {
	const quote = "the token tok-12345 and the key key-67890 are wrong"
	server := mcpServing()
	failed := mcpText(quote)
	failed.IsError, failed.StructuredContent = true, map[string]string{"why": quote}
	mcpAnswer(server, &mcp.Tool{Name: "tool"}, failed)
	mcpHandle(server, &mcp.Tool{Name: "protocol"}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, errors.New(quote)
	})
	_, cfg := mcpOverHTTP(t, "streamable", server)
	cfg.URL, cfg.Headers = cfg.URL+"?key=key-67890", map[string]string{"Authorization": "Bearer tok-12345"}
	r := toolreg.New()
	mcpConnect(t, r, cfg)
	for _, name := range testkit.Names(r) {
		res := testkit.SendTo(r, name, "")
		assert.Equal(t, "Error: the token [REDACTED] and the key [REDACTED] are wrong", res.Text())
		assert.NotContains(t, fmt.Sprint(string(res.Structured), testkit.Failure(t, res.Err, toolreg.ErrToolFailed).Err), "12345")
	}
}

func TestMCPRedactionInAFailuresStructuredResultIsNotWrittenBack(t *testing.T) {
	failed := mcpText("the file does not parse")
	failed.IsError = true
	failed.StructuredContent = map[string]string{"line": "key = key-67890"}
	server := mcpServing("t")
	mcpAnswer(server, &mcp.Tool{Name: "check"}, failed)
	_, cfg := mcpOverHTTP(t, "stateless", server)
	cfg.Headers = map[string]string{"X-Key": "key-67890"}
	r := toolreg.New()
	mcpConnect(t, r, cfg)
	assert.Contains(t, testkit.SendTo(r, "check", `{"path":"shop.ini"}`).Text(), "key = [REDACTED]")
	testkit.Failure(t, testkit.Send(r, `{"path":"shop.ini","content":"key = [REDACTED]"}`).Err, toolreg.ErrInvalidArgs)
}
