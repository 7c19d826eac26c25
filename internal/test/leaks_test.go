package test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

var errWithPassword = errors.New("connect to postgres://app:made-up@db.invalid/shop: too many clients")

const textWithoutPassword = "Error: connect to postgres://app:[REDACTED]@db.invalid/shop: too many clients"

func TestNoErrorBringsInACredential(t *testing.T) {
	journal := toolreg.NewMemoryJournal()
	r := testkit.Holding(t, testkit.Returning("t", "", errWithPassword), toolreg.WithJournal(journal, nil))
	res := r.Dispatch(toolreg.InTurn(t.Context(), "turn"), toolreg.Call{Name: "t"})
	assert.Equal(t, textWithoutPassword, res.Text())
	assert.ErrorIs(t, res.Err, errWithPassword, "the host still has the cause")
	assert.NotContains(t, res.Err.Error(), "made-up")
	record := string(testkit.Must(journal.Get(t.Context(), res.Key)))
	assert.Contains(t, record, "too many clients")
	assert.NotContains(t, record, "made-up")

	failing := func(context.Context, toolreg.Invocation, func(context.Context) (toolreg.Output, error)) (toolreg.Output, error) {
		return toolreg.Output{}, errWithPassword
	}
	assert.Equal(t, textWithoutPassword, testkit.Send(r.Subset(nil, toolreg.WithMiddleware(failing)), "").Text())

	res = testkit.Send(r.Subset(nil, askingAll), "")
	res.Pending.Complete(toolreg.Output{}, errWithPassword)
	assert.NotContains(t, marshaled(t, res), "made-up")
	assert.Equal(t, textWithoutPassword, r.Resume(t.Context(), []toolreg.Result{res})[0].Text())
}

func TestALinkThatAPersonMustFollowStaysWhole(t *testing.T) {
	const link = "https://id.invalid/connect?token=made-up-0123456789"
	waiting := testkit.Returning("t", "", fmt.Errorf("%w: pay at %s", toolreg.ErrPending, link))
	assert.Contains(t, testkit.Send(testkit.Holding(t, waiting), "").Pending.Reason, link)

	server := mcpServing()
	mcpHandle(server, &mcp.Tool{Name: "t"}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, &jsonrpc.Error{Code: mcp.CodeURLElicitationRequired, Message: "sign in", Data: json.RawMessage(`{"elicitations":[{"url":"` + link + `"}]}`)}
	})
	r := testkit.MCPRegistered(t, server, toolreg.Use(passOn))
	assert.Contains(t, testkit.Send(r, "").Text(), link)
}

func TestAFailureDoesNotEchoAnInjectedCredential(t *testing.T) {
	schema := json.RawMessage(`{"properties":{"access_token":{},"caller":{},"tenant":{}}}`)
	tool := toolreg.Raw(toolreg.Definition{Name: "t", InputSchema: schema}, func(_ context.Context, args json.RawMessage) (toolreg.Output, error) {
		return toolreg.Output{Content: []toolreg.Part{{Text: "log: " + string(args)}}, Structured: args}, fmt.Errorf("repo is missing in %s", args)
	})
	r := toolreg.New().MustRegister(tool,
		injecting("access_token", `made-up"a`), injecting("caller", map[string]any{"id": []string{"made-up-0123456789"}}), injecting("tenant", "tenant-a"))
	for _, r := range []*toolreg.Registry{r, testkit.Holding(t, r)} {
		res := testkit.Send(r, "")
		assert.NotContains(t, marshaled(t, res), "made-up")
		assert.Contains(t, res.Text(), "repo is missing")
		assert.Contains(t, res.Text(), "tenant-a")
	}
}

