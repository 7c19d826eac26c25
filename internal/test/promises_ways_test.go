package test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A wayIn is one way from a model to the tools of a registry.
type wayIn struct {
	shown func() any // the definitions that the model is given
	// send returns the text that the model reads for each call.
	send func(context.Context, ...toolreg.Call) []string
}

// textsOf returns what the model reads of results, which must be those of the calls, in order.
func textsOf(t *testing.T, calls []toolreg.Call, results []toolreg.Result) (texts []string) {
	require.Len(t, results, len(calls))
	for i, res := range results {
		require.Equal(t, calls[i].ID, res.CallID)
		texts = append(texts, res.Text())
	}
	return texts
}

func byBatch(t *testing.T, r *toolreg.Registry, mode toolreg.BatchMode) wayIn {
	return wayIn{
		shown: func() any { return r.Definitions() },
		send: func(ctx context.Context, calls ...toolreg.Call) []string {
			return textsOf(t, calls, r.DispatchBatch(ctx, calls, mode))
		},
	}
}

func oneByOne(shown func() any, send func(context.Context, toolreg.Call) string) wayIn {
	return wayIn{shown, func(ctx context.Context, calls ...toolreg.Call) (texts []string) {
		for _, call := range calls {
			texts = append(texts, send(ctx, call))
		}
		return texts
	}}
}

func byBinding(t *testing.T, b *toolreg.Binding) wayIn {
	return wayIn{
		shown: func() any { return b.Tools() },
		send: func(ctx context.Context, calls ...toolreg.Call) (texts []string) {
			messages, err := b.Run(ctx, chatFormat.reply(calls...), toolreg.ParallelReads)
			require.NoError(t, err)
			for _, answer := range chatFormat.answers(t, messages, calls...) {
				texts = append(texts, answer.Text)
			}
			return texts
		},
	}
}

func byResume(t *testing.T, r *toolreg.Registry) wayIn {
	asking := r.Subset(nil, toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"*"}}))
	return wayIn{
		shown: func() any { return asking.Definitions() },
		send: func(ctx context.Context, calls ...toolreg.Call) []string {
			results := throughJSON(t, asking.DispatchBatch(ctx, calls, toolreg.ParallelReads))
			for _, res := range results {
				if res.Pending != nil {
					res.Pending.Approve()
				}
			}
			return textsOf(t, calls, asking.Resume(ctx, results))
		},
	}
}

func byCallTool(t *testing.T, r *toolreg.Registry) wayIn {
	searching := r.Subset(nil, toolreg.WithSearch(nil))
	return wayIn{
		shown: func() any { return testkit.SendTo(searching, "search_tools", `{"query":"job"}`).Text() },
		send: func(ctx context.Context, calls ...toolreg.Call) []string {
			var relayed []toolreg.Call
			for _, call := range calls {
				relayed = append(relayed, toolreg.Call{ID: call.ID, Name: "call_tool", Args: fmt.Sprintf(`{"name":%q,"arguments":%s}`, call.Name, call.Args)})
			}
			return byBatch(t, searching, toolreg.ParallelReads).send(ctx, relayed...)
		},
	}
}

// byExposeMCP serves each call under the sender's context, as a server's middleware may.
func byExposeMCP(t *testing.T, r *toolreg.Registry) wayIn {
	var sender atomic.Pointer[context.Context]
	server := testkit.MCPExposing(t, r)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "tools/call" {
				ctx = *sender.Load()
			}
			return next(ctx, method, req)
		}
	})
	session := testkit.MCPSession(t, server, nil)
	return oneByOne(
		func() any { return testkit.Must(session.ListTools(t.Context(), nil)).Tools },
		func(ctx context.Context, call toolreg.Call) string {
			sender.Store(&ctx)
			res, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: call.Name, Arguments: json.RawMessage(call.Args)})
			require.NoError(t, err)
			var texts []string
			for _, block := range res.Content {
				texts = append(texts, block.(*mcp.TextContent).Text)
			}
			return strings.Join(texts, "\n")
		})
}

// waysIn opens each way into a registry.
var waysIn = map[string]func(*testing.T, *toolreg.Registry) wayIn{
	"Dispatch": func(_ *testing.T, r *toolreg.Registry) wayIn {
		return oneByOne(func() any { return r.Definitions() }, func(ctx context.Context, call toolreg.Call) string { return r.Dispatch(ctx, call).Text() })
	},
	"Get": func(_ *testing.T, r *toolreg.Registry) wayIn {
		tool, _ := r.Get("t")
		return oneByOne(func() any { return tool.Definition() }, func(ctx context.Context, call toolreg.Call) string {
			out, _ := tool.Call(ctx, json.RawMessage(call.Args))
			return out.Text()
		})
	},
	"an ordered batch": func(t *testing.T, r *toolreg.Registry) wayIn { return byBatch(t, r, toolreg.ParallelReads) },
	"a parallel batch": func(t *testing.T, r *toolreg.Registry) wayIn { return byBatch(t, r, toolreg.ParallelAllowDestructive) },
	"a subset":         func(t *testing.T, r *toolreg.Registry) wayIn { return byBatch(t, r.Subset(nil), toolreg.ParallelReads) },
	"a nested registry": func(t *testing.T, r *toolreg.Registry) wayIn {
		return byBatch(t, testkit.Holding(t, r), toolreg.ParallelReads)
	},
	"a binding":        func(t *testing.T, r *toolreg.Registry) wayIn { return byBinding(t, r.For(toolreg.OpenAIChat)) },
	"a strict binding": func(t *testing.T, r *toolreg.Registry) wayIn { return byBinding(t, r.For(toolreg.OpenAIChatStrict)) },
	"Resume":           byResume,
	"call_tool":        byCallTool,
	"ExposeMCP":        byExposeMCP,
}
