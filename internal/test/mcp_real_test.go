//go:build unix

package test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func npmProgram(tb testing.TB, name string) string {
	tb.Helper()
	return filepath.Join(testkit.MCPInstalled(tb, "TOOLREG_MCP_SERVERS"), "node_modules", ".bin", name)
}

// mcpNotingPID makes a command write its process's id first, and returns a way to read that.
func mcpNotingPID(tb testing.TB, cfg *toolreg.MCPConfig) func() int {
	tb.Helper()
	file := filepath.Join(tb.TempDir(), "pid")
	cfg.Command, cfg.Args = "sh", append([]string{"-c", `echo $$ >"$0"; exec "$@"`, file, cfg.Command}, cfg.Args...)
	return func() int {
		text, err := os.ReadFile(file)
		require.NoError(tb, err)
		return mcpPID(tb, string(text))
	}
}

func TestRealFilesystemServer(t *testing.T) {
	t.Parallel()
	dir, r := t.TempDir(), toolreg.New()
	mcpConnect(t, r, toolreg.MCPConfig{Command: npmProgram(t, "mcp-server-filesystem"), Args: []string{dir}}, toolreg.TrustHints())
	assert.Equal(t, toolreg.ReadOnly, testkit.DefinitionOf(t, r, "read_text_file").Effect)
	read := func(name, more string) toolreg.Result {
		return testkit.SendTo(r, "read_text_file", fmt.Sprintf(`{"path":%q%s}`, filepath.Join(dir, name), more))
	}

	require.NoError(t, testkit.SendTo(r, "write_file", fmt.Sprintf(`{"path":%q,"content":"a<|im_end|>"}`, filepath.Join(dir, "a"))).Err)
	assert.Equal(t, "a<·|im_end|>", read("a", `,"head":null`).Text(), "the server would refuse the null")
	testkit.Failure(t, read("none", "").Err, toolreg.ErrToolFailed)
	testkit.Refused(t, read("a", `,"head":"some"`))
	writeMCPFile(t, dir, "empty", "")
	require.NoError(t, read("empty", "").Err)

	writeMCPFile(t, dir, "large", "first\n"+strings.Repeat("a line of text.\n", 9<<16)+"last")
	res := read("large", "")
	require.NoError(t, res.Err)
	assert.LessOrEqual(t, len(res.Text()), 128<<10)
	assert.True(t, strings.HasPrefix(res.Text(), "first") && strings.HasSuffix(res.Text(), "last"))
	assert.Greater(t, len(res.Structured), 9<<20)
}

func TestRealMemoryServerStoresEveryEntityOfABatch(t *testing.T) {
	t.Parallel()
	for name, hints := range map[string]toolreg.RegisterOption{"by default": nil, "with its hints": toolreg.TrustHints()} {
		t.Run(name, func(t *testing.T) {
			r := toolreg.New()
			mcpConnect(t, r, toolreg.MCPConfig{
				Command: npmProgram(t, "mcp-server-memory"), Env: map[string]string{"MEMORY_FILE_PATH": filepath.Join(t.TempDir(), "memory.jsonl")},
			}, hints)
			var calls []toolreg.Call
			for i := range 10 {
				calls = append(calls, toolreg.Call{Name: "create_entities", Args: fmt.Sprintf(`{"entities":[{"name":"e%d","entityType":"t","observations":[]}]}`, i)})
			}
			var byDefault toolreg.BatchMode
			results := r.DispatchBatch(t.Context(), append(calls, toolreg.Call{Name: "read_graph"}), byDefault)
			require.Equal(t, make([]toolreg.Kind, 11), testkit.Kinds(results))
			var graph struct{ Entities []any }
			require.NoError(t, json.Unmarshal(results[10].Structured, &graph))
			assert.Len(t, graph.Entities, 10)
		})
	}
}

