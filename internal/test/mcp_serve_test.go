package test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestExposeMCPSendsNoSuccessThatBreaksItsListedSchema(t *testing.T) {
	type stock struct {
		Items string `json:"items"`
	}
	for _, effect := range []toolreg.Effect{toolreg.ReadOnly, toolreg.Mutating} {
		tool := toolreg.Func("t", "Lists the stock.", func(context.Context, struct{}) (stock, error) {
			return stock{strings.Repeat("lamp ", 100)}, nil
		}, effect)
		client := testkit.MCPRegistered(t, testkit.MCPExposing(t, testkit.Holding(t, tool, toolreg.WithMaxDataBytes(256))), toolreg.TrustHints())
		res := testkit.Send(client, "")
		testkit.Failure(t, res.Err, toolreg.ErrToolFailed)
		assert.Regexp(t, "(?s)lamp lamp.*the tool ran", res.Text())
		assert.Equal(t, effect == toolreg.Mutating, errors.Is(res.Err, toolreg.ErrInDoubt))
		assert.Empty(t, res.Meta)
	}
}

func TestJSONThatAServedRegistryHasCutIsReadOnceAndInPages(t *testing.T) {
	orders := testkit.Orders(200)
	tool := testkit.Returning("t", toolreg.Output{Structured: json.RawMessage(orders)}, nil)
	for name, c := range map[string]struct{ serverPages, clientPages bool }{
		"neither": {}, "server": {serverPages: true}, "client": {clientPages: true}, "both": {true, true},
	} {
		t.Run(name, func(t *testing.T) {
			options := func(pages bool, limit int) []toolreg.Option {
				if pages {
					return []toolreg.Option{toolreg.WithMaxOutputBytes(limit), toolreg.WithPaging()}
				}
				return []toolreg.Option{toolreg.WithMaxOutputBytes(limit)}
			}
			server := testkit.MCPExposing(t, testkit.Holding(t, tool, options(c.serverPages, 4000)...))
			client := toolreg.New(options(c.clientPages, 8000)...)
			conn := testkit.Must(client.ConnectMCP(t.Context(), toolreg.MCPConfig{Transport: testkit.MCPInMemory(server), OnError: func(error) {}}))
			defer func() { assert.NoError(t, conn.Close()) }()

			res := testkit.Send(client, "")
			assert.True(t, json.Valid([]byte(res.Text())), "%.200s", res.Text())
			assert.Equal(t, testkit.Exact(t, orders), testkit.Exact(t, res.Structured))
			if !c.serverPages && !c.clientPages {
				assert.LessOrEqual(t, len(res.Text()), 4000)
				return
			}
			reader := testkit.PageReader{T: t, Read: func(path string, offset int) string {
				return testkit.SendTo(client, "read_result", testkit.ReadArgs(testkit.RefIn(t, res.Text()), path, offset)).Text()
			}}
			assert.Equal(t, testkit.Exact(t, orders), testkit.Exact(t, reader.Rebuild("")))
		})
	}
}

func TestExposeMCPCostsTheSameAmongManyServers(t *testing.T) {
	r := toolreg.New()
	bytesForEach := func(servers uint64) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range servers {
			testkit.MCPExposing(t, r)
		}
		runtime.ReadMemStats(&after)
		return (after.TotalAlloc - before.TotalAlloc) / servers
	}
	first := bytesForEach(100)
	bytesForEach(1000)
	assert.Less(t, bytesForEach(100), 2*first)
}

// mcpStaticRegistry is not on the heap, where the weak pointers of ExposeMCP usually lead.
var mcpStaticRegistry toolreg.Registry

func TestExposeMCPServesARegistryInAPackageVariable(t *testing.T) {
	session := testkit.MCPSession(t, testkit.MCPExposing(t, &mcpStaticRegistry), nil)
	mcpStaticRegistry.MustRegister(testkit.Returning("t", "", nil))
	defer mcpStaticRegistry.Clear()
	assert.Len(t, testkit.Must(session.ListTools(t.Context(), nil)).Tools, 1)
}

func TestExposeMCPOverStatelessHTTPHearsOfCancellation(t *testing.T) {
	canceled := make(chan struct{})
	server := testkit.MCPExposing(t, testkit.Holding(t, toolreg.Func("t", "Waits.", func(ctx context.Context, _ struct{}) (string, error) {
		toolreg.Report(ctx, toolreg.Progress{Done: 1})
		select {
		case <-ctx.Done():
			close(canceled)
		case <-t.Context().Done():
		}
		return "", ctx.Err()
	})))
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
	r := toolreg.New()
	mcpConnect(t, r, toolreg.MCPConfig{URL: mcpWeb(t, handler).URL})
	ctx, cancel := context.WithCancel(t.Context())
	result := mcpStart(ctx, t, r, "t", "")
	cancel()
	mcpAwait(t, canceled)
	testkit.Failure(t, mcpAwait(t, result).Err, toolreg.ErrCanceled)
}
