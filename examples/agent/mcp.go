package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/toolreg/toolreg"
)

type mcpServer struct {
	name string
	conn *toolreg.MCPConn
}

type mcpServers []mcpServer

// startMCP starts all the servers of a file, if one is named, and waits for none of them.
func startMCP(registry *toolreg.Registry, file string, show *transcript) (mcpServers, error) {
	if file == "" {
		return nil, nil
	}
	configs, err := toolreg.LoadMCPConfig(file)
	if len(configs) == 0 {
		return nil, err
	}
	if err != nil {
		show.note("Some MCP servers are left out: %v", err)
	}
	var servers mcpServers
	for _, config := range configs {
		config.OnError = logUnlessInStatus
		servers = append(servers, mcpServer{config.Name, registry.StartMCP(config)})
	}
	return servers, nil
}

// logUnlessInStatus logs a fault such as a skipped tool. It leaves out the failed
// attempts to connect, which the status shows, and which would run over a question.
func logUnlessInStatus(err error) {
	if !errors.Is(err, toolreg.ErrUnavailable) {
		slog.Warn("MCP", "error", err)
	}
}

// await returns when each server's first attempt has ended, or when the time is up.
func (servers mcpServers) await(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	isStarting := func(s mcpServer) bool {
		status := s.conn.Status()
		return status.State == toolreg.MCPConnecting && status.Err == nil
	}
	for ctx.Err() == nil && slices.ContainsFunc(servers, isStarting) {
		time.Sleep(20 * time.Millisecond)
	}
}

// status returns a line about each server.
func (servers mcpServers) status() []string {
	var lines []string
	for _, s := range servers {
		status := s.conn.Status()
		line := fmt.Sprintf("MCP server %s: %s, %d tools", s.name, status.State, len(status.Tools))
		if status.Err != nil {
			line += ": " + status.Err.Error()
		}
		lines = append(lines, line)
	}
	return lines
}

// close ends the servers side by side, since each may take seconds.
func (servers mcpServers) close() {
	var closing sync.WaitGroup
	for _, s := range servers {
		closing.Go(func() { _ = s.conn.Close() })
	}
	closing.Wait()
}
