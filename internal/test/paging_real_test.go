//go:build unix

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestPagesRebuildALogFromTheRealFilesystemServer(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	for i := 0; log.Len() < 3<<20; i++ {
		fmt.Fprintf(&log, "2026-01-05T10:%02d:%02dZ\tINFO request %d for \"/käse\" took %d ms\r\n", i/60%60, i%60, i, i%900)
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "app.log")
	require.NoError(t, os.WriteFile(path, []byte(log.String()), 0o600))
	r := toolreg.New(toolreg.WithPaging())
	mcpConnect(t, r, toolreg.MCPConfig{Command: npmProgram(t, "mcp-server-filesystem"), Args: []string{dir}})

	shown := testkit.SendTo(r, "read_text_file", fmt.Sprintf(`{"path":%q}`, path)).Text()
	assert.True(t, testkit.Compact(log.String()) == readAllPages(t, r, shown))
	found := testkit.SendTo(r, "read_result", fmt.Sprintf(`{"ref":%q,"find":"Request 23456 "}`, testkit.RefIn(t, shown))).Text()
	assert.Contains(t, found, `INFO request 23456 for \"/käse\" took 56 ms\r\n","total":1,`)
}
