package message

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// OpenAIChat is Chat Completions, as OpenAI and the servers that imitate it speak it.
var OpenAIChat = define(&API{
	Name:      "OpenAI Chat Completions",
	Key:       "openai_chat",
	TextCalls: true,
	MaxTools:  128,
	declare:   chatTool,
	choice: func(names []string) *node {
		tools := each(names, func(name string) *node {
			return object(text("type", "function"), member("function", object(text("name", name))))
		})
		return openAIChoice(tools, object(text("type", "allowed_tools"), member("allowed_tools", object(text("mode", "required"), list("tools", tools)))))
	},
	read:    reading(chatCalls),
	history: chatHistory,
	ids:     spelling{most: 40},
	names:   spelling{form: plainWord, most: 64},
	answer:  func(results []Result) []json.RawMessage { return each(results, chatResult) },
})

// chatResult builds no tree, which would cost more than the call of a quick tool.
func chatResult(r Result) json.RawMessage {
	const start, middle, roomForEscapes = `{"role":"tool","tool_call_id":`, `,"content":`, 32
	content := parts.Text(r.Parts)
	m := make([]byte, 0, len(start)+len(r.ID)+len(middle)+len(content)+len(content)/8+roomForEscapes)
	m = jsontree.AppendQuote(append(m, start...), r.ID)
	m = jsontree.AppendQuote(append(m, middle...), content)
	return slices.Clip(append(m, '}'))
}

func chatTool(t Tool) *node {
	// Some compatible servers refuse the key "strict", and here its absence means false.
	function := object(text("name", t.Name), textIfAny("description", t.Description), member("parameters", verbatim(t.Schema)), flagIfSet("strict", t.Strict))
	return object(text("type", "function"), member("function", function))
}

func openAIChoice(tools []*node, several *node) *node {
	switch len(tools) {
	case 0:
		return verbatim([]byte(`"required"`))
	case 1:
		return tools[0]
	default:
		return several
	}
}

// The tags are not needed to match, but they spare the commonest format the folding of each key.
type chatPiece struct {
	failure
	ID      scalar `json:"id"`
	Choices []struct {
		failure
		Index        int          `json:"index"`
		FinishReason stopReason   `json:"finish_reason"`
		Message      *chatMessage `json:"message"`
		Delta        *chatMessage `json:"delta"`
	} `json:"choices"`
}

func (p chatPiece) fits() bool { return p.Choices != nil }

type chatMessage struct {
	FunctionCall struct{ Name scalar }
	ToolCalls    []chatCall `json:"tool_calls"`
}

// A chatCall is a whole call, or in a stream a fragment of one.
type chatCall struct {
	Index    scalar `json:"index"`
	ID       scalar `json:"id"`
	Type     scalar `json:"type"`
	Function struct {
		Name      scalar         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	} `json:"function"`
}

func (c *chatCall) draft() draft {
	return draft{Call: Call{ID: string(c.ID), Name: string(c.Function.Name)}, foreign: !c.Type.is("", "function")}
}

// chatEndings are by reason, in lower case. Most are those of compatible servers.
var chatEndings = endings{
	"stop": finished, "eos": finished, "eos_token": finished, "end_turn": finished, "stop_sequence": finished,
	"complete": finished, "completed": finished,
	"tool_calls": called, "function_call": called, "tool_call": called, "tool_use": called,
	"error": failed, "abort": failed, "network_error": failed, "insufficient_system_resource": failed,
}

func chatEnding(reason scalar) ending {
	lower := strings.ToLower(string(reason))
	if strings.HasSuffix(lower, "malformed_function_call") {
		return failed
	}
	kind, _, _ := strings.Cut(lower, ":") // details may follow
	return chatEndings.of(scalar(strings.TrimSpace(kind)))
}

// A chatChoice is one of a reply's choices.
type chatChoice struct {
	chatStream
	reason scalar
	how    ending
	ended  bool
	err    error // matters only if the choice is part of the turn
}

func (c *chatChoice) stop(reason scalar) {
	if how := chatEnding(reason); reason != "" && how >= c.how {
		c.reason = reason
		c.how = how
	}
	c.ended = true
}

