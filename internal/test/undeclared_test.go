package test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

const purgeProperties = `"properties":{"status":{"type":"string"},"dry_run":{"type":"boolean"},"labels":{"type":"array"},"line1":{"type":"string"},
	"where":{"type":"array","items":{"properties":{"older_than":{"type":"string"}}}}}`

// silentSchemas say the same, on the fast path, off it, and through each kind of part.
var silentSchemas = []string{
	`{` + purgeProperties + `}`,
	`{` + purgeProperties + `,"not":{"required":["never"]}}`,
	`{"allOf":[{"properties":{"limit":{"type":"integer"}}},{` + purgeProperties + `}]}`,
	`{"anyOf":[{},{` + purgeProperties + `}]}`,
	`{"$ref":"#/$defs/Purge","$defs":{"Purge":{` + purgeProperties + `}}}`,
}

func TestAMisplacedArgumentIsRefusedWhereTheSchemaIsSilent(t *testing.T) {
	for args, want := range map[string]string{
		`{"dryRun":true}`:                                           `/dryRun: unknown field; write "dry_run"`,
		`{"dry-run":true,"status":"closed"}`:                        `"dry_run"`,
		`{"dryRun":true,"dry_run":null}`:                            `dry_run`,
		`{"stauts":"closed"}`:                                       `"status"`,
		`{"satus":"closed"}`:                                        `"status"`,
		`{"label":["a"]}`:                                           `"labels"`,
		`{"where":[{"olderThan":"1d"}]}`:                            `/where/0/olderThan`,
		`{"name":"t","arguments":{"status":"closed"}}`:              `/arguments: unknown field; put the arguments that it holds, such as "status", at the top level`,
		`{"name":"t","arguments":"{\"status\":\"closed\"}"}`:        `"status"`,
		`{"status":"closed","params":{"dry_run":true}}`:             `"dry_run"`,
		`{"arguments":{"dryRun":true}}`:                             `"dry_run"`,
		`{"arguments":[{"status":"closed"}]}`:                       `"status"`,
		`{"function":{"name":"t","arguments":{"status":"closed"}}}`: `"status"`,
	} {
		for _, schema := range silentSchemas[:3] {
			for _, opts := range [][]toolreg.Option{nil, {toolreg.WithExactArgs()}} {
				res := testkit.Send(testkit.Holding(t, testkit.Echo("t", schema), opts...), args)
				assert.False(t, res.Ran, "%s under %s", args, schema)
				assert.Contains(t, res.Text(), want, "%s under %s", args, schema)
			}
		}
	}
	for _, schema := range silentSchemas {
		testkit.Refused(t, testkit.Send(testkit.Holding(t, testkit.Echo("t", schema)), `{"dryRun":true}`))
	}
}

func TestAWrapperIsRemovedWhereTheSchemaIsSilent(t *testing.T) {
	for _, schema := range silentSchemas {
		for _, args := range []string{
			`{"arguments":{"status":"closed"}}`,
			`{"t":{"status":"closed"}}`,
			`{"input":"{\"status\":\"closed\"}"}`,
			`{"args":{"kwargs":{"status":"closed"}}}`,
			`{"a":{"b":{"status":"closed"}}}`,
			`{"a":{"b":{"c":{"status":"closed"}}}}`,
		} {
			res := testkit.Send(testkit.Holding(t, testkit.Echo("t", schema)), args)
			assert.Equal(t, `{"status":"closed"}`, echoed(t, res), "%s under %s", args, schema)
			assert.NotEmpty(t, res.Notes)
			testkit.Refused(t, testkit.Send(testkit.Holding(t, testkit.Echo("t", schema), toolreg.WithExactArgs()), args))
		}
	}
}

func TestAnUndeclaredKeyThatMayBeMeantArrives(t *testing.T) {
	arrives := func(schema, args string) {
		assert.Equal(t, args, echoed(t, testkit.Send(testkit.Holding(t, testkit.Echo("t", schema)), args)), schema)
	}
	for _, schema := range silentSchemas {
		arrives(schema, `{"status":"x","reason":"asked"}`)
		arrives(schema, `{"line2":"x"}`)
		arrives(schema, `{"dry_run":true,"dryRun":true}`)
		arrives(schema, `{"dry_run":true,"metadata":{"status":"x"}}`)
		arrives(schema, `{"input":"the status: closed"}`)
		arrives(schema, `{"params":{"page":2}}`)
	}
	for _, open := range []string{
		`"additionalProperties":true`, `"additionalProperties":{}`, `"unevaluatedProperties":true`,
		`"patternProperties":{"^(dry|arg)":{}}`, `"required":["dryRun","args"]`,
	} {
		arrives(`{`+purgeProperties+`,`+open+`}`, `{"dryRun":true,"args":{"status":"x"}}`)
	}
	arrives(`{"type":"object"}`, `{"arguments":{"a":1}}`)
}

