package test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestARestrictionFindsAServersToolAndAllowStaysExact(t *testing.T) {
	admitted := func(p toolreg.Permissions, exclude []string, opts ...toolreg.RegisterOption) []string {
		r := toolreg.New(toolreg.WithPermissions(p))
		mcpConnect(t, r, toolreg.MCPConfig{Name: "files", Transport: testkit.MCPInMemory(mcpServing("delete_file", "read")), ExcludeTools: exclude}, opts...)
		return testkit.Names(r)
	}
	for _, pattern := range []string{"delete_file", "delete_*", "DeleteFiles", "files_delete-file", "files__delete_file", "mcp__files__delete_*", "fs.delete_file"} {
		list := []string{pattern}
		assert.Equal(t, []string{"fs.read"}, admitted(toolreg.Permissions{Deny: list}, nil, toolreg.Prefix("fs.")), pattern)
		assert.Equal(t, []string{"fs.read"}, admitted(toolreg.Permissions{}, list, toolreg.Prefix("fs.")), pattern)
		assert.Empty(t, admitted(toolreg.Permissions{Allow: list}, nil), pattern)
	}

	tagged := testkit.Returning("t", "", nil, toolreg.Tags("Payment"))
	assert.True(t, testkit.Holding(t, tagged, toolreg.WithPermissions(toolreg.Permissions{Deny: []string{"tag:payments"}})).IsEmpty())
	assert.True(t, testkit.Holding(t, tagged, toolreg.WithPermissions(toolreg.Permissions{Allow: []string{"tag:payments"}})).IsEmpty())
}

func TestAPatternInAnotherProgramsSyntaxIsRefused(t *testing.T) {
	for pattern, hint := range map[string]string{"bash(rm *)": "never their arguments", "edit|write": "one for each tool"} {
		assert.ErrorContains(t, json.Unmarshal([]byte(`{"deny":["`+pattern+`"]}`), new(toolreg.Permissions)), hint)
		_, err := toolreg.New(toolreg.WithPermissions(toolreg.Permissions{Ask: []string{pattern}})).Register(testkit.Echo("bash", ""))
		assert.ErrorContains(t, err, hint)
		_, err = toolreg.New().ConnectMCP(t.Context(), toolreg.MCPConfig{Transport: testkit.MCPInMemory(mcpServing("bash")), ExcludeTools: []string{pattern}})
		assert.ErrorContains(t, err, hint)
	}
}

func TestFuncHeedsWhatATagTightens(t *testing.T) {
	type refund struct {
		_     struct{} `tool:"other,destructive,quarantine,once=order,tag=billing,timeout=5s"`
		Order string   `json:"order"`
	}
	runs := 0
	pay := func(context.Context, *refund) (string, error) {
		runs++
		return "paid", nil
	}
	r := testkit.Holding(t, toolreg.Func("t", "", pay), toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
	def := testkit.DefinitionOf(t, r, "t")
	assert.Equal(t, []any{toolreg.Destructive, toolreg.Quarantine, []string{"billing"}, 5 * time.Second}, []any{def.Effect, def.Sanitization, def.Tags, def.Timeout})
	for range 2 {
		require.NoError(t, testkit.Send(r, `{"order":"A1"}`).Err)
	}
	assert.Equal(t, 1, runs)
	assert.Equal(t, toolreg.ReadOnly, testkit.DefinitionOf(t, testkit.Holding(t, toolreg.Func("t", "", pay, toolreg.ReadOnly)), "t").Effect)

	type lookup struct {
		_ struct{} `tool:"other,readonly,idempotent,nosanitize,timeout=-1s"`
	}
	def = toolreg.Func("t", "", func(context.Context, lookup) (string, error) { return "", nil }).Definition()
	assert.Equal(t, toolreg.Definition{Name: "t", InputSchema: def.InputSchema}, def)

	type slip struct {
		_ struct{} `tool:"t,destructiv"`
	}
	testkit.Rejected(t, toolreg.Func("t", "", func(context.Context, slip) (string, error) { return "", nil }), toolreg.ErrInvalidTool)
}

func TestInjectLeavesNoOtherSpellingToTheModel(t *testing.T) {
	tools := []toolreg.Tool{testkit.Echo("t", `{"properties":{"tenant_id":{}}}`), testkit.Echo("camel", `{"properties":{"tenantId":{}}}`)}
	assert.ErrorContains(t, testkit.Rejected(t, tools, toolreg.ErrInvalidTool, injecting("tenant_id", "a")), `spells it "tenantId"`)

	r := toolreg.New().MustRegister(tools, injecting("tenant_id", "a"), injecting("tenantId", "a"))
	assert.Equal(t, `{"tenant_id":"a"}`, echoed(t, testkit.Send(r, "")))
	assert.Equal(t, `{"tenantId":"a"}`, echoed(t, testkit.SendTo(r, "camel", "")))
	testkit.Refused(t, testkit.Send(r, `{"tenant-id":"b"}`))
}

func TestInjectLeavesNoNestedOrPluralPropertyToTheModel(t *testing.T) {
	beside := func(schema string) []toolreg.Tool {
		return []toolreg.Tool{testkit.Echo("t", `{"properties":{"tenant_id":{},"id":{}}}`), testkit.Echo("other", schema)}
	}
	for path, schema := range map[string]string{
		"tenant_ids":       `{"properties":{"tenant_ids":{}}}`,
		"filter.tenant_id": `{"properties":{"filter":{"properties":{"tenant_id":{}}}}}`,
		"rows.tenantId":    `{"properties":{"rows":{"items":{"anyOf":[{"$ref":"#/$defs/R"}]}}},"$defs":{"R":{"properties":{"tenantId":{}}}}}`,
	} {
		err := testkit.Rejected(t, beside(schema), toolreg.ErrInvalidTool, injecting("tenant_id", "a"))
		assert.Equal(t, "other", err.Tool)
		assert.Contains(t, err.Message, `"`+path+`" is left to the model`)
	}

	for schema, also := range map[string]string{
		`{"properties":{"tenant_id":{},"to":{"properties":{"tenant_id":{}}}}}`:               "id",
		`{"properties":{"tenant_name":{},"rows":{"items":{"properties":{"id":{}}}}}}`:        "id",
		`{"properties":{"next":{"$ref":"#"}},"$defs":{"U":{"properties":{"tenant_id":{}}}}}`: "id",
		`{"properties":{"tenant_ids":{}}}`:                                                   "tenant_ids",
		`{"properties":{"caller":{"properties":{"tenant_id":{}}}}}`:                          "caller",
	} {
		_, err := toolreg.New().Register(beside(schema), injecting("tenant_id", "a"), injecting(also, "a"))
		assert.NoError(t, err, schema)
	}
}

func TestOnlyAServersDanglingReferenceIsMended(t *testing.T) {
	schema := []byte(`{"type":"object","properties":{"cents":{"$ref":"#/$defs/Cent"}},"$defs":{"Cents":{"maximum":5000}}}`)
	assert.ErrorContains(t, testkit.Rejected(t, testkit.Echo("t", schema), toolreg.ErrInvalidSchema), `"#/$defs/Cent"`)
	testkit.Rejected(t, removalTool(), toolreg.ErrInvalidSchema, toolreg.Edit(func(def *toolreg.Definition) { def.OutputSchema = schema }))

	fromServer := testkit.Served(t, schema)
	for _, r := range []*toolreg.Registry{fromServer, testkit.Holding(t, fromServer)} {
		assert.NoError(t, testkit.Send(r, `{"cents":7}`).Err)
	}
}
