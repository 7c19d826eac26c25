package providercheck_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	check "github.com/toolreg/toolreg/internal/test/providercheck"
)

func tool(api check.API, name, schema string, strict bool) json.RawMessage {
	return fmt.Appendf(nil, map[check.API]string{
		check.Chat:         `{"type":"function","function":{"name":%q,"parameters":%s,"strict":%t}}`,
		check.Responses:    `{"type":"function","name":%q,"parameters":%s,"strict":%t}`,
		check.Anthropic:    `{"name":%q,"input_schema":%s,"strict":%t}`,
		check.Gemini:       `{"functionDeclarations":[{"name":%q,"parametersJsonSchema":%s,"description":"%t"}]}`,
		check.Bedrock:      `{"toolSpec":{"name":%q,"inputSchema":{"json":%s},"description":"%t"}}`,
		check.Ollama:       `{"type":"function","function":{"name":%q,"parameters":%s,"description":"%t"}}`,
		check.Interactions: `{"type":"function","name":%q,"parameters":%s,"description":"%t"}`,
	}[api], name, schema, strict)
}

func closed(v string) string {
	return `{"type":"object","properties":{"v":` + v + `},"required":["v"],"additionalProperties":false}`
}

func repeat(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

var apis = []check.API{check.Chat, check.Responses, check.Anthropic, check.Gemini, check.Bedrock, check.Interactions}

func TestEveryProviderRefuses(t *testing.T) {
	for _, api := range apis {
		one := func(name, schema string) error {
			return check.Tools(api, []json.RawMessage{tool(api, name, schema, false)})
		}
		good := closed(`{"type":"string"}`)
		require.NoError(t, one("t", good))
		assert.ErrorContains(t, one("a b", good), "name is not allowed")
		assert.ErrorContains(t, one(strings.Repeat("a", 129), good), "name is not allowed")
		assert.ErrorContains(t, check.Tools(api, []json.RawMessage{tool(api, "t", good, false), tool(api, "t", good, false)}), "used twice")
		assert.ErrorContains(t, check.Tools(api, []json.RawMessage{[]byte(`{"surprise":1}`)}), "unknown field")
		for schema, fault := range map[string]string{
			`true`:              "not an object",
			`{"properties":{}}`: "root's type",
			`{"type":"object"}`: "without properties",
			`{"type":"object","properties":{},"anyOf":[{}]}`:    "anyOf at the root",
			`{"type":"object","properties":{},"required":null}`: "required is null",
			`{"type":"object","properties":{},"$schema":"x"}`:   "another draft",
			closed(`true`):             "must be an object",
			closed(`{"type":"array"}`): "without items",
			closed(`{"anyOf":[{"type":"array","items":[{}]}]}`): "must be an object",
			closed(`{"$ref":"#/$defs/Gone"}`):                   "dangling",
			closed(`{"type":"dict"}`):                           "unknown or repeated type",
			closed(`{"exclusiveMinimum":true}`):                 "not a number",
			closed(`{"enum":[]}`):                               "not a list with members",
			closed(`{"required":["a","a"]}`):                    "distinct names",
		} {
			assert.ErrorContains(t, one("t", schema), fault, "%s: %s", api, schema)
		}
	}
}

func TestEachModeRefuses(t *testing.T) {
	const text = `{"type":"string"}`
	deep := text
	for range 11 {
		deep = closed(deep)
	}
	recursive := closed(`{"type":"array","items":{"$ref":"#"}}`)
	for _, c := range []struct {
		api           check.API
		strict        bool
		schema, fault string
	}{
		{check.Chat, false, closed(`{"pattern":"^(?!a)"}`), "lookaround"},
		{check.Chat, true, `{"type":"object","properties":{},"required":[]}`, "not closed"},
		{check.Chat, true, `{"type":"object","properties":{},"additionalProperties":false}`, "required is absent"},
		{check.Chat, true, `{"type":"object","properties":{"v":` + text + `},"required":[],"additionalProperties":false}`, `"v" is not required`},
		{check.Chat, true, closed(`{}`), "without a type"},
		{check.Chat, true, closed(`{"oneOf":[` + text + `]}`), "oneOf is not supported"},
		{check.Chat, true, closed(`{"type":"string","format":"uri"}`), "format"},
		{check.Chat, true, closed(`{"type":"string","pattern":"(a)\\1"}`), "backreference"},
		{check.Chat, true, closed(`{"type":"string","enum":["a",null]}`), "another type"},
		{check.Chat, true, closed(`{"type":"string","enum":["a\n"]}`), "line end"},
		{check.Chat, true, closed(`{"$ref":"#","description":"d"}`), "beside $ref"},
		{check.Responses, true, deep, "10 levels"},
		{check.Responses, true, closed(`{"type":"integer","enum":[` + repeat(1001, "%d") + `]}`), "1000 enum values"},
		{check.Responses, true, closed(`{"type":"string","enum":[` + repeat(251, `"%060d"`) + `]}`), "15000 characters"},
		{check.Responses, true, closed(`{"type":"string","enum":[` + repeat(200, `"%0601d"`) + `]}`), "120000 characters"},
		{check.Responses, true, `{"type":"object","properties":{` + repeat(5001, `"%d":`+text) + `},"required":[` + repeat(5001, `"%d"`) + `],"additionalProperties":false}`, "5000 properties"},
		{check.Anthropic, false, `{"type":"object","properties":{"a[]":{}}}`, "property name"},
		{check.Anthropic, true, recursive, "recursive"},
		{check.Anthropic, true, closed(`{"type":"integer","minimum":1}`), "minimum is not supported"},
		{check.Anthropic, true, closed(`{"type":"array","items":` + text + `,"minItems":2}`), "minItems"},
		{check.Anthropic, true, closed(`{"type":"string","anyOf":[` + text + `]}`), "beside anyOf"},
		{check.Anthropic, true, closed(`{"type":"string","pattern":"\\bx"}`), "word boundary"},
		{check.Anthropic, true, closed(`{"type":"string","pattern":"(?=x)"}`), "lookaround"},
		{check.Anthropic, true, closed(`{"type":"array","items":` + text + `,"enum":[["a"]]}`), "complex"},
		{check.Anthropic, true, `{"type":"object","properties":{` + repeat(25, `"p%d":`+text) + `},"additionalProperties":false}`, "24 optional"},
		{check.Anthropic, true, `{"type":"object","properties":{` + repeat(17, `"p%d":{"type":["string","null"]}`) + `},"additionalProperties":false}`, "16 unions"},
		{check.Gemini, false, closed(`{"const":"a"}`), "const is not supported"},
		{check.Gemini, false, closed(`{"type":["string","null"]}`), "list of types"},
		{check.Gemini, false, closed(`{"type":"string","enum":[""]}`), "empty"},
		{check.Gemini, false, closed(`{"enum":["a"]}`), "enum without a type"},
		{check.Gemini, false, closed(`{"type":"array","items":{}}`), "items without a type"},
		{check.Gemini, false, `{"type":"object","properties":{},"required":["v"]}`, "not declared"},
		{check.Gemini, false, recursive, "cycle"},
		{check.Bedrock, false, `{"type":"object","properties":{"a[]":{}}}`, "property name"},
		{check.Ollama, false, closed(text), "additionalProperties is not supported"},
		{check.Ollama, false, `{"type":"object","properties":{"v":{"$ref":"#"}}}`, "$ref is not supported"},
	} {
		assert.ErrorContains(t, check.Tools(c.api, []json.RawMessage{tool(c.api, "t", c.schema, c.strict)}), c.fault, c.api)
	}
	assert.NoError(t, check.Tools(check.Chat, []json.RawMessage{tool(check.Chat, "t", recursive, true)}))
	assert.ErrorContains(t, check.Tools(check.Responses, []json.RawMessage{[]byte(`{"type":"function","name":"t","parameters":{}}`)}), "strict is absent")
	assert.ErrorContains(t, check.Tools(check.Bedrock, []json.RawMessage{[]byte(`{"toolSpec":{"description":""}}`)}), "empty description")
	assert.ErrorContains(t, check.Tools(check.Anthropic, []json.RawMessage{[]byte(`{"defer_loading":true}`)}), "nothing can load")
	assert.ErrorContains(t, check.Tools(check.Anthropic, []json.RawMessage{[]byte(`{"defer_loading":true,"cache_control":{"type":"ephemeral"}}`)}), "not on a deferred")
}

func TestTooManyToolsAreRefused(t *testing.T) {
	for api, most := range map[check.API]int{check.Chat: 128, check.Anthropic: 20, check.Gemini: 512} {
		var tools []json.RawMessage
		for i := range most + 1 {
			tools = append(tools, tool(api, fmt.Sprint("t", i), closed(`{"type":"string"}`), true))
		}
		assert.NoError(t, check.Tools(api, tools[:most]))
		assert.ErrorContains(t, check.Tools(api, tools), fmt.Sprint("more than ", most))
	}
}

func TestConversations(t *testing.T) {
	type edit struct{ from, to, fault string }
	for api, c := range map[check.API]struct {
		key, call, answer string
		edits             []edit
	}{
		check.Chat: {"messages", `{"role":"assistant","tool_calls":[{"id":"a"}]}`, `{"role":"tool","tool_call_id":"a","content":"ok"}`,
			[]edit{{`"ok"`, `null`, "needs"}, {`"content"`, `"is_error":true,"content"`, "unknown key"}, {`{"role"`, `{"role":"user"},{"role"`, "without an answer"}}},
		check.Responses: {"input", `{"type":"function_call","id":"b","call_id":"a"}`, `{"type":"function_call_output","call_id":"a","output":"ok"}`,
			[]edit{{`"ok"`, `"ok","caller":{}`, "caller"}, {`"ok"`, `{}`, "text or a list"}, {`"ok"`, `[{"type":"input_image","image_url":"data:audio/wav;base64,AA=="}]`, "audio/wav"},
				{`"ok"`, `[{"type":"input_file","file_data":"AA=="}]`, "without a name"}, {`"ok"`, `[{"type":"text"}]`, "a part of the type"}}},
		check.Anthropic: {"messages", `{"role":"assistant","content":[{"type":"tool_use","id":"a"}]}`,
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"ok"}]}`,
			[]edit{{`"ok"`, `[{"type":"text","text":" "}]`, "empty text"}, {`[{`, `[{"type":"text","text":"hi"},{`, "does not lead"},
				{`"ok"`, `[{"type":"image","source":{"media_type":"image/png","data":"AA=="}}],"is_error":true`, "must be text"},
				{`"ok"`, `[{"type":"image","source":{"media_type":"image/png","data":"!"}}]`, "not base64"}}},
		check.Gemini: {"contents", `{"role":"model","parts":[{"functionCall":{"name":"a"}}]}`,
			`{"role":"user","parts":[{"functionResponse":{"name":"a","response":{"output":"ok"}}}]}`,
			[]edit{{`"ok"`, `{"$ref":"x"}`, "$ref"}, {`"name"`, `"id":"made-up","name"`, "without a call"}, {`"output"`, `"result"`, `"output" or "error"`}}},
		check.Bedrock: {"messages", `{"role":"assistant","content":[{"toolUse":{"toolUseId":"a","input":{}}}]}`,
			`{"role":"user","content":[{"toolResult":{"toolUseId":"a","content":[{"text":"ok"}]}}]}`,
			[]edit{{`"ok"`, `" "`, "blank"}, {`[{"text":"ok"}]`, `[],"status":"error"`, "must be text"}, {`"text":"ok"`, `"image":{"format":"png","source":{"bytes":"AA=="}}`, "not image/png"}}},
		check.Ollama: {"messages", `{"role":"assistant","tool_calls":[{"function":{"name":"a"}}]}`, `{"role":"tool","tool_name":"a","content":"ok"}`, nil},
		check.Interactions: {"input", `{"type":"function_call","id":"a","name":"t"}`, `{"type":"function_result","call_id":"a","name":"t","result":"ok"}`,
			[]edit{{`"t"`, `"u"`, "without a call"}}},
	} {
		request := func(turns ...string) ([]check.Answer, error) {
			return check.Request(api, fmt.Appendf(nil, `{%q:[%s]}`, c.key, strings.Join(turns, ",")))
		}
		answers, err := request(c.call, c.answer)
		require.NoError(t, err, api)
		assert.Equal(t, "ok", answers[0].Text, api)

		_, err = request(c.call)
		assert.ErrorContains(t, err, "without an answer", api)
		_, err = request(c.call, c.answer, c.answer)
		assert.ErrorContains(t, err, "without a call", api)
		for _, e := range append(c.edits, edit{`"a"`, `"b"`, "without a call"}) {
			_, err = request(c.call, strings.Replace(c.answer, e.from, e.to, 1))
			assert.ErrorContains(t, err, e.fault, api)
		}
		_, err = check.Request(api, []byte(`{"tools":[]}`))
		assert.ErrorContains(t, err, "empty list", api)
	}
}