func TestAKeyThatDecodingWouldDropIsRefused(t *testing.T) {
	type filter struct {
		Status string `json:"status"`
	}
	type query struct {
		Where []map[string]*filter `json:"where"`
		Extra any                  `json:"extra,omitempty"`
	}
	send := func(args string, opts ...toolreg.ToolOption) toolreg.Result {
		tool := toolreg.Func("t", "", func(context.Context, query) (string, error) { return "ran", nil }, opts...)
		return testkit.Send(testkit.Holding(t, tool), args)
	}
	for _, schema := range []string{
		`{"properties":{"status":{}}}`,
		`{"properties":{"status":{}},"additionalProperties":true}`,
		`{"properties":{"status":{},"state":{}},"additionalProperties":false}`,
	} {
		open := toolreg.TypeSchema[filter](schema)
		refusal := testkit.Refused(t, send(`{"where":[{"a":{"state":"closed"}}]}`, open))
		assert.Contains(t, refusal.Message, `/where/0/a/state: unknown field; the nearest fields are "status"`)
		require.NoError(t, send(`{"where":[{"a":{"status":"closed"}}],"extra":{"any":1}}`, open).Err)
	}

	tagged := toolreg.TypeSchema[filter](`{"properties":{"status":{},"kind":{"const":"filter"}}}`)
	require.NoError(t, send(`{"where":[{"a":{"kind":"filter"}}]}`, tagged).Err, "a constant says nothing that could be lost")

	edited := toolreg.Edit(func(def *toolreg.Definition) {
		def.InputSchema = []byte(`{"properties":{"where":{},"reason":{"type":"string"}}}`)
	})
	require.NoError(t, send(`{"where":[],"reason":"asked"}`, edited).Err, "the host added it for its middleware")
	testkit.Refused(t, send(`{"where":[],"dry_run":true}`, edited))
}

func TestANestedPropertyAtTheTopIsRefusedWithItsPlace(t *testing.T) {
	const schema = `{"properties":{"dry_run":{},"filter":{"$ref":"#/$defs/Filter"},"sort":{"items":{"properties":{"field":{}}}}},
		"$defs":{"Filter":{"properties":{"older_than":{},"not":{"$ref":"#/$defs/Filter"},"owner":{"properties":{"team":{}}}}}}}`
	r := testkit.Holding(t, testkit.Echo("t", schema))
	for args, want := range map[string]string{
		`{"older_than":3}`:                         `/older_than: unknown field; put "older_than" inside "filter"`,
		`{"olderThan":3,"dry_run":false}`:          `"older_than" inside "filter"`,
		`{"filter.older_than":3}`:                  `"older_than" inside "filter"`,
		`{"filter":{},"older_than":3}`:             `"older_than" inside "filter"`,
		`{"where":{"older_than":3}}`:               `"older_than" inside "filter"`,
		`{"arguments":{"older_than":3}}`:           `"older_than" inside "filter"`,
		`{"team":"a"}`:                             `"team" inside "owner" inside "filter"`,
		`{"field":"age"}`:                          `"field" inside "sort"`,
		`{"a":{"b":{"dry_run":true}},"why":"old"}`: `such as "dry_run", at the top level`,
		`{"a":"{\"dry_run\":true}"}`:               `such as "dry_run", at the top level`,
	} {
		assert.Contains(t, testkit.Refused(t, testkit.Send(r, args)).Message, want, args)
	}
	for _, args := range []string{
		`{"filter":{"older_than":3},"older_than":3}`,
		`{"sort":[{"field":"age"}],"field":"x"}`,
		`{"dry_run":true,"metadata":{"team":"a","b":{"dry_run":1}}}`,
		`{"sort":[],"field":"x"}`,
		`{"reason":"asked"}`,
	} {
		assert.Equal(t, args, echoed(t, testkit.Send(r, args)))
	}
	open := testkit.Holding(t, testkit.Echo("t", `{"additionalProperties":true,`+schema[1:]))
	assert.NoError(t, testkit.Send(open, `{"older_than":3}`).Err)
}
