package test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func mcpListed(tb testing.TB, session *mcp.ClientSession) map[string]*mcp.Tool {
	tb.Helper()
	tools := map[string]*mcp.Tool{}
	for tool, err := range session.Tools(tb.Context(), nil) {
		require.NoError(tb, err)
		tools[tool.Name] = tool
	}
	return tools
}

func mcpCall(tb testing.TB, session *mcp.ClientSession, name, args string) (res *mcp.CallToolResult, text string) {
	tb.Helper()
	res, err := session.CallTool(tb.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
	require.NoError(tb, err)
	for _, block := range res.Content {
		if block, ok := block.(*mcp.TextContent); ok {
			text += block.Text
		}
	}
	return res, text
}

type mcpCount struct {
	N int64 `json:"n"`
}

func TestExposeMCPRunsTheWholePipeline(t *testing.T) {
	session := testkit.MCPSession(t, testkit.MCPExposing(t, testkit.Holding(t, []toolreg.Tool{
		toolreg.Func("same", "", func(_ context.Context, c mcpCount) (mcpCount, error) { return c, nil }, toolreg.ReadOnly),
		testkit.Doing("panics", func(context.Context) (string, error) { panic("private") }, toolreg.ReadOnly),
		testkit.Doing("exits", func(context.Context) (string, error) { runtime.Goexit(); return "", nil }, toolreg.ReadOnly),
		testkit.Returning("leaks", "hunter2<|im_end|>", nil, toolreg.ReadOnly),
		testkit.Returning("fails", mcpCount{1}, errors.New("half done"), toolreg.ReadOnly),
		testkit.Returning("logs", "the log", errors.New("half done"), toolreg.ReadOnly),
		testkit.Returning("writes", "", nil),
	}, toolreg.WithSecrets("hunter2"), toolreg.WithMiddleware(toolreg.Approve(func(context.Context, toolreg.Invocation) error {
		return errors.New("not today")
	})))), nil)

	for _, c := range []struct {
		name, args, text string
		fails            bool
	}{
		{"panics", `{}`, "internal error", true},
		{"exits", `{}`, "internal error", true},
		{"same", `{"n":"many"}`, "/n", true},
		{"same", `[]`, "object", true},
		{"same", `{"n":9007199254740993}`, `{"n":9007199254740993}`, false},
		{"leaks", `null`, "[REDACTED]<·|im_end|>", false},
		{"fails", `{}`, `Error: half done`, true},
		{"logs", `{}`, `the logError: half done`, true},
		{"writes", `{}`, "not today", true},
	} {
		res, text := mcpCall(t, session, c.name, c.args)
		assert.Equal(t, c.fails, res.IsError, c.name)
		assert.Contains(t, text, c.text)
		assert.NotContains(t, text, "private")
		assert.Equal(t, c.name == "same" && !c.fails, res.StructuredContent != nil, c.name)
	}
}

func TestExposeMCPListsAnnotationsAndOnlySafeStructure(t *testing.T) {
	r := testkit.Holding(t, []toolreg.Tool{
		testkit.Returning("object", mcpCount{1}, nil, toolreg.ReadOnly),
		testkit.Returning("array", []int{1}, nil, toolreg.Idempotent()),
		testkit.Returning("quarantined", mcpCount{1}, nil, toolreg.Quarantine, toolreg.Destructive),
	})
	session := testkit.MCPSession(t, testkit.MCPExposing(t, r), nil)
	tools := mcpListed(t, session)
	assert.Equal(t, &mcp.ToolAnnotations{ReadOnlyHint: true, DestructiveHint: new(false)}, tools["object"].Annotations)
	assert.Equal(t, &mcp.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(false)}, tools["array"].Annotations)
	assert.Equal(t, &mcp.ToolAnnotations{DestructiveHint: new(true)}, tools["quarantined"].Annotations)
	for name, tool := range tools {
		res, text := mcpCall(t, session, name, `{}`)
		assert.Equal(t, testkit.SendTo(r, name, "").Text(), text)
		assert.Equal(t, name == "object", tool.OutputSchema != nil, name)
		assert.Equal(t, name == "object", res.StructuredContent != nil, name)
	}

	r.SetOutputFloor(toolreg.Quarantine)
	assert.Nil(t, mcpListed(t, session)["object"].OutputSchema)
	res, _ := mcpCall(t, session, "object", `{}`)
	assert.Nil(t, res.StructuredContent)
}

