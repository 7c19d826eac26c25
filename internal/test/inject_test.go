package test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func injecting(property string, value any) toolreg.ToolOption {
	return toolreg.Inject(property, func(context.Context) (any, error) { return value, nil })
}

type injectWrapper struct{ toolreg.Tool }

type injectArgs struct {
	Tenant string `json:"tenant" jsonschema:"minLength=2,default=none"`
	Limit  int    `json:"limit" jsonschema:"default=3"`
}

func injectTool(opts ...toolreg.ToolOption) toolreg.Tool {
	return toolreg.Func("t", "", func(_ context.Context, in injectArgs) (toolreg.Output, error) {
		return toolreg.Output{Meta: map[string]any{"args": fmt.Sprint(in)}}, nil
	}, opts...)
}

func TestOnlyTheHandlerSeesAnInjectedValue(t *testing.T) {
	var seen strings.Builder
	watch := func(ctx context.Context, inv toolreg.Invocation, next func(context.Context) (toolreg.Output, error)) (toolreg.Output, error) {
		call, _ := toolreg.CallFrom(ctx)
		fmt.Fprintln(&seen, "middleware", inv.Call, call)
		return next(ctx)
	}
	opts := []toolreg.Option{toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"t"}}), toolreg.WithObserver(
		func(ctx context.Context, inv toolreg.Invocation) (context.Context, func(toolreg.Result)) {
			fmt.Fprintln(&seen, inv.Call)
			return ctx, nil
		})}
	inject, use := injecting("tenant", "acme"), toolreg.Use(watch)
	for name, r := range map[string]*toolreg.Registry{
		"Func":         testkit.Holding(t, injectTool(inject, use), opts...),
		"Register":     toolreg.New(opts...).MustRegister(injectTool(), inject, use),
		"both":         toolreg.New(opts...).MustRegister(injectTool(inject, use), inject, use),
		"wrapped":      testkit.Holding(t, injectWrapper{injectWrapper{injectTool(inject, use)}}, opts...),
		"on a wrapper": toolreg.New(opts...).MustRegister(injectWrapper{injectTool(use)}, inject),
		"inner":        testkit.Holding(t, testkit.Holding(t, injectTool(inject, use)), opts...),
		"outer":        toolreg.New().MustRegister(testkit.Holding(t, injectTool(use), opts...), inject),
	} {
		seen.Reset()
		assert.NotContains(t, string(testkit.DefinitionOf(t, r, "t").InputSchema), "tenant", name)
		assert.Equal(t, `{}`, testkit.Must(r.Check(t.Context(), toolreg.Call{Name: "t"})).Args)
		results := []toolreg.Result{testkit.Send(r, "")}
		assert.NotContains(t, results[0].Pending.Call.Args, "tenant", name)
		results[0].Pending.Approve()
		assert.Equal(t, "{acme 3}", echoed(t, r.Resume(t.Context(), results)[0]), name)
		assert.NotContains(t, seen.String(), "acme", name)
		assert.Equal(t, 1, strings.Count(seen.String(), "middleware"), name)
	}

	// A wrapper with a definition of its own sheds nothing, and nor does a direct call.
	tool := injectTool(inject, use)
	assert.NotContains(t, string(tool.Definition().InputSchema), "tenant")
	seen.Reset()
	r := testkit.Holding(t, toolreg.Raw(toolreg.Definition{Name: "t"}, tool.Call))
	assert.Equal(t, "{acme 3}", echoed(t, testkit.Send(r, "")))
	testkit.Failure(t, testkit.Send(r, `{"tenant":"evil"}`).Err, toolreg.ErrInvalidArgs)
	assert.Equal(t, "{acme 3}", testkit.Must(tool.Call(t.Context(), nil)).Meta["args"])
	assert.Equal(t, 2, strings.Count(seen.String(), "middleware"))
}

