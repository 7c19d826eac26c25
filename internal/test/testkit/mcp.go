package testkit

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
)

// MCPPeer names the clients and servers of the tests.
var MCPPeer = &mcp.Implementation{Name: "test", Version: "1"}

// MCPInMemory returns an MCPConfig.Transport that reaches server.
func MCPInMemory(server *mcp.Server) func(context.Context) (mcp.Transport, error) {
	return func(context.Context) (mcp.Transport, error) {
		near, far := mcp.NewInMemoryTransports()
		_, err := server.Connect(context.Background(), far, nil)
		return near, err
	}
}

// MCPSession returns a session of the SDK's own client.
func MCPSession(tb testing.TB, server *mcp.Server, opts *mcp.ClientOptions) *mcp.ClientSession {
	tb.Helper()
	transport, err := MCPInMemory(server)(tb.Context())
	require.NoError(tb, err)
	session, err := mcp.NewClient(MCPPeer, opts).Connect(tb.Context(), transport, nil)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = session.Close() })
	return session
}

// MCPRegistered returns a registry with the tools of server.
func MCPRegistered(tb testing.TB, server *mcp.Server, opts ...toolreg.RegisterOption) *toolreg.Registry {
	tb.Helper()
	r := toolreg.New()
	_, err := r.RegisterMCP(tb.Context(), MCPSession(tb, server, nil), opts...)
	require.NoError(tb, err)
	return r
}

// Served returns a registry whose tool "t" is an MCP server's, and has the given
// schema. Only such a schema may have a reference that leads nowhere.
func Served[S ~string | ~[]byte](tb testing.TB, schema S, opts ...toolreg.Option) *toolreg.Registry {
	tb.Helper()
	server := mcp.NewServer(MCPPeer, nil)
	server.AddTool(&mcp.Tool{Name: "t", InputSchema: json.RawMessage(schema)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{}, nil
	})
	r := toolreg.New(opts...)
	_, err := r.RegisterMCP(tb.Context(), MCPSession(tb, server, nil))
	require.NoError(tb, err)
	return r
}

// MCPExposing returns a server that serves r until the test ends.
func MCPExposing(tb testing.TB, r *toolreg.Registry) *mcp.Server {
	tb.Helper()
	server := mcp.NewServer(MCPPeer, nil)
	stop, err := r.ExposeMCP(server)
	require.NoError(tb, err)
	tb.Cleanup(stop)
	return server
}
