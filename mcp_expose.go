package toolreg

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// ExposeMCP serves the registry's tools on server, and follows the registry's
// changes until stop is called, which takes the tools off the server again.
// A tool of the server's own with the same name is replaced. Where two
// registries serve one name, the later holds it for as long as it serves it.
//
// Each call goes through the whole pipeline. A failure of any kind, from wrong
// arguments to a panic, comes back as a tool error that the model can read.
// An unknown name is a JSON-RPC error, but a tool that [WithSearch] hides can be called
// by name. [Effect] and [Idempotent] become hints, and [Report] becomes progress.
// [ErrNoEffect] and Meta are never sent.
//
// [Ask] is an elicitation where the client offers that. Any other pending call
// is a tool error, since a client must not approve itself. A struct's fields are the
// form's, and any other type is one field, "value". What a form cannot hold, such as a list,
// is asked for as JSON text. Declining fails the call, and so does an answer that breaks the
// schema. From revision 2026-07-28 on, the client calls again with its answers, so any
// replica can go on. Each such call is checked anew, with no approval and under its own scope.
//
// An output schema and structured content are sent only where they are objects,
// and never for a quarantined tool, since a client may show them to its model
// outside the envelope. A failure has no structured content. A result that loses its
// promised structure to [WithMaxDataBytes] is a tool error, which says that the tool ran.
//
// The TypeScript and Python clients validate results, so a served
// output schema leaves out what they read otherwise: format, a pattern with no equal in
// both languages, a fractional multipleOf, and the like. It then also loses not and if,
// and oneOf becomes anyOf. The registry still enforces the whole.
//
// Data that is not text, an image or audio goes as a resource, under attachment:/// if
// it has no URI. Progress whose Done does not exceed the last is not sent.
//
// A tool that the SDK will not serve, such as one with a bad x-mcp-header, is an
// [ErrInvalidSchema] and nothing is served. One that is registered later is
// left out and logged with slog.
func (r *Registry) ExposeMCP(server *mcp.Server) (stop func(), err error) {
	if server == nil {
		return func() {}, invalid(ErrInvalidTool, "", errors.New("the MCP server is nil; pass one from mcp.NewServer"))
	}
	x := &exposure{registry: r}
	x.mu.Lock() // The server may be running already.
	hidden := func(name string) bool { return r.settings().shown != nil && r.Contains(name) }
	x.served = convert.NewToolSet(server, r.serveMCP, x.refresh, hidden, callToolName)
	x.stale.Store(true)
	refused := x.update()
	x.mu.Unlock()

	if len(refused) > 0 {
		x.stop()
		return func() {}, refused[0]
	}
	return x.stop, nil
}

// An exposure keeps a server's tools the same as a registry's.
type exposure struct {
	registry *Registry
	stale    atomic.Bool // a registry has changed since the last update

	mu      sync.Mutex       // guards the fields below
	served  *convert.ToolSet // nil once stopped
	tools   map[exposedTool]*mcp.Tool
	refused map[string]bool
}

// An exposedTool is all that decides how a tool is listed.
type exposedTool struct {
	entry  *entry
	policy Sanitization
}

// watch has r wake x at each change, for as long as the server lives.
func (x *exposure) watch(r *Registry) {
	watcher := weak.Make(x)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watchers[watcher] {
		return
	}
	if r.watchers == nil {
		r.watchers = map[weak.Pointer[exposure]]bool{}
	}
	r.watchers[watcher] = true

	// A handler may lead from the registry to the server, so the cleanup must not keep the registry alive.
	runtime.AddCleanup(x, func(watched weak.Pointer[Registry]) {
		if r := watched.Value(); r != nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.watchers, watcher)
		}
	}, weak.Make(r))
}

// wake is called with a registry locked, and so leaves the work to a goroutine.
func (x *exposure) wake() {
	if !x.stale.Swap(true) {
		go x.refresh()
	}
}

// refresh updates the server, and logs the tools that it refuses.
func (x *exposure) refresh() {
	x.registry.conns.Freshen(context.Background()) // This may wait, and so comes before the lock.
	x.mu.Lock()
	refused := x.update()
	x.mu.Unlock()
	for _, err := range refused {
		slog.Warn("toolreg: MCP", "error", err.Error())
	}
}

// update makes the server list the registry's tools. It returns an error for each tool that has newly been refused.
func (x *exposure) update() (errs []*Error) {
	if x.served == nil || !x.stale.Swap(false) {
		return nil
	}
	x.watch(x.registry)
	s := x.registry.shownState()
	made := make(map[exposedTool]*mcp.Tool, len(s.entries))
	tools := make([]*mcp.Tool, len(s.entries))
	for i, e := range s.entries {
		for origin := range e.origins { // Their floors count too.
			x.watch(origin.registry)
		}
		key := exposedTool{e, e.policy(s.floor)}
		tools[i] = x.tools[key]
		if tools[i] == nil {
			tools[i] = mcpTool(e.shown(key.policy), key.policy)
		}
		made[key] = tools[i]
	}
	refused := map[string]bool{}
	for _, no := range x.served.Set(tools) {
		refused[no.Name] = true
		if !x.refused[no.Name] {
			errs = append(errs, invalid(ErrInvalidSchema, no.Name,
				fmt.Errorf("it cannot be served over MCP: %v; mend its schema, or expose a Subset without it", no.Reason)))
		}
	}
	x.tools = made
	x.refused = refused
	return errs
}

func (x *exposure) stop() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.stale.Store(true) // The flag now stays set, so wake starts no more goroutines.
	if x.served != nil {
		x.served.Clear()
		x.served = nil
		x.tools = nil
	}
}

// mcpTool returns a definition as a server lists it.
func mcpTool(def *Definition, policy Sanitization) *mcp.Tool {
	tool := &mcp.Tool{
		Name: def.Name, Description: def.Description, InputSchema: convert.ObjectSchema(def.InputSchema),
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint:    def.Effect == ReadOnly,
			DestructiveHint: new(def.Effect == Destructive), // An absent hint would mean true.
			IdempotentHint:  def.Idempotent,
		},
	}
	if schema := convert.OutputSchema(def.OutputSchema); schema != nil && !policy.wraps() {
		tool.OutputSchema = schema
	}
	return tool
}
