// Package convert speaks to one MCP session, and translates between the
// protocol's forms and a registry's.
package convert

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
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
	Tools []*Tool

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
	return session.InitializeResult().ProtocolVersion >= Stateless
}

// List reads every page of a session's list.
func List(ctx context.Context, session *mcp.ClientSession) (Listing, error) {
	pages, err := readPages(ctx, session)
	if err != nil {
		return Listing{}, fmt.Errorf("listing the tools: %w", err)
	}
	listing := Listing{Tools: join(pages)}
	for _, page := range pages {
		ms := page.ttlMs
		ttl := max(minTTL, time.Duration(min(ms, math.MaxInt32))*time.Millisecond)
		switch {
		case ms <= 0:
			listing.hasZeroTTL = IsStateless(session) // Earlier revisions have no ttlMs, so its absence says nothing.
		case listing.shortestTTL == 0 || ttl < listing.shortestTTL:
			listing.shortestTTL = ttl
		}
	}
	return listing, nil
}

// readPages follows the cursors of a list until one repeats, or there is none.
func readPages(ctx context.Context, session *mcp.ClientSession) (pages []*Page, err error) {
	followed := map[string]bool{"": true}
	followed[EmptyCursor] = !IsStateless(session) // Earlier revisions used it to say "no more".
	tools, size := 0, 0
	for cursor := ""; ; {
		if err := ctx.Err(); err != nil { // The SDK may answer from its cache.
			return nil, err
		}
		result, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if meansNoMore(session, cursor, err) {
			return pages, nil
		}
		if err != nil {
			return nil, err
		}
		page := pageOf(result)
		pages = append(pages, page)
		tools += len(page.tools)
		size += page.size
		if err := cmp.Or(checkLimits(len(pages), tools, size), checkPageType(*result)); err != nil {
			return nil, err
		}
		cursor = result.NextCursor
		if followed[cursor] {
			page.leadsBack = cursor != ""
			return pages, nil
		}
		followed[cursor] = true
	}
}

// meansNoMore reports whether the error for a page is a server's way to say that it has no such page.
func meansNoMore(session *mcp.ClientSession, cursor string, err error) bool {
	if cursor == "" && HasCode(err, jsonrpc.CodeMethodNotFound) {
		offered := session.InitializeResult().Capabilities
		return offered == nil || offered.Tools == nil
	}
	return cursor == EmptyCursor && HasCode(err, jsonrpc.CodeInvalidParams)
}

func checkLimits(pages, tools, size int) error {
	switch {
	case size > maxListBytes:
		return fmt.Errorf("the list has more than %d MiB; the server must offer less, or its paging needs mending", maxListBytes>>20)
	case tools > maxTools:
		return fmt.Errorf("the list has more than %d tools; the server must offer fewer, or its paging needs mending", maxTools)
	case pages > maxPages:
		return fmt.Errorf("the list has not ended after %d pages; the server's paging needs mending", maxPages)
	default:
		return nil
	}
}

func checkPageType(bare mcp.ListToolsResult) error {
	bare.Tools = nil // The SDK tells the type only by writing the result.
	bare.Meta = nil
	return checkResultType(JSON(&bare))
}

// join decodes the tools, and takes one that several pages have once. Two different
// tools of one name are both kept, to be reported, unless the server is going round.
func join(pages []*Page) (tools []*Tool) {
	earlier := map[string]*Tool{}
	for _, page := range pages {
		added := slices.DeleteFunc(page.decode(), func(t *Tool) bool {
			return earlier[t.Name] != nil && (page.leadsBack || reflect.DeepEqual(earlier[t.Name], t))
		})
		for _, t := range added {
			earlier[t.Name] = t
		}
		tools = append(tools, added...)
	}
	return tools
}
