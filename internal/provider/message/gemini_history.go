package message

import (
	"encoding/base64"
	"strconv"
)

// placeholderSignature is what Gemini takes in place of a thought signature, on a call
// that another model made. It is bytes, so the wire has it in base64.
var placeholderSignature = base64.StdEncoding.EncodeToString([]byte("skip_thought_signature_validator"))

var geminiHistory = history{
	role: "model", list: "parts",
	gather: gatherGemini,
	isCall: func(part *node) bool { return get(part, "functionCall") != nil },
	textOf: func(part *node) string {
		if word(part, "thought") == "true" {
			return ""
		}
		return get(part, "text").Str()
	},
	refused: func(part *node, _ bool) bool { return !saysAnything(part) },
	fill: func(part *node, c Call) {
		call := child(part, "functionCall")
		setID(call, c.ID)
		setText(call, "name", c.Name)
		set(call, "args", asVerbatim(c.Args))
	},
	textBlock: func(s string) *node { return object(text("text", s)) },
	sign: func(parts []*node, firstCall int) []*node {
		setText(parts[firstCall], "thoughtSignature", placeholderSignature)
		return parts
	},
}

func gatherGemini(g *gathering) {
	var candidates []*node
	for _, chunk := range g.pieces {
		candidates = append(candidates, get(chunk, "candidates").Elements()...)
	}
	if candidates == nil {
		return
	}
	indexes := each(candidates, func(c *node) int {
		index, _ := strconv.Atoi(string(word(c, "index"))) // An absent index is 0.
		return index
	})
	for _, place := range firstCandidate(indexes, g.streamed) {
		g.blocks = append(g.blocks, objects(candidates[place], "content", "parts")...)
	}
}
