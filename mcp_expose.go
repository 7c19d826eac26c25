package toolreg

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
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
//
// An output schema and structured content are sent only where they are objects,
// and never for a quarantined tool, since a client may show them to its model
// outside the envelope.
//
// A tool that the SDK will not serve, such as one with a bad x-mcp-header, is an
// [ErrInvalidSchema] and nothing is served. One that is registered later is
// left out and logged with slog.
func (r *Registry) ExposeMCP(server *mcp.Server) (stop func(), err error) {
	if server == nil {
		return func() {}, invalid(ErrInvalidTool, "", errors.New("the MCP server is nil; pass one from mcp.NewServer"))
	}
	x := &exposure{registry: r}
	x.mu.Lock() // the server may be running already
	x.served = convert.NewToolSet(server, r.serveMCP, x.refresh)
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

	mu      sync.Mutex
	served  *convert.ToolSet // nil once stopped
	tools   map[exposedTool]*mcp.Tool
	refused map[string]bool
}

type exposedTool struct {
	*entry
	policy Sanitization
}

// watch has r wake x at each change, for as long as the server lives.
func (x *exposure) watch(r *Registry) {
	watcher := weak.Make(x)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.watchers[watcher] {
		watchers := map[weak.Pointer[exposure]]bool{watcher: true}
		for other := range r.watchers {
			if other.Value() != nil {
				watchers[other] = true
			}
		}
		r.watchers = watchers
	}
}

// wake is called with a registry locked, and so leaves the work to a goroutine.
func (x *exposure) wake() {
	if !x.stale.Swap(true) {
		go x.refresh()
	}
}

func (x *exposure) refresh() {
	x.registry.conns.Freshen(context.Background()) // which may wait, and so comes before the lock
	x.mu.Lock()
	refused := x.update()
	x.mu.Unlock()
	for _, err := range refused {
		slog.Warn("toolreg: MCP", "error", err.Error())
	}
}

// update returns an error for each tool that has newly been refused.
func (x *exposure) update() (errs []*Error) {
	if x.served == nil || !x.stale.Swap(false) {
		return nil
	}
	x.watch(x.registry)
	s := x.registry.snapshot()
	made, tools := make(map[exposedTool]*mcp.Tool, len(s.entries)), make([]*mcp.Tool, len(s.entries))
	for i, e := range s.entries {
		for origin := range e.origins { // their floors count too
			x.watch(origin.registry)
		}
		key := exposedTool{e, e.policy(s.floor)}
		if tools[i] = x.tools[key]; tools[i] == nil {
			tools[i] = mcpTool(e.shown(key.policy), key.policy)
		}
		made[key] = tools[i]
	}
	refused := map[string]bool{}
	for _, no := range x.served.Set(tools) {
		if refused[no.Name] = true; !x.refused[no.Name] {
			errs = append(errs, invalid(ErrInvalidSchema, no.Name,
				fmt.Errorf("it cannot be served over MCP: %v; mend its schema, or expose a Subset without it", no.Reason)))
		}
	}
	x.tools, x.refused = made, refused
	return errs
}

func (x *exposure) stop() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.stale.Store(true); x.served != nil { // and so it stays, which wakes it no more
		x.served.Clear()
		x.served, x.tools = nil, nil
	}
}

func mcpTool(def *Definition, policy Sanitization) *mcp.Tool {
	tool := &mcp.Tool{
		Name: def.Name, Description: def.Description, InputSchema: convert.ObjectSchema(def.InputSchema),
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint:    def.Effect == ReadOnly,
			DestructiveHint: new(def.Effect == Destructive), // absent would mean true
			IdempotentHint:  def.Idempotent,
		},
	}
	if schema := convert.OutputSchema(def.OutputSchema); schema != nil && !policy.wraps() {
		tool.OutputSchema = schema
	}
	return tool
}

func (r *Registry) serveMCP(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	callCtx := ctx
	if token := req.Params.GetProgressToken(); token != nil {
		send := convert.ProgressSender(ctx, req.Session, token)
		callCtx = OnProgress(ctx, func(_ Call, p Progress) { send(p.Done, p.Total, p.Message) })
	}
	res := r.Dispatch(callCtx, Call{Name: req.Params.Name, Args: string(req.Params.Arguments)})
	out := &mcp.CallToolResult{Content: convert.Blocks(res.Content), IsError: res.Err != nil}
	// Clients hold even a failure's structured content to the output schema.
	if res.Err == nil && !res.Sanitization.wraps() && convert.IsObject(res.Structured) {
		out.StructuredContent = res.Structured
	}
	return out, nil
}
