package toolreg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/config"
	"github.com/toolreg/toolreg/internal/mcp/conn"
	"github.com/toolreg/toolreg/internal/mcp/convert"
	"github.com/toolreg/toolreg/internal/mcp/process"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// mcpTimeout bounds a call to an MCP tool where neither tool nor registry does.
const mcpTimeout = 5 * time.Minute

// RegisterMCP adds the tools that a session lists now, on every page, and
// returns how many it added. Like [Registry.Register] it is all or nothing.
// ctx covers the listing only, and the session stays the caller's to close.
//
// Each tool is [Destructive] unless [TrustHints] or an [Effect] says otherwise,
// and gets five minutes unless it or the registry has a timeout. For progress,
// list changes, reconnection and lists that the SDK misreads, use [Registry.ConnectMCP].
func (r *Registry) RegisterMCP(ctx context.Context, session *mcp.ClientSession, opts ...RegisterOption) (int, error) {
	if session == nil {
		return 0, invalid(ErrInvalidTool, "", errors.New("the MCP session is nil; pass the one that Client.Connect returned"))
	}
	server := &mcpServer{convert.Speaker{Private: r.settings().filter()}, session.CallTool}
	listed, err := guard.Run(ctx, func() (convert.Listing, error) { return convert.List(ctx, session) })
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return 0, server.unreachable(err)
	}
	reg := r.newRegistration(opts)
	if err := server.prepare(reg, listed.Tools); err != nil {
		return 0, err
	}
	return r.commit(reg)
}

// TrustHints takes an MCP server at its word: its annotations decide each
// tool's [Effect] and whether it is idempotent, and so what runs together, what
// [Approve] asks about and what [Retry] reruns. An Effect option overrides them.
func TrustHints() RegisterOption {
	return registerOption(func(r *registration) { r.trustHints = true })
}

// An mcpServer is the far end of some MCP tools.
type mcpServer struct {
	convert.Speaker
	call func(context.Context, *mcp.CallToolParams) (*mcp.CallToolResult, error)
}

// prepare makes an entry for each listed tool, as for a local one.
func (s *mcpServer) prepare(reg *registration, listed []*mcp.Tool) *Error {
	var tools []Tool
	for _, t := range listed {
		if flaw := convert.Flaw(t); flaw != nil {
			reg.skipped = append(reg.skipped, invalid(ErrInvalidTool, t.Name, flaw))
			continue
		}
		def := Definition{
			Name: t.Name, Description: t.Description, Effect: Destructive,
			InputSchema: convert.JSON(t.InputSchema), OutputSchema: convert.JSON(t.OutputSchema),
		}
		if hints := t.Annotations; hints != nil && reg.trustHints {
			def.Idempotent = hints.IdempotentHint
			if hints.ReadOnlyHint {
				def.Effect = ReadOnly
			} else if hints.DestructiveHint != nil && !*hints.DestructiveHint {
				def.Effect = Mutating
			}
		}
		tools = append(tools, Raw(def, func(ctx context.Context, args json.RawMessage) (Output, error) {
			guard.Reserve(guard.CodecStack)                                             // for the SDK's JSON codec
			res, err := s.call(ctx, &mcp.CallToolParams{Name: t.Name, Arguments: args}) // as text, so no integer is rounded
			if err != nil {
				return Output{}, s.failure(ctx, err)
			}
			return s.output(ctx, res, def.OutputSchema != nil)
		}))
	}
	err := reg.prepare(tools)
	for _, e := range reg.entries {
		e.fallbackTimeout = mcpTimeout
	}
	return err
}

// output returns a result, with the text of a failed one as its error's message.
func (s *mcpServer) output(ctx context.Context, res *mcp.CallToolResult, hasSchema bool) (Output, error) {
	if res.NeedsInput() {
		return Output{}, &Error{Kind: ErrToolFailed, Message: convert.NoInput}
	}
	if err := convert.CheckComplete(res); err != nil {
		return Output{}, mayHaveRun(ctx, &Error{Kind: ErrInvalidOutput, Message: s.Private.Clean(err.Error())})
	}
	read, err := convert.Read[Part](res, hasSchema, s.Private.Rules)
	if err != nil {
		return Output{}, invalidOutput("cannot be read", err)
	}
	out := Output{Content: read.Content, Structured: read.Structured, Meta: read.Meta}
	if !res.IsError {
		return out, nil
	}
	if read.Complaint != "" { // or Structured would seem to stand alone, and the model would read the same twice
		out.mark = &mark{policy: Sanitization{level: levelNone}, quiet: true}
	}
	return out, &Error{Kind: ErrToolFailed, Message: cmp.Or(read.Complaint, "the tool failed")}
}

// failure returns the error of a call that has no result.
func (s *mcpServer) failure(ctx context.Context, err error) *Error {
	fault, message := s.ForModel(err)
	e := &Error{Kind: ErrUnavailable, Message: message, Err: s.ForHost(err)}
	e.notRun = fault.NotRun()
	switch fault {
	case convert.Refused, convert.TurnedAway:
		e.Kind = ErrToolFailed
	case convert.Unreadable:
		e.Kind = ErrInvalidOutput
	case convert.Unsent:
		e.Kind = s.unreachable(err).Kind
	case convert.Lost:
		return mayHaveRun(ctx, e)
	}
	return e
}