func TestUseRunsInsideTheRegistrysMiddleware(t *testing.T) {
	tag := func(name string) toolreg.Middleware {
		return func(ctx context.Context, _ toolreg.Invocation, next func(context.Context) (toolreg.Output, error)) (toolreg.Output, error) {
			out, err := next(ctx)
			return toolreg.Text(name + "(" + out.Text() + ")"), err
		}
	}
	reset := toolreg.Edit(func(d *toolreg.Definition) { *d = toolreg.Definition{Name: d.Name} })
	r := toolreg.New(toolreg.WithMiddleware(tag("r"))).MustRegister(testkit.Returning("other", "", nil)).
		MustRegister(testkit.Returning("t", "", nil, toolreg.Use(tag("c"), nil, tag("d"))), toolreg.Use(tag("a")), reset, toolreg.Use(tag("b")))
	assert.Equal(t, "r(a(b(c(d()))))", testkit.Send(r.Subset(nil), "").Text())
	assert.Equal(t, "r()", testkit.SendTo(r, "other", "").Text())
}

func TestAValueThatCannotBeInjectedStopsTheCall(t *testing.T) {
	for _, value := range []func(context.Context) (any, error){
		func(context.Context) (any, error) { return nil, io.EOF },
		func(context.Context) (any, error) { panic("boom") },
		func(context.Context) (any, error) { return []string{"private"}, nil },
		func(context.Context) (any, error) { return json.RawMessage(`"private`), nil },
		func(context.Context) (any, error) { return "p", nil },
	} {
		res := testkit.Send(testkit.Holding(t, injectTool(toolreg.Inject("tenant", value))), "")
		e := testkit.Failure(t, res.Err, toolreg.ErrToolFailed)
		assert.False(t, res.Ran || e.InDoubt)
		assert.NotContains(t, res.Text()+errors.Unwrap(e).Error(), "private")
	}
}

func TestInjectRemovesAPropertyOrRefuses(t *testing.T) {
	r := toolreg.New().MustRegister([]toolreg.Tool{testkit.Echo("other", `{}`), testkit.Echo("t", `{"required":["tenant"],
		"properties":{"tenant":{"$ref":"#/$defs/org"},"n":{"$ref":"#/$defs/id"}},
		"$defs":{"org":{"properties":{"id":{"$ref":"#/$defs/id"},"plan":{"$ref":"#/$defs/plan"}}},"plan":{},"id":{}}}`)}, injecting("tenant", map[string]int64{"id": 1<<53 + 1}))
	assert.Equal(t, `{"type":"object","properties":{"n":{"$ref":"#/$defs/id"}},"$defs":{"id":{}}}`, string(testkit.DefinitionOf(t, r, "t").InputSchema))
	assert.Equal(t, `{"n":1.10,"tenant":{"id":9007199254740993}}`, echoed(t, testkit.Send(r, `{"n":1.10}`)))
	assert.Equal(t, `{}`, echoed(t, testkit.SendTo(r, "other", "")))

	const has = `"properties":{"tenant":{},"n":{}}`
	for schema, want := range map[string]string{
		`{"properties":{"tenants":{}}}`:                                   "left to the model",
		`{"properties":{"tennant":{}}}`:                                   "no tool has",
		`{"properties":{"Tenant":{}}}`:                                    "spells it",
		`{"allOf":[{` + has + `}]}`:                                       "/allOf/0/properties",
		`{"$ref":"#/$defs/a","$defs":{"a":{` + has + `}}}`:                "/$defs/a/properties",
		`{` + has + `,"dependentRequired":{"n":["tenant"]}}`:              "dependentRequired",
		`{` + has + `,"anyOf":[{"required":["tenant"]},{}]}`:              "/anyOf/0/required",
		`{` + has + `,"minProperties":2}`:                                 "minProperties",
		`{"properties":{"tenant":{},"n":{"$ref":"#"}}}`:                   "reference",
		`{"properties":{"tenant":{},"n":{"$ref":"#/properties/tenant"}}}`: "reference",
	} {
		assert.Contains(t, testkit.Rejected(t, testkit.Echo("t", schema), toolreg.ErrInvalidTool, injecting("tenant", 1)).Message, want)
	}
	testkit.Rejected(t, injectWrapper{injectTool(injecting("tenat", 1))}, toolreg.ErrInvalidTool, toolreg.SkipInvalid(nil))
	testkit.Rejected(t, injectTool(injecting("tenant", 1)), toolreg.ErrInvalidTool, injecting("tenant", 2))
	testkit.Rejected(t, injectTool(toolreg.Inject("tenant", nil)), toolreg.ErrInvalidTool)
}

