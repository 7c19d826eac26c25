package message

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Bedrock is Converse and ConverseStream.
var Bedrock = define(&API{
	Name: "Bedrock Converse",
	Key:  "bedrock",
	declare: func(t Tool) *node {
		return object(member("toolSpec", object(text("name", t.Name), textIfAny("description", t.Description),
			member("inputSchema", object(member("json", verbatim(t.Schema)))))))
	},
	mark: func(tools []json.RawMessage, _ int) []json.RawMessage {
		return append(tools, json.RawMessage(`{"cachePoint":{"type":"default"}}`))
	},
	choice: func(names []string) *node {
		switch len(names) {
		case 0:
			return object(member("any", object()))
		case 1:
			return object(member("tool", object(text("name", names[0]))))
		default:
			return nil
		}
	},
	read:    reading(bedrockCalls),
	history: bedrockHistory,
	ids:     spelling{form: plainWord, most: 64},
	names:   spelling{form: plainWord, most: 64},
	prepare: func(value any) (any, error) { return fromAWS(reflect.ValueOf(value)) },
	// A document needs a name that is unique in the conversation, which a binding cannot know.
	media:  media{types: []string{png, jpeg, webp, gif}, notInErrors: true, each: 5 << 20, side: 8000, count: 20, total: 20e6},
	answer: together("content", bedrockResult),
})

func bedrockResult(r Result) *node {
	content := each(blocks(r.Parts), func(b block) *node {
		if b.mime == "" {
			return object(text("text", b.text))
		}
		return object(member("image", object(text("format", strings.TrimPrefix(b.mime, "image/")), member("source", object(text("bytes", b.data))))))
	})
	if len(content) == 0 { // Some models refuse an empty list, and all refuse blank text.
		content = append(content, object(text("text", "(no output)")))
	}
	var status string // only some models take one
	if r.Failed {
		status = "error"
	}
	return object(member("toolResult", object(text("toolUseId", r.ID), list("content", content), textIfAny("status", status))))
}

type bedrockPiece struct {
	failure
	StopReason scalar
	Output     struct {
		Value   jsontext.Value
		Message *struct{ Content []bedrockBlock }
	}

	// Of events.
	MessageStart, ContentBlockStop       *struct{}
	ContentBlockStart, ContentBlockDelta *struct {
		ContentBlockIndex scalar
		Start, Delta      bedrockBlock
	}
	MessageStop *struct{ StopReason scalar }
	Value       jsontext.Value

	InternalServerException, ModelStreamErrorException, ServiceUnavailableException, ThrottlingException, ValidationException jsontext.Value
}

type bedrockBlock struct {
	Value   jsontext.Value
	ToolUse *struct {
		ToolUseID, Name, Type scalar
		Input                 jsontext.Value
	}
}

func (p bedrockPiece) fits() bool { return p.Output.Message != nil || p.isEvent() || p.isSpoilt() }

func (p bedrockPiece) isEvent() bool {
	return cmp.Or(p.MessageStart, p.ContentBlockStop) != nil || cmp.Or(p.ContentBlockStart, p.ContentBlockDelta) != nil || p.MessageStop != nil
}

// isSpoilt reports whether this is json.Marshal of the SDK's value, which writes
// each union as "Value" and all arguments as {}.
func (p bedrockPiece) isSpoilt() bool { return p.Value.Kind() == '{' || p.Output.Value.Kind() == '{' }

var errSpoilt = errors.New("it was made by json.Marshal of an AWS SDK value, which loses every argument; " +
	"pass the *bedrockruntime.ConverseOutput itself, a slice of its stream's events, or the response's body")

func (p bedrockPiece) reported() string {
	return cmp.Or(p.failure.reported(), complaint(p.InternalServerException), complaint(p.ModelStreamErrorException),
		complaint(p.ServiceUnavailableException), complaint(p.ThrottlingException), complaint(p.ValidationException))
}

var bedrockEndings = endings{
	"end_turn": finished, "stop_sequence": finished, "tool_use": called,
	"malformed_model_output": failed, "malformed_tool_use": failed,
}

func bedrockCalls(b body, pieces []bedrockPiece) (*turn, error) {
	var t turn
	var reason scalar
	for i, e := range pieces {
		var err error
		switch start, delta := e.ContentBlockStart, e.ContentBlockDelta; {
		case e.isSpoilt():
			err = errSpoilt
		case b.streamed != e.isEvent():
			err = errStream
		case !b.streamed:
			reason = e.StopReason
			for _, block := range e.Output.Message.Content {
				err = cmp.Or(err, block.addTo(&t, ""))
			}
		case e.MessageStart != nil && i > 0:
			err = errTwoTurns
		case start != nil:
			err = start.Start.addTo(&t, cmp.Or(start.ContentBlockIndex, "0"))
		case delta != nil && delta.Delta.Value != nil:
			err = errSpoilt
		case delta != nil && delta.Delta.ToolUse != nil:
			err = t.extend(cmp.Or(delta.ContentBlockIndex, "0"), delta.Delta.ToolUse.Input)
		case e.MessageStop != nil:
			reason = e.MessageStop.StopReason
		}
		if err != nil {
			return nil, err
		}
	}
	if b.streamed && reason == "" {
		return t.end("", broken)
	}
	return t.end(reason, bedrockEndings.of(reason))
}

func (b bedrockBlock) addTo(t *turn, index scalar) error {
	if b.Value != nil {
		return errSpoilt
	}
	if use := b.ToolUse; use != nil {
		d := newDraft(use.ToolUseID, use.Name, use.Input)
		d.foreign = use.Type == "server_tool_use"
		if d.given == nil {
			d.given = jsontext.Value("{}")
		}
		t.open(index, d)
	}
	return nil
}
