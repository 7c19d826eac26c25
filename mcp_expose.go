package toolreg

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// ExposeMCP serves the registry's tools on server, and follows the registry's
// changes until stop is called, which takes the tools off the server again.
// A tool of the server's own with the same name is replaced. Where two
// registries serve one name, the later holds it for as long as it serves it.
//
// Each call goes through the whole pipeline. A failure of any kind, from wrong
// arguments to a panic, comes back as a tool error that the model can read.
// [Ask] is an elicitation where the client offers that. Any other pending call
// is a tool error too, since a client must not approve itself.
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
	call, offered := Call{Name: req.Params.Name, Args: string(req.Params.Arguments)}, convert.OffersForms(req)
	asked, reply := lastInquiry(req, call)
	for {
		res := r.answerInquiry(callCtx, call, asked, reply)
		p := res.Pending
		if p == nil || p.state.Waits != forInput || !offered {
			return mcpResult(res), nil
		}
		asked = inquiry{inquiryKey(call), p.state.Inputs, p.Schema}
		form := convert.Form(p.Reason, p.Schema)
		if req.ProtocolVersion() >= convert.Stateless { // the client calls again with its answer
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{inquiryID: form}, RequestState: string(convert.JSON(asked))}, nil
		}
		var err error
		if reply, err = req.Session.Elicit(ctx, form); err != nil {
			return mcpResult(res), nil
		}
	}
}

func mcpResult(res Result) *mcp.CallToolResult {
	out := &mcp.CallToolResult{Content: convert.Blocks(res.Content), IsError: res.Err != nil}
	if res.Pending != nil {
		out.Content = append(out.Content, &mcp.TextContent{Text: "\nIt cannot be answered or resumed from this client."})
	}
	// Clients hold even a failure's structured content to the output schema.
	if res.Err == nil && !res.Sanitization.wraps() && convert.IsObject(res.Structured) {
		out.StructuredContent = res.Structured
	}
	return out
}

// An inquiry is what a call has asked of its client so far. The client may hold
// and edit it, so it is no Pending: it has only answers, which are the client's
// to give anyway, and which Ask checks at each run.
type inquiry struct {
	Call   string          `json:"call"`   // a digest, so that answers do not stray to another call
	Inputs []input         `json:"inputs"` // the last is awaited
	Schema json.RawMessage `json:"schema"` // of that one, to read its form by
}

const inquiryID = "input"

func inquiryKey(call Call) string {
	return journal.Digest("inquiry", call.Name, journal.CanonicalText(call.Args))
}

// lastInquiry returns the answer that a request brings, if it brings one, and what that answers.
func lastInquiry(req *mcp.CallToolRequest, call Call) (asked inquiry, _ *mcp.ElicitResult) {
	reply, _ := req.Params.InputResponses[inquiryID].(*mcp.ElicitResult)
	if reply == nil || json.Unmarshal([]byte(req.Params.RequestState), &asked) != nil || asked.Call != inquiryKey(call) || len(asked.Inputs) == 0 {
		return inquiry{}, nil
	}
	return asked, reply
}

// answerInquiry dispatches a call, with the answers to its questions if there is a reply.
func (r *Registry) answerInquiry(ctx context.Context, call Call, asked inquiry, reply *mcp.ElicitResult) Result {
	if reply == nil {
		return r.Dispatch(ctx, call)
	}
	// The Pending is new: it has no approval, and the scope of this request.
	p := &Pending{ID: rand.Text(), Call: call, state: pauseState{Version: 1, Waits: forInput, Inputs: asked.Inputs}}
	last := len(asked.Inputs) - 1
	value, err := convert.Filled(asked.Schema, reply.Content)
	switch asked.Inputs[last].Value = jsontree.Text(value); {
	case reply.Action != "accept":
		p.Deny("the user did not answer the tool's question")
	case err != nil:
		p.Complete(Output{}, &Error{Kind: ErrInvalidArgs, Message: "invalid input: " + err.Error()})
	}
	var ds [1]*dispatch
	r.lookUp(ctx, []Call{call}, ds[:])
	d := ds[0]
	d.first.context.Context = ctx
	p.state.Scope, _ = d.scope() // the run reports a failure
	d.earlier = &Result{Pending: p}
	var res outgoing
	d.run(ctx, &res)

	// Ask asks anew for an answer that it cannot take, and a client might give the same for ever.
	if again := res.Pending; again != nil && len(again.state.Inputs) == last+1 && again.state.Inputs[last].Question == asked.Inputs[last].Question && again.state.Waits == forInput {
		again.Complete(Output{}, cmp.Or(again.Provide(value), error(&Error{Kind: ErrInvalidArgs, Message: "invalid input"})))
		return r.Resume(ctx, []Result{res.Result})[0]
	}
	return res.Result
}