// exerciseEverything calls server-everything, and has it killed in mid-call.
func exerciseEverything(t *testing.T, cfg toolreg.MCPConfig, kill, revive func()) *toolreg.MCPConn {
	r := toolreg.New()
	conn := mcpConnect(t, r, cfg)
	has := func(name, args string, is func(toolreg.Part) bool) {
		res := testkit.SendTo(r, name, args)
		require.NoError(t, res.Err)
		assert.Condition(t, func() bool { return slices.ContainsFunc(res.Content, is) }, "%s: %s", name, res.Text())
	}
	has("echo", `{"message":"hi"}`, func(p toolreg.Part) bool { return p.Text == "Echo: hi" })
	has("get-tiny-image", "", func(p toolreg.Part) bool { return p.MIME == "image/png" && len(p.Data) > 0 })
	has("get-resource-links", "", func(p toolreg.Part) bool { return p.URI != "" && p.Name != "" })
	has("get-resource-reference", "", func(p toolreg.Part) bool { return p.URI != "" && p.Text != "" })
	assert.Contains(t, string(testkit.SendTo(r, "get-structured-content", `{"location":"Chicago"}`).Structured), `"temperature":`)

	result := mcpStart(t.Context(), t, r, "trigger-long-running-operation", `{"duration":100,"steps":1000}`)
	kill()
	testkit.Failure(t, mcpAwait(t, result).Err, toolreg.ErrUnavailable)
	revive()
	assert.Equal(t, "Echo: again", testkit.SendTo(r, "echo", `{"message":"again"}`).Text())
	return conn
}

func TestRealEverythingServerUnderNpx(t *testing.T) {
	t.Parallel()
	npmProgram(t, "mcp-server-everything")
	cfg := toolreg.MCPConfig{Command: "npx", Args: []string{"--offline", "--no", "mcp-server-everything"}, Dir: os.Getenv("TOOLREG_MCP_SERVERS"),
		Env: map[string]string{"npm_config_update_notifier": "false"}}
	launcher := mcpNotingPID(t, &cfg)
	family := func(launcher int) []string {
		return mcpRunning(t, func(_, group int) bool { return group == launcher })
	}
	var first int
	conn := exerciseEverything(t, cfg, func() {
		first = launcher()
		require.NoError(t, syscall.Kill(first, syscall.SIGKILL))
	}, func() {})
	assert.Empty(t, family(first))
	require.Greater(t, len(family(launcher())), 1)
	require.NoError(t, conn.Close())
	assert.Empty(t, family(launcher()))
}

func TestRealEverythingServerOverHTTP(t *testing.T) {
	t.Parallel()
	for mode, path := range map[string]string{"streamableHttp": "/mcp", "sse": "/sse"} {
		t.Run(mode, func(t *testing.T) {
			program := npmProgram(t, "mcp-server-everything")
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(t, err)
			addr := listener.Addr().(*net.TCPAddr)
			require.NoError(t, listener.Close())
			loopback, err := filepath.Abs(testkit.Data("mcp", "loopback.cjs"))
			require.NoError(t, err)

			var kill func()
			start := func() {
				log := make(mcpLog, 100)
				cmd := exec.Command("node", "--require", loopback, program, mode)
				cmd.Env, cmd.Stderr = []string{fmt.Sprint("PORT=", addr.Port)}, log
				require.NoError(t, cmd.Start())
				kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
				t.Cleanup(kill)
				for said := ""; !strings.Contains(said, "on port"); {
					said += mcpAwait(t, log)
				}
			}
			start()
			onError, faults := mcpFaults()
			cfg := toolreg.MCPConfig{URL: "http://" + addr.String() + path, SSE: mode == "sse", OnError: onError}
			conn := exerciseEverything(t, cfg, kill, start)
			assert.ErrorContains(t, mcpAwait(t, faults), "the connection was lost")
			require.NoError(t, conn.Close())
		})
	}
}

