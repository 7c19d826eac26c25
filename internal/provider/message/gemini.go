package message

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// Gemini is generateContent.
var Gemini = define(&API{
	Name:     "Gemini",
	MaxTools: 512,
	ByName:   true,
	declare: func(t Tool) *node {
		return object(text("name", t.Name), textIfAny("description", t.Description), member("parametersJsonSchema", verbatim(t.Schema)))
	},
	group: func(tools []json.RawMessage) []json.RawMessage {
		const open = `{"functionDeclarations":[`
		size := len(open) + 1
		for _, t := range tools {
			size += len(t) + 1
		}
		group := append(make([]byte, 0, size), open...)
		for _, t := range tools {
			group = append(append(group, t...), ',')
		}
		return []json.RawMessage{append(group[:len(group)-1], "]}"...)}
	},
	choice: func(names []string) *node {
		return object(text("mode", "ANY"), listIfAny("allowedFunctionNames", each(names, jsontree.NewString)))
	},
	read:   reading(geminiCalls),
	media:  media{types: []string{png, jpeg, webp, pdf}, count: 3600, total: 20e6},
	answer: together("parts", geminiResult),
})

func geminiResult(r Result) *node {
	key := "output"
	if r.Failed {
		key = "error"
	}
	attached := each(attachments(r.Parts), func(b block) *node {
		return object(member("inlineData", object(text("mimeType", b.mime), text("data", b.data))))
	})
	// The output is always a string, since a "$ref" key in an object is refused.
	return object(member("functionResponse", object(textIfAny("id", r.ID), text("name", r.Name),
		member("response", object(text(key, parts.Text(r.Parts)))), listIfAny("parts", attached))))
}

// A geminiPiece is a response, or a chunk of a stream, which has the same form.
type geminiPiece struct {
	failure
	ResponseID     scalar
	PromptFeedback *struct{ BlockReason string }
	Candidates     []geminiCandidate
}

func (p geminiPiece) fits() bool { return p.Candidates != nil || p.PromptFeedback != nil }

type geminiCandidate struct {
	Index        int
	FinishReason scalar
	Content      struct {
		Parts []struct {
			FunctionCall *struct {
				ID, Name     scalar
				Args         jsontext.Value
				PartialArgs  []jsontext.Value
				WillContinue bool
			}
		}
	}
}

func geminiCalls(b body, chunks []geminiPiece) ([]Call, error) {
	var candidates []geminiCandidate
	var id scalar
	for _, chunk := range chunks {
		if id = cmp.Or(id, chunk.ResponseID); !chunk.ResponseID.is("", id) {
			return nil, errTwoTurns
		}
		if chunk.PromptFeedback != nil && chunk.PromptFeedback.BlockReason != "" {
			return nil, errors.New("the provider blocked the prompt: " + chunk.PromptFeedback.BlockReason)
		}
		candidates = append(candidates, chunk.Candidates...)
	}
	if candidates == nil {
		return nil, errors.New("it has no candidates")
	}

	var t turn
	var reason scalar
	// A stream may begin with any candidate.
	first := slices.MinFunc(candidates, func(a, b geminiCandidate) int { return cmp.Compare(a.Index, b.Index) }).Index
	for i, c := range candidates {
		if c.Index != first || i > 0 && !b.streamed && candidates[0].Index == first {
			continue
		}
		before := len(t.drafts)
		for _, part := range c.Content.Parts {
			switch call := part.FunctionCall; {
			case call == nil:
			case call.WillContinue || len(call.PartialArgs) > 0:
				return nil, errors.New("its arguments come in pieces; turn streamFunctionCallArguments off")
			default:
				t.open("", newDraft(call.ID, call.Name, call.Args))
			}
		}
		// A reason that cuts the turn stands, and STOP covers only the calls up to it.
		if reason.is("", "STOP", "FINISH_REASON_UNSPECIFIED") && (c.FinishReason != "" || len(t.drafts) > before) {
			reason = c.FinishReason
		}
	}
	switch {
	case reason.is("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "MISSING_THOUGHT_SIGNATURE", "MALFORMED_RESPONSE"):
		return t.end(reason, failed)
	case b.streamed && first > 0: // it broke off before the first candidate began
		return t.end(reason, cutOff)
	case reason == "STOP", !b.streamed && reason.is("", "FINISH_REASON_UNSPECIFIED"):
		return t.end(reason, finished)
	default:
		return t.end(reason, cutOff)
	}
}
