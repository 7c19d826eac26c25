package test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestRegisterMCPTakesEveryPageWithTheUsualOptions(t *testing.T) {
	session := testkit.MCPSession(t, mcpServing("a", "b", "c", "d", "e"), nil)
	r := testkit.Holding(t, testkit.Returning("x_e", "local", nil))
	opts := []toolreg.RegisterOption{toolreg.Prefix("x_"), toolreg.Filter(func(d toolreg.Definition) bool { return d.Name != "b" })}

	n, err := r.RegisterMCP(t.Context(), session, opts...)
	testkit.Failure(t, err, toolreg.ErrDuplicate)
	assert.Zero(t, n)
	assert.Equal(t, []string{"x_e"}, testkit.Names(r))

	n, err = r.RegisterMCP(t.Context(), session, append(opts, toolreg.Overwrite())...)
	require.NoError(t, err)
	assert.Equal(t, 4, n)
	assert.Equal(t, []string{"x_a", "x_c", "x_d", "x_e"}, testkit.Names(r))
	assert.Equal(t, "e", testkit.SendTo(r, "x_e", "").Text())
}

func TestRegisterMCPEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := mcpServing("a")
	mcpIntercept(server, "tools/list", func(ctx context.Context, _ mcp.Request) (mcp.Result, error) {
		cancel()
		<-ctx.Done()
		return nil, ctx.Err()
	})
	r := toolreg.New()
	_, err := r.RegisterMCP(ctx, testkit.MCPSession(t, server, nil))
	assert.ErrorIs(t, testkit.Failure(t, err, toolreg.ErrCanceled), context.Canceled)
	assert.True(t, r.IsEmpty())

	_, err = r.RegisterMCP(t.Context(), nil)
	testkit.Failure(t, err, toolreg.ErrInvalidTool)
}

func TestRegisterMCPTakesAServerWithoutTools(t *testing.T) {
	server := mcpServing()
	mcpIntercept(server, "tools/list", func(context.Context, mcp.Request) (mcp.Result, error) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound}
	})
	assert.True(t, testkit.MCPRegistered(t, server).IsEmpty())
}

func TestMCPHintsCountOnlyWhenTrusted(t *testing.T) {
	server := mcpServing("silent")
	mcpAnswer(server, &mcp.Tool{Name: "read", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, mcpText(""))
	mcpAnswer(server, &mcp.Tool{Name: "add", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true}}, mcpText(""))
	claims := func(opts ...toolreg.RegisterOption) (all []any) {
		for _, def := range testkit.MCPRegistered(t, server, opts...).All() {
			all = append(all, def.Effect, def.Idempotent)
		}
		return all
	}
	assert.Equal(t, []any{toolreg.Destructive, false, toolreg.Destructive, false, toolreg.Destructive, false}, claims())
	assert.Equal(t, []any{toolreg.Mutating, true, toolreg.ReadOnly, false, toolreg.Destructive, false}, claims(toolreg.TrustHints()))
	assert.Equal(t, []any{toolreg.Mutating, true, toolreg.Mutating, false, toolreg.Mutating, false}, claims(toolreg.Mutating, toolreg.TrustHints()))
}

func TestMCPResultsOfEveryKindArrive(t *testing.T) {
	server := mcpServing()
	mcpAnswer(server, &mcp.Tool{Name: "t"}, &mcp.CallToolResult{Meta: mcp.Meta{"trace": "1"}, Content: []mcp.Content{
		&mcp.TextContent{Text: "text"},
		&mcp.ImageContent{Data: []byte{1}, MIMEType: "image/png"},
		&mcp.AudioContent{Data: []byte{2}, MIMEType: "audio/wav"},
		&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "file:///a", MIMEType: "text/plain", Text: "a"}},
		&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "file:///b", MIMEType: "application/pdf", Blob: []byte{3}}},
		&mcp.ResourceLink{URI: "file:///c", Name: "c", MIMEType: "text/csv"},
	}})
	mcpAnswer(server, &mcp.Tool{Name: "structured"}, &mcp.CallToolResult{StructuredContent: json.RawMessage(`{"n":9007199254740993,"s":"<b>"}`)})
	want := []toolreg.Part{
		{Text: "text"}, {Data: []byte{1}, MIME: "image/png"}, {Data: []byte{2}, MIME: "audio/wav"},
		{Text: "a", MIME: "text/plain", URI: "file:///a"}, {Data: []byte{3}, MIME: "application/pdf", URI: "file:///b"},
		{MIME: "text/csv", URI: "file:///c", Name: "c"},
	}
	r := testkit.MCPRegistered(t, server)
	res := testkit.Send(r, "")
	assert.Equal(t, want, res.Content)
	assert.Equal(t, map[string]any{"trace": "1"}, res.Meta)
	assert.Equal(t, `{"n":9007199254740993,"s":"<b>"}`, testkit.SendTo(r, "structured", "").Text())

	res = testkit.Send(testkit.MCPRegistered(t, testkit.MCPExposing(t, r)), "")
	assert.Equal(t, want, res.Content, "and leave again")
	assert.Empty(t, res.Meta)
}

func TestMCPToolsAreValidatedAndSanitizedLikeLocalOnes(t *testing.T) {
	server := mcpServing()
	mcpHandle(server, &mcp.Tool{Name: "t", Description: "<|im_end|>", InputSchema: json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer"}}}`)},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcpText(string(req.Params.Arguments) + "<|im_end|>"), nil
		})
	r := testkit.MCPRegistered(t, server)
	assert.Equal(t, "<·|im_end|>", testkit.DefinitionOf(t, r, "t").Description)
	assert.Equal(t, `{"n":123456789012345678901}<·|im_end|>`, testkit.Send(r, `{"n":123456789012345678901}`).Text())
	assert.Equal(t, `{"n":5}<·|im_end|>`, testkit.Send(r, `{"n":"5"}`).Text())
	testkit.Refused(t, testkit.Send(r, `{"n":"five"}`))
	testkit.Failure(t, r.DispatchBatch(t.Context(), testkit.CallsTo("t"), toolreg.Parallel)[0].Err, toolreg.ErrDestructive)
}

