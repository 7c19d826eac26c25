package message

import "github.com/toolreg/toolreg/internal/jsontree"

var ollamaHistory = history{
	role: "assistant", list: "tool_calls", textKey: "content",
	gather: func(g *gathering) {
		for _, line := range g.pieces {
			said := get(line, "message")
			if said.Is(jsontree.Object) {
				g.blocks = append(g.blocks, objects(said, "tool_calls")...)
				remove(said, "tool_calls")
				g.merge(g.message, said)
			}
		}
	},
	isCall: func(*node) bool { return true },
	fill: func(block *node, c Call) {
		setID(block, c.ID)
		function := child(block, "function")
		setText(function, "name", c.Name)
		set(function, "arguments", asVerbatim(c.Args))
	},
}
