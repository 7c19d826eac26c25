package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCommandLine(t *testing.T) {
	dir := t.TempDir()
	server, config := filepath.Join(dir, "server.exe"), filepath.Join(dir, ".mcp.json")
	built, err := exec.Command("go", "build", "-o", server, "../mcpserver").CombinedOutput()
	require.NoError(t, err, "%s", built)
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `{"mcpServers": {"notes": {"command": %q}, "odd": {}}}`, server), 0o600))
	slow := filepath.Join(dir, "slow.json")
	require.NoError(t, os.WriteFile(slow, fmt.Appendf(nil, `{"mcpServers": {"a": {"command": "sleep", "args": ["600"]}, "notes": {"command": %q}}}`, server), 0o600))

	for name, c := range map[string]struct {
		args            []string
		out, log, fails string
	}{
		"no arguments":      {out: "read_note {\"title\": \"welcome\"}\n{\"title\":\"welcome\",\"text\":\"Hello from toolreg.\"}\n"},
		"a command":         {args: []string{server}, out: "read_note (read_only): Read a note.\n"},
		"a call":            {args: []string{"-call", "count", "-args", `{"to": 2}`, server}, out: "Counted to 2.\n", log: "1/2"},
		"a file":            {args: []string{"-config", config, "-call", "notes_count"}, out: "Counted to 3.\n", log: `"odd"`},
		"a slow server":     {args: []string{"-config", slow, "-call", "notes_count"}, out: "Counted to 3.\n"},
		"a file alone":      {args: []string{config}, out: "notes_count (read_only)", fails: `"odd"`},
		"wrong arguments":   {args: []string{"-call", "count", "-args", `{"to": 0}`, server}, out: "/to", fails: "invalid_args"},
		"two kinds at once": {args: []string{"-config", config, server}, fails: "only one of"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var out, log strings.Builder
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute) // A call that waits for the slow server fails.
			defer cancel()
			if err := run(ctx, c.args, &out, &log); c.fails == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.fails)
			}
			assert.Contains(t, out.String(), c.out)
			assert.Contains(t, log.String(), c.log)
		})
	}
}
