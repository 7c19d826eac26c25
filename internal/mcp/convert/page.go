package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// EmptyCursor stands for the cursor "", which the SDK cannot tell from none.
const EmptyCursor = "toolreg/empty-cursor"

// ownKey is where this package keeps things in _meta. Their types are its own, so no server can forge one.
const ownKey = "toolreg"

// lenient takes what the SDK's decoder does.
var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// A Page is the tools in a result of tools/list, as the server wrote them.
// Decoded, they could take twenty times the room, so that waits until the list
// is known to be within its limits.
type Page struct {
	tools []jsontext.Value
	size  int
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
		standIns = append(standIns, newStandIn(tool, len(page.tools)))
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
	Meta        mcp.Meta       `json:"_meta"` // holds the tool's place in its page
}

func newStandIn(tool jsontext.Value, place int) (s standIn) {
	if bytes.Contains(tool, []byte(`"x-mcp-header"`)) {
		_ = jsonv2.Unmarshal(tool, &s, lenient) // Any flaw is found by decodeTool.
	}
	s.Meta = mcp.Meta{ownKey: place}
	return s
}

// An attachment is what the SDK would lose of a page on its way to [List].
type attachment struct {
	page  *Page // nil if the SDK has decoded the tools themselves
	ttlMs int
}

// Attach gives a result the page that was set aside from it, which may be nil,
// and keeps the SDK from answering with that result again.
func Attach(result *mcp.ListToolsResult, page *Page) {
	result.Meta = mcp.Meta{ownKey: attachment{page, result.TTLMs}}
	result.TTLMs = 0
}

// pageOf returns the tools of a result that the SDK has not dropped.
func pageOf(result *mcp.ListToolsResult) (kept Page, ttlMs int) {
	sent, _ := result.Meta[ownKey].(attachment)
	if sent.page == nil {
		kept.size = len(result.NextCursor)
		for _, t := range result.Tools {
			text := JSON(t)
			kept.tools = append(kept.tools, jsontext.Value(text))
			kept.size += len(text)
		}
		return kept, sent.ttlMs
	}
	for _, t := range result.Tools {
		if place, ok := t.Meta[ownKey].(float64); ok && int(place) < len(sent.page.tools) {
			kept.tools = append(kept.tools, sent.page.tools[int(place)])
		}
	}
	kept.size = sent.page.size
	return kept, sent.ttlMs
}

// A flaw is why a tool could not be decoded.
type flaw string

// Flaw returns why a listed tool could not be read, or nil.
func Flaw(t *mcp.Tool) error {
	if why, ok := t.Meta[ownKey].(flaw); ok {
		return errors.New(string(why))
	}
	return nil
}

// decodeTool returns a tool, which has only its name if it has a [Flaw]. It
// returns nil for one that only an app's interface may call, or that runs only as a task.
func decodeTool(text jsontext.Value) *mcp.Tool {
	var tool struct {
		mcp.Tool
		Execution struct {
			TaskSupport string `json:"taskSupport"`
		} `json:"execution"`
	}
	if err := jsonv2.Unmarshal(text, &tool, lenient); err != nil || text.Kind() != '{' {
		place := "entry"
		if bad, ok := errors.AsType[*jsonv2.SemanticError](err); ok && bad.JSONPointer != "" {
			place = fmt.Sprintf("%.100q", bad.JSONPointer[1:])
		}
		var named struct {
			Name string `json:"name"`
		}
		_ = jsonv2.Unmarshal(text, &named, lenient) // It may have none.
		return &mcp.Tool{Name: named.Name, Meta: mcp.Meta{ownKey: flaw("its " + place + " in the list has the wrong type; the server needs mending")}}
	}
	ui, _ := tool.Meta["ui"].(map[string]any)
	if audience, limited := ui["visibility"].([]any); limited && !slices.Contains(audience, any("model")) || tool.Execution.TaskSupport == "required" {
		return nil
	}
	if longInteger.Match(text) {
		keepDigits(&tool.Tool, text)
	}
	return &tool.Tool
}

// longInteger matches the digits of any integer that a float64 may round.
var longInteger = regexp.MustCompile(`[\[:,]\s*-?\d{16}`)

// keepDigits decodes the schemas of a tool again, with their numbers as they are written.
func keepDigits(tool *mcp.Tool, text jsontext.Value) {
	var members map[string]any
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	if dec.Decode(&members) == nil {
		tool.InputSchema = members["inputSchema"]
		tool.OutputSchema = members["outputSchema"]
	}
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
