package convert

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
)

// A Shelf is the part of a server's tools that one owner keeps. It is not safe
// for concurrent use.
type Shelf struct {
	server  *mcp.Server
	handler mcp.ToolHandler
	tools   map[string]*mcp.Tool

	// A server without tools tells its clients that it never has any, and they
	// do not listen for changes. This one stands in, and is never listed.
	placeholder *mcp.Tool
}

// NewShelf returns an empty shelf whose tools are served by handler. refresh is
// called before the server lists or calls a tool, for as long as the server lives.
func NewShelf(server *mcp.Server, handler mcp.ToolHandler, refresh func()) *Shelf {
	s := &Shelf{server: server, handler: handler}
	placeholder := &mcp.Tool{Name: fmt.Sprintf("toolreg.%p", s), InputSchema: json.RawMessage(`{"type":"object"}`)}
	s.placeholder = placeholder
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "tools/list" || method == "tools/call" {
				refresh()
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

// A Refusal is a tool that the SDK will not serve.
type Refusal struct {
	Name   string
	Reason any
}

// Set makes tools the contents of the shelf, but for those that it returns.
// A tool that is as it was is left alone, so clients hear of real changes only.
func (s *Shelf) Set(tools []*mcp.Tool) (refused []Refusal) {
	next := make(map[string]*mcp.Tool, len(tools))
	for _, tool := range tools {
		if !reflect.DeepEqual(tool, s.tools[tool.Name]) {
			if caught := guard.Catch(func() { s.server.AddTool(tool, s.handler) }); caught != nil {
				refused = append(refused, Refusal{tool.Name, caught.Value})
				continue
			}
		}
		next[tool.Name] = tool
	}
	if name := s.placeholder.Name; len(next) == 0 {
		if next[name] = s.placeholder; s.tools[name] == nil {
			s.server.AddTool(s.placeholder, unknownTool)
		}
	}
	s.keep(next)
	return refused
}

// Clear takes all that the shelf holds off the server.
func (s *Shelf) Clear() { s.keep(nil) }

func (s *Shelf) keep(next map[string]*mcp.Tool) {
	var gone []string
	for name := range s.tools {
		if next[name] == nil {
			gone = append(gone, name)
		}
	}
	s.server.RemoveTools(gone...)
	s.tools = next
}

func unknownTool(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", req.Params.Name)}
}
