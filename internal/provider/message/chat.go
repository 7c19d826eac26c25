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
	Name:     "OpenAI Chat Completions",
	MaxTools: 128,
	declare:  chatTool,
	choice: func(names []string) *node {
		tools := each(names, func(name string) *node {
			return object(text("type", "function"), member("function", object(text("name", name))))
		})
		return openAIChoice(tools, object(text("type", "allowed_tools"), member("allowed_tools", object(text("mode", "required"), list("tools", tools)))))
	},
	read:   reading(chatCalls),
	answer: func(results []Result) []json.RawMessage { return each(results, chatResult) },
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

func (c *chatCall) draft() *draft {
	d := newDraft(c.ID, c.Function.Name, nil)
	d.foreign = !c.Type.is("", "function")
	return d
}

// chatEndings are by reason, in lower case. Most are those of compatible servers.
var chatEndings = map[string]ending{
	"tool_calls": called, "function_call": called, "tool_call": called, "tool_use": called,
	"length": cutOff, "content_filter": cutOff, "max_tokens": cutOff, "model_length": cutOff,
	"model_context_window_exceeded": cutOff, "sensitive": cutOff, "repetition": cutOff,
	"error": failed, "abort": failed, "network_error": failed, "insufficient_system_resource": failed,
}

func chatEnding(reason scalar) ending {
	lower := strings.ToLower(string(reason))
	if strings.HasSuffix(lower, "malformed_function_call") {
		return failed
	}
	kind, _, _ := strings.Cut(lower, ":") // details may follow
	return chatEndings[strings.TrimSpace(kind)]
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
	if how := chatEnding(reason); how >= c.how {
		c.reason, c.how = reason, how
	}
	c.ended = true
}