func TestAModelCannotSetAnInjectedProperty(t *testing.T) {
	t.Parallel()
	const name = "task key" // which Anthropic would be shown under an alias, and which has letters that fold
	keys := []string{name, "TASK KEY", "Task Key", "taſk \u212Aey", `task\u0020key`, propertyAlias(t, name), "n", "arguments"}
	type path func(*toolreg.Registry, string) toolreg.Result
	paths := []path{
		testkit.Send,
		func(r *toolreg.Registry, args string) toolreg.Result { return testkit.Send(r.Subset(nil), args) },
		func(r *toolreg.Registry, args string) toolreg.Result {
			return testkit.Send(toolreg.New().MustRegister(r, toolreg.Edit(func(d *toolreg.Definition) { d.InputSchema = nil })), args)
		},
		func(r *toolreg.Registry, args string) toolreg.Result {
			return testkit.SendTo(r.Subset(nil, toolreg.WithSearch(nil)), "call_tool", `{"name":"t","arguments":`+quoteJSON(args)+`}`)
		},
		func(r *toolreg.Registry, args string) toolreg.Result {
			return r.For(toolreg.AnthropicStrict).DispatchBatch(t.Context(), []toolreg.Call{{Name: "t", Args: args}}, 0)[0]
		},
		func(r *toolreg.Registry, args string) toolreg.Result {
			r = r.Subset(nil, toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"t"}}))
			res := testkit.Send(r, "")
			res.Pending.Call.Args = args
			res.Pending.Approve()
			return r.Resume(t.Context(), []toolreg.Result{res})[0]
		},
		func(r *toolreg.Registry, args string) toolreg.Result {
			return testkit.Send(testkit.MCPRegistered(t, testkit.MCPExposing(t, r), toolreg.Edit(func(d *toolreg.Definition) { d.InputSchema = nil })), args)
		},
	}
	ran := 0
	testkit.Property(t, func(rt *rapid.T) {
		for range 5 {
			rest := rapid.SampledFrom([]string{``, `,"additionalProperties":false`, `,"patternProperties":{"":{"type":["string","object"]}}`}).Draw(rt, "rest")
			r := toolreg.New().MustRegister(toolreg.Raw(toolreg.Definition{Name: "t", InputSchema: []byte(`{"properties":{"n":{},"` + name + `":{}}` + rest + `}`)},
				func(_ context.Context, args json.RawMessage) (toolreg.Output, error) {
					return toolreg.Text(string(args)), nil
				}), injecting(name, "host"))
			var members []string
			for _, key := range rapid.SliceOfN(rapid.SampledFrom(keys), 0, 3).Draw(rt, "keys") {
				members = append(members, `"`+key+`":`+rapid.SampledFrom([]string{`"model"`, `null`, `{"` + name + `":"model"}`}).Draw(rt, "value"))
			}
			object := "{" + strings.Join(members, ",") + "}"
			args := rapid.SampledFrom([]string{
				object, "```json\n" + object + "\n```", quoteJSON(object), strings.ReplaceAll(object, `"`, `'`), "{}" + object, `{"parameters":` + object + `}`,
			}).Draw(rt, "args")
			res := paths[rapid.IntRange(0, len(paths)-1).Draw(rt, "path")](r, args)
			if res.Err != nil {
				continue
			}
			ran++
			var set []string
			for _, m := range testkit.Must(jsontree.Parse(res.Content[0].Text)).Members {
				if strings.EqualFold(m.Name, name) {
					set = append(set, m.Value.Text)
				}
			}
			require.Equal(rt, []string{"host"}, set)
		}
	})
	assert.Greater(t, ran, 50)
}