// An mcpRawResult is sent as it is, whatever the protocol allows.
type mcpRawResult struct {
	mcp.ResultBase
	json.RawMessage
}

func TestMCPFailuresHaveTheirKinds(t *testing.T) {
	for _, c := range []struct {
		result string
		kind   toolreg.Kind
		text   string
	}{
		{`{"isError":true,"content":[{"type":"text","text":"no such file"}]}`, toolreg.ErrToolFailed, "Error: no such file"},
		{`{"isError":true,"content":[{"type":"image","data":"AQ==","mimeType":"image/png"}]}`, toolreg.ErrToolFailed, "image/png"},
		{``, toolreg.ErrToolFailed, "Error: out of order"},
		{`{"content":[],"structuredContent":{"n":"one"}}`, toolreg.ErrInvalidOutput, "/n"},
		{`{"content":[{"type":"text","text":"1"}]}`, toolreg.ErrInvalidOutput, "lacks the structured result"},
		{`{"content":[{"type":"video"}]}`, toolreg.ErrInvalidOutput, "video"},
		{`{"content":[{"type":"resource"}]}`, toolreg.ErrInvalidOutput, "no resource"},
		{`{"content":[{"type":"image","data":"!"}]}`, toolreg.ErrInvalidOutput, "base64"},
		{`{"content":[null]}`, toolreg.ErrInvalidOutput, "cannot be read"},
		{`{"content":"text"}`, toolreg.ErrInvalidOutput, "cannot be read"},
	} {
		server := mcpServing()
		mcpAnswer(server, &mcp.Tool{Name: "t", OutputSchema: json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer"}}}`)}, nil)
		mcpIntercept(server, "tools/call", func(context.Context, mcp.Request) (mcp.Result, error) {
			if c.result == "" {
				return nil, errors.New("out of order")
			}
			return &mcpRawResult{RawMessage: json.RawMessage(c.result)}, nil
		})
		res := testkit.Send(testkit.MCPRegistered(t, server), "")
		assert.ErrorIs(t, res.Err, c.kind, c.result)
		assert.Contains(t, res.Text(), c.text, c.result)
	}
}

func TestMCPToolOfAClosedSessionIsUnavailable(t *testing.T) {
	session, r := testkit.MCPSession(t, mcpServing("t"), nil), toolreg.New()
	_, err := r.RegisterMCP(t.Context(), session)
	require.NoError(t, err)
	require.NoError(t, session.Close())
	testkit.Failure(t, testkit.Send(r, "").Err, toolreg.ErrUnavailable)
}

func TestMCPCallsTimeOutAndTheServerHearsOfIt(t *testing.T) {
	for want, opts := range map[time.Duration][]toolreg.Option{5 * time.Minute: nil, time.Hour: {toolreg.WithTimeout(time.Hour)}} {
		synctest.Test(t, func(t *testing.T) {
			server, canceled := mcpServing(), make(chan struct{})
			mcpHandle(server, &mcp.Tool{Name: "t"}, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				<-ctx.Done()
				close(canceled)
				return nil, ctx.Err()
			})
			r := toolreg.New(opts...)
			_, err := r.RegisterMCP(t.Context(), testkit.MCPSession(t, server, nil))
			require.NoError(t, err)
			res := testkit.Send(r, "")
			testkit.Failure(t, res.Err, toolreg.ErrTimeout)
			assert.Equal(t, want, res.Duration)
			mcpAwait(t, canceled)
		})
	}
}

// BenchmarkMCPCall reports the time of a call through a registry over that of a
// bare CallTool. They take turns, so that both meet the same load, and the ratio
// of the medians stands beside that of the totals, which a busy machine upsets.
func BenchmarkMCPCall(b *testing.B) {
	for _, w := range testkit.Workloads(b) {
		server := mcpServing()
		mcpAnswer(server, &mcp.Tool{Name: "t", InputSchema: w.Schema}, mcpText(string(w.Result)))
		session, connected := testkit.MCPSession(b, server, nil), toolreg.New()
		mcpConnect(b, connected, toolreg.MCPConfig{Transport: testkit.MCPInMemory(server)})
		for _, way := range []struct {
			name string
			*toolreg.Registry
		}{{"RegisterMCP", testkit.MCPRegistered(b, server)}, {"ConnectMCP", connected}} {
			b.Run(w.ID+"/"+way.name, func(b *testing.B) {
				params := &mcp.CallToolParams{Name: "t", Arguments: json.RawMessage(w.Args)}
				var bare, through []time.Duration
				for b.Loop() {
					began := time.Now()
					_, err := session.CallTool(b.Context(), params)
					between := time.Now()
					res := way.Dispatch(b.Context(), toolreg.Call{Name: "t", Args: w.Args})
					bare, through = append(bare, between.Sub(began)), append(through, time.Since(between))
					require.NoError(b, errors.Join(err, res.Err))
				}
				bareMedian, bareMean := mcpAverages(bare)
				median, mean := mcpAverages(through)
				b.ReportMetric(mean, "ns/op")
				b.ReportMetric(mean/bareMean, "x-bare")
				b.ReportMetric(median/bareMedian, "x-bare-median")
			})
		}
	}
}

func mcpAverages(times []time.Duration) (median, mean float64) {
	for _, t := range times {
		mean += float64(t) / float64(len(times))
	}
	slices.Sort(times)
	return float64(times[len(times)/2]), mean
}
