package convert

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

// members are those of a JSON object, by name.
type members map[string]json.RawMessage

// WithContent mends a result of tools/call that has its data under other members than the
// protocol's, such as the toolResult of a draft of it. The SDK would drop those, and
// leave an empty success. Any other result is returned as it is.
func WithContent(result json.RawMessage) json.RawMessage {
	if hasContent(result) {
		return result
	}
	outer := membersOf(result)
	data := outer.strayData()
	if data == nil {
		return result
	}

	inner := membersOf(data)
	if string(inner["isError"]) == "true" {
		outer["isError"] = inner["isError"]
	}
	if inner.isResult() {
		outer["content"] = inner["content"]
		if structured, ok := inner["structuredContent"]; ok {
			outer["structuredContent"] = structured
		}
	} else {
		text := string(data)
		_ = json.Unmarshal(data, &text) // A string loses its quotes, and any other value stays JSON.
		outer["content"] = JSON([]map[string]string{{"type": "text", "text": text}})
	}
	delete(outer, "toolResult")
	return JSON(outer)
}

var noBlocks = regexp.MustCompile(`^(?:null|\[\s*\])$`)

// hasContent reports whether a result has anything under content or structuredContent.
// Nearly every result has, so it copies nothing.
func hasContent(result json.RawMessage) bool {
	dec := jsontext.NewDecoder(bytes.NewBuffer(result), lenient)
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() == '"' {
		token, _ := dec.ReadToken() // Reading the value gives any error again.
		name := token.String()
		var value jsontext.Value
		value, err = dec.ReadValue()
		if name == "content" && !noBlocks.Match(value) || name == "structuredContent" && value.Kind() != 'n' {
			return true
		}
	}
	return false
}

// membersOf returns nil for a value that is no object.
func membersOf(value json.RawMessage) (m members) {
	_ = json.Unmarshal(value, &m) // The value need not be an object.
	return m
}

// strayData returns what a result holds outside the protocol's members, or nil. A
// whole result under one key, as in {"result": {"content": […]}}, comes without that key.
func (m members) strayData() json.RawMessage {
	if data, ok := m["toolResult"]; ok {
		return data
	}
	others := m.nonstandard()
	if len(others) == 0 {
		return nil
	}
	for _, data := range others {
		inner := membersOf(data)
		if len(others) == 1 && inner.isResult() && len(inner.nonstandard()) == 0 {
			return data
		}
	}
	return JSON(others)
}

// nonstandard returns the members that the result of a call does not have.
func (m members) nonstandard() members {
	others := maps.Clone(m)
	for _, name := range []string{"content", "structuredContent", "isError", "_meta", "resultType", "inputRequests", "requestState"} {
		delete(others, name)
	}
	return others
}

// isResult reports whether an object has a list of blocks, or structured content.
func (m members) isResult() bool {
	return bytes.HasPrefix(m["content"], []byte("[")) || m["structuredContent"] != nil
}