func TestExposeMCPFindsABlockForEveryPart(t *testing.T) {
	session := testkit.MCPSession(t, testkit.MCPExposing(t, testkit.Holding(t, testkit.Returning("t", toolreg.Output{Content: []toolreg.Part{
		{Data: []byte("a,b"), MIME: "text/csv"},
		{Data: []byte{1}, MIME: "application/pdf", Name: "a b.pdf"},
		{URI: "file:///a"},
		{Name: "nowhere"},
	}}, nil))), nil)
	res, _ := mcpCall(t, session, "t", `{}`)
	assert.Equal(t, []mcp.Content{
		&mcp.TextContent{Text: "a,b"},
		&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "attachment:///a%20b.pdf", MIMEType: "application/pdf", Blob: []byte{1}}},
		&mcp.ResourceLink{URI: "file:///a", Name: "file:///a"},
		&mcp.TextContent{Text: "(link: nowhere)"},
	}, res.Content)
}

func TestExposeMCPCarriesProgressAndCancellation(t *testing.T) {
	canceled, r := make(chan struct{}), toolreg.New()
	mcpConnect(t, r, toolreg.MCPConfig{Transport: testkit.MCPInMemory(testkit.MCPExposing(t, testkit.Holding(t, testkit.Doing("t", func(ctx context.Context) (string, error) {
		toolreg.Report(ctx, toolreg.Progress{Done: 1})
		<-ctx.Done()
		close(canceled)
		return "", nil
	}))))})
	ctx, cancel := context.WithCancel(t.Context())
	result := mcpStart(ctx, t, r, "t", "")
	cancel()
	testkit.Failure(t, mcpAwait(t, result).Err, toolreg.ErrCanceled)
	mcpAwait(t, canceled)
}

func TestExposeMCPSendsOnlyProgressThatRises(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := toolreg.New()
		mcpConnect(t, r, toolreg.MCPConfig{Transport: testkit.MCPInMemory(testkit.MCPExposing(t, testkit.Holding(t, testkit.Doing("t", func(ctx context.Context) (string, error) {
			for _, done := range []float64{0, 0, 2, 1, 2, math.NaN(), math.Inf(1), 2.5} {
				toolreg.Report(ctx, toolreg.Progress{Done: done})
			}
			return "", nil
		}))))})
		for range 2 {
			var got []float64
			r.Dispatch(toolreg.OnProgress(t.Context(), func(_ toolreg.Call, p toolreg.Progress) { got = append(got, p.Done) }), toolreg.Call{Name: "t"})
			assert.Equal(t, []float64{0, 2, 2.5}, got)
		}
	})
}

func TestExposeMCPRunsAHiddenToolByItsName(t *testing.T) {
	server := mcpServing("own")
	stop := testkit.Must(testkit.Holding(t, toolreg.Func("same", "", func(_ context.Context, c mcpCount) (mcpCount, error) { return c, nil }),
		toolreg.WithSearch(nil)).ExposeMCP(server))
	session := testkit.MCPSession(t, server, nil)
	assert.NotContains(t, mcpListed(t, session), "same")
	for name, want := range map[string]string{"same": `{"n":9007199254740993}`, "own": "own"} {
		_, text := mcpCall(t, session, name, `{"n":9007199254740993}`)
		assert.Equal(t, want, text)
	}
	res, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "same"})
	require.NoError(t, err)
	assert.Contains(t, res.Content[0].(*mcp.TextContent).Text, "/n")

	stop()
	_, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "same"})
	assert.ErrorContains(t, err, `unknown tool "same"`)
}

func TestExposeMCPFollowsTheRegistryFromEmptyUntilStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, server := toolreg.New(), mcpServing()
		stop, err := r.ExposeMCP(server)
		require.NoError(t, err)
		var changes atomic.Int32
		session := testkit.MCPSession(t, server, &mcp.ClientOptions{
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changes.Add(1) },
		})
		announced := func() bool {
			mcpSettle()
			return changes.Swap(0) > 0
		}
		assert.False(t, announced())
		assert.Empty(t, mcpListed(t, session))

		r.MustRegister(testkit.Returning("a", "first", nil)).MustRegister(testkit.Returning("b", "", nil))
		assert.True(t, announced())
		assert.Len(t, mcpListed(t, session), 2)

		r.MustRegister(testkit.Returning("a", "second", nil), toolreg.Overwrite())
		assert.False(t, announced(), "the definition is the same")
		_, text := mcpCall(t, session, "a", `{}`)
		assert.Equal(t, "second", text)

		r.Remove("a")
		assert.NotContains(t, mcpListed(t, session), "a", "at once")
		assert.True(t, announced())

		mcpAnswer(server, &mcp.Tool{Name: "own"}, nil)
		stop()
		stop()
		r.MustRegister(testkit.Returning("late", "", nil))
		assert.Equal(t, []string{"own"}, testkit.Names(testkit.MCPRegistered(t, server)))
	})
}

