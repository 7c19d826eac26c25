package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"charm.land/fantasy"
	"github.com/cloudwego/eino/components/tool/utils"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg"
)

type (
	// A call is what is timed: from the arguments' text to the result's.
	call func(context.Context) (string, error)
	// A binder puts arguments in the form that its library takes, off the clock.
	binder func(args string) call
)

type contender struct {
	name, path string
	bind       binder
}

// contenders returns the baseline, and then all that are compared with it.
func contenders[In any](w workload, handle func(In) summary) ([]contender, error) {
	var all []contender
	for _, c := range []struct {
		name, path string
		setUp      func(workload, func(In) summary) (binder, error)
	}{
		{"baseline", "`encoding/json.Unmarshal`, the handler, `Marshal`", baseline[In]},
		{"toolreg Func", "`Dispatch` on a default registry, then `Result.Text`", toolregFunc[In]},
		{"toolreg Raw", "the same, with the whole baseline as its handler", toolregRaw[In]},
		{"santhosh + encoding/json", "`UnmarshalJSON` and `Validate`, then the baseline", santhosh[In]},
		{"go-sdk", "the server's method handler for a typed tool: no transport, JSON-RPC or output schema", goSDK[In]},
		{"mcp-go", "`HandleMessage` with `WithInputSchemaValidation`: no transport, but it parses the JSON-RPC request", mcpGo[In]},
		{"fantasy", "`AgentTool.Run`, without the agent loop and its check of top-level required keys", fantasyTool[In]},
		{"eino", "`InvokableRun` of an `InferTool`, without the `ToolsNode`; it decodes with sonic", einoTool[In]},
	} {
		bind, err := c.setUp(w, handle)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
		all = append(all, contender{c.name, c.path, bind})
	}
	return all, nil
}

func roundTrip[In any](args []byte, handle func(In) summary) (string, error) {
	var in In
	if err := json.Unmarshal(args, &in); err != nil {
		return "", err
	}
	text, err := json.Marshal(handle(in))
	return string(text), err
}

func baseline[In any](_ workload, handle func(In) summary) (binder, error) {
	return func(args string) call {
		data := []byte(args)
		return func(context.Context) (string, error) { return roundTrip(data, handle) }
	}, nil
}

func funcTool[In any](name string, handle func(In) summary) toolreg.Tool {
	return toolreg.Func(name, "", func(_ context.Context, in In) (summary, error) { return handle(in), nil })
}

func toolregFunc[In any](w workload, handle func(In) summary) (binder, error) {
	return dispatcher(w, funcTool(w.ID, handle))
}

func toolregRaw[In any](w workload, handle func(In) summary) (binder, error) {
	def := toolreg.Definition{Name: w.ID, InputSchema: w.Schema}
	return dispatcher(w, toolreg.Raw(def, func(_ context.Context, args json.RawMessage) (toolreg.Output, error) {
		text, err := roundTrip(args, handle)
		return toolreg.Text(text), err
	}))
}

func dispatcher(w workload, t toolreg.Tool) (binder, error) {
	registry := toolreg.New()
	if _, err := registry.Register(t); err != nil {
		return nil, err
	}
	return func(args string) call {
		return func(ctx context.Context) (string, error) {
			res := registry.Dispatch(ctx, toolreg.Call{ID: "1", Name: w.ID, Args: args})
			return res.Text(), res.Err
		}
	}, nil
}

func santhosh[In any](w workload, handle func(In) summary) (binder, error) {
	const url = "urn:bench:schema"
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(w.Schema))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(url, doc); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(url)
	if err != nil {
		return nil, err
	}
	return func(args string) call {
		data := []byte(args)
		return func(context.Context) (string, error) {
			value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
			if err != nil {
				return "", err
			}
			if err := schema.Validate(value); err != nil {
				return "", err
			}
			return roundTrip(data, handle)
		}
	}, nil
}

func goSDK[In any](w workload, handle func(In) summary) (binder, error) {
	server := mcp.NewServer(&mcp.Implementation{Name: "bench", Version: "1"}, nil)
	// With a result of type any it skips validating the output, which nobody else does here.
	mcp.AddTool(server, &mcp.Tool{Name: w.ID, InputSchema: w.Schema},
		func(_ context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
			return nil, handle(in), nil
		})
	// Middleware is the only way to the handler that validates, short of a transport.
	var receive mcp.MethodHandler
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		receive = next
		return next
	})
	// A request needs a session, which leads to the server even once it is closed.
	transport, _ := mcp.NewInMemoryTransports()
	session, err := server.Connect(context.Background(), transport, nil)
	if err != nil {
		return nil, err
	}
	return func(args string) call {
		request := &mcp.CallToolRequest{Session: session, Params: &mcp.CallToolParamsRaw{Name: w.ID, Arguments: json.RawMessage(args)}}
		return func(ctx context.Context) (string, error) {
			reply, err := receive(ctx, "tools/call", request)
			if err != nil {
				return "", err
			}
			res := reply.(*mcp.CallToolResult)
			return answer(res.Content[0].(*mcp.TextContent).Text, res.IsError)
		}
	}, session.Close()
}

func mcpGo[In any](w workload, handle func(In) summary) (binder, error) {
	server := mcpgoserver.NewMCPServer("bench", "1", mcpgoserver.WithInputSchemaValidation())
	server.AddTool(mcpgo.NewToolWithRawSchema(w.ID, "", w.Schema),
		mcpgo.NewStructuredToolHandler(func(_ context.Context, _ mcpgo.CallToolRequest, in In) (summary, error) {
			return handle(in), nil
		}))
	return func(args string) call {
		// The tool's own handler does not validate; only the server does.
		request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, w.ID, args)
		return func(ctx context.Context) (string, error) {
			reply := server.HandleMessage(ctx, request)
			response, ok := reply.(mcpgo.JSONRPCResponse)
			if !ok {
				return "", fmt.Errorf("%+v", reply)
			}
			res := response.Result.(*mcpgo.CallToolResult)
			return answer(res.Content[0].(mcpgo.TextContent).Text, res.IsError)
		}
	}, nil
}

func fantasyTool[In any](w workload, handle func(In) summary) (binder, error) {
	t := fantasy.NewAgentTool(w.ID, "", func(_ context.Context, in In, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
		text, err := json.Marshal(handle(in))
		return fantasy.NewTextResponse(string(text)), err
	})
	return func(args string) call {
		return func(ctx context.Context) (string, error) {
			res, err := t.Run(ctx, fantasy.ToolCall{ID: "1", Name: w.ID, Input: args})
			if err != nil {
				return "", err
			}
			return answer(res.Content, res.IsError)
		}
	}, nil
}

func einoTool[In any](w workload, handle func(In) summary) (binder, error) {
	t, err := utils.InferTool(w.ID, "", func(_ context.Context, in In) (summary, error) { return handle(in), nil })
	if err != nil {
		return nil, err
	}
	return func(args string) call {
		return func(ctx context.Context) (string, error) { return t.InvokableRun(ctx, args) }
	}, nil
}

func answer(text string, isError bool) (string, error) {
	if isError {
		return "", errors.New(text)
	}
	return text, nil
}
