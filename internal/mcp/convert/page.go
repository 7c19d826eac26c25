package convert

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// EmptyCursor stands for the cursor "", which the SDK cannot tell from none.
const EmptyCursor = "toolreg/empty-cursor"

// What the SDK would lose of a page reaches List in _meta, under keys that no server can guess.
var (
	sizeKey = "toolreg/" + rand.Text()
	ttlKey  = sizeKey + "-ttl"
	flawKey = sizeKey + "-flaw"
	taskKey = sizeKey + "-task"
)

// lenient takes what the SDK's decoder does.
var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// MendPage rewrites a result of tools/list so that the SDK can decode it
// whatever one tool holds, and keeps all that [List] needs.
func MendPage(result json.RawMessage) json.RawMessage {
	var sent struct {
		Tools      jsontext.Value `json:"tools"`
		NextCursor *string        `json:"nextCursor"`
		TTL        any            `json:"ttlMs"`
		ResultType string         `json:"resultType"`
	}
	if jsonv2.Unmarshal(result, &sent, lenient) != nil || sent.Tools.Kind() != '[' {
		return result // for the SDK to refuse
	}
	var tools []jsontext.Value
	list := jsontext.NewDecoder(bytes.NewBuffer(sent.Tools), lenient)
	for _, err := list.ReadToken(); err == nil && list.PeekKind() != ']' && len(tools) <= maxTools; {
		var tool jsontext.Value
		tool, err = list.ReadValue()
		tools = append(tools, jsontext.Value(mendTool(tool)))
	}
	if sent.NextCursor != nil && *sent.NextCursor == "" {
		*sent.NextCursor = EmptyCursor
	}
	ttl, _ := sent.TTL.(float64)
	mended, _ := jsonv2.Marshal(map[string]any{ // it came from JSON
		"tools": tools, "nextCursor": sent.NextCursor, "resultType": sent.ResultType,
		"ttlMs": int(min(max(math.Ceil(ttl), 0), math.MaxInt32)), "_meta": mcp.Meta{sizeKey: len(result)},
	}, lenient)
	return mended
}

// Uncache keeps the SDK from answering with a page again, and leaves its ttlMs for [List].
func Uncache(page *mcp.ListToolsResult) {
	page.Meta, page.TTLMs = mcp.Meta{sizeKey: page.Meta[sizeKey], ttlKey: page.TTLMs}, 0
}

// mendTool returns a tool as it is, or a stand-in that says why it cannot be offered.
func mendTool(text jsontext.Value) json.RawMessage {
	var tool struct {
		mcp.Tool
		Execution struct {
			TaskSupport string `json:"taskSupport"`
		} `json:"execution"`
	}
	var why mcp.Meta
	if err := jsonv2.Unmarshal(text, &tool, lenient); err != nil || text.Kind() != '{' {
		place := "entry"
		if bad, ok := errors.AsType[*jsonv2.SemanticError](err); ok && bad.JSONPointer != "" {
			place = fmt.Sprintf("%.100q", bad.JSONPointer[1:])
		}
		why = mcp.Meta{flawKey: "its " + place + " in the list has the wrong type; the server needs mending"}
	} else if tool.Execution.TaskSupport == "required" {
		why = mcp.Meta{taskKey: true}
	} else {
		return bytes.Clone(text)
	}
	var named struct {
		Name string `json:"name"`
	}
	_ = jsonv2.Unmarshal(text, &named, lenient) // it may have none
	return JSON(mcp.Tool{Name: named.Name, Meta: why})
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
