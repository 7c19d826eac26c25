package message

import (
	"cmp"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// Ollama is /api/chat.
var Ollama = define(&API{
	Name:      "Ollama",
	Key:       "ollama",
	TextCalls: true,
	ByName:    true,
	declare:   chatTool,
	read:      reading(ollamaCalls),
	history:   ollamaHistory,
	ids:       spelling{optional: true},
	media:     media{types: []string{png, jpeg, webp}, still: webp},
	answer:    apart(ollamaResult),
})

func ollamaResult(r Result) *node {
	images := each(attachments(r.Parts), func(b block) *node { return jsontree.NewString(b.data) })
	return object(text("role", "tool"), text("content", parts.Text(r.Parts)), listIfAny("images", images),
		text("tool_name", r.Name), textIfAny("tool_call_id", r.ID))
}

// An ollamaPiece is a response, or a line of a stream, which has the same form.
type ollamaPiece struct {
	failure
	Done       *bool
	DoneReason scalar
	Message    struct{ ToolCalls []chatCall }
}

func (p ollamaPiece) fits() bool { return p.Done != nil }

func ollamaCalls(_ body, lines []ollamaPiece) (*turn, error) {
	var t turn
	for i, line := range lines {
		if *line.Done && i < len(lines)-1 {
			return nil, errTwoTurns
		}
		for _, c := range line.Message.ToolCalls {
			t.open("", newDraft(c.ID, c.Function.Name, c.Function.Arguments))
		}
	}
	last := lines[len(lines)-1]
	if !*last.Done {
		return t.end("", broken)
	}
	reason := cmp.Or(last.DoneReason, "stop") // "done" itself is the ending, and a reason only qualifies it.
	return t.end(reason, chatEnding(reason))
}
