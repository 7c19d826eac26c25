package message

import (
	"cmp"

	"github.com/toolreg/toolreg/internal/jsontree"
)

var responsesHistory = history{
	zeroed: true,
	gather: gatherResponse,
	isCall: func(item *node) bool { return isResponsesCall(word(item, "type")) },
	textOf: func(item *node) string {
		if word(item, "type") != "message" {
			return ""
		}
		return textIn(get(item, "content"))
	},
	fillForeign: func(item *node, args string) {
		if word(item, "type") == "function_call" {
			setText(item, "arguments", args)
		}
	},
	fill: fillResponsesCall,
	textBlock: func(s string) *node {
		return object(text("type", "message"), text("role", "assistant"), text("content", s))
	},
}

func fillResponsesCall(item *node, c Call) {
	if c.Kind == SearchCall {
		setText(item, "type", SearchCall)
		setText(item, "execution", "client")
		setText(item, "call_id", c.ID)
		set(item, "arguments", asVerbatim(c.Args))
		return
	}
	setText(item, "type", "function_call")
	setText(item, "call_id", c.ID)
	setText(item, "name", c.Name)
	setText(item, "arguments", c.Args)
	if caller, err := jsontree.Parse(c.Caller); err == nil {
		set(item, "caller", caller)
	}
}

func gatherResponse(g *gathering) {
	if g.streamed {
		gatherResponseEvents(g)
	} else {
		g.blocks = objects(g.pieces[0], "output")
	}
	// A reasoning item is refused without the item that it led to.
	for g.turn.how >= cutOff && len(g.blocks) > 0 && word(g.blocks[len(g.blocks)-1], "type") == "reasoning" {
		g.blocks = g.blocks[:len(g.blocks)-1]
	}
}

func gatherResponseEvents(g *gathering) {
	byID := map[scalar]*node{}
	byIndex := map[scalar]*node{}
	for _, event := range g.pieces {
		id := cmp.Or(word(event, "item_id"), word(event, "item", "id"))
		index := word(event, "output_index")
		known := cmp.Or(byID[id], byIndex[index])
		switch kind := word(event, "type"); kind {
		case "response.output_item.added", "response.output_item.done":
			item := child(event, "item")
			sameCall := byID[id] != nil || word(known, "call_id").is("", word(item, "call_id"))
			if kind == "response.output_item.done" && known != nil && word(known, "type") == word(item, "type") && sameCall {
				*known = *item
				continue
			}
			g.blocks = append(g.blocks, item)
			byID[id] = item
			byIndex[index] = item
			delete(byID, "")
			delete(byIndex, "")
		case "response.output_text.delta":
			if known != nil {
				addOutputText(g, known, get(event, "delta").Str())
			}
		case "response.completed", "response.incomplete", "response.failed":
			if output := objects(event, "response", "output"); output != nil { // Some servers do not repeat it.
				g.blocks = output
			}
			return
		}
	}
}

// addOutputText extends the text of a message whose end may never come.
func addOutputText(g *gathering, message *node, more string) {
	if objects(message, "content") == nil {
		push(message, "content", object(text("type", "output_text"), text("text", ""), list("annotations", nil)))
	}
	parts := objects(message, "content")
	g.extend(parts[len(parts)-1], "text", more)
}