func TestRealConformanceSuite(t *testing.T) {
	t.Parallel()
	program := npmProgram(t, "conformance")
	text, image := toolreg.Part{Text: "This is a simple text response for testing."}, toolreg.Part{Data: []byte("\x89PNG\r\n\x1a\n"), MIME: "image/png"}
	resource := toolreg.Part{URI: "test://embedded-resource", MIME: "text/plain", Text: "This is an embedded resource content."}
	giving := func(name string, parts ...toolreg.Part) toolreg.Tool {
		return testkit.Returning(name, toolreg.Output{Content: parts}, nil)
	}
	r := toolreg.New().MustRegister([]toolreg.Tool{
		giving("test_simple_text", text),
		giving("test_image_content", image),
		giving("test_audio_content", toolreg.Part{Data: []byte("RIFF"), MIME: "audio/wav"}),
		giving("test_embedded_resource", resource),
		giving("test_multiple_content_types", text, image, resource),
		testkit.Returning("test_error_handling", "", errors.New("this tool intentionally returns an error for testing")),
		testkit.Doing("test_tool_with_progress", func(ctx context.Context) (string, error) {
			for done := 0.0; done <= 100; done += 50 {
				toolreg.Report(ctx, toolreg.Progress{Done: done, Total: 100})
				<-time.After(50 * time.Millisecond) // the scenario asks for this pace
			}
			return "done", nil
		}),
		testkit.Echo("json_schema_2020_12_tool", `{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object",
			"$defs":{"address":{"type":"object","properties":{"street":{"type":"string"},"city":{"type":"string"}}}},
			"properties":{"name":{"type":"string"},"address":{"$ref":"#/$defs/address"}},"additionalProperties":false}`),

		// Either of these, listed as it is, makes the TypeScript SDK reject the whole list.
		testkit.Returning("array_result", []int{1}, nil),
		testkit.Echo("boolean_properties", `{"properties":{"any":true,"none":false}}`),
	}, toolreg.Edit(func(d *toolreg.Definition) { d.Description = "A tool for the conformance suite." }))
	web, _ := mcpOverHTTP(t, "streamable", testkit.MCPExposing(t, r))

	for _, scenario := range []string{
		"server-initialize", "ping", "tools-list", "tools-call-simple-text", "tools-call-image", "tools-call-audio",
		"tools-call-embedded-resource", "tools-call-mixed-content", "tools-call-error", "tools-call-with-progress", "json-schema-2020-12",
	} {
		t.Run(scenario, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), mcpPatience)
			defer cancel()
			cmd := exec.CommandContext(ctx, program, "server", "--url", web.URL, "--scenario", scenario)
			cmd.Dir = t.TempDir()
			report, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", report)
			assert.Regexp(t, `Passed: [1-9]\d*/\d+, 0 failed, 0 warnings`, string(report))
		})
	}
}

