package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/test/providerllama"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// The model writes noise and never stops calling, so this asserts nothing about what it says.
func TestLlamaCppAcceptsAWholeConversation(t *testing.T) {
	const turns = 8
	address := providerllama.Start(t, providerllama.Eager)

	// The relay passes each request on, and notes the server's verdict.
	llama := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(address)))
	var last chatRequest
	var statuses []int
	relay := serve(t, func(r chatRequest) json.RawMessage {
		last = r
		reply := httptest.NewRecorder()
		body := strings.NewReader(string(testkit.Must(json.Marshal(r))))
		llama.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/v1/chat/completions", body))
		statuses = append(statuses, reply.Code)
		return reply.Body.Bytes()
	})

	text, _, err := transcriptOf(t, strings.Repeat("y\n", 100), append(relay, "-turns", fmt.Sprint(turns))...)
	require.ErrorContains(t, err, "still calling tools", text)
	assert.Equal(t, slices.Repeat([]int{http.StatusOK}, turns), statuses)
	assert.Contains(t, text, "✓", "a call has run")

	var called, answered []string
	for _, raw := range last.Messages {
		var message struct {
			Calls   []struct{ ID string } `json:"tool_calls"`
			Answers string                `json:"tool_call_id"`
		}
		require.NoError(t, json.Unmarshal(raw, &message))
		for _, call := range message.Calls {
			called = append(called, call.ID)
		}
		if message.Answers != "" {
			answered = append(answered, message.Answers)
		}
	}
	assert.GreaterOrEqual(t, len(called), turns-1)
	assert.Equal(t, called, answered)

	text, _, err = transcriptOf(t, "", "-url", address+"/v1", "-model", "noise", "-turns", "2")
	assert.ErrorContains(t, err, "still calling tools", "without the relay: %s", text)
}

// filesystemServer returns the config of the npm server, on the folder that holds a file.
func filesystemServer(t *testing.T, file string) string {
	t.Helper()
	installed := testkit.MCPInstalled(t, "TOOLREG_MCP_SERVERS")
	program := filepath.Join(installed, "node_modules", ".bin", "mcp-server-filesystem")
	return fmt.Sprintf(`{"command": %s, "args": [%s]}`, quote(program), quote(filepath.Dir(file)))
}

// slowServer reads its requests, and never answers one.
const slowServer = `{"command": "sh", "args": ["-c", "while read -r line; do :; done"]}`

func (r chatRequest) offers(tool string) bool {
	return strings.Contains(fmt.Sprintf("%s", r.Tools), quote(tool))
}

func TestAnMCPServerIsUsedWhileOthersAreSlowOrBroken(t *testing.T) {
	note := fileWith(t, "The dock is number 4.")
	config := fileWith(t, fmt.Sprintf(`{"mcpServers": {
		"a_slow": %s,
		"b_missing": {"command": %s},
		"c_unset": {"command": "${AGENT_TEST_UNSET}"},
		"notes": %s}}`, slowServer, quote(note+"-missing"), filesystemServer(t, note)))

	// The model passes the time until the server's tool is on offer.
	var hasRead bool
	flags := serve(t, func(r chatRequest) json.RawMessage {
		switch {
		case hasRead:
			return calling()
		case r.offers("notes_read_text_file"):
			hasRead = true
			return calling(call("notes_read_text_file", `{"path": %s}`, quote(note)))
		}
		time.Sleep(100 * time.Millisecond)
		return calling(call("list_files", `{}`))
	})
	text, _, err := transcriptOf(t, "y\n", append(flags, "-mcp", config, "-turns", "500")...)
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(text, "MCP server a_slow: connecting, 0 tools\n"), "a status is shown when it changes")
	assert.Regexp(t, `MCP server b_missing: failed, 0 tools: .*file-missing`, text)
	assert.Regexp(t, `left out: .*c_unset`, text)
	assert.Regexp(t, `MCP server notes: ready, [1-9]\d* tools`, text)
	assert.Contains(t, text, "? notes_read_text_file", "a server's claim that a tool only reads is not believed")
	assert.Contains(t, text, "│ The dock is number 4.")
}

func TestTheFirstTurnCanWaitForMCPServers(t *testing.T) {
	config := fileWith(t, `{"mcpServers": {"notes": `+filesystemServer(t, fileWith(t, ""))+`}}`)
	flags := serve(t, func(r chatRequest) json.RawMessage {
		assert.True(t, r.offers("notes_read_text_file"))
		return calling()
	})
	_, _, err := transcriptOf(t, "", append(flags, "-mcp", config, "-mcp-wait", "1m")...)
	require.NoError(t, err)
}

func TestTheWaitForASlowMCPServerEnds(t *testing.T) {
	config := fileWith(t, `{"mcpServers": {"slow": `+slowServer+`}}`)
	text, _, err := transcriptOf(t, "", "-mcp", config, "-mcp-wait", "50ms")
	require.NoError(t, err)
	assert.Contains(t, text, "MCP server slow: connecting, 0 tools\n")
	assert.Contains(t, text, "Done.")
}