func chatCalls(b body, pieces []chatPiece) (*turn, error) {
	choices := map[int]*chatChoice{}
	for n, piece := range pieces {
		if first := choices[0]; first != nil && first.ended && opensReply(pieces, n) {
			return nil, errTwoTurns
		}
		for place, given := range piece.Choices {
			i := place
			message := given.Message
			if b.streamed {
				i = max(given.Index, 0)
				message = given.Delta
			}
			if choices[i] == nil {
				choices[i] = new(chatChoice)
			}
			switch said := given.reported(); {
			case said != "":
				choices[i].err = providerError(said)
				continue
			case message == nil && cmp.Or(given.Message, given.Delta) != nil:
				return nil, errStream
			case message == nil && i == 0 && !b.streamed:
				return nil, errors.New("its first choice has no message")
			case message == nil:
				message = new(chatMessage)
			case len(message.ToolCalls) == 0 && message.FunctionCall.Name != "":
				choices[i].err = errors.New(`it has a deprecated "function_call"; send the tools as "tools", not as "functions"`)
			}
			choices[i].add(message.ToolCalls, origin{piece: n, choice: place}, given.FinishReason, b.streamed)
		}
	}
	if len(choices) == 0 && !b.streamed {
		return nil, errors.New("it has no choices")
	}
	t, err := chatTurn(choices, b.streamed)
	if err == nil && b.accumulated && !b.streamed && len(t.drafts) == 0 && !choices[0].ended {
		return nil, errBroken // The SDK has put together a stream that never ended.
	}
	return t, err
}

// opensReply reports whether one run of chunks that share an id gives way to
// another at n. A lone id says nothing: some servers give each chunk its own, and
// some gateways the last, which counts the tokens.
func opensReply(chunks []chatPiece, n int) bool {
	if n < 2 || n+1 == len(chunks) {
		return false
	}
	old := chunks[n-1].ID
	next := chunks[n].ID
	return old != "" && old == chunks[n-2].ID && !next.is("", old) && next == chunks[n+1].ID
}

func (c *chatChoice) add(calls []chatCall, from origin, reason stopReason, streamed bool) {
	if streamed {
		c.addFragments(calls, from)
	} else {
		c.addWhole(calls, from, reason)
	}
	if reason.text != "" {
		c.stop(reason.text)
	}
}

func (c *chatChoice) addFragments(fragments []chatCall, from origin) {
	for i := range fragments {
		from.call = i
		d := c.join(&fragments[i])
		d.origins = append(d.origins, from)
		c.ended = false
	}
}

func (c *chatChoice) addWhole(calls []chatCall, from origin, reason stopReason) {
	drafts := make([]draft, len(calls))
	origins := make([]origin, len(calls))
	c.drafts = slices.Grow(c.drafts, len(calls))
	for i := range calls {
		from.call = i
		origins[i] = from
		drafts[i] = calls[i].draft()
		d := &drafts[i]
		d.origins = origins[i : i+1]
		d.given = calls[i].Function.Arguments
		// Some servers never give a reason, so there the text has to show that it is whole.
		d.CutOff = reason.undecided() && !jsontext.Value(d.arguments()).IsValid(lenient)
		c.open("", d)
	}
}

// chatTurn returns the calls of the first choice, to which the others are
// alternatives. If it has none, the server has spread one turn over them all.
func chatTurn(choices map[int]*chatChoice, streamed bool) (*turn, error) {
	first := choices[0]
	if first != nil && len(first.drafts) > 0 {
		return first.result(streamed && !first.ended)
	}
	var whole chatChoice
	brokenOff := first == nil
	for _, i := range slices.Sorted(maps.Keys(choices)) {
		c := choices[i]
		whole.err = cmp.Or(whole.err, c.err)
		brokenOff = brokenOff || streamed && !c.ended
		if i == 0 || len(c.drafts) > 0 || c.how == called {
			whole.drafts = append(whole.drafts, c.drafts...)
			whole.stop(c.reason)
		}
	}
	return whole.result(brokenOff)
}

// result returns the calls of a choice, whose stream may have broken off.
func (c *chatChoice) result(brokenOff bool) (*turn, error) {
	if c.err != nil {
		return nil, c.err
	}
	if brokenOff {
		c.how = max(c.how, broken)
	}
	return c.end(c.reason, c.how)
}
