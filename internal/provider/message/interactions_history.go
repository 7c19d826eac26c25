package message

import (
	"cmp"
	"slices"
)

var interactionHistory = history{
	gather: gatherInteraction,
	isCall: isCallStep,
	textOf: func(step *node) string {
		if word(step, "type") != "model_output" {
			return ""
		}
		return textIn(get(step, "content"))
	},
	fillForeign: func(step *node, args string) { set(step, "arguments", asVerbatim(args)) },
	fill: func(step *node, c Call) {
		setText(step, "type", "function_call")
		setText(step, "id", c.ID)
		setText(step, "name", c.Name)
		set(step, "arguments", asVerbatim(c.Args))
	},
	textBlock: func(s string) *node {
		return object(text("type", "model_output"), list("content", []*node{plainTextBlock(s)}))
	},
	sign: func(steps []*node, _ int) []*node {
		return slices.Insert(steps, 0, object(text("type", "thought"), text("signature", placeholderSignature)))
	},
}

func isCallStep(step *node) bool { return isCall(word(step, "type")) }

func gatherInteraction(g *gathering) {
	open := map[scalar]*node{}
	begin := 0 // of the steps of the latest interaction
	for _, piece := range g.pieces {
		event := cmp.Or(get(piece, "data"), piece)
		index := word(event, "index")
		switch word(event, "event_type") {
		case "interaction.created":
			begin = len(g.blocks)
		case "step.start":
			open[index] = child(event, "step")
			g.blocks = append(g.blocks, open[index])
		case "step.delta":
			if open[index] != nil {
				addStepDelta(g, open[index], child(event, "delta"))
			}
		case "", "interaction.completed":
			steps := objects(cmp.Or(get(event, "interaction"), event), "steps")
			if steps != nil && !slices.ContainsFunc(g.blocks[begin:], isCallStep) {
				g.blocks = append(g.blocks[:begin], steps...)
			}
			begin = len(g.blocks)
		}
	}
	for i, step := range slices.Backward(g.blocks) { // A stored interaction has its earlier turns too.
		if word(step, "type").is("user_input", "function_result") {
			g.blocks = g.blocks[i+1:]
			return
		}
	}
}

func addStepDelta(g *gathering, step, delta *node) {
	content := get(step, "content")
	last := at(content, max(len(content.Elements())-1, 0))
	switch kind := word(delta, "type"); {
	case kind == "arguments_delta": // The call's draft has joined these.
	case kind == "thought_summary":
		push(step, "summary", get(delta, "content"))
	case kind == "text" && word(last, "type") == "text":
		g.merge(last, delta)
	case kind.is("text", "image", "audio", "document", "video"):
		push(step, "content", delta)
	case kind == "text_annotation_delta" && last != nil:
		push(last, "annotations", objects(delta, "annotations")...)
	default:
		remove(delta, "type")
		g.merge(step, delta)
	}
}
