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
	Key:      "gemini",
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
	read:    reading(geminiCalls),
	history: geminiHistory,
	ids:     spelling{optional: true},
	names:   geminiNames,
	media:   media{types: []string{png, jpeg, webp, pdf}, count: 3600, total: 20e6},
	answer:  together("parts", geminiResult),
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
	Index             int
	FinishReason      scalar
	ContinuationToken scalar
	Content           struct {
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

var geminiEndings = endings{
	"STOP": finished, "MALFORMED_FUNCTION_CALL": failed, "UNEXPECTED_TOOL_CALL": failed,
	"TOO_MANY_TOOL_CALLS": failed, "MISSING_THOUGHT_SIGNATURE": failed, "MALFORMED_RESPONSE": failed,
}

// leavesOpen reports whether more of a turn may follow this finishReason.
func leavesOpen(reason scalar) bool {
	return reason.is("", "FINISH_REASON_UNSPECIFIED", "CONTINUATION")
}

// geminiCandidates returns the candidates of all the chunks of one turn. genai follows
// a continuation token with another request, so the response's id may change after one.
func geminiCandidates(chunks []geminiPiece) ([]geminiCandidate, error) {
	var candidates []geminiCandidate
	var id scalar
	var continues bool
	for _, chunk := range chunks {
		if id != "" && !chunk.ResponseID.is("", id) {
			if !continues {
				return nil, errTwoTurns
			}
			continues = false
		}
		id = cmp.Or(chunk.ResponseID, id)
		if chunk.PromptFeedback != nil && chunk.PromptFeedback.BlockReason != "" {
			return nil, errors.New("the provider blocked the prompt: " + chunk.PromptFeedback.BlockReason)
		}
		for _, c := range chunk.Candidates {
			continues = (continues || c.ContinuationToken != "") && leavesOpen(c.FinishReason)
		}
		candidates = append(candidates, chunk.Candidates...)
	}
	if candidates == nil {
		return nil, errors.New("it has no candidates")
	}
	return candidates, nil
}

// firstCandidate returns the places of the candidates that make up the first one, given
// the index of each. A stream may begin with any, and a whole response may give no indexes.
func firstCandidate(indexes []int, streamed bool) (places []int) {
	first := slices.Min(indexes)
	for place, index := range indexes {
		if index == first && (streamed || places == nil) {
			places = append(places, place)
		}
	}
	return places
}

func geminiCalls(b body, chunks []geminiPiece) (*turn, error) {
	candidates, err := geminiCandidates(chunks)
	if err != nil {
		return nil, err
	}
	indexes := each(candidates, func(c geminiCandidate) int { return c.Index })

	var t turn
	var reason scalar
	for _, place := range firstCandidate(indexes, b.streamed) {
		c := candidates[place]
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
		if (leavesOpen(reason) || reason == "STOP") && (c.FinishReason != "" || len(t.drafts) > before) {
			reason = c.FinishReason
		}
	}
	how := geminiEndings.of(reason)
	firstNeverBegan := slices.Min(indexes) > 0
	if b.streamed && (leavesOpen(reason) || firstNeverBegan) {
		how = max(how, broken)
	}
	return t.end(reason, how)
}