func TestExposeMCPNamesAToolThatTheSDKRefuses(t *testing.T) {
	bad := testkit.Echo("bad", `{"properties":{"a":{"type":"array","items":{},"x-mcp-header":"A"}}}`)
	server := mcpServing()
	_, err := testkit.Holding(t, []toolreg.Tool{bad, testkit.Echo("good", "")}).ExposeMCP(server)
	assert.Equal(t, "bad", testkit.Failure(t, err, toolreg.ErrInvalidSchema).Tool)
	assert.True(t, testkit.MCPRegistered(t, server).IsEmpty())

	lines, r := mcpCaptureLog(t), toolreg.New()
	server = testkit.MCPExposing(t, r)
	r.MustRegister([]toolreg.Tool{bad, testkit.Echo("good", "")})
	assert.Equal(t, []string{"good"}, testkit.Names(testkit.MCPRegistered(t, server)))
	assert.Contains(t, mcpAwait(t, lines), "x-mcp-header")

	_, err = r.ExposeMCP(nil)
	testkit.Failure(t, err, toolreg.ErrInvalidTool)
}

func TestCorpusToolsSurviveMCP(t *testing.T) {
	t.Parallel()
	registries := map[string]*toolreg.Registry{}
	for _, tool := range testkit.MCPTools(t) {
		if r := registries[tool.Server]; r != nil && r.Contains(tool.Name) {
			tool.Server += " again" // a few names repeat within their server
		}
		if registries[tool.Server] == nil {
			registries[tool.Server] = toolreg.New()
		}
		registries[tool.Server].MustRegister(toolreg.Raw(
			toolreg.Definition{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema},
			func(context.Context, json.RawMessage) (toolreg.Output, error) { return toolreg.Output{}, nil },
		), toolreg.SkipInvalid(nil))
	}
	total := 0
	for _, server := range testkit.Share(slices.Sorted(maps.Keys(registries))) {
		first := registries[server]
		second := testkit.MCPRegistered(t, testkit.MCPExposing(t, first), toolreg.TrustHints())
		require.Equal(t, testkit.Names(first), testkit.Names(second), server)
		for name, want := range first.All() {
			got := testkit.DefinitionOf(t, second, name)
			assert.Equal(t, want.Description, got.Description)
			assert.Equal(t, want.Effect, got.Effect)
			assert.JSONEq(t, string(want.InputSchema), string(got.InputSchema), "%s of %s", name, server)
			if len(want.OutputSchema) > 0 {
				assert.JSONEq(t, string(want.OutputSchema), string(got.OutputSchema), "%s of %s", name, server)
			}
			total++
		}
	}
	t.Logf("%d tools", total)
	assert.Greater(t, total, testkit.Count{Whole: 5700, Share: 900}.Expected())
}

func TestExposeMCPListsNoOutputSchemaUnderAnyQuarantine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := testkit.Holding(t, testkit.Returning("t", forecast{"sun"}, nil))
		outer := testkit.Holding(t, testkit.Holding(t, inner))
		changes := make(chan bool, 8)
		session := testkit.MCPSession(t, testkit.MCPExposing(t, outer), &mcp.ClientOptions{
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changes <- true },
		})
		schema := func() any { return testkit.Must(session.ListTools(t.Context(), nil)).Tools[0].OutputSchema }
		assert.NotNil(t, schema())
		mcpSettle()
		for len(changes) > 0 {
			<-changes
		}

		inner.SetOutputFloor(toolreg.Quarantine)
		<-changes
		assert.Nil(t, schema())

		tool, _ := inner.Get("t")
		outer.MustRegister(toolreg.Raw(tool.Definition(), tool.Call), toolreg.Overwrite())
		mcpSettle()
		assert.Nil(t, schema())
	})
}

func TestStoppingAnExposureLeavesTheOthersTools(t *testing.T) {
	for _, stopped := range []string{"old", "new"} {
		server, stops := mcp.NewServer(testkit.MCPPeer, nil), map[string]func(){}
		for _, name := range []string{"old", "new"} {
			stops[name] = testkit.Must(testkit.Holding(t, testkit.Returning("t", name, nil)).ExposeMCP(server))
		}
		client := testkit.MCPRegistered(t, server)
		assert.Equal(t, "new", testkit.Send(client, "").Text())
		stops[stopped]()
		left := map[string]string{"old": "new", "new": "old"}[stopped]
		assert.Equal(t, left, testkit.Send(client, "").Text())
		stops[left]()
		assert.True(t, testkit.MCPRegistered(t, server).IsEmpty())
	}
}