func TestInjectWorksOnPublishedTools(t *testing.T) {
	testkit.Sweep(t)
	tried, worked := 0, 0
	for _, tool := range testkit.Share(testkit.MCPTools(t)) {
		schema, _ := jsontree.Parse(string(tool.InputSchema))
		for _, name := range schema.Get("required").Elements() {
			if schema.Get("properties").Get(name.Text).Get("type").Str() != "string" {
				continue
			}
			tried++
			r := toolreg.New()
			if _, err := r.Register(testkit.Echo("t", tool.InputSchema), injecting(name.Text, "x")); err != nil {
				t.Log(tool.Name, err)
				break
			}
			worked++
			shown := testkit.Must(jsontree.Parse(string(testkit.DefinitionOf(t, r, "t").InputSchema)))
			require.Nil(t, shown.Get("properties").Get(name.Text))
			testkit.Refused(t, testkit.Send(r, `{`+quoteJSON(name.Text)+`:"x"}`))
			break
		}
	}
	t.Logf("%d of %d", worked, tried)
	assert.GreaterOrEqual(t, 100*worked, 99*tried)
}

type injectToken string

func (*injectToken) UnmarshalText(text []byte) error { return fmt.Errorf("bad token %q", text) }

func TestAWrapperCanNeitherSetNorLeakAnInjectedValue(t *testing.T) {
	tool := injectTool(injecting("tenant", "acme"))
	def := tool.Definition()
	def.InputSchema = []byte(`{"properties":{"input":{}}}`)
	r := testkit.Holding(t, toolreg.Raw(def, func(ctx context.Context, args json.RawMessage) (toolreg.Output, error) {
		return tool.Call(ctx, testkit.Must(jsontree.Parse(string(args))).Get("input").Append(nil))
	}))
	for _, input := range []string{`{}`, `{"tenant":"evil"}`, `{"TENANT":"evil"}`} {
		assert.Equal(t, "{acme 3}", echoed(t, testkit.Send(r, `{"input":`+input+`}`)))
	}

	res := testkit.Send(testkit.Holding(t, injectWrapper{testkit.Taking[struct{ T injectToken }](injecting("T", "private"))}), "")
	assert.NotContains(t, res.Text()+errors.Unwrap(testkit.Failure(t, res.Err, toolreg.ErrToolFailed)).Error(), "private")
}

func TestInjectFollowsAnMCPServersList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := mcp.NewServer(testkit.MCPPeer, nil)
		offer := func(name, property string) {
			mcpHandle(server, &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object","properties":{"` + property + `":{"type":"string"}}}`)},
				func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					return mcpText(string(req.Params.Arguments)), nil
				})
		}
		offer("t", "tenant")
		var faults atomic.Int32
		cfg := toolreg.MCPConfig{Transport: testkit.MCPInMemory(server), OnError: func(error) { faults.Add(1) }}
		r := toolreg.New(toolreg.WithPermissions(toolreg.Permissions{Deny: []string{"drop*"}}))
		_, err := r.ConnectMCP(t.Context(), cfg, injecting("tenat", "acme"))
		testkit.Failure(t, err, toolreg.ErrInvalidTool)
		mcpConnect(t, r, cfg, injecting("tenant", "acme"))

		offer("later", "tenant")
		offer("drop_all", "other")
		mcpSettle()
		assert.Equal(t, []string{"later", "t"}, testkit.Names(r))
		assert.Equal(t, `{"tenant":"acme"}`, testkit.SendTo(r, "later", "").Text())
		testkit.Refused(t, testkit.SendTo(r, "later", `{"tenant":"evil"}`))
		assert.Zero(t, faults.Load())

		server.RemoveTools("later")
		offer("t", "org") // the server has renamed it, and the model must not get it
		mcpSettle()
		assert.True(t, r.IsEmpty())
		assert.NotZero(t, faults.Load())
	})
}
