package convert

import (
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/mcp/config"
	"github.com/toolreg/toolreg/internal/mcp/secrets"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// FuzzResult reads a result of tools/call. Mending it loses neither its content nor its failure.
func FuzzResult(f *testing.F) {
	const blocks = `"content":[{"type":"text","text":"{\"n\":1}"},{"type":"image","data":"AA==","annotations":{"audience":["user"]}}]`
	for _, result := range []string{
		`{` + blocks + `,"structuredContent":{"n":1}}`, `{"toolResult":{"isError":true,` + blocks + `}}`, `{"result":{` + blocks + `}}`,
		`{"content":[],"n":1}`, `{"isError":true,"structuredContent":{"password":"hunter22"}}`, `null`,
	} {
		f.Add(result, true)
	}
	f.Fuzz(func(t *testing.T, result string, promised bool) {
		var sent, mended mcp.CallToolResult
		if json.Unmarshal([]byte(result), &sent) != nil {
			return
		}
		text := WithContent(json.RawMessage(result))
		require.True(t, json.Valid(text))
		if len(sent.Content) > 0 || sent.StructuredContent != nil {
			require.Equal(t, result, string(text))
		}
		if json.Unmarshal(text, &mended) != nil {
			return
		}
		require.True(t, mended.IsError || !sent.IsError)
		if out, err := Read[part](&mended, promised, secrets.New(scrub.Builtin, config.Server{})); err == nil && out.Structured != nil {
			require.True(t, json.Valid(out.Structured))
		}
	})
}

// FuzzPage reads a result of tools/list. The SDK can decode its stand-ins, and each leads back to its tool.
func FuzzPage(f *testing.F) {
	for _, result := range []string{
		`{"tools":[{"name":"a","inputSchema":{"type":"object","maximum":9007199254740993}},{"name":1},null],"nextCursor":"","ttlMs":0.5}`,
		`{"tools":[{"name":"a","inputSchema":{"properties":{"p":{"x-mcp-header":"P"}}},"_meta":{"toolreg":0,"ui":{"visibility":["app"]}}}]}`,
	} {
		f.Add(result)
	}
	f.Fuzz(func(t *testing.T, result string) {
		text, page := SetAside(json.RawMessage(result))
		if page == nil {
			require.Equal(t, result, string(text))
			return
		}
		var decoded mcp.ListToolsResult
		require.NoError(t, json.Unmarshal(text, &decoded))
		Attach(&decoded, page)
		require.Len(t, decoded.Tools, len(page.tools))
		require.Empty(t, pageOf(&decoded).dropped)
		for _, tool := range page.decode() {
			if tool.InputSchema != nil {
				require.True(t, json.Valid(JSON(tool.InputSchema)))
			}
		}
	})
}