func mayHaveRun(ctx context.Context, e *Error) *Error {
	if v := visitFrom(ctx); v != nil {
		return v.unfinished(e)
	}
	return e
}

// unreachable returns the host's error for a fault outside any call.
func (s *mcpServer) unreachable(err error) *Error {
	kind := ErrUnavailable
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		kind = ErrTimeout
	case errors.Is(err, context.Canceled):
		kind = ErrCanceled
	}
	return invalid(kind, "", s.ForHost(err))
}

// An MCPConfig says how to reach an MCP server. Exactly one of Command, URL and
// Transport is set.
//
// Values in Env, Headers and the URL that may be credentials are redacted from
// errors, the server's own included. To keep one out of successful results too,
// give it to [WithSecrets].
type MCPConfig struct {
	// Name names the server in errors. If it is set, Name + "_" is the default [Prefix].
	Name string

	// Command is a program to run as a child process, without a shell.
	Command string
	Args    []string
	// Env is the child's environment, with a few harmless variables such as PATH
	// and HOME. It inherits no others.
	Env map[string]string
	Dir string
	// Stderr, if set, gets the child's standard error as it is, not redacted.
	Stderr io.Writer

	// URL is a server that speaks streamable HTTP.
	URL string
	// Headers are sent to the URL's origin, and to no other.
	Headers map[string]string
	// HTTPClient should have no Timeout, which would cut streams short.
	HTTPClient *http.Client
	// SSE selects the older HTTP+SSE transport.
	SSE bool

	// Transport returns any other transport, such as one with OAuth. It is called
	// for each attempt to connect, with a context that ends when that connection does.
	Transport func(context.Context) (mcp.Transport, error)

	// IncludeTools, unless it is nil, names the only tools to take, and ExcludeTools
	// those never to take. They hold the server's own names, or "*" for all.
	IncludeTools, ExcludeTools []string

	// Client sets handlers for elicitation, sampling and the like. Those for
	// progress and list changes run beside the registry's own.
	Client *mcp.ClientOptions
	// OnError gets an [*Error] for each skipped tool and each fault in the
	// background, with secrets redacted from its text. It may be called
	// concurrently. The default logs with slog.
	OnError func(error)
}

// LoadMCPConfig reads the servers, sorted by name, from a configuration file of
// Claude Desktop, Claude Code, Cursor, Gemini CLI, VS Code or Windsurf. It expands
// their variables and leaves out the disabled ones. It starts nothing, but the file
// names programs to run: connect only to servers from a file that you trust.
//
// A server that cannot be honoured, such as one that needs an unset variable or
// a sandbox, is left out and named in the error, and the others are still returned.
func LoadMCPConfig(path string) ([]MCPConfig, error) {
	servers, err := config.Load(path)
	var configs []MCPConfig
	for _, s := range servers {
		configs = append(configs, MCPConfig{
			Name: s.Name, Command: s.Command, Args: s.Args, Env: s.Env, Dir: s.Dir,
			URL: s.URL, Headers: s.Headers, SSE: s.SSE, IncludeTools: s.IncludeTools, ExcludeTools: s.ExcludeTools,
		})
	}
	if err != nil {
		err = fmt.Errorf("toolreg: %s: %w", path, err)
	}
	return configs, err
}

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

	// Under the registry's lock.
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
		return nil, invalid(ErrInvalidTool, "", c.server.ForHost(err))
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

	c.conn = conn.Conn{
		Target: target, Filter: c.server.Private, OnTools: c.follow,
		Include: slices.Clone(cfg.IncludeTools), Exclude: slices.Clone(cfg.ExcludeTools),
		OnError: func(err error) { onError(c.server.unreachable(err)) },
	}
	if cfg.Client != nil {
		c.conn.Client = *cfg.Client
	}
	if err := c.conn.Open(ctx); err != nil {
		return nil, c.server.unreachable(err)
	}
	if c.opened.Store(true); c.refusal.Load() != nil {
		_ = c.Close() // the refusal is what the caller has to know
		return nil, c.refusal.Load()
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
	err := c.server.prepare(reg, listed) // which no tool survives, since it is the options that are at fault
	if c.refusal.Store(err); err != nil && c.opened.Load() {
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
	_, _ = r.commitLocked(reg) // duplicates are skipped too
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
	if c.owned = map[string]*entry{}; len(r.entries) != before {
		r.changed()
	}
}

// skipped returns the error of a skipped tool, with a text that is safe to log.
func (c *MCPConn) skipped(e *Error) *Error {
	clean := c.server.Private.Clean
	e.Tool, e.Message = scrub.Clip(clean(e.Tool), maxNameBytes), clean("skipped, of "+c.server.Label()+": "+e.Message)
	return e
}
