// Package convert speaks to one MCP session, and translates between the
// protocol's forms and a registry's.
package convert

import (
	"context"
	"errors"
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
	Tools []*mcp.Tool   // some of which may have a [Flaw]
	TTL   time.Duration // how long they are fresh; 0 is until the server says otherwise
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
	p := pager{followed: map[string]bool{"": true}, earlier: map[string]*mcp.Tool{}}
	p.followed[EmptyCursor] = !IsStateless(session) // before, it was a way to say "no more"
	for cursor := ""; ; {
		if err := ctx.Err(); err != nil { // the SDK may answer from its cache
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
		if cursor = page.NextCursor; p.followed[cursor] {
			break
		}
		p.followed[cursor] = true
	}
	if tools := toolsOf(session); p.TTL == 0 && IsStateless(session) && tools != nil && !tools.ListChanged {
		p.TTL = zeroTTL
	}
	return p.Listing, nil
}

func toolsOf(session *mcp.ClientSession) *mcp.ToolCapabilities {
	if hello := session.InitializeResult(); hello != nil && hello.Capabilities != nil {
		return hello.Capabilities.Tools
	}
	return nil
}

// A pager joins the pages of one list.
type pager struct {
	Listing
	followed            map[string]bool      // cursors
	earlier             map[string]*mcp.Tool // of the pages before, by name
	pages, tools, bytes int
}

func (p *pager) add(page *mcp.ListToolsResult) error {
	size, measured := page.Meta[sizeKey].(float64)
	if !measured {
		size = float64(len(JSON(page)))
	}
	p.pages, p.tools, p.bytes = p.pages+1, p.tools+len(page.Tools), p.bytes+int(size)
	switch {
	case p.bytes > maxListBytes:
		return fmt.Errorf("the list has more than %d MiB; the server must offer less, or its paging needs mending", maxListBytes>>20)
	case p.tools > maxTools:
		return fmt.Errorf("the list has more than %d tools; the server must offer fewer, or its paging needs mending", maxTools)
	case p.pages > maxPages:
		return fmt.Errorf("the list has not ended after %d pages; the server's paging needs mending", maxPages)
	}
	bare := *page
	bare.Tools, bare.Meta = nil, nil
	if err := checkResultType(JSON(&bare)); err != nil {
		return err
	}

	if ms, _ := page.Meta[ttlKey].(int); ms > 0 {
		if ttl := max(minTTL, time.Duration(min(ms, math.MaxInt32))*time.Millisecond); p.TTL == 0 || ttl < p.TTL {
			p.TTL = ttl
		}
	}
	// Two different tools of one name are both kept, to be reported, unless the server is going round.
	circling := page.NextCursor != "" && p.followed[page.NextCursor]
	for _, t := range page.Tools {
		if before := p.earlier[t.Name]; isForModel(t) && (before == nil || !circling && !reflect.DeepEqual(before, t)) {
			p.Tools = append(p.Tools, t)
		}
	}
	for _, t := range page.Tools {
		p.earlier[t.Name] = t
	}
	return nil
}

// isForModel is false for a tool that only an app's interface may call, or that runs only as a task.
func isForModel(t *mcp.Tool) bool {
	ui, _ := t.Meta["ui"].(map[string]any)
	audience, limited := ui["visibility"].([]any)
	return (!limited || slices.Contains(audience, any("model"))) && t.Meta[taskKey] == nil
}

// Flaw returns why a listed tool could not be read, or nil.
func Flaw(t *mcp.Tool) error {
	if flaw, ok := t.Meta[flawKey].(string); ok {
		return errors.New(flaw)
	}
	return nil
}

// Selected returns the tools that include names, or all if it is nil, without
// those that exclude names. In either, "*" names all.
func Selected(tools []*mcp.Tool, include, exclude []string) []*mcp.Tool {
	names := func(list []string, t *mcp.Tool) bool {
		return slices.Contains(list, t.Name) || slices.Contains(list, "*")
	}
	return slices.DeleteFunc(slices.Clone(tools), func(t *mcp.Tool) bool {
		return include != nil && !names(include, t) || names(exclude, t)
	})
}
