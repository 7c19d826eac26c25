// Package convert speaks to one MCP session, and translates between the
// protocol's forms and a registry's.
package convert

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The limits of a list, for a server that makes up a new cursor every time.
const (
	maxPages = 10_000
	maxTools = 100_000
)

// List returns the tools on every page of a session's list.
func List(ctx context.Context, session *mcp.ClientSession) ([]*mcp.Tool, error) {
	var tools []*mcp.Tool
	seen := map[string]bool{}
	for cursor := ""; ; {
		if err := ctx.Err(); err != nil { // the SDK may answer from its cache
			return nil, err
		}
		page, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			if cursor == "" && HasCode(err, jsonrpc.CodeMethodNotFound) && !offersTools(session) {
				return nil, nil
			}
			return nil, fmt.Errorf("listing the tools: %w", err)
		}
		tools, cursor = append(tools, page.Tools...), page.NextCursor
		switch {
		case cursor == "":
			return tools, nil
		case seen[cursor]:
			return nil, errors.New("listing the tools: the server repeats a cursor, so its list would never end; its paging needs mending")
		case len(seen) >= maxPages || len(tools) > maxTools:
			return nil, fmt.Errorf("listing the tools: the list has not ended after %d pages and %d tools; the server's paging needs mending", len(seen), len(tools))
		}
		seen[cursor] = true
	}
}

func offersTools(session *mcp.ClientSession) bool {
	hello := session.InitializeResult()
	return hello != nil && hello.Capabilities != nil && hello.Capabilities.Tools != nil
}