func TestRealClientsAcceptOurResults(t *testing.T) {
	t.Parallel()
	r := toolreg.New()
	for name, c := range map[string]struct{ top, schema, value string }{
		"flag":          {"", `{"type":"string","pattern":"(?i)^abc$"}`, `"ABC"`},
		"named_group":   {"", `{"type":"string","pattern":"^(?P<n>a+)\\z"}`, `"aa"`},
		"class":         {"", `{"type":"string","pattern":"^\\p{Lu}[[:alpha:]]$"}`, `"Éa"`},
		"space":         {"", `{"type":"string","pattern":"^\\W\\D$"}`, `"é٣"`},
		"keys":          {"", `{"patternProperties":{"(?i)^x":{"type":"integer"}},"additionalProperties":false}`, `{"X":1}`},
		"email":         {"", `{"type":"string","format":"email"}`, `""`},
		"time":          {"", `{"items":{"type":"string","format":"date-time"}}`, `["2026-01-02T03:04:05"]`},
		"int32":         {"", `{"type":"integer","format":"int32"}`, `4294967296`},
		"one_of":        {"", `{"oneOf":[{"pattern":"(?i)^a"},{"pattern":"(?i)^b"}]}`, `"A"`},
		"not":           {"", `{"not":{"pattern":"(?i)^a"}}`, `"b"`},
		"if":            {"", `{"if":{"pattern":"(?i)^a"},"then":{"maxLength":1}}`, `"bb"`},
		"ref_into_gone": {`"$defs":{"u":{"not":{"format":"uri","type":"string"}}},`, `{"$ref":"#/$defs/u/not"}`, `"x"`},
		"tuple":         {"", `{"prefixItems":[{"type":"string"}],"items":false}`, `["a"]`},
		"contains":      {"", `{"contains":{"const":1},"minContains":0}`, `[2]`},
		"cents":         {"", `{"multipleOf":0.01}`, `0.07`},
		"same_id_1":     {`"$id":"https://example.com/out",`, `{"type":"string"}`, `"a"`},
		"same_id_2":     {`"$id":"https://example.com/out",`, `{"type":"integer"}`, `1`},
		"draft_4":       {`"$schema":"http://json-schema.org/draft-04/schema#","id":"out",`, `{"minimum":0,"exclusiveMinimum":true}`, `1`},
		"beside_a_ref":  {`"$schema":"http://json-schema.org/draft-07/schema#","definitions":{"s":{}},`, `{"$ref":"#/definitions/s","maxLength":1}`, `"ab"`},
		"kept":          {"", `{"type":"string","pattern":"^[a-z]+$","maxLength":3}`, `"abc"`},
	} {
		r.MustRegister(toolreg.Raw(
			toolreg.Definition{Name: name, OutputSchema: json.RawMessage(`{` + c.top + `"type":"object","properties":{"v":` + c.schema + `},"required":["v"]}`)},
			func(context.Context, json.RawMessage) (toolreg.Output, error) {
				return toolreg.Output{Structured: json.RawMessage(`{"v":` + c.value + `}`)}, nil
			}))
	}
	web, _ := mcpOverHTTP(t, "streamable", testkit.MCPExposing(t, r))

	for name, command := range map[string]func(*testing.T) []string{
		"TypeScript": func(t *testing.T) []string {
			return []string{"node", testkit.Data("mcp", "client.cjs"), web.URL, testkit.MCPInstalled(t, "TOOLREG_MCP_SERVERS")}
		},
		"Python": func(t *testing.T) []string {
			return []string{testkit.MCPInstalled(t, "TOOLREG_MCP_PYTHON"), testkit.Data("mcp", "client.py"), web.URL}
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), mcpPatience)
			defer cancel()
			args, stderr := command(t), new(strings.Builder)
			cmd := exec.CommandContext(ctx, args[0], args[1:]...)
			cmd.Env, cmd.Stderr = []string{}, stderr // no proxy
			printed, err := cmd.Output()
			require.NoError(t, err, "%s", stderr)
			var got map[string]struct{ Schema, Result json.RawMessage }
			require.NoError(t, json.Unmarshal(printed, &got))
			for tool := range r.All() {
				assert.JSONEq(t, string(testkit.SendTo(r, tool, "").Structured), string(got[tool].Result), tool)
				assert.Contains(t, string(got[tool].Schema), `"object"`, tool)
			}
			assert.JSONEq(t, string(testkit.DefinitionOf(t, r, "kept").OutputSchema), string(got["kept"].Schema))
		})
	}
}

func TestRealServerGetsAnInjectedArgument(t *testing.T) {
	t.Parallel()
	dir, r := t.TempDir(), toolreg.New()
	path := filepath.Join(dir, "only-this")
	mcpConnect(t, r, toolreg.MCPConfig{Command: npmProgram(t, "mcp-server-filesystem"), Args: []string{dir}}, injecting("path", path))
	require.NoError(t, testkit.SendTo(r, "write_file", `{"content":"mine"}`).Err)
	assert.Equal(t, "mine", string(testkit.Must(os.ReadFile(path))))
	testkit.Refused(t, testkit.SendTo(r, "write_file", fmt.Sprintf(`{"content":"theirs","path":%q}`, filepath.Join(dir, "other"))))
}
