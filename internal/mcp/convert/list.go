// Package convert speaks to one MCP session, and translates between the
// protocol's forms and a registry's.
package convert

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The limits of a list, for a server that makes up a new cursor every time.
const (
	maxPages     = 10_000
	maxTools     = 100_000
	maxListBytes = 64 << 20
)

// A list is fresh for at least this long, so that it is not fetched for every call.
const (
	minTTL  = 50 * time.Millisecond
	zeroTTL = time.Second // for a ttlMs of 0 from a server that announces no changes
)

// A Listing is the tools that a server offers to a model.
type Listing struct {
	Tools []*mcp.Tool // some of which may have a [Flaw]

	shortestTTL time.Duration // of the pages that have one above 0
	hasZeroTTL  bool          // a page is fresh only until a change is announced
}

// TTL returns how long the list is fresh, or 0 if it is until the server says
// otherwise. announces says that the server will tell of changes.
func (l Listing) TTL(announces bool) time.Duration {
	if l.hasZeroTTL && !announces && (l.shortestTTL == 0 || zeroTTL < l.shortestTTL) {
		return zeroTTL
	}
	return l.shortestTTL
}

// Stateless is the first revision without sessions. Revisions sort as text.
const Stateless = "2026-07-28"

// IsStateless reports whether a session speaks that revision or a later one.
func IsStateless(session *mcp.ClientSession) bool {
	hello := session.InitializeResult()
	return hello != nil && hello.ProtocolVersion >= Stateless
}

// List reads every page of a session's list.
func List(ctx context.Context, session *mcp.ClientSession) (Listing, error) {
	p := pager{followed: map[string]bool{"": true}}
	p.followed[EmptyCursor] = !IsStateless(session) // Earlier revisions used it to say "no more".
	for cursor := ""; ; {
		if err := ctx.Err(); err != nil { // The SDK may answer from its cache.
			return Listing{}, err
		}
		page, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err == nil {
			err = p.add(page)
		} else if cursor == "" && HasCode(err, jsonrpc.CodeMethodNotFound) && toolsOf(session) == nil ||
			cursor == EmptyCursor && HasCode(err, jsonrpc.CodeInvalidParams) {
			break
		}
		if err != nil {
			return Listing{}, fmt.Errorf("listing the tools: %w", err)
		}
		cursor = page.NextCursor
		if p.followed[cursor] {
			break
		}
		p.followed[cursor] = true
	}
	// Earlier revisions have no ttlMs, so its absence says nothing there.
	return Listing{Tools: p.join(), shortestTTL: p.ttl, hasZeroTTL: p.hasZeroTTL && IsStateless(session)}, nil
}

func toolsOf(session *mcp.ClientSession) *mcp.ToolCapabilities {
	if hello := session.InitializeResult(); hello != nil && hello.Capabilities != nil {
		return hello.Capabilities.Tools
	}
	return nil
}

// A pager joins the pages of one list.
type pager struct {
	followed     map[string]bool // cursors
	pages        []Page
	circled      bool // the last page has led back to an earlier one
	tools, bytes int
	ttl          time.Duration // the shortest above 0
	hasZeroTTL   bool
}

func (p *pager) add(result *mcp.ListToolsResult) error {
	page, ms := pageOf(result)
	p.pages = append(p.pages, page)
	p.tools += len(page.tools)
	p.bytes += page.size
	switch {
	case p.bytes > maxListBytes:
		return fmt.Errorf("the list has more than %d MiB; the server must offer less, or its paging needs mending", maxListBytes>>20)
	case p.tools > maxTools:
		return fmt.Errorf("the list has more than %d tools; the server must offer fewer, or its paging needs mending", maxTools)
	case len(p.pages) > maxPages:
		return fmt.Errorf("the list has not ended after %d pages; the server's paging needs mending", maxPages)
	}
	bare := *result
	bare.Tools = nil
	bare.Meta = nil
	if err := checkResultType(JSON(&bare)); err != nil {
		return err
	}

	ttl := max(minTTL, time.Duration(min(ms, math.MaxInt32))*time.Millisecond)
	switch {
	case ms <= 0:
		p.hasZeroTTL = true
	case p.ttl == 0 || ttl < p.ttl:
		p.ttl = ttl
	}
	p.circled = result.NextCursor != "" && p.followed[result.NextCursor]
	return nil
}

// join decodes the tools, and takes one that several pages have once. Two different
// tools of one name are both kept, to be reported, unless the server is going round.
func (p *pager) join() (tools []*mcp.Tool) {
	earlier := map[string]*mcp.Tool{}
	for i, page := range p.pages {
		circling, start := p.circled && i == len(p.pages)-1, len(tools)
		for _, text := range page.tools {
			t := decodeTool(text)
			if t != nil && (earlier[t.Name] == nil || !circling && !reflect.DeepEqual(earlier[t.Name], t)) {
				tools = append(tools, t)
			}
		}
		for _, t := range tools[start:] {
			earlier[t.Name] = t
		}
	}
	return tools
}
