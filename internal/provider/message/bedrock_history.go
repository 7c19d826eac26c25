package message

import (
	"cmp"
	"encoding/base64"
)

var bedrockHistory = history{
	role: "assistant", list: "content",
	gather:      gatherBedrock,
	isCall:      func(block *node) bool { return get(block, "toolUse") != nil },
	textOf:      bedrockText,
	fillForeign: func(block *node, args string) { set(child(block, "toolUse"), "input", asVerbatim(args)) },
	refused: func(block *node, cut bool) bool {
		if reasoning := get(block, "reasoningContent", "reasoningText"); reasoning != nil {
			return cut && word(reasoning, "signature") == "" // It comes last, and only some models give one.
		}
		return len(block.Members) == 0 || get(block, "text") != nil && isBlank(get(block, "text"))
	},
	fill: func(block *node, c Call) {
		use := child(block, "toolUse")
		setText(use, "toolUseId", c.ID)
		setText(use, "name", c.Name)
		set(use, "input", asVerbatim(c.Args))
	},
	textBlock: func(s string) *node { return object(text("text", s)) },
}

func bedrockText(block *node) string {
	said := get(block, "text").Str()
	for _, cited := range objects(block, "citationsContent", "content") {
		said += get(cited, "text").Str()
	}
	return said
}

func gatherBedrock(g *gathering) {
	if !g.streamed {
		g.blocks = objects(g.pieces[0], "output", "message", "content")
		return
	}
	open := map[scalar]*node{}
	redacted := map[*node][]byte{}
	for _, event := range g.pieces {
		start := get(event, "contentBlockStart")
		change := cmp.Or(start, get(event, "contentBlockDelta"))
		if change == nil {
			continue
		}
		index := cmp.Or(word(change, "contentBlockIndex"), "0")
		if start != nil || open[index] == nil { // Text and reasoning have no start.
			open[index] = child(change, "start")
			g.blocks = append(g.blocks, open[index])
		}
		block := open[index]
		delta := child(change, "delta")
		if encoded := get(delta, "reasoningContent", "redactedContent"); encoded != nil {
			piece, _ := base64.StdEncoding.DecodeString(encoded.Str()) // The wire has bytes in no other form.
			redacted[block] = append(redacted[block], piece...)
			continue
		}
		addBedrockDelta(g, block, delta)
	}
	for _, block := range g.blocks {
		if content := redacted[block]; content != nil {
			setText(child(block, "reasoningContent"), "redactedContent", base64.StdEncoding.EncodeToString(content))
		}
		finishBedrockBlock(block)
	}
}

func addBedrockDelta(g *gathering, block, delta *node) {
	switch {
	case get(delta, "toolUse") != nil: // The call's draft has joined these.
	case get(delta, "reasoningContent") != nil:
		g.merge(child(child(block, "reasoningContent"), "reasoningText"), get(delta, "reasoningContent"))
	case get(delta, "citation") != nil:
		push(child(block, "citationsContent"), "citations", get(delta, "citation"))
	case get(delta, "toolResult") != nil:
		push(child(block, "toolResult"), "content", objects(delta, "toolResult")...)
	default:
		g.merge(block, delta)
	}
}

// finishBedrockBlock gives a streamed block the form that it has in a whole response.
func finishBedrockBlock(block *node) {
	if use := get(block, "toolUse"); use != nil && get(use, "input") == nil {
		set(use, "input", object())
	}
	if reasoning := get(block, "reasoningContent", "reasoningText"); reasoning != nil && get(reasoning, "text") == nil {
		setText(reasoning, "text", "")
	}
	if cited := get(block, "citationsContent"); cited != nil {
		push(cited, "content", object(text("text", get(block, "text").Str())))
		remove(block, "text")
	}
}
