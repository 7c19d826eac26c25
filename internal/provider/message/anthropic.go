package message

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Anthropic is the Messages API.
var Anthropic = define(&API{
	Name:    "Anthropic Messages",
	Key:     "anthropic",
	declare: anthropicTool,
	search:  anthropicTool, // any tool may load others
	mark: func(tools []json.RawMessage, last int) []json.RawMessage {
		tools[last] = extended(tools[last], `"cache_control":{"type":"ephemeral"}`)
		return tools
	},
	choice: func(names []string) *node {
		switch len(names) {
		case 0:
			return object(text("type", "any"))
		case 1:
			return object(text("type", "tool"), text("name", names[0]))
		default:
			return nil
		}
	},
	read:    reading(anthropicCalls),
	history: anthropicHistory,
	ids:     spelling{form: plainWord},
	names:   spelling{form: plainWord, most: 128},
	media: media{
		types: []string{png, jpeg, webp, gif, pdf}, notInErrors: true, unlocked: true, pages: 600,
		each: 10 << 20, side: 8000, count: 100, total: 32e6, crowd: 20, crowdedSide: 2000,
	},
	answer: together("content", anthropicResult),
})

func anthropicTool(t Tool) *node {
	return object(text("name", t.Name), textIfAny("description", t.Description), member("input_schema", verbatim(t.Schema)), flagIfSet("strict", t.Strict))
}

func anthropicResult(r Result) *node {
	content := each(r.Loads, func(t Loaded) *node { return object(text("type", "tool_reference"), text("tool_name", t.Name)) })
	if len(content) == 0 { // text beside a reference is refused
		content = each(blocks(r.Parts), anthropicBlock)
	}
	return object(text("type", "tool_result"), text("tool_use_id", r.ID), listIfAny("content", content), flagIfSet("is_error", r.Failed))
}

func anthropicBlock(b block) *node {
	if b.mime == "" {
		return object(text("type", "text"), text("text", b.text))
	}
	kind := "image"
	if b.mime == pdf {
		kind = "document"
	}
	return object(text("type", kind), member("source", object(text("type", "base64"), text("media_type", b.mime), text("data", b.data))))
}

type anthropicPiece struct {
	failure
	anthropicMessage
	Type, Status scalar

	// Of events.
	Index        scalar
	Incomplete   bool
	Message      anthropicMessage
	ContentBlock anthropicContent
	Delta        struct {
		StopReason  scalar
		PartialJSON jsontext.Value
	}
}

type anthropicMessage struct {
	StopReason stopReason
	Content    []anthropicContent
}

type anthropicContent struct {
	Type, ID, Name, ToolsetName scalar
	Input                       jsontext.Value
}

func (p anthropicPiece) fits() bool { return p.isWhole() || p.isEvent() }

func (p anthropicPiece) isWhole() bool {
	return p.Content != nil && (p.StopReason.present || p.Type == "message" && p.Status == "")
}

func (p anthropicPiece) isEvent() bool {
	return p.Type.is("message_start", "message_delta", "message_stop", "content_block_start", "content_block_delta", "content_block_stop", "ping")
}

var anthropicEndings = endings{
	"end_turn": finished, "stop_sequence": finished, "tool_use": called,
	"pause_turn": finished, "compaction": finished, "schema_enforcement_failed": failed,
}

func anthropicCalls(b body, pieces []anthropicPiece) (*turn, error) {
	var t turn
	switch whole := pieces[0]; {
	case b.streamed != whole.isEvent():
		return nil, errStream
	case b.streamed:
		return anthropicStream(pieces)
	case len(whole.Content) == 0 && (whole.StopReason.undecided() || whole.StopReason.text == "tool_use"):
		// The SDK's accumulator puts the blocks into its RawJSON only at the last event.
		return nil, errors.New("it holds no call, and may be the start of a message whose stream did not end; check the stream's error")
	default:
		for _, block := range whole.Content {
			block.addTo(&t, "")
		}
		if whole.StopReason.undecided() {
			return t.end("", broken)
		}
		return t.end(whole.StopReason.text, anthropicEndings.of(whole.StopReason.text))
	}
}

func anthropicStream(events []anthropicPiece) (*turn, error) {
	var t turn
	var reason scalar
	var started, stopped bool
	for _, e := range events {
		switch e.Type {
		case "message_start":
			if started {
				return nil, errTwoTurns
			}
			started = true
			reason = e.Message.StopReason.text
			for i, block := range e.Message.Content { // a program's calls come whole
				block.addTo(&t, scalar(strconv.Itoa(i)))
			}
		case "content_block_start":
			delete(t.at, e.Index) // The index of an incomplete block is used again.
			e.ContentBlock.addTo(&t, e.Index)
		case "content_block_stop":
			if d := t.at[e.Index]; d != nil && e.Incomplete {
				d.withdrawn = true
			}
		case "content_block_delta":
			if stringIn(e.Delta.PartialJSON) == "" {
				continue
			}
			if err := t.extend(e.Index, e.Delta.PartialJSON); err != nil {
				return nil, err
			}
		case "message_delta":
			if e.Delta.StopReason != "" {
				reason = e.Delta.StopReason
			}
		case "message_stop":
			stopped = true
		}
	}
	if !stopped || reason == "" {
		return t.end("", broken)
	}
	return t.end(reason, anthropicEndings.of(reason))
}

func (c anthropicContent) addTo(t *turn, index scalar) {
	switch {
	case c.Type == "fallback": // the model before it declined, and another began the turn anew
		t.withdrawAll()
	case strings.HasSuffix(string(c.Type), "tool_use"):
		d := newDraft(c.ID, c.Name, c.Input)
		d.foreign = c.Type != "tool_use" || c.ToolsetName != ""
		t.open(index, d)
	}
}
