// Gateway connects every MCP server of a configuration file, and serves all their
// tools as two, search_tools and call_tool, on standard input and output.
//
//	go run ./examples/gateway .mcp.json
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg"
)

func main() {
	if len(os.Args) != 2 || strings.HasPrefix(os.Args[1], "-") {
		fmt.Fprintln(os.Stderr, "usage: gateway file\nThe file is an MCP configuration of Claude Desktop, Claude Code, Cursor or VS Code.")
		os.Exit(2)
	}
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1], &mcp.StdioTransport{})
	cancel()
	if err != nil && !errors.Is(err, context.Canceled) {
		fmt.Fprintln(os.Stderr, "gateway:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, file string, transport mcp.Transport) error {
	configs, unread := toolreg.LoadMCPConfig(file)
	registry := toolreg.New(toolreg.WithSearch(nil))

	// The servers start side by side, and one that is slow or out of order holds up no other.
	// Each one's tools can be found as soon as it is ready, and its faults are logged.
	var conns []*toolreg.MCPConn
	for _, config := range configs {
		conn := registry.StartMCP(config)
		defer func() { _ = conn.Close() }()
		conns = append(conns, conn)
	}
	awaitStart(ctx, conns)

	var names []string
	faults := unread
	for i, conn := range conns {
		if status := conn.Status(); status.State == toolreg.MCPFailed {
			faults = errors.Join(faults, status.Err)
		} else {
			names = append(names, configs[i].Name)
		}
	}
	if names == nil {
		return errors.Join(fmt.Errorf("%s has no server that can be started", file), faults)
	}
	if unread != nil {
		slog.Warn("some servers are left out", "error", unread)
	}

	// A model searches only for what it expects to find.
	server := mcp.NewServer(&mcp.Implementation{Name: "gateway", Version: "1"}, &mcp.ServerOptions{
		Instructions: "search_tools finds the tools of these servers: " + strings.Join(names, ", ") + ".",
	})
	stop, err := registry.ExposeMCP(server)
	if err != nil {
		return err
	}
	defer stop()
	return server.Run(ctx, transport)
}

// awaitStart gives the servers up to two seconds, so that the first search finds the tools of the quick ones.
func awaitStart(ctx context.Context, conns []*toolreg.MCPConn) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	isStarting := func(conn *toolreg.MCPConn) bool {
		status := conn.Status()
		return status.State == toolreg.MCPConnecting && status.Err == nil
	}
	for ctx.Err() == nil && slices.ContainsFunc(conns, isStarting) {
		time.Sleep(20 * time.Millisecond)
	}
}
