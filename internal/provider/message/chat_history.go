package message

import "github.com/toolreg/toolreg/internal/jsontree"

var chatHistory = history{
	role: "assistant", list: "tool_calls", textKey: "content", zeroed: true,
	gather: gatherChat,
	isCall: func(*node) bool { return true },
	fill: func(block *node, c Call) {
		setText(block, "id", c.ID)
		setText(block, "type", "function")
		function := child(block, "function")
		setText(function, "name", c.Name)
		setText(function, "arguments", c.Args)
	},
}

// An origin is the place of a call, or of a fragment of one, in a Chat reply.
type origin struct{ piece, choice, call int }

func gatherChat(g *gathering) {
	key := "message"
	if g.streamed {
		key = "delta"
	}
	for _, d := range g.turn.drafts {
		block := object()
		for _, from := range d.origins {
			choice := at(get(g.pieces[from.piece], "choices"), from.choice)
			g.merge(block, at(get(choice, key, "tool_calls"), from.call))
		}
		remove(block, "index")
		g.blocks = append(g.blocks, block)
	}

	for _, piece := range g.pieces {
		for place, choice := range get(piece, "choices").Elements() {
			said := get(choice, key)
			if !said.Is(jsontree.Object) {
				continue
			}
			remove(said, "tool_calls")
			switch {
			case !g.streamed && place == 0:
				g.message = said
			case g.streamed && word(choice, "index").is("", "0", "-1"):
				matchContent(g.message, said)
				g.merge(g.message, said)
			}
		}
	}
	if g.streamed {
		joinTextParts(g.joiner, g.message)
	}
}

// matchContent has both a message and a delta hold their content as a list of parts, if
// either does. Mistral streams its reasoning as parts, and goes on in plain strings.
func matchContent(message, delta *node) {
	if !get(message, "content").Is(jsontree.Array) && !get(delta, "content").Is(jsontree.Array) {
		return
	}
	for _, n := range []*node{message, delta} {
		said := get(n, "content").Str()
		push(n, "content")
		if said != "" {
			push(n, "content", plainTextBlock(said))
		}
	}
}

// joinTextParts makes one part of each run of plain text in a streamed message's content.
func joinTextParts(j joiner, message *node) {
	content := get(message, "content")
	if !content.Is(jsontree.Array) {
		return
	}
	isPlain := func(part *node) bool { return word(part, "type") == "text" && len(part.Members) == 2 }
	var joined []*node
	for _, part := range content.Items {
		if last := len(joined) - 1; last >= 0 && isPlain(joined[last]) && isPlain(part) {
			j.extend(joined[last], "text", get(part, "text").Str())
		} else {
			joined = append(joined, part)
		}
	}
	content.Items = joined
}
