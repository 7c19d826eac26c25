package providercheck

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

// An Answer is the result of a call, as a request holds it.
type Answer struct {
	ID, Name, Text string
	Failed         bool     // where the format has a flag for it
	Media          []string // MIME types
	Loads          []string // the names of the deferred tools that it loads
}

// Request checks the body of a request: its tools, and that each call in its
// conversation has exactly one answer, in the turn after it. It returns the answers.
func Request(api API, body []byte) ([]Answer, error) {
	var request struct {
		toolFields
		Messages, Input, Contents []object
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	tools := request.tools()
	c := &conversation{callers: map[any]any{}}
	c.tools, _ = Functions(api, tools) // Tools reports its error
	c.check(tools == nil || len(tools) > 0, "tools is an empty list")
	read := map[API]func(object){
		Chat: c.chat, Responses: c.responses, Anthropic: c.anthropic, Gemini: c.gemini, Bedrock: c.bedrock, Ollama: c.ollama, Interactions: c.interactions,
	}[api]
	turns := request.Messages
	switch api {
	case Responses, Interactions:
		turns = request.Input
	case Gemini:
		turns = request.Contents
	}
	c.check(len(turns) > 0, "the conversation is empty")
	for _, turn := range turns {
		read(turn)
	}
	c.settled()
	return c.answers, errors.Join(append(c.faults, Tools(api, tools))...)
}

// ToolsOf returns the elements of a request's "tools".
func ToolsOf(body []byte) ([]json.RawMessage, error) {
	var request toolFields
	err := json.Unmarshal(body, &request)
	return request.tools(), err
}

// toolFields are the places where a request may have its tools.
type toolFields struct {
	Tools      []json.RawMessage
	ToolConfig struct{ Tools []json.RawMessage }
}

func (f toolFields) tools() []json.RawMessage {
	if f.Tools == nil {
		return f.ToolConfig.Tools
	}
	return f.Tools
}

type conversation struct {
	tools   []Function
	waiting []Answer    // the ID and, where an answer repeats it, the name of each call without one
	callers map[any]any // by call_id
	answers []Answer
	faults  []error
}

func (c *conversation) check(ok bool, format string, args ...any) {
	c.faults = append(c.faults, expect(ok, format, args...))
}

func (c *conversation) settled() {
	c.check(len(c.waiting) == 0, "calls without an answer: %v", c.waiting)
	c.waiting = nil
}

func (c *conversation) answer(a Answer) {
	i := slices.IndexFunc(c.waiting, func(call Answer) bool { return call.ID == a.ID && call.Name == a.Name })
	c.check(i >= 0, "an answer without a call: id %q, name %q", a.ID, a.Name)
	if i >= 0 {
		c.waiting = slices.Delete(c.waiting, i, i+1)
	}
	c.answers = append(c.answers, a)
}

func (c *conversation) keys(m object, allowed string) {
	for key := range m {
		c.check(slices.Contains(strings.Fields(allowed), key), "the unknown key %q", key)
	}
}

const (
	stills    = "image/jpeg image/png image/webp"
	images    = stills + " image/gif"
	documents = "application/pdf"
)

func (c *conversation) media(a *Answer, mime, data any, allowed string) {
	decoded, err := base64.StdEncoding.DecodeString(str(data))
	c.check(err == nil && len(decoded) > 0, "media that is not base64")
	if mime == nil {
		mime = http.DetectContentType(decoded)
	}
	c.check(http.DetectContentType(decoded) == mime, "media that is not %s", mime)
	c.check(slices.Contains(strings.Fields(allowed), str(mime)), "media of the type %q", mime)
	a.Media = append(a.Media, str(mime))
}

func (c *conversation) dataURL(a *Answer, url any, allowed string) {
	rest, isData := strings.CutPrefix(str(url), "data:")
	c.check(isData, "media that is not a data URL")
	mime, data, _ := strings.Cut(rest, ";base64,")
	c.media(a, mime, data, allowed)
}

func (c *conversation) load(a *Answer, name any) {
	c.check(slices.ContainsFunc(c.tools, func(f Function) bool { return f.Name == name }), "the loaded tool %q is not in the request", name)
	a.Loads = append(a.Loads, str(name))
}

func (a *Answer) add(text any) {
	if a.Text != "" {
		a.Text += "\n"
	}
	a.Text += str(text)
}

func (c *conversation) chat(message object) {
	if message["role"] != "tool" {
		c.settled()
		for _, call := range list(message["tool_calls"]) {
			c.waiting = append(c.waiting, Answer{ID: str(members(call)["id"])})
		}
		return
	}
	c.keys(message, "role tool_call_id content")
	c.check(typeOf(message["content"]) == "string" && has(message, "tool_call_id"), "a tool message needs a tool_call_id and text")
	c.answer(Answer{ID: str(message["tool_call_id"]), Text: str(message["content"])})
}

func (c *conversation) responses(item object) {
	switch {
	case item["role"] == "user":
		c.settled()
	case item["type"] == "function_call":
		c.waiting = append(c.waiting, Answer{ID: str(item["call_id"])})
		c.callers[item["call_id"]] = item["caller"]
	case item["type"] == "tool_search_call":
		c.waiting = append(c.waiting, Answer{ID: str(item["call_id"]), Name: ToolSearch})
	case item["type"] == "tool_search_output":
		c.keys(item, "type execution call_id status tools")
		c.check(item["execution"] == "client" && typeOf(item["tools"]) == "array", "a search's output is the client's, and has a list of tools")
		a := Answer{ID: str(item["call_id"]), Name: ToolSearch}
		for _, tool := range list(item["tools"]) {
			c.check(has(members(tool), "parameters"), "a loaded tool is not a whole definition")
			c.load(&a, members(tool)["name"])
		}
		c.answer(a)
	case item["type"] == "function_call_output":
		c.keys(item, "type call_id output caller")
		c.check(reflect.DeepEqual(item["caller"], c.callers[item["call_id"]]), "an output does not repeat its call's caller")
		c.check(typeOf(item["output"]) == "string" || len(list(item["output"])) > 0, "an output is text or a list of parts")
		a := Answer{ID: str(item["call_id"]), Text: str(item["output"])}
		for _, v := range list(item["output"]) {
			switch part := members(v); part["type"] {
			case "input_text":
				a.add(part["text"])
			case "input_image":
				c.dataURL(&a, part["image_url"], images)
			case "input_file":
				c.check(str(part["filename"]) != "", "a file without a name")
				c.dataURL(&a, part["file_data"], documents)
			default:
				c.check(false, "a part of the type %q", part["type"])
			}
		}
		c.answer(a)
	}
}

func (c *conversation) anthropic(message object) {
	blocks := list(message["content"])
	c.check(len(blocks) > 0 || str(message["content"]) != "", "a message without content")
	// The results come first in their message, and all in the one.
	for len(blocks) > 0 && members(blocks[0])["type"] == "tool_result" && message["role"] == "user" {
		c.toolResult(members(blocks[0]))
		blocks = blocks[1:]
	}
	c.settled()
	for _, v := range blocks {
		block := members(v)
		c.check(block["type"] != "tool_result", "a tool_result that does not lead a user message")
		if block["type"] == "tool_use" {
			c.waiting = append(c.waiting, Answer{ID: str(block["id"])})
		}
	}
}

func (c *conversation) toolResult(result object) {
	c.keys(result, "type tool_use_id content is_error")
	a := Answer{ID: str(result["tool_use_id"]), Text: str(result["content"]), Failed: result["is_error"] == true}
	for _, v := range list(result["content"]) {
		block := members(v)
		switch source := members(block["source"]); block["type"] {
		case "text":
			c.check(strings.TrimSpace(str(block["text"])) != "", "an empty text block")
			a.add(block["text"])
		case "tool_reference":
			c.load(&a, block["tool_name"])
		case "image":
			c.media(&a, source["media_type"], source["data"], images)
		case "document":
			c.media(&a, source["media_type"], source["data"], documents)
		default:
			c.check(false, "a block of the type %q", block["type"])
		}
	}
	c.check(a.Loads == nil || len(a.Loads) == len(list(result["content"])), "other blocks beside a tool_reference")
	c.check(!a.Failed || a.Text != "" && a.Media == nil, "an error must be text, and not empty")
	c.answer(a)
}

func (c *conversation) gemini(content object) {
	var calls []Answer
	for _, v := range list(content["parts"]) {
		if call := members(members(v)["functionCall"]); call != nil {
			calls = append(calls, Answer{ID: str(call["id"]), Name: str(call["name"])})
		}
		if response := members(members(v)["functionResponse"]); response != nil {
			c.check(content["role"] == "user", "a functionResponse outside a user's content")
			c.functionResponse(response)
		}
	}
	if content["role"] != "model" { // a streamed turn is several contents
		c.settled()
	}
	c.waiting = append(c.waiting, calls...)
}

func (c *conversation) functionResponse(response object) {
	c.keys(response, "id name response parts")
	body := members(response["response"])
	c.check(len(body) == 1 && (has(body, "output") || has(body, "error")), `a response has "output" or "error"`)
	c.check(!holdsRef(body), "a $ref key in a response")
	a := Answer{ID: str(response["id"]), Name: str(response["name"]), Failed: has(body, "error")}
	for _, v := range body {
		a.Text = fmt.Sprint(v)
	}
	for _, v := range list(response["parts"]) {
		blob := members(members(v)["inlineData"])
		c.media(&a, blob["mimeType"], blob["data"], stills+" "+documents)
	}
	c.answer(a)
}

func (c *conversation) bedrock(message object) {
	var calls []Answer
	c.check(len(list(message["content"])) > 0, "a message without content")
	for _, v := range list(message["content"]) {
		if use := members(members(v)["toolUse"]); use != nil {
			c.check(has(use, "input"), "a toolUse without input")
			calls = append(calls, Answer{ID: str(use["toolUseId"])})
		}
		if result := members(members(v)["toolResult"]); result != nil {
			c.check(message["role"] == "user", "a toolResult outside a user message")
			c.bedrockResult(result)
		}
	}
	c.settled()
	c.waiting = calls
}

func (c *conversation) bedrockResult(result object) {
	c.keys(result, "toolUseId content status")
	c.check(len(list(result["content"])) > 0, "a toolResult without content")
	a := Answer{ID: str(result["toolUseId"]), Failed: result["status"] == "error"}
	for _, v := range list(result["content"]) {
		if image := members(members(v)["image"]); image != nil {
			c.media(&a, "image/"+str(image["format"]), members(image["source"])["bytes"], images)
			continue
		}
		c.check(strings.TrimSpace(str(members(v)["text"])) != "", "a block that is blank, or neither text nor an image")
		a.add(members(v)["text"])
	}
	c.check(!a.Failed || a.Text != "" && a.Media == nil, "an error must be text, and not empty")
	c.answer(a)
}

func (c *conversation) ollama(message object) {
	if message["role"] != "tool" {
		c.settled()
		for _, call := range list(message["tool_calls"]) {
			c.waiting = append(c.waiting, Answer{ID: str(members(call)["id"]), Name: str(members(members(call)["function"])["name"])})
		}
		return
	}
	c.keys(message, "role content images tool_name tool_call_id")
	a := Answer{ID: str(message["tool_call_id"]), Name: str(message["tool_name"]), Text: str(message["content"])}
	for _, data := range list(message["images"]) {
		c.media(&a, nil, data, stills)
	}
	c.answer(a)
}

func (c *conversation) interactions(step object) {
	switch step["type"] {
	case "user_input":
		c.settled()
	case "function_call":
		c.waiting = append(c.waiting, Answer{ID: str(step["id"]), Name: str(step["name"])})
	case "function_result":
		c.keys(step, "type call_id name result is_error")
		c.check(typeOf(step["result"]) == "string" || len(list(step["result"])) > 0, "a result is text or a list of parts")
		a := Answer{ID: str(step["call_id"]), Name: str(step["name"]), Text: str(step["result"]), Failed: step["is_error"] == true}
		for _, v := range list(step["result"]) {
			if part := members(v); part["type"] == "text" {
				a.add(part["text"])
			} else {
				c.check(part["type"] == "image", "a part of the type %q", part["type"])
				c.media(&a, part["mime_type"], part["data"], stills)
			}
		}
		c.answer(a)
	}
}

func holdsRef(v any) bool {
	for key, inner := range members(v) {
		if key == "$ref" || holdsRef(inner) {
			return true
		}
	}
	return slices.ContainsFunc(list(v), holdsRef)
}
