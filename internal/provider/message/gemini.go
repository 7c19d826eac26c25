package message

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// Gemini is generateContent. A reply may also be the list of a stream's chunks,
// for which the SDK has no accumulator.
var Gemini = &API{
	Name:     "Gemini",
	MaxTools: 512,
	ByName:   true,
	Tools: func(tools []Tool) []json.RawMessage {
		return encode(object(listIfAny("functionDeclarations", each(tools, func(t Tool) *node {
			return object(text("name", t.Name), textIfAny("description", t.Description), member("parametersJsonSchema", t.Schema))
		}))))
	},
	Messages: func(results []Result) []json.RawMessage {
		return encode(object(text("role", "user"), listIfAny("parts", each(results, geminiResult))))
	},
	calls: geminiCalls,
}

func geminiResult(r Result) *node {
	key := "output"
	if r.Failed {
		key = "error"
	}
	var media []*node
	all, _ := blocks(r.Parts, commonMedia)
	for _, b := range all {
		if b.mime != "" {
			media = append(media, object(member("inlineData", object(text("mimeType", b.mime), text("data", b.data)))))
		}
	}
	// The output is always a string, since a "$ref" key in an object is refused.
	return object(member("functionResponse", object(textIfAny("id", r.ID), text("name", r.Name),
		member("response", object(text(key, parts.Text(r.Parts)))), listIfAny("parts", media))))
}

// lostCalls are the reasons for finishing that mean a call was tried and is not in the reply.
var lostCalls = []string{
	"MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "MISSING_THOUGHT_SIGNATURE", "MALFORMED_RESPONSE",
}

// A geminiChunk has the snake_case keys too, which is how Python's SDK stores a response.
type geminiChunk struct {
	PromptFeedback struct{ BlockReason string }
	SnakeFeedback  struct {
		BlockReason string `json:"block_reason"`
	} `json:"prompt_feedback"`
	Candidates []geminiCandidate
}

type geminiCandidate struct {
	Index        int
	FinishReason string
	SnakeReason  string `json:"finish_reason"`
	Content      struct {
		Parts []struct {
			FunctionCall *geminiCall
			SnakeCall    *geminiCall `json:"function_call"`
		}
	}
}

func byIndex(a, b geminiCandidate) int { return cmp.Compare(a.Index, b.Index) }

type geminiCall struct {
	ID            scalar
	Name          string
	Args          json.RawMessage
	PartialArgs   []firstByte
	WillContinue  bool
	SnakeArgs     []firstByte `json:"partial_args"`
	SnakeContinue bool        `json:"will_continue"`
}

func (c *geminiCall) inPieces() bool {
	return c.WillContinue || c.SnakeContinue || len(c.PartialArgs)+len(c.SnakeArgs) > 0
}

func geminiCalls(b body) ([]Call, error) {
	chunks, streamed := make([]geminiChunk, 1), b.json[0] == '['
	var into any = &chunks[0]
	if streamed {
		into = &chunks
	}
	if err := decode(b.json, into); err != nil {
		return nil, err
	}

	var pieces []geminiCandidate
	for _, chunk := range chunks {
		if blocked := cmp.Or(chunk.PromptFeedback.BlockReason, chunk.SnakeFeedback.BlockReason); blocked != "" {
			return nil, errors.New("the provider blocked the prompt: " + blocked)
		}
		if len(chunk.Candidates) > 0 {
			pieces = append(pieces, slices.MinFunc(chunk.Candidates, byIndex))
		}
	}
	if pieces == nil {
		return nil, errors.New("it has no candidates")
	}

	var calls []Call
	var reason string
	first := slices.MinFunc(pieces, byIndex).Index // a stream may begin with any
	for _, piece := range pieces {
		if piece.Index != first {
			continue
		}
		reason = cmp.Or(piece.FinishReason, piece.SnakeReason, reason)
		for _, part := range piece.Content.Parts {
			switch c := cmp.Or(part.FunctionCall, part.SnakeCall); {
			case c == nil:
			case c.inPieces():
				return nil, errors.New("its arguments come in pieces; turn streamFunctionCallArguments off")
			default:
				calls = append(calls, Call{ID: c.ID.text, Name: c.Name, Args: arguments(c.Args)})
			}
		}
	}
	if calls == nil && slices.Contains(lostCalls, reason) {
		return nil, lostTurn(reason)
	}
	for i := range calls {
		calls[i].CutOff = reason != "STOP" && (streamed || reason != "" && reason != "FINISH_REASON_UNSPECIFIED")
	}
	return calls, nil
}
