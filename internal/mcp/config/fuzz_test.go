package config

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// FuzzConfigFile reads a text as a configuration file and as an envFile. It
// runs nothing, and opens no file but its own.
func FuzzConfigFile(f *testing.F) {
	// A text must not name a file to read, however it spells the key.
	defuse := regexp.MustCompile(`envFile|\\u00[4-7]`)
	for _, name := range []string{"claude_desktop_config.json", ".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", "tools.env"} {
		text, err := os.ReadFile(filepath.Join("..", "..", "..", "testdata", "mcp", name))
		require.NoError(f, err)
		f.Add(string(text))
	}
	f.Add(`{"mcp":{"servers":{"b":{"url":"http://h/sse","headers":{"K":"${A:-${/}}"}},"a":{"command":"~/x","cwd":"y"},"c":{"disabled":true},"d":1}}}`)
	f.Add(`{"a":{"httpUrl":"http://h","tools":["*"],"includeTools":["x"],"disabledTools":["y"]}}`)
	f.Add(`{"mcpServers":{"a":{"command":"x"}},"projects":{"p":{"mcpServers":{"a":{"command":"y"},"b":{"command":"z"}},"disabledMcpServers":["b"]}}}`)
	path := filepath.Join(f.TempDir(), "mcp.json")

	f.Fuzz(func(t *testing.T, text string) {
		text = defuse.ReplaceAllString(text, "x")
		read := func(saved string) string {
			require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
			servers, err := Load(path)
			env, envErr := readEnvFile(path)
			return fmt.Sprintf("%#v\n%v\n%#v\n%v", servers, err, env, envErr)
		}
		want := read(text)
		accountForEachServer(t, path)

		if !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\r\uFEFF") {
			return // it has been saved in some way already
		}
		for how, saved := range map[string]string{
			"byte-order mark":   "\uFEFF" + text,
			"CRLF":              strings.ReplaceAll(text, "\n", "\r\n"),
			"UTF-16":            markedUTF16(binary.LittleEndian, text),
			"UTF-16 big-endian": markedUTF16(binary.BigEndian, text),
		} {
			require.Equal(t, want, read(saved), how)
		}
	})
}

// accountForEachServer checks that each server of a file is usable, named in
// the error or disabled, and only one of these.
func accountForEachServer(t *testing.T, path string) {
	servers, loadErr := Load(path)
	text, _ := readText(path)
	root, err := parse(text)
	if err != nil {
		require.Error(t, loadErr)
		require.Empty(t, servers)
		return
	}
	entries, _ := findEntries(root, path)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		named := loadErr != nil && strings.Contains(loadErr.Error(), fmt.Sprintf("left out the server %q: ", name))
		if len(servers) > 0 && servers[0].Name == name {
			require.False(t, named && entries[name][len(entries[name])-1].project == "", name)
			require.NotEqual(t, servers[0].Command == "", servers[0].URL == "", "a command or a URL")
			servers = servers[1:]
		} else if entry := entries[name][0]; !named && !entry.off {
			require.NotEmpty(t, slices.Concat(membersAt(entry.Value, "disabled"), membersAt(entry.Value, "enabled")), name)
		}
	}
	require.Empty(t, servers, "out of order, or not in the file")
}

func markedUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}