func chatCalls(b body, pieces []chatPiece) ([]Call, error) {
	choices := map[int]*chatChoice{}
	for n, piece := range pieces {
		if first := choices[0]; first != nil && first.ended && opensReply(pieces, n) {
			return nil, errTwoTurns
		}
		for i, given := range piece.Choices {
			message := given.Message
			if b.streamed {
				i, message = max(given.Index, 0), given.Delta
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
			choices[i].add(message.ToolCalls, given.FinishReason, b.streamed)
		}
	}
	if len(choices) == 0 && !b.streamed {
		return nil, errors.New("it has no choices")
	}
	return chatTurn(choices, b.streamed)
}

// opensReply reports whether one run of chunks that share an id gives way to
// another at n. A lone id says nothing: some servers give each chunk its own, and
// some gateways the last, which counts the tokens.
func opensReply(chunks []chatPiece, n int) bool {
	if n < 2 || n+1 == len(chunks) {
		return false
	}
	old, next := chunks[n-1].ID, chunks[n].ID
	return old != "" && old == chunks[n-2].ID && !next.is("", old) && next == chunks[n+1].ID
}

func (c *chatChoice) add(calls []chatCall, reason stopReason, streamed bool) {
	c.drafts = slices.Grow(c.drafts, len(calls))
	for i := range calls {
		if streamed {
			c.join(&calls[i])
			c.ended = false
			continue
		}
		d := calls[i].draft()
		d.given = calls[i].Function.Arguments
		// Some servers never give a reason, so there the text has to show that it is whole.
		d.CutOff = reason.undecided() && !jsontext.Value(d.arguments()).IsValid(lenient)
		c.open("", d)
	}
	if reason.text != "" {
		c.stop(reason.text)
	}
}

// chatTurn returns the calls of the first choice, to which the others are
// alternatives. If it has none, the server has spread one turn over them all.
func chatTurn(choices map[int]*chatChoice, streamed bool) ([]Call, error) {
	first := choices[0]
	if first != nil && len(first.drafts) > 0 {
		return first.result(streamed && !first.ended)
	}
	var whole chatChoice
	broken := first == nil
	for _, i := range slices.Sorted(maps.Keys(choices)) {
		c := choices[i]
		whole.err, broken = cmp.Or(whole.err, c.err), broken || streamed && !c.ended
		if i == 0 || len(c.drafts) > 0 || c.how == called {
			whole.drafts = append(whole.drafts, c.drafts...)
			whole.stop(c.reason)
		}
	}
	return whole.result(broken)
}

// result returns the calls of a choice, whose stream may have broken off.
func (c *chatChoice) result(broken bool) ([]Call, error) {
	if c.err != nil {
		return nil, c.err
	}
	if broken {
		c.how = max(c.how, cutOff)
	}
	return c.end(c.reason, c.how)
}

// A chatStream joins the fragments of calls. Servers that imitate Chat leave out
// or repeat any of the index, the id and the name, so each is only a clue.
type chatStream struct {
	turn
	byID     map[scalar]*draft
	progress map[*draft]*progress
	terse    bool // a fragment has had no name, so the server does not repeat names
}

func (s *chatStream) join(f *chatCall) {
	if s.byID == nil {
		s.byID, s.progress = map[scalar]*draft{}, map[*draft]*progress{}
	}
	if strings.HasPrefix(string(f.Index), "-") {
		f.Index = ""
	}
	d := s.continued(f)
	if d == nil {
		d = f.draft()
		s.open(f.Index, d)
		s.progress[d] = new(progress)
	}
	p, name, fragment := s.progress[d], string(f.Function.Name), stringIn(f.Function.Arguments)
	if f.Function.Arguments.Kind() == '{' {
		fragment = string(f.Function.Arguments)
	}
	if p.renamed = p.renamed || p.closed && name != "" && d.ID == ""; p.renamed && strings.TrimSpace(fragment) != "" {
		// Nothing but more text after a whole object shows that the tool is called again.
		d, p = &draft{Call: d.Call, foreign: d.foreign}, new(progress)
		s.open(f.Index, d)
		s.progress[d] = p
	}
	if name != "" && name != d.Name && len(d.Name) < maxNameBytes {
		d.Name += name
	}
	if d.ID = cmp.Or(d.ID, string(f.ID)); f.ID != "" {
		s.byID[f.ID] = d
	}
	s.terse = s.terse || name == ""
	p.read(fragment)
	d.extend(f.Function.Arguments)
}

// maxNameBytes is past the length of any tool's name. It keeps the joining of one linear.
const maxNameBytes = 1024

// continued returns the call that a fragment belongs to, or nil if it opens one.
func (s *chatStream) continued(f *chatCall) *draft {
	d, name := s.at[f.Index], string(f.Function.Name)
	newIndex := d == nil && f.Index != ""
	if len(s.drafts) == 0 || newIndex && (name != "" || f.ID != "" && s.byID[f.ID] == nil) {
		return nil
	}
	if d == nil {
		d = s.drafts[len(s.drafts)-1]
	}
	if f.ID != "" && string(f.ID) != d.ID {
		// A server that gives each fragment an id of its own gives only the first a name.
		midway := name == "" && stringIn(f.Function.Arguments) != "" && !s.progress[d].closed
		if s.byID[f.ID] != nil || !midway {
			d = s.byID[f.ID]
		}
	}
	switch {
	case d == nil || name == "" || d.Name == "":
		return d
	case name != d.Name && (d.ID == "" || d.joined != nil): // otherwise it is the rest of the name
		return nil
	case name == d.Name && d.ID == "" && s.terse && s.progress[d].depth == 0:
		return nil
	default:
		return d
	}
}

// A progress follows the brackets of arguments as they arrive.
type progress struct {
	depth           int
	quoted, escaped bool
	closed          bool // the object has ended
	renamed         bool // and the tool has been named since
}

func (p *progress) read(fragment string) {
	for _, c := range []byte(fragment) {
		switch {
		case p.escaped:
			p.escaped = false
		case p.quoted:
			p.quoted, p.escaped = c != '"', c == '\\'
		case c == '"':
			p.quoted = true
		case c == '{':
			p.depth, p.closed = p.depth+1, false
		case c == '}':
			p.depth--
			p.closed = p.depth == 0
		}
	}
}
