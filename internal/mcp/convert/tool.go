package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Tool is an entry of a server's list.
type Tool struct {
	mcp.Tool
	Flaw error // why it cannot be used, or nil
}

// decodeTool returns a tool, and whether it is for a model. One that only an app's
// interface may call is not, and neither is one that runs only as a task.
func decodeTool(text jsontext.Value) (_ *Tool, forModel bool) {
	var sent struct {
		mcp.Tool
		Execution struct {
			TaskSupport string `json:"taskSupport"`
		} `json:"execution"`
	}
	if err := jsonv2.Unmarshal(text, &sent, lenient); err != nil || text.Kind() != '{' {
		return mistyped(text, err), true
	}
	if longInteger.Match(text) {
		keepDigits(&sent.Tool, text)
	}
	ui, _ := sent.Meta["ui"].(map[string]any)
	audience, limited := ui["visibility"].([]any)
	isVisible := !limited || slices.Contains(audience, any("model"))
	return &Tool{Tool: sent.Tool}, isVisible && sent.Execution.TaskSupport != "required"
}

// mistyped returns the name and the flaw of a tool that could not be decoded.
func mistyped(text jsontext.Value, err error) *Tool {
	place := "entry"
	if bad, ok := errors.AsType[*jsonv2.SemanticError](err); ok && bad.JSONPointer != "" {
		place = fmt.Sprintf("%.100q", bad.JSONPointer[1:])
	}
	var named struct {
		Name string `json:"name"`
	}
	_ = jsonv2.Unmarshal(text, &named, lenient) // It may have none.
	flaw := fmt.Errorf("its %s in the list has the wrong type; the server needs mending", place)
	return &Tool{Tool: mcp.Tool{Name: named.Name}, Flaw: flaw}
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
