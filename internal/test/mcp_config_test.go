package test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func writeMCPFile(tb testing.TB, dir, name, text string) string {
	tb.Helper()
	path := filepath.Join(dir, name)
	require.NoError(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(tb, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func asUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestLoadMCPConfigReadsEachProgramsFileHoweverItWasSaved(t *testing.T) {
	t.Setenv("TEST_TOKEN", "t0ken-${NOT_EXPANDED}")
	t.Setenv("TEST_EMPTY", "")
	home, err := os.UserHomeDir()
	require.NoError(t, err)
	dir := t.TempDir()
	want := map[string][]toolreg.MCPConfig{
		"claude_desktop_config.json": {
			{Name: "files", Command: "npx", Args: []string{"-y", "@modelcontextprotocol/server-filesystem", "/Users/zoë/My Documents"}},
			{Name: "memory", Command: "npx", Args: []string{"-y", "@modelcontextprotocol/server-memory"},
				Env: map[string]string{"MEMORY_FILE_PATH": `C:\Users\Zoë\memory.jsonl`, "PORT": "8080", "DEBUG": "false"}},
		},
		".mcp.json": {
			{Name: "api", URL: "https://api.example.com/mcp", Headers: map[string]string{"Authorization": "Bearer t0ken-${NOT_EXPANDED}"}},
			{Name: "events", URL: "https://events.example.com/stream", SSE: true},
			{Name: "local", Command: "./server", Args: []string{"--level", "info", "$HOME"}},
		},
		".cursor/mcp.json": {
			{Name: "db", Command: home + "/bin/db", Args: []string{filepath.Join(dir, "db.json"), filepath.Base(dir)},
				Env: map[string]string{"TOKEN": "t0ken-${NOT_EXPANDED}"}},
			{Name: "legacy", URL: "https://example.com/sse", SSE: true},
			{Name: "remote", URL: "https://example.com/mcp"},
		},
		".gemini/settings.json": {
			{Name: "docs", URL: "https://example.com/sse", Headers: map[string]string{"Authorization": "Bearer t0ken-${NOT_EXPANDED}"}},
			{Name: "git", Command: "uvx", Args: []string{"mcp-server-git", "$5", "pa$sword", "t0ken-${NOT_EXPANDED}/a"}, Dir: filepath.Join(dir, "repo"),
				IncludeTools: []string{"git_log", "git_reset"}, ExcludeTools: []string{"git_reset"}},
		},
		"plugin/.mcp.json": {
			{Name: "all", Command: "server", ExcludeTools: []string{"rm"}},
			{Name: "none", URL: "https://example.com/mcp", IncludeTools: []string{}},
		},
		".vscode/mcp.json": {
			{Name: "here", Command: "node", Args: []string{"$TEST_TOKEN"}, Dir: dir},
			{Name: "tools", Command: "python", Args: []string{"server.py", "--port", "3000", "https://example.com/*x*/"}, Dir: filepath.Join(dir, "tools"),
				Env: map[string]string{
					"MODE": "from the entry", "PASSWORD": "pa$SWORD#1", "CITY": "Orléans é", "JSON": `{"a": "b"}`,
					"EMPTY": "", "PEM": "first\nsecond\nthird \"quoted\"", "FOLDER": `C:\new`,
				}},
		},
	}
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for how, save := range map[string]func(string) string{
		"clean":             func(s string) string { return s },
		"byte-order mark":   func(s string) string { return "\uFEFF" + s },
		"CRLF":              crlf,
		"CR":                strings.NewReplacer("\n", "\r").Replace,
		"no last line end":  strings.TrimSpace,
		"UTF-16 with CRLF":  func(s string) string { return asUTF16(binary.LittleEndian, "\uFEFF"+crlf(s)) },
		"UTF-16 big-endian": func(s string) string { return asUTF16(binary.BigEndian, "\uFEFF"+s) },
		"UTF-16 unmarked":   func(s string) string { return asUTF16(binary.LittleEndian, s) },
	} {
		t.Run(how, func(t *testing.T) {
			resave := func(name string) string {
				text, err := os.ReadFile(testkit.Data("mcp", name))
				require.NoError(t, err)
				return writeMCPFile(t, dir, name, save(strings.ReplaceAll(string(text), "\r\n", "\n")))
			}
			resave("tools.env")
			for name, want := range want {
				got, err := toolreg.LoadMCPConfig(resave(name))
				require.NoError(t, err)
				assert.Equal(t, want, got, name)
			}
		})
	}
}

func TestLoadMCPConfigReadsOtherLayouts(t *testing.T) {
	for name, text := range map[string]string{
		"settings.json":       `{"editor.tabSize": 2, "mcp": {"servers": {"a": {"command": "x"}}}}`,
		"both keys":           `{"servers": {"a": {"command": "x"}}, "mcpServers": {"a": {"command": "x"}}}`,
		"a last-line comment": `{"servers": {"a": {"command": "x"}}} // the end`,
		"nulls":               `{"servers": null, "mcpServers": {"a": {"command": "x", "args": null, "env": null, "url": null, "oauth": null}}}`,
		"oauth":               `{"servers": {"a": {"command": "x", "oauth": {"clientId": "${NOT_SET_ANYWHERE}"}}}}`,
		"enabled":             `{"servers": {"a": {"command": "x", "enabled": true, "disabled": false}, "b": {"enabled": false}}}`,
	} {
		got, err := toolreg.LoadMCPConfig(writeMCPFile(t, t.TempDir(), "mcp.json", text))
		require.NoError(t, err, name)
		assert.Equal(t, []toolreg.MCPConfig{{Name: "a", Command: "x"}}, got, name)
	}
}

func TestLoadMCPConfigNamesTheServersThatItLeavesOut(t *testing.T) {
	dir := t.TempDir()
	writeMCPFile(t, dir, "bad.env", "A='one\ntwo'\nB=\"s3cret\n")
	for entry, cause := range map[string]string{
		`{"command": "x", "env": {"K": "s3cret${NOT_SET_ANYWHERE}"}}`:       "env.K: the variable NOT_SET_ANYWHERE is not set",
		`{"command": "x", "args": ["${env:NOT_SET_ANYWHERE}"]}`:             "args[0]: the variable NOT_SET_ANYWHERE is not set",
		`{"url": "https://example.com", "headers": {"K": "${input:k}"}}`:    "${input:k}",
		`{"command": "x", "args": ["${s3cret!}"]}`:                          "no variable's name",
		`{"command": "` + strings.Repeat("${A:-", 99) + `"}`:                "nested",
		`{"command": "x", "sandboxEnabled": true}`:                          "sandboxEnabled",
		`{"url": "https://example.com", "auth": {"CLIENT_ID": "s3cret"}}`:   "auth",
		`{"url": "https://example.com", "headersHelper": "echo s3cret"}`:    "headersHelper",
		`{"command": "x", "disabledTools": "rm"}`:                           "array of the names",
		`{"command": "x", "tools": {"exclude": ["rm"]}}`:                    "array of the names",
		`{"command": "x", "tools": ["ls", {"name": "rm"}]}`:                 "array of the names",
		`{"command": "x", "disabled_tools": ["rm"]}`:                        `must be written "disabledTools"`,
		`{"httpUrl": "example.com"}`:                                        `"httpUrl" must be`,
		`{"url": "https://example.com", "headers": {"K": "a\u00a0s3cret"}}`: "U+00A0",
		`{"type": "ws", "url": "wss://example.com"}`:                        `"ws"`,
		`{"url": "example.com/?key=s3cret"}`:                                "https://",
		`{"type": "stdio", "url": "https://example.com"}`:                   `no "command"`,
		`{"command": "x", "url": "https://example.com"}`:                    "both",
		`{}`:                                     "neither",
		`"npx"`:                                  "must be an object",
		`{"command": ["npx", "-y"]}`:             "must be a string",
		`{"command": "x", "args": "-y s3cret"}`:  "must be an array",
		`{"command": "x", "env": ["K=s3cret"]}`:  "must be an object",
		`{"command": "x", "env": {"K": {}}}`:     "env.K must be a string",
		`{"command": "x", "disabled": "true"}`:   "true or false",
		`{"command": "x", "Disabled": true}`:     `must be written "disabled"`,
		`{"command": "x", "command": "y"}`:       "twice",
		`{"command": "x"}, "bad": {"url": "y"}`:  "twice",
		`{"command": "x", "envFile": "no.env"}`:  "no.env",
		`{"command": "x", "envFile": "bad.env"}`: "bad.env: line 3",
	} {
		text := fmt.Sprintf("{\"servers\": {\n\"bad\": %s,\n\"good\": {\"command\": \"x\"}}}", entry)
		got, err := toolreg.LoadMCPConfig(writeMCPFile(t, dir, "mcp.json", text))
		assert.Equal(t, []toolreg.MCPConfig{{Name: "good", Command: "x"}}, got, entry)
		require.ErrorContains(t, err, `line 2: left out the server "bad"`, entry)
		assert.ErrorContains(t, err, cause, entry)
		assert.NotContains(t, err.Error(), "s3cret", entry)
	}
}

func TestLoadMCPConfigSaysWhyAFileCannotBeRead(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, cause string }{
		{"{\r\n\"servers\": {\r\n\"a\": {} \"b\": {}}}", "line 3"},
		{asUTF16(binary.LittleEndian, "\uFEFF{\n/*\n*/ \"servers\": ]"), "line 3"},
		{"{\"servers\": {\n\"a\": {\"command\": s3cret}}}", "line 2"},
		{`{"servers": {"a": {"command": "C:\Users\s3cret"}}}`, "each backslash"},
		{"{\"servers\": {\n\"caf\xe9\": {}}}", "line 2 is neither UTF-8"},
		{"\uFEFF{\"servers\": {\"caf\xe9\": {}}}", "neither UTF-8"},
		{`{"servers": {`, "unexpected EOF"},
		{"", "empty"},
		{`[]`, `"mcpServers"`},
		{`{"mcpservers": {}}`, `"mcpServers"`},
		{`{"name": "app", "repository": {"type": "git", "url": "https://example.com/s3cret"}}`, `"mcpServers"`},
		{`{"mcp": {"a": {"type": "local", "command": ["x", "s3cret"]}}}`, "opencode"},
		{`{"$schema": "https://opencode.ai/config.json"}`, "opencode"},
		{`{"theme": "One", "context_servers": {"a": {"command": "x"}}}`, "Zed"},
		{"model = \"s3cret\"\n\n[mcp_servers.a]\ncommand = \"x\"\n", "Codex"},
		{`{"servers": []}`, "must be objects"},
		{strings.Repeat("[", 8<<20), "right file"},
	} {
		path := writeMCPFile(t, t.TempDir(), "mcp.json", c.text)
		got, err := toolreg.LoadMCPConfig(path)
		assert.Empty(t, got)
		require.ErrorContains(t, err, c.cause)
		assert.ErrorContains(t, err, path)
		assert.NotContains(t, err.Error(), "s3cret")
	}
	_, err := toolreg.LoadMCPConfig(filepath.Join(t.TempDir(), "none.json"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestLoadMCPConfigTakesAToolOnlyIfEveryListAllowsIt(t *testing.T) {
	for lists, want := range map[string][2][]string{
		`"tools": "*"`: {},
		`"tools": [{"name": "a", "description": "A."}]`:                {},
		`"tools": {"a": {"description": "A."}}, "enabledTools": ["b"]`: {{"b"}},
		`"tools": [{"name": "a"}, {"name": "b", "enabled": false}]`:    {nil, {"b"}},
		`"tools": ["a", "*"], "disabledTools": []`:                     {},
		`"tools": ["*"], "includeTools": ["a"]`:                        {{"a"}},
		`"tools": ["b", "c"], "includeTools": ["a","b"]`:               {{"b"}},
		`"tools": ["b"], "includeTools": ["a"]`:                        {{}},
		`"excludeTools": ["a"], "disabledTools": ["b"]`:                {nil, {"a", "b"}},
	} {
		got, err := toolreg.LoadMCPConfig(writeMCPFile(t, t.TempDir(), "mcp.json", `{"mcpServers": {"s": {"command": "x", `+lists+`}}}`))
		require.NoError(t, err, lists)
		assert.Equal(t, want, [2][]string{got[0].IncludeTools, got[0].ExcludeTools}, lists)
	}
}

func TestLoadMCPConfigNamesAnUnsetBareVariable(t *testing.T) {
	_, err := toolreg.LoadMCPConfig(writeMCPFile(t, t.TempDir(), ".gemini/settings.json", `{"mcpServers": {"a": {"command": "$NOT_SET_ANYWHERE"}}}`))
	assert.ErrorContains(t, err, "NOT_SET_ANYWHERE is not set")
}

func TestLoadMCPConfigReadsTheProjectsOfClaudeCode(t *testing.T) {
	shop, blog := t.TempDir(), t.TempDir()
	path := writeMCPFile(t, t.TempDir(), ".claude.json", fmt.Sprintf(`{"numStartups": 3,
		"mcpServers": {"db": {"command": "user-db"}, "web": {"command": "user-web"}},
		"projects": {
			%q: {"mcpServers": {"db": {"command": "shop-db"}, "pay": {"command": "./pay"}}, "disabledMcpServers": ["web"]},
			%q: {"mcpServers": {"cms": {"command": "cms"}, "old": {"command": "old"}}, "disabledMcpServers": ["old"]}}}`, shop, blog))
	pay := toolreg.MCPConfig{Name: "pay", Command: "./pay", Dir: shop}

	t.Chdir(filepath.Dir(writeMCPFile(t, shop, "src/main.go", "")))
	got, err := toolreg.LoadMCPConfig(path)
	require.NoError(t, err)
	assert.Equal(t, []toolreg.MCPConfig{{Name: "db", Command: "shop-db", Dir: shop}, pay}, got)

	t.Chdir(t.TempDir())
	got, err = toolreg.LoadMCPConfig(path)
	require.NoError(t, err)
	assert.Equal(t, []toolreg.MCPConfig{{Name: "db", Command: "user-db"}, {Name: "web", Command: "user-web"}}, got, "outside every project")
}

func TestLoadMCPConfigGivesEachServerTheGeneralExclusions(t *testing.T) {
	const servers = `"mcpServers": {"a": {"command": "x", "excludeTools": ["own(arg)"]}, "b": {"command": "x"}}`
	for _, general := range []string{`"excludeTools": ["rm", "shell(git push)"]`, `"tools": {"exclude": ["rm", "shell(git push)"]}`} {
		got, err := toolreg.LoadMCPConfig(writeMCPFile(t, t.TempDir(), ".gemini/settings.json", `{`+general+`,`+servers+`}`))
		require.NoError(t, err)
		assert.Equal(t, []string{"own", "rm", "shell"}, got[0].ExcludeTools)
		assert.Equal(t, []string{"rm", "shell"}, got[1].ExcludeTools)
	}
	got, err := toolreg.LoadMCPConfig(writeMCPFile(t, t.TempDir(), ".gemini/settings.json", `{"tools": {"exclude": "rm"},`+servers+`}`))
	assert.ErrorContains(t, err, `"tools.exclude" must be an array`)
	assert.Empty(t, got)
}
