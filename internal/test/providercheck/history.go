package providercheck

import (
	"encoding/json"
	"errors"
	"regexp"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// History checks the calls in the items of a conversation: their ids, their names,
// and that their arguments are objects.
func History(api API, items []json.RawMessage) error {
	c := new(conversation)
	ids := map[any]bool{}
	call := func(id, name, args any) {
		if text, isText := args.(string); isText && (api == Chat || api == Responses) {
			c.check(json.Unmarshal([]byte(text), &args) == nil, "the arguments %q are not JSON", text)
		}
		c.check(typeOf(args) == "object", "the arguments %v are not an object", args)
		byName := api == Gemini || api == Ollama
		c.check(byName && id == nil || str(id) != "" && !ids[id], "the id %q is absent or repeated", id)
		ids[id] = true
		c.check(api != Anthropic && api != Bedrock || plainWord.MatchString(str(id)), "the id %q is refused", id)
		c.check(byName || api == Interactions || plainWord.MatchString(str(name)), "the name %q is refused", name)
	}
	for _, raw := range items {
		var item object
		if err := json.Unmarshal(raw, &item); err != nil {
			return err
		}
		switch {
		case item["type"] == "function_call" && api == Responses:
			call(item["call_id"], item["name"], item["arguments"])
		case item["type"] == "function_call":
			call(item["id"], item["name"], item["arguments"])
		}
		for _, v := range list(item["tool_calls"]) {
			function := members(members(v)["function"])
			call(members(v)["id"], function["name"], function["arguments"])
		}
		for _, v := range append(list(item["content"]), list(item["parts"])...) {
			block := members(v)
			if block["type"] == "tool_use" {
				call(block["id"], block["name"], block["input"])
			}
			if use := members(block["toolUse"]); use != nil {
				call(use["toolUseId"], use["name"], use["input"])
			}
			if function := members(block["functionCall"]); function != nil {
				call(function["id"], function["name"], function["args"])
			}
		}
	}
	return errors.Join(c.faults...)
}
