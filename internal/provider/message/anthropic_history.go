package message

import (
	"slices"
	"strconv"
	"strings"
)

var anthropicHistory = history{
	role: "assistant", list: "content", zeroed: true,
	gather: gatherAnthropic,
	isCall: isAnthropicCall,
	textOf: func(block *node) string {
		if word(block, "type") != "text" {
			return ""
		}
		return get(block, "text").Str()
	},
	fillForeign: func(block *node, args string) { set(block, "input", asVerbatim(args)) },
	refused: func(block *node, cut bool) bool {
		switch word(block, "type") {
		case "text":
			return isBlank(get(block, "text"))
		case "thinking": // Its signature comes last, and servers that imitate the API give none.
			return cut && word(block, "signature") == ""
		default:
			return false
		}
	},
	fill: func(block *node, c Call) {
		setText(block, "type", "tool_use")
		setText(block, "id", c.ID)
		setText(block, "name", c.Name)
		set(block, "input", asVerbatim(c.Args))
	},
	textBlock: plainTextBlock,
}

func isAnthropicCall(block *node) bool {
	return strings.HasSuffix(string(word(block, "type")), "tool_use")
}

func gatherAnthropic(g *gathering) {
	if g.streamed {
		gatherAnthropicEvents(g)
	} else {
		g.blocks = objects(g.pieces[0], "content")
	}
	for _, block := range g.blocks {
		if word(block, "type") == "thinking" && get(block, "thinking") == nil {
			setText(block, "thinking", "") // The key is required, though the text may be withheld.
		}
	}
}

func gatherAnthropicEvents(g *gathering) {
	open := map[scalar]*node{}
	incomplete := map[*node]bool{}
	for _, event := range g.pieces {
		index := word(event, "index")
		switch word(event, "type") {
		case "message_start":
			for i, block := range objects(event, "message", "content") {
				open[scalar(strconv.Itoa(i))] = block
				g.blocks = append(g.blocks, block)
			}
		case "content_block_start":
			open[index] = child(event, "content_block")
			g.blocks = append(g.blocks, open[index])
		case "content_block_delta":
			if open[index] != nil {
				addAnthropicDelta(g, open[index], child(event, "delta"))
			}
		case "content_block_stop":
			incomplete[open[index]] = word(event, "incomplete") == "true"
		}
	}

	// An incomplete block is not in the message. If it is a call, neither is its draft.
	var kept []*draft
	drafts := g.turn.drafts
	for _, block := range g.blocks {
		if isAnthropicCall(block) && len(drafts) > 0 {
			if !incomplete[block] || drafts[0].needsAnswer() {
				kept = append(kept, drafts[0])
			}
			drafts = drafts[1:]
		}
	}
	g.turn.drafts = slices.Concat(kept, drafts)
	g.blocks = slices.DeleteFunc(g.blocks, func(block *node) bool { return incomplete[block] })
}

func addAnthropicDelta(g *gathering, block, delta *node) {
	kind := word(delta, "type")
	remove(delta, "type")
	remove(delta, "partial_json") // The call's draft has joined these.
	switch kind {
	case "citations_delta":
		push(block, "citations", get(delta, "citation"))
	case "compaction_delta": // It holds the whole of each field.
		for _, m := range delta.Members {
			set(block, m.Name, m.Value)
		}
	case "thinking_delta": // Its other fields are for display.
		g.extend(block, "thinking", get(delta, "thinking").Str())
	default:
		g.merge(block, delta)
	}
}
