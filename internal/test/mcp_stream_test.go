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

func TestMCPStandaloneStreamIsAskedForAgainAfterAnOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests atomic.Int32
		client := mcpWithStream(t, func(w http.ResponseWriter, req *http.Request) {
			if requests.Add(1) <= 10 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			mcpOpenStream(w)
			<-req.Context().Done()
		})
		mcpStaysConnected(t, toolreg.MCPConfig{URL: "http://127.0.0.1", HTTPClient: client})
		assert.EqualValues(t, 11, requests.Load())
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
