package toolreg

import (
	"context"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/mcp/conn"
	"github.com/toolreg/toolreg/internal/mcp/convert"
	"github.com/toolreg/toolreg/internal/mcp/process"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// An MCPConn is a connection to an MCP server, and the tools that it has put in
// a registry. [Registry.ConnectMCP] makes one.
type MCPConn struct {
	registry *Registry
	opts     []RegisterOption
	server   mcpServer
	conn     conn.Conn
	listed   atomic.Pointer[[]*mcp.Tool] // the newest list
	refusal  atomic.Pointer[Error]       // of that list as a whole
	opened   atomic.Bool

	// The registry's lock guards the fields below.
	owned  map[string]*entry
	ceded  map[string]bool // names whose tool the host has removed or replaced
	closed bool
}

// ConnectMCP starts or reaches a server and adds its tools, as
// [Registry.RegisterMCP] does. ctx covers connecting only; if it has no
// deadline, connecting gets a minute. The caller must close the connection.
//
// A tool that is invalid, or whose name is taken, is skipped and reported to
// cfg.OnError. The registry then follows the server's list, except that a tool
// which the host has removed or replaced is left so. Once a list's ttlMs has
// passed, the next use of the tools fetches it, and waits up to a second for that.
//
// If the server dies or hangs, the calls in flight fail with [ErrUnavailable]
// or [ErrTimeout] and are not sent again. Its tools stay registered, and later
// calls wait for the next attempt to connect.
func (r *Registry) ConnectMCP(ctx context.Context, cfg MCPConfig, opts ...RegisterOption) (*MCPConn, error) {
	target := conn.Target{
		Process: process.Spec{Command: cfg.Command, Args: slices.Clone(cfg.Args), Env: maps.Clone(cfg.Env), Dir: cfg.Dir},
		Stderr:  cfg.Stderr,
		URL:     cfg.URL, Headers: maps.Clone(cfg.Headers), HTTPClient: cfg.HTTPClient, SSE: cfg.SSE,
		Transport: cfg.Transport,
	}
	c := &MCPConn{registry: r, ceded: map[string]bool{}}
	c.server = mcpServer{convert.Speaker{Name: cfg.Name, Private: scrub.Filter{Rules: r.settings().rules.With(nil, target.Secrets())}}, c.call}
	if err := target.Check(); err != nil {
		return nil, invalid(ErrInvalidTool, "", c.server.speaker.ForHost(err))
	}

	onError := cfg.OnError
	if onError == nil {
		onError = func(err error) { slog.Warn("toolreg: MCP", "error", err.Error()) }
	}
	c.opts = []RegisterOption{SkipInvalid(func(err error) { onError(c.skipped(asError(err))) })}
	if cfg.Name != "" {
		c.opts = append(c.opts, Prefix(cfg.Name+"_"))
	}
	c.opts = append(c.opts, opts...)

	selection := convert.Selection{
		Include: slices.Clone(cfg.IncludeTools), Exclude: slices.Clone(cfg.ExcludeTools),
		Server: cfg.Name, Prefix: r.newRegistration(c.opts).prefix,
	}
	if err := selection.Check(); err != nil {
		return nil, invalid(ErrInvalidTool, "", c.server.speaker.ForHost(err))
	}
	c.conn = conn.Conn{
		Target: target, Filter: c.server.speaker.Private, OnTools: c.follow, Selection: selection,
		OnError: func(err error) { onError(c.server.unreachable(err)) },
	}
	if cfg.Client != nil {
		c.conn.Client = *cfg.Client
	}
	if err := c.conn.Open(ctx); err != nil {
		return nil, c.server.unreachable(err)
	}
	c.opened.Store(true)
	if refusal := c.refusal.Load(); refusal != nil {
		_ = c.Close() // The refusal is what the caller has to know.
		return nil, refusal
	}
	r.conns.Add(&c.conn)
	return c, nil
}

// Close removes the tools that the connection still owns, fails the calls in
// flight, and ends the server: a process, with all that it started, is gone
// when Close returns. It may be called more than once, and from OnError.
func (c *MCPConn) Close() error {
	if c == nil || c.registry == nil {
		return nil
	}
	c.registry.conns.Remove(&c.conn)
	c.registry.mu.Lock()
	c.closed = true
	c.withdraw()
	c.registry.mu.Unlock()

	if err := c.conn.Close(); err != nil {
		return c.server.unreachable(err)
	}
	return nil
}

// call sends a call, and passes its progress on if the host listens.
func (c *MCPConn) call(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	if ctx.Value(progressKey{}) == nil {
		return c.conn.Call(ctx, params, nil)
	}
	return c.conn.Call(ctx, params, func(p *mcp.ProgressNotificationParams) {
		Report(ctx, Progress{Done: p.Progress, Total: p.Total, Message: p.Message})
	})
}

// follow makes the registry hold the tools of a list.
func (c *MCPConn) follow(listed []*mcp.Tool) {
	if last := c.listed.Load(); last != nil && reflect.DeepEqual(*last, listed) {
		return
	}
	c.listed.Store(&listed)
	reg := c.registry.newRegistration(c.opts)
	err := c.server.prepare(reg, listed) // An error is one of the options, so no tool survives it.
	c.refusal.Store(err)
	if err != nil && c.opened.Load() {
		reg.skipped = append(reg.skipped, err)
	}
	if c.swap(reg, &listed) {
		reg.reportSkipped()
	}
}

// swap replaces the connection's tools in one step, so no call finds them
// missing. It does not if the list is no longer the newest.
func (c *MCPConn) swap(reg *registration, listed *[]*mcp.Tool) bool {
	r := c.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.closed || c.listed.Load() != listed {
		return false
	}
	c.withdraw()
	reg.entries = slices.DeleteFunc(reg.entries, func(e *entry) bool { return c.ceded[e.raw.Name] })
	_, _ = r.commitLocked(reg) // It cannot fail, since duplicates are skipped too.
	for _, e := range reg.entries {
		if r.entries[e.raw.Name] == e {
			c.owned[e.raw.Name] = e
		}
	}
	return true
}

// withdraw removes the tools that are still the connection's. The registry is locked.
func (c *MCPConn) withdraw() {
	r := c.registry
	before := len(r.entries)
	for name, e := range c.owned {
		if r.entries[name] == e {
			delete(r.entries, name)
		} else {
			c.ceded[name] = true
		}
	}
	c.owned = map[string]*entry{}
	if len(r.entries) != before {
		r.changed()
	}
}

// skipped returns the error of a skipped tool, with a text that is safe to log.
func (c *MCPConn) skipped(e *Error) *Error {
	clean := c.server.speaker.Private.Clean
	e.Tool = scrub.Clip(clean(e.Tool), maxNameBytes)
	e.Message = clean("skipped, of " + c.server.speaker.Label() + ": " + e.Message)
	return e
}