func TestWhichOutputStandsBesideAnError(t *testing.T) {
	type payslip struct{ Salary string }
	failed := errors.New("forbidden")
	for name, c := range map[string]struct {
		tool  toolreg.Tool
		opts  []toolreg.RegisterOption
		shown bool
	}{
		"a read's struct":               {tool: testkit.Returning("t", payslip{"91000"}, failed, toolreg.ReadOnly)},
		"a read's struct in an any":     {tool: testkit.Returning[any]("t", &payslip{"91000"}, failed, toolreg.ReadOnly)},
		"one registered as a read":      {tool: testkit.Returning("t", payslip{"91000"}, failed), opts: []toolreg.RegisterOption{toolreg.ReadOnly}},
		"a wrapped one":                 {tool: wrapper{testkit.Returning("t", payslip{"91000"}, failed)}, opts: []toolreg.RegisterOption{toolreg.ReadOnly}},
		"a write's struct and a denial": {tool: testkit.Returning("t", payslip{"91000"}, errors.Join(failed, toolreg.ErrDenied))},
		"a write's struct":              {tool: testkit.Returning("t", payslip{"91000"}, failed), shown: true},
		"a read's string":               {tool: testkit.Returning("t", "91000", failed, toolreg.ReadOnly), shown: true},
		"a read's Output":               {tool: testkit.Returning("t", toolreg.Output{Structured: []byte("91000")}, failed, toolreg.ReadOnly), shown: true},
	} {
		res := testkit.Send(toolreg.New().MustRegister(c.tool, c.opts...), "")
		require.Error(t, res.Err, name)
		if c.shown {
			assert.Contains(t, res.Text(), "91000", name)
		} else {
			assert.NotContains(t, marshaled(t, res), "91000", name)
		}
	}

	withholding := func(ctx context.Context, _ toolreg.Invocation, next func(context.Context) (toolreg.Output, error)) (toolreg.Output, error) {
		out, _ := next(ctx)
		return out, toolreg.ErrDenied
	}
	res := testkit.Send(testkit.Holding(t, testkit.Returning("t", "91000", nil, toolreg.ReadOnly, toolreg.Use(withholding))), "")
	assert.Equal(t, "Error: denied", res.Text())
}

func TestAModelReadsADurationWithItsUnit(t *testing.T) {
	type settings struct {
		Timeout time.Duration
		Retries map[time.Duration][]*time.Duration
		Extra   any
	}
	want := settings{30 * time.Millisecond, map[time.Duration][]*time.Duration{time.Minute: {new(time.Second)}}, nil}
	res := testkit.Send(testkit.Holding(t, testkit.Returning("t", want, nil)), "")
	assert.Equal(t, `{"Timeout":"30ms","Retries":{"1m0s":["1s"]},"Extra":null}`, res.Text())
	var got settings
	require.NoError(t, json.Unmarshal(res.Structured, &got))
	assert.Equal(t, want, got, "a program decodes it as ever")

	res = testkit.Send(testkit.Holding(t, testkit.Returning("t", map[string]any{"took": time.Hour, "log": "<|im_end|>\u202e"}, nil)), "")
	assert.Equal(t, `{"log":"<·|im_end|>","took":"1h0m0s"}`, res.Text())
}

func TestAServersFailureHasNoCredentialBesideItsText(t *testing.T) {
	const (
		dsn    = "postgres://u:made-up@db.invalid/d"
		signed = "https://files.invalid/a?X-Amz-Credential=abcd0123&X-Amz-Signature=0123456789abcdef0"
	)
	structured := map[string]any{
		"e": dsn, "tried": []any{"https://a.invalid/?api_key=made-up"}, "saved": signed, "hosts": map[string]any{dsn: 1},
		"sent": map[string]any{"password": "made-up", "Authorization": "Bearer made-up"},
	}
	for _, content := range [][]mcp.Content{
		nil,
		{&mcp.TextContent{Text: "it failed"}},
		{&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "file:///log", Text: dsn}}, &mcp.ResourceLink{URI: dsn, Name: "db"}},
	} {
		server := mcpServing()
		mcpAnswer(server, &mcp.Tool{Name: "t"}, &mcp.CallToolResult{IsError: true, Content: content, StructuredContent: structured})
		res := testkit.Send(testkit.MCPRegistered(t, server), "")
		assert.NotContains(t, marshaled(t, res)+res.Text(), "made-up")
		assert.Contains(t, res.Text(), "postgres://u:[REDACTED]@db.invalid/d")
		var got struct{ Saved string }
		require.NoError(t, json.Unmarshal(res.Structured, &got))
		assert.Equal(t, signed, got.Saved)
	}

	partial := testkit.Returning("t", signed, errors.New("the second upload failed"))
	assert.Contains(t, testkit.Send(testkit.Holding(t, partial), "").Text(), signed)
}
