package test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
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

// These tests are of how a session ends, and of what it leaves behind.

func TestMCPHandlerThatBlocksDoesNotHoldUpTheNextSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		client := &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { <-release }}
		var hasHung atomic.Bool
		transport := mcpPiped(func(w io.Writer, req mcpRequest) {
			if req.Method == "tools/call" && !hasHung.Swap(true) {
				fmt.Fprintln(w, `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
			} else if reply := (mcpScript{version: mcpOld}).answer(req); reply != "" && req.Method != "ping" {
				fmt.Fprintln(w, reply)
			}
		})
		r := toolreg.New()
		mcpConnect(t, r, toolreg.MCPConfig{Transport: transport, Client: client}, toolreg.ReadOnly)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		testkit.Failure(t, r.Dispatch(ctx, toolreg.Call{Name: "t"}).Err, toolreg.ErrTimeout)

		res := testkit.Send(r, "")
		assert.Equal(t, "done", res.Text())
		assert.InDelta(t, 3, res.Duration.Seconds(), 0.5, "only the silence is waited out")
	})
}

func TestMCPServerThatFallsSilentLateInAWriteIsLeftToFinishIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var finished, cut atomic.Bool
		dial := func(life context.Context) (mcp.Transport, error) {
			var silent atomic.Bool
			return mcpPiped(func(w io.Writer, req mcpRequest) {
				reply := mcpScript{version: mcpOld}.answer(req)
				switch {
				case req.Method == "tools/call": // It answers pings at first, as while it waits for a download.
					time.AfterFunc(5*time.Second, func() { silent.Store(true) })
					time.AfterFunc(25*time.Second, func() {
						finished.Store(true)
						cut.Store(life.Err() != nil)
					})
				case reply != "" && !silent.Load():
					fmt.Fprintln(w, reply)
				}
			})(life)
		}
		r := toolreg.New()
		mcpConnect(t, r, toolreg.MCPConfig{Transport: dial})
		for _, timeout := range []time.Duration{time.Second, 10 * time.Second} {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			go r.Dispatch(ctx, toolreg.Call{Name: "t"})
		}
		time.Sleep(time.Minute)
		assert.True(t, finished.Load())
		assert.False(t, cut.Load())
	})
}

// This test replaces http.DefaultTransport, and so cannot be parallel.
func TestMCPConnCloseLeavesNoHTTPConnectionOpen(t *testing.T) {
	shared := http.DefaultTransport.(*http.Transport)
	defer func() { http.DefaultTransport = shared }()
	for _, http2 := range []bool{false, true} {
		for way, serve := range mcpHandlers {
			server := mcpServing("t")
			var open atomic.Int32
			web := httptest.NewUnstartedServer(serve(server))
			web.EnableHTTP2 = http2
			web.Config.ConnState = func(_ net.Conn, state http.ConnState) {
				open.Add(map[http.ConnState]int32{http.StateNew: 1, http.StateClosed: -1}[state])
			}
			web.StartTLS()
			trusting := shared.Clone()
			trusting.TLSClientConfig = web.Client().Transport.(*http.Transport).TLSClientConfig
			http.DefaultTransport = trusting

			r := toolreg.New()
			conn := mcpConnect(t, r, toolreg.MCPConfig{URL: web.URL, SSE: way == "sse"})
			assert.Equal(t, "t", testkit.Send(r, "").Text())
			require.NoError(t, conn.Close())
			assert.Eventually(t, func() bool { return open.Load() == 0 }, mcpPatience/4, time.Millisecond, "%s, HTTP/2: %v", way, http2)
			mcpHangUp(server)
			web.Close()
		}
	}
}
