package convert

import (
	"bytes"
	"encoding/json"
	"maps"
)

// standardMembers are those that the result of a call may have.
var standardMembers = []string{"content", "structuredContent", "isError", "_meta", "resultType", "inputRequests", "requestState"}

// WithContent mends a result of tools/call that has its data under other members than the
// protocol's, such as the toolResult of a draft of it. The SDK would drop those, and
// leave an empty success. Any other result is returned as it is.
func WithContent(result json.RawMessage) json.RawMessage {
	if bytes.Contains(result, []byte(`"content"`)) && !bytes.Contains(result, []byte(`"toolResult"`)) {
		return result // This spares nearly every result a second parse.
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(result, &members) != nil || hasContent(members) {
		return result
	}
	data, isWrapped := members["toolResult"]
	if !isWrapped {
		others := maps.Clone(members)
		for _, name := range standardMembers {
			delete(others, name)
		}
		if len(others) == 0 {
			return result
		}
		data = JSON(others)
	}

	var inner map[string]json.RawMessage
	_ = json.Unmarshal(data, &inner) // It need not be an object.
	if string(inner["isError"]) == "true" {
		members["isError"] = inner["isError"]
	}
	if bytes.HasPrefix(inner["content"], []byte("[")) || inner["structuredContent"] != nil {
		members["content"] = inner["content"]
		if structured, ok := inner["structuredContent"]; ok {
			members["structuredContent"] = structured
		}
	} else {
		text := string(data)
		_ = json.Unmarshal(data, &text) // A string loses its quotes, and any other value stays JSON.
		members["content"] = JSON([]map[string]string{{"type": "text", "text": text}})
	}
	delete(members, "toolResult")
	return JSON(members)
}

func hasContent(members map[string]json.RawMessage) bool {
	var blocks []json.RawMessage
	_ = json.Unmarshal(members["content"], &blocks) // It may be absent.
	structured := members["structuredContent"]
	return len(blocks) > 0 || structured != nil && string(structured) != "null"
}
