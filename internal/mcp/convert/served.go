package convert

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
)

// A ToolSet is the part of a server's tools that one owner keeps.
type ToolSet struct {
	server  *mcp.Server
	handler mcp.ToolHandler
	tools   map[string]*mcp.Tool
	sets    *sets

	// A server without tools tells its clients that it never has any, and they
	// do not listen for changes. This one stands in, and is never listed.
	placeholder *mcp.Tool
}

// sets are all that serve tools on one server, so that none removes another's.
type sets struct {
	sync.Mutex
	all []*ToolSet // the newest last
}

// The SDK's server has no room for more state, and must not be kept alive from here.
var (
	servers   = map[weak.Pointer[mcp.Server]]weak.Pointer[sets]{}
	serversMu sync.Mutex
)

func setsOf(server *mcp.Server) *sets {
	serversMu.Lock()
	defer serversMu.Unlock()
	key := weak.Make(server)
	shared := servers[key].Value()
	if shared == nil {
		shared = new(sets)
		servers[key] = weak.Make(shared)
		runtime.AddCleanup(server, func(key weak.Pointer[mcp.Server]) {
			serversMu.Lock()
			defer serversMu.Unlock()
			delete(servers, key)
		}, key)
	}
	return shared
}

// NewToolSet returns an empty set whose tools are served by handler. refresh is
// called before the server lists or calls a tool, for as long as the server lives.
// A call of a name that no set serves, and that hidden accepts, becomes one of
// the set's tool via, with that name and the arguments as its own.
func NewToolSet(server *mcp.Server, handler mcp.ToolHandler, refresh func(), hidden func(string) bool, via string) *ToolSet {
	s := &ToolSet{server: server, handler: handler, sets: setsOf(server)}
	placeholder := &mcp.Tool{Name: fmt.Sprintf("toolreg.%p", s), InputSchema: json.RawMessage(`{"type":"object"}`)}
	s.placeholder = placeholder
	s.sets.Lock()
	s.sets.all = append(s.sets.all, s)
	s.sets.Unlock()
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "tools/list" || method == "tools/call" {
				refresh()
			}
			if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil && hidden(call.Params.Name) && s.reaches(call.Params.Name, via) {
				outer, params := *call, *call.Params
				params.Arguments = JSON(map[string]any{"name": params.Name, "arguments": params.Arguments})
				params.Name = via
				outer.Params = &params
				req = &outer
			}
			res, err := next(ctx, method, req)
			if list, ok := res.(*mcp.ListToolsResult); ok && list != nil {
				if i := slices.Index(list.Tools, placeholder); i >= 0 {
					list.Tools = slices.Delete(list.Tools, i, i+1)
				}
			}
			return res, err
		}
	})
	return s
}

// reaches reports whether the set serves via, and no set serves name.
func (s *ToolSet) reaches(name, via string) bool {
	s.sets.Lock()
	defer s.sets.Unlock()
	return s.sets.holder(via, nil) == s && s.sets.holder(name, nil) == nil
}

// A Refusal is a tool that the SDK will not serve.
type Refusal struct {
	Name   string
	Reason any
}

// Set makes tools the contents of the set, but for those that it returns.
// A tool that is as it was is left alone, so clients hear of real changes only.
func (s *ToolSet) Set(tools []*mcp.Tool) (refused []Refusal) {
	s.sets.Lock()
	defer s.sets.Unlock()
	next := make(map[string]*mcp.Tool, len(tools))
	for _, tool := range tools {
		if holder := s.sets.holder(tool.Name, s); holder == s && !reflect.DeepEqual(tool, s.tools[tool.Name]) {
			if caught := guard.Catch(func() { s.server.AddTool(tool, s.handler) }); caught != nil {
				refused = append(refused, Refusal{tool.Name, caught.Value})
				continue
			}
		}
		next[tool.Name] = tool
	}
	if name := s.placeholder.Name; len(next) == 0 {
		next[name] = s.placeholder
		if s.tools[name] == nil {
			s.server.AddTool(s.placeholder, unknownTool)
		}
	}
	s.keep(next)
	return refused
}

// Clear takes all that the set holds off the server, for good.
func (s *ToolSet) Clear() {
	s.sets.Lock()
	defer s.sets.Unlock()
	s.keep(nil)
	s.sets.all = slices.DeleteFunc(s.sets.all, func(other *ToolSet) bool { return other == s })
}

// keep gives up the names that are not in next, each to the set that it was taken from.
func (s *ToolSet) keep(next map[string]*mcp.Tool) {
	var gone []string
	before := s.tools
	s.tools = next
	for name := range before {
		if next[name] != nil || s.sets.holder(name, s) != s {
			continue
		}
		if heir := s.sets.holder(name, nil); heir == nil || guard.Catch(func() { s.server.AddTool(heir.tools[name], heir.handler) }) != nil {
			gone = append(gone, name)
		}
	}
	s.server.RemoveTools(gone...)
}

// holder returns the newest set that has a tool of the name or is the claimant.
func (ss *sets) holder(name string, claimant *ToolSet) *ToolSet {
	for _, s := range slices.Backward(ss.all) {
		if s == claimant || s.tools[name] != nil {
			return s
		}
	}
	return nil
}

func unknownTool(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", req.Params.Name)}
}

// ProgressSender returns a function that tells a client of one call's progress.
// The protocol wants each value to exceed the last, so it drops any other.
func ProgressSender(ctx context.Context, session *mcp.ServerSession, token any) func(done, total float64, message string) {
	var mu sync.Mutex // held while sending, which keeps the order
	last := math.Inf(-1)
	return func(done, total float64, message string) {
		mu.Lock()
		defer mu.Unlock()
		if done > last && !math.IsInf(done, 1) {
			last = done
			// A client that misses progress still gets the result.
			_ = session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: done, Total: total, Message: message})
		}
	}
}
