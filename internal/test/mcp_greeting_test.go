package test

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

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

func TestMCPGreetsAnOlderServerTheOldWayForAsLongAsThatWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var version atomic.Value
		version.Store(mcpOld)
		var starts atomic.Int32
		r := toolreg.New()
		conn := mcpConnect(t, r, toolreg.MCPConfig{Transport: func(ctx context.Context) (mcp.Transport, error) {
			starts.Add(1)
			script := mcpScript{version: version.Load().(string)}
			fatal := map[string]string{mcpOld: "server/discover", mcpNew: "initialize"}[script.version]
			return mcpPiped(func(w io.Writer, req mcpRequest) {
				if req.Method == fatal || req.Method == "tools/call" {
					_ = w.(io.Closer).Close()
				} else if reply := script.answer(req); reply != "" {
					fmt.Fprintln(w, reply)
				}
			})(ctx)
		}})
		startsToRecover := func() int32 {
			starts.Store(0)
			testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrUnavailable)
			time.Sleep(time.Minute)
			assert.Equal(t, toolreg.MCPReady, conn.Status().State)
			return starts.Load()
		}
		assert.EqualValues(t, 2, starts.Load())
		assert.EqualValues(t, 1, startsToRecover())
		version.Store(mcpNew)
		assert.EqualValues(t, 2, startsToRecover())
	})
}

func TestMCPWaitsForASlowServerThatItHasWaitedForBefore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starts atomic.Int32
		slow := mcpPiped(func(w io.Writer, req mcpRequest) {
			if req.Method == "server/discover" {
				time.Sleep(4 * time.Second)
			}
			if req.Method == "tools/call" {
				_ = w.(io.Closer).Close()
			} else if reply := (mcpScript{version: mcpNew}).answer(req); reply != "" {
				fmt.Fprintln(w, reply)
			}
		})
		r := toolreg.New()
		conn := mcpConnect(t, r, toolreg.MCPConfig{Transport: func(ctx context.Context) (mcp.Transport, error) {
			starts.Add(1)
			return slow(ctx)
		}})
		starts.Store(0)
		testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrUnavailable)
		time.Sleep(time.Minute)
		assert.Equal(t, toolreg.MCPReady, conn.Status().State)
		assert.EqualValues(t, 1, starts.Load())
	})
}
