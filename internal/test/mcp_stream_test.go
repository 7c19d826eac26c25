package test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
)

// These tests are of the standalone stream, on which a server sends its own messages.

// mcpWithStream returns a client for a server whose standalone stream is served by stream.
func mcpWithStream(t *testing.T, stream http.HandlerFunc) *http.Client {
	t.Cleanup(func() { time.Sleep(time.Minute) }) // net/http lingers over a closed connection.
	script := mcpTaker(mcpOld, nil)
	return &http.Client{Transport: mcpInProcess(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodGet {
			stream(w, req)
		} else {
			script.ServeHTTP(w, req)
		}
	}))}
}

// mcpOpenStream sends the headers of a stream.
func mcpOpenStream(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.(http.Flusher).Flush()
}

// mcpStaysConnected checks that a connection lasts for an hour without a fault.
func mcpStaysConnected(t *testing.T, cfg toolreg.MCPConfig) {
	t.Helper()
	onError, faults := mcpFaults()
	cfg.OnError = onError
	conn := mcpConnect(t, toolreg.New(), cfg)
	time.Sleep(time.Hour)
	assert.Equal(t, toolreg.MCPReady, conn.Status().State)
	if len(faults) > 0 {
		t.Errorf("there were %d faults, and the first was: %v", len(faults), <-faults)
	}
}

func TestMCPTransportWithoutRetriesOpensItsStandaloneStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var streams atomic.Int32
		client := mcpWithStream(t, func(w http.ResponseWriter, req *http.Request) {
			streams.Add(1)
			mcpOpenStream(w)
			<-req.Context().Done()
		})
		mcpStaysConnected(t, toolreg.MCPConfig{Transport: func(context.Context) (mcp.Transport, error) {
			return &mcp.StreamableClientTransport{Endpoint: "http://127.0.0.1", HTTPClient: client, MaxRetries: -1}, nil
		}})
		assert.EqualValues(t, 1, streams.Load())
	})
}

func TestMCPStandaloneStreamThatIsRedirectedInVainIsDoneWithout(t *testing.T) {
	for name, c := range map[string]struct {
		location string
		check    func(*http.Request, []*http.Request) error
	}{
		"to another origin":       {location: "http://127.0.0.1:81/docs"},
		"under a client's rule":   {location: "/docs", check: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		"under a rule that fails": {location: "/docs", check: func(*http.Request, []*http.Request) error { return http.ErrNotSupported }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var requests atomic.Int32
				client := mcpWithStream(t, func(w http.ResponseWriter, req *http.Request) {
					requests.Add(1)
					http.Redirect(w, req, c.location, http.StatusFound)
				})
				client.CheckRedirect = c.check
				mcpStaysConnected(t, toolreg.MCPConfig{URL: "http://127.0.0.1", HTTPClient: client})
				assert.EqualValues(t, 1, requests.Load())
			})
		})
	}
}

func TestMCPStandaloneStreamIsAskedForAgainOnlyAfterARefusalThatMayPass(t *testing.T) {
	for status, want := range map[int]int32{
		401: 11, 408: 11, 429: 11, 500: 11, 502: 11, 503: 11, 504: 11, 524: 11,
		400: 1, 403: 1, 404: 1, 405: 1, 501: 1,
	} {
		synctest.Test(t, func(t *testing.T) {
			var requests atomic.Int32
			client := mcpWithStream(t, func(w http.ResponseWriter, req *http.Request) {
				assert.Empty(t, req.Header.Values("Last-Event-ID"))
				if requests.Add(1) <= 10 {
					w.WriteHeader(status)
					return
				}
				mcpOpenStream(w)
				<-req.Context().Done()
			})
			mcpStaysConnected(t, toolreg.MCPConfig{URL: "http://127.0.0.1", HTTPClient: client})
			assert.Equal(t, want, requests.Load(), status)
		})
	}
}

func TestMCPListIsNotReadAgainForEachRefusalOfADistantStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lists atomic.Int32
		client := mcpWithStream(t, func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(300 * time.Millisecond)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		server := client.Transport
		client.Transport = mcpTransportFunc(func(req *http.Request) (*http.Response, error) {
			if req.Body != nil && mcpPeek(req).Method == "tools/list" {
				lists.Add(1)
			}
			return server.RoundTrip(req)
		})
		mcpStaysConnected(t, toolreg.MCPConfig{URL: "http://127.0.0.1", HTTPClient: client})
		assert.EqualValues(t, 2, lists.Load(), "the first request for the stream might have opened it")
	})
}

func TestMCPListCatchesUpAfterAnOverloadOfTheStreamThatOutlastsItsToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // net/http lingers over a closed connection.
		site := newOAuthSite(t, "streamable", false)
		site.lifetime = 5 * time.Minute
		recovery := time.Now().Add(2 * site.lifetime)
		var refusals, lists atomic.Int32
		cfg := site.config()
		cfg.HTTPClient = &http.Client{Transport: mcpTransportFunc(func(req *http.Request) (*http.Response, error) {
			if req.Method == http.MethodGet && time.Now().Before(recovery) {
				refusals.Add(1)
				return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: http.NoBody}, nil
			}
			if req.Body != nil && mcpPeek(req).Method == "tools/list" {
				lists.Add(1)
			}
			return site.client.Transport.RoundTrip(req)
		})}
		r := toolreg.New()
		mcpConnect(t, r, cfg)
		lists.Store(0)
		mcpAnswer(site.server, &mcp.Tool{Name: "during"}, mcpText(""))
		time.Sleep(time.Until(recovery))
		assert.Less(t, refusals.Load(), int32(40), "the pauses grow")
		assert.Zero(t, lists.Load(), "a refusal is no reason to read the list")

		time.Sleep(time.Minute)
		assert.True(t, r.Contains("during"))
		mcpAnswer(site.server, &mcp.Tool{Name: "after"}, mcpText(""))
		mcpSettle()
		assert.True(t, r.Contains("after"))
		assert.EqualValues(t, 1, site.prompts.Load())
	})
}

func TestMCPSessionOutlivesAProxyThatEndsIdleStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var streams atomic.Int32
		client := mcpWithStream(t, func(w http.ResponseWriter, req *http.Request) {
			const streamWithEvent = 10
			n := streams.Add(1)
			if n == streamWithEvent+1 {
				assert.Equal(t, "the server's own", req.Header.Get("Last-Event-ID"))
			} else {
				assert.Empty(t, req.Header.Values("Last-Event-ID"))
			}
			mcpOpenStream(w)
			if n == streamWithEvent {
				fmt.Fprint(w, "id: the server's own\n\n")
			}
			select {
			case <-time.After(time.Minute):
			case <-req.Context().Done():
			}
		})
		mcpStaysConnected(t, toolreg.MCPConfig{URL: "http://127.0.0.1", HTTPClient: client})
		assert.Greater(t, streams.Load(), int32(50))
	})
}
