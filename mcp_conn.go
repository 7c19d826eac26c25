package toolreg

import (
	"context"
	"log/slog"
	"reflect"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/mcp/conn"
	"github.com/toolreg/toolreg/internal/mcp/convert"
	"github.com/toolreg/toolreg/internal/mcp/secrets"
)

// An MCPConn is a connection to an MCP server, and the tools that it has put in
// a registry. [Registry.StartMCP] and [Registry.ConnectMCP] make one.
type MCPConn struct {
	registry *Registry
	opts     []RegisterOption
	server   mcpServer
	conn     conn.Conn

	// The registry's lock guards the fields below.
	listed *[]*convert.Tool // nil before the first list
	owned  map[string]*entry
	ceded  map[string]bool // names whose tool the host has removed or replaced
	closed bool
}

// StartMCP returns at once, and starts or reaches a server in the background. It adds the
// server's tools as [Registry.RegisterMCP] does, and keeps trying until the connection has
// failed or is closed. [MCPConn.Status] tells how far it has come, and cfg.OnError
// gets the error of each attempt. The caller must close the connection.
//
// A tool that is invalid, or whose name is taken, is skipped and reported to cfg.OnError,
// and a nameless one is passed over. The registry then follows the server's list, except
// that a tool which the host has removed or replaced is left so. If a list cannot be read,
// the last one stands, and it is tried again.
//
// Once a list's ttlMs has passed, the next use of the tools fetches it, and waits up to
// a second for that; nothing polls. A list lasts at least 50 ms. A ttlMs of 0 lasts until a
// change is announced, or 1 s if a server of revision 2026-07-28 will announce none.
//
// If the server dies or hangs, the calls in flight fail with [ErrUnavailable]
// or [ErrTimeout] and are not sent again. Its tools stay registered, and later
// calls wait for the next attempt to connect. If the server has only forgotten the
// session, the calls that the old session had taken may finish.
//
// A server is pinged after a timeout, a failed HTTP request, a 400, a 401 or a 5xx. If the
// ping gets a 400 or a 404, the session is replaced. If it gets a 502, a 503 or a 504, it is
// repeated for up to 30 s while another call waits, and otherwise the connection is dropped.
// After a 401 it is repeated until the server accepts it, with the pauses of connecting.
// While a ping is awaited, any answer or progress restarts the count of the server's silence.
//
// A listener for progress that is behind by 1,024 notifications, or about 4 MiB, misses
// some, and [OnProgress] keeps the newest. A call waits up to 10 ms for progress that
// its result has overtaken, unless the server has reported that it is done.
func (r *Registry) StartMCP(cfg MCPConfig, opts ...RegisterOption) *MCPConn {
	c := r.newMCPConn(cfg, opts)
	c.conn.Start()
	r.conns.Add(&c.conn)
	return c
}

// ConnectMCP is [Registry.StartMCP] with a wait for the first attempt. If that fails,
// it returns the error and leaves nothing running. ctx covers that attempt only, with
// any sign-in. If it has no deadline, the attempt gets a minute, besides the sign-in.
func (r *Registry) ConnectMCP(ctx context.Context, cfg MCPConfig, opts ...RegisterOption) (*MCPConn, error) {
	c := r.newMCPConn(cfg, opts)
	if err := c.conn.Open(ctx); err != nil {
		return nil, c.server.hostError(err)
	}
	r.conns.Add(&c.conn)
	return c, nil
}

// newMCPConn returns a connection that has not been started.
func (r *Registry) newMCPConn(cfg MCPConfig, opts []RegisterOption) *MCPConn {
	server := cfg.server()
	credentials := secrets.New(r.settings().rules, server)
	c := &MCPConn{registry: r, ceded: map[string]bool{}}
	c.server = mcpServer{name: cfg.Name, secrets: credentials, call: c.call}

	onError := cfg.OnError
	if onError == nil {
		onError = func(err error) { slog.Warn("toolreg: MCP", "error", err.Error()) }
	}
	c.opts = []RegisterOption{SkipInvalid(func(err error) { onError(c.server.skipped(asError(err))) })}
	if cfg.Name != "" {
		c.opts = append(c.opts, Prefix(cfg.Name+"_"))
	}
	c.opts = append(c.opts, opts...)

	c.conn = conn.Conn{
		Server:     server,
		Stderr:     cfg.Stderr,
		HTTPClient: cfg.HTTPClient,
		OAuth:      cfg.OAuth,
		Transport:  cfg.Transport,
		Prefix:     r.newRegistration(c.opts).prefix,
		Secrets:    credentials,
		OnTools:    c.follow,
		OnError:    func(err error) { onError(c.server.hostError(err)) },
	}
	if cfg.Client != nil {
		c.conn.Client = *cfg.Client
	}
	return c
}

// Close removes the tools that the connection still owns, fails the calls in
// flight, and ends the server: a process, with all that it started, is gone
// when Close returns. It may be called more than once, and from OnError.
//
// Close closes a process's input, and after 2 s sends SIGTERM and then SIGKILL to its
// process group, which includes the children of npx. A process that starts a group
// of its own escapes. Windows uses a job object.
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
		return c.server.hostError(err)
	}
	return nil
}

// call sends a call, and passes its progress on if the host listens.
func (c *MCPConn) call(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	caller := requestFrom(ctx)
	req := conn.Request{Params: params, Writes: caller == nil || caller.route.writes()}
	if ctx.Value(progressKey{}) != nil {
		req.OnProgress = func(p *mcp.ProgressNotificationParams) {
			message := c.server.secrets.InResults().Clean(p.Message)
			Report(ctx, Progress{Done: p.Progress, Total: p.Total, Message: message})
		}
	}
	return c.conn.Call(ctx, req)
}

// follow makes the registry hold the tools of a list, and returns a function that reports
// the skipped ones. It fails if the options of registration do not fit the first list.
func (c *MCPConn) follow(ctx context.Context, listed []*convert.Tool) (reportSkipped func(), err error) {
	c.registry.mu.RLock()
	last := c.listed
	c.registry.mu.RUnlock()
	if last != nil && reflect.DeepEqual(*last, listed) {
		return func() {}, nil
	}
	reg := c.registry.newRegistration(c.opts)
	if refusal := c.server.prepare(reg, listed); refusal != nil { // No tool survives it.
		if last == nil {
			return nil, refusal.Err
		}
		reg.skipped = append(reg.skipped, refusal)
	}
	if !c.swap(ctx, reg, listed) {
		return func() {}, nil
	}
	return reg.reportSkipped, nil
}

// swap replaces the connection's tools in one step, so no call finds them
// missing. It does not once ctx has ended, when there may be a newer list.
func (c *MCPConn) swap(ctx context.Context, reg *registration, listed []*convert.Tool) bool {
	r := c.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.closed || ctx.Err() != nil {
		return false
	}
	c.listed = &listed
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
