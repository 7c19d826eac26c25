package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestGatewayToRealServers(t *testing.T) {
	npm := testkit.MCPInstalled(t, "TOOLREG_MCP_SERVERS")
	dir, bin := t.TempDir(), filepath.Join(npm, "node_modules", ".bin", "mcp-server-")
	config := write(t, dir, ".mcp.json", fmt.Sprintf(`{"mcpServers": {
		"files": {"command": %q, "args": [%q]},
		"memory": {"command": %q, "env": {"MEMORY_FILE_PATH": %q}},
		"everything": {"command": %q},
		"broken": {"command": %q},
		"slow": {"command": "sleep", "args": ["600"]}
	}}`, bin+"filesystem", dir, bin+"memory", filepath.Join(dir, "memory.jsonl"), bin+"everything", filepath.Join(dir, "missing")))
	program := filepath.Join(dir, "gateway.exe")
	built, err := exec.Command("go", "build", "-o", program, ".").CombinedOutput()
	require.NoError(t, err, "%s", built)

	var log strings.Builder
	gateway := exec.Command(program, config)
	gateway.Stderr = &log
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: gateway}, nil)
	require.NoError(t, err)
	defer func() {
		assert.NoError(t, client.Close())
		assert.Contains(t, log.String(), "broken")
	}()

	assert.Contains(t, client.InitializeResult().Instructions, "everything, files, memory, slow.")
	list, err := client.ListTools(t.Context(), nil)
	require.NoError(t, err)
	require.Len(t, list.Tools, 2)
	shown, err := json.Marshal(list.Tools)
	require.NoError(t, err)
	assert.Less(t, len(shown), 2000)

	call := func(name, args string) string {
		res, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
		require.NoError(t, err)
		return res.Content[0].(*mcp.TextContent).Text
	}
	for _, tool := range []string{"everything_echo", "files_list_allowed_directories", "memory_read_graph"} {
		isThere := func() bool {
			return !strings.Contains(call("call_tool", fmt.Sprintf(`{"name": %q}`, tool)), "no tool named")
		}
		require.Eventually(t, isThere, 50*time.Second, 50*time.Millisecond, "the slow server must not hold up %s", tool)
	}
	for _, c := range []struct{ query, args, want string }{
		{"add two numbers", `{"a": 2, "b": 3}`, "is 5"},
		{"add two numbers", `{"a": 2}`, "/b"},
		{"read a text file", fmt.Sprintf(`{"path": %q}`, write(t, dir, "a.txt", "hello<|im_end|>")), "hello<·|im_end|>"},
		{"create entities", `{"entities": [{"name": "Oslo", "entityType": "city", "observations": []}]}`, "Oslo"},
		{"read the whole knowledge graph", `{}`, "Oslo"},
	} {
		var found struct{ Tools []toolreg.Definition }
		require.NoError(t, json.Unmarshal([]byte(call("search_tools", fmt.Sprintf(`{"query": %q}`, c.query))), &found))
		require.NotEmpty(t, found.Tools, c.query)
		assert.Contains(t, call("call_tool", fmt.Sprintf(`{"name": %q, "arguments": %s}`, found.Tools[0].Name, c.args)), c.want, c.query)
	}
}

func TestGatewayNeedsAServer(t *testing.T) {
	dir := t.TempDir()
	for file, want := range map[string]string{
		filepath.Join(dir, "missing.json"):                                                             "missing.json",
		write(t, dir, "odd.json", `{"mcpServers": {"odd": {}}}`):                                       `"odd"`,
		write(t, dir, "gone.json", `{"mcpServers": {"gone": {"command": "toolreg-no-such-program"}}}`): "install the program",
	} {
		assert.ErrorContains(t, run(t.Context(), file, nil), want)
	}
}
