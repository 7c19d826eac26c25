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
	"strings"
	"sync"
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

	// The servers start side by side, and one that is out of order is no reason to go without the others.
	conns, faults := make([]*toolreg.MCPConn, len(configs)), make([]error, len(configs))
	var starting sync.WaitGroup
	for i, config := range configs {
		starting.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			conns[i], faults[i] = registry.ConnectMCP(ctx, config)
		})
	}
	starting.Wait()
	var names []string
	for i, conn := range conns {
		if faults[i] == nil {
			defer func() { _ = conn.Close() }()
			names = append(names, configs[i].Name)
		}
	}
	fault := errors.Join(unread, errors.Join(faults...))
	if names == nil {
		return errors.Join(fmt.Errorf("%s has no server that can be reached", file), fault)
	}
	if fault != nil {
		slog.Warn("some servers are left out", "error", fault)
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
