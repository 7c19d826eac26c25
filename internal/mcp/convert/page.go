package convert

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"math"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// EmptyCursor stands for the cursor "", which the SDK cannot tell from none.
const EmptyCursor = "toolreg/empty-cursor"

// attachmentKey is where [Attach] keeps a page in _meta. The value's type is this package's, so no server can forge one.
const attachmentKey = "toolreg"

// lenient takes what the SDK's decoder does.
var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// A Page is the tools in a result of tools/list, as the server wrote them.
// Decoded, they could take twenty times the room, so that waits until the list
// is known to be within its limits.
type Page struct {
	tools     []jsontext.Value
	size      int
	ttlMs     int
	leadsBack bool // its cursor is that of an earlier page

	// dropped tells, by its place, a tool that the SDK has refused for a bad x-mcp-header.
	dropped map[int]bool
}

// SetAside takes the tools out of a result of tools/list, and leaves stand-ins
// that the SDK can decode whatever a tool holds. The page is nil if the result is no list.
func SetAside(result json.RawMessage) (json.RawMessage, *Page) {
	var sent struct {
		Tools      jsontext.Value `json:"tools"`
		NextCursor *string        `json:"nextCursor"`
		TTL        any            `json:"ttlMs"`
		ResultType string         `json:"resultType"`
	}
	if jsonv2.Unmarshal(result, &sent, lenient) != nil || sent.Tools.Kind() != '[' {
		return result, nil // The SDK will refuse it.
	}
	page, standIns := &Page{size: len(result)}, []standIn{}
	list := jsontext.NewDecoder(bytes.NewBuffer(sent.Tools), lenient)
	for _, err := list.ReadToken(); err == nil && list.PeekKind() != ']' && len(page.tools) <= maxTools; {
		var tool jsontext.Value
		tool, err = list.ReadValue()
		standIns = append(standIns, newStandIn(tool))
		page.tools = append(page.tools, tool.Clone())
	}
	if sent.NextCursor != nil && *sent.NextCursor == "" {
		*sent.NextCursor = EmptyCursor
	}
	ttl, _ := sent.TTL.(float64)
	mended, _ := jsonv2.Marshal(map[string]any{ // It came from JSON.
		"tools": standIns, "nextCursor": sent.NextCursor, "resultType": sent.ResultType,
		"ttlMs": int(min(max(math.Ceil(ttl), 0), math.MaxInt32)),
	}, lenient)
	return mended, page
}

// A standIn has what the SDK needs of a tool: its name and schema, if that names HTTP headers to send.
type standIn struct {
	Name        string         `json:"name"`
	InputSchema jsontext.Value `json:"inputSchema,omitzero"`
}

func newStandIn(tool jsontext.Value) (s standIn) {
	if bytes.Contains(tool, []byte(`"x-mcp-header"`)) {
		_ = jsonv2.Unmarshal(tool, &s, lenient) // Any flaw is found by decodeTool.
	}
	return s
}

// An attachment is what the SDK would lose of a result on its way to [List].
type attachment struct {
	page    *Page
	decoded []*mcp.Tool // one for each tool of the page, before the SDK has dropped any
}

// Attach gives a result the page that was set aside from it, which may be nil,
// and keeps the SDK from answering with that result again.
func Attach(result *mcp.ListToolsResult, page *Page) {
	if page == nil {
		page = encodePage(result)
	}
	page.ttlMs = result.TTLMs
	result.Meta = mcp.Meta{attachmentKey: attachment{page, result.Tools}}
	result.TTLMs = 0
}

// pageOf returns the page of a result, whether or not one has been attached.
func pageOf(result *mcp.ListToolsResult) *Page {
	attached, ok := result.Meta[attachmentKey].(attachment)
	if !ok {
		return encodePage(result)
	}
	page := attached.page
	page.dropped = map[int]bool{}
	kept := result.Tools
	for i, tool := range attached.decoded {
		if len(kept) > 0 && kept[0] == tool {
			kept = kept[1:]
		} else {
			page.dropped[i] = true
		}
	}
	return page
}

// encodePage returns the page of a result whose tools the SDK has decoded.
func encodePage(result *mcp.ListToolsResult) *Page {
	page := &Page{size: len(result.NextCursor)}
	for _, t := range result.Tools {
		text := JSON(t)
		page.tools = append(page.tools, jsontext.Value(text))
		page.size += len(text)
	}
	return page
}

var errBadHeader = errors.New("an x-mcp-header in its schema is not valid; " +
	"each must be a distinct HTTP header name, on a property that is a string, an integer or a boolean")

// decode returns the tools that are for a model.
func (p *Page) decode() (tools []*Tool) {
	for i, text := range p.tools {
		tool, forModel := decodeTool(text)
		if p.dropped[i] {
			tool.Flaw = cmp.Or(tool.Flaw, errBadHeader)
		}
		if forModel {
			tools = append(tools, tool)
		}
	}
	return tools
}

// WithEmptyCursor returns req, or in place of one for the page after
// [EmptyCursor], a request that spells the cursor out.
func WithEmptyCursor(req mcp.Request) mcp.Request {
	type spelled struct {
		*mcp.ListToolsParams
		Cursor string `json:"cursor"`
	}
	if list, ok := req.(*mcp.ClientRequest[mcp.Params]); ok {
		if p, ok := list.Params.(*mcp.ListToolsParams); ok && p.Cursor == EmptyCursor {
			return &mcp.ClientRequest[mcp.Params]{Session: list.Session, Params: &spelled{ListToolsParams: p}}
		}
	}
	return req
}
