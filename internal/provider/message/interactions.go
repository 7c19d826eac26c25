package message

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// GeminiInteractions is the Interactions API.
var GeminiInteractions = define(&API{
	Name:   "Gemini Interactions",
	Key:    "gemini_interactions",
	ByName: true,
	declare: func(t Tool) *node {
		return object(text("type", "function"), text("name", t.Name), textIfAny("description", t.Description), member("parameters", verbatim(t.Schema)))
	},
	choice: func(names []string) *node {
		if len(names) == 0 {
			return jsontree.NewString("any")
		}
		return object(member("allowed_tools", object(text("mode", "any"), list("tools", each(names, jsontree.NewString)))))
	},
	read:    reading(interactionCalls),
	history: interactionHistory,
	names:   geminiNames,
	media:   media{types: []string{png, jpeg, webp}, count: 3600, total: 20e6},
	answer:  apart(interactionResult),
})

func interactionResult(r Result) *node {
	result := jsontree.NewString(parts.Text(r.Parts))
	if hasMedia(r.Parts) {
		result = jsontree.NewArray(each(blocks(r.Parts), func(b block) *node {
			if b.mime == "" {
				return object(text("type", "text"), text("text", b.text))
			}
			return object(text("type", "image"), text("mime_type", b.mime), text("data", b.data))
		})...)
	}
	return object(text("type", "function_result"), text("call_id", r.ID), text("name", r.Name), member("result", result), flagIfSet("is_error", r.Failed))
}

type interactionPiece struct {
	failure
	interaction

	// Of events.
	EventType, Index scalar
	Step             interactionStep
	Delta            struct {
		Type      scalar
		Arguments jsontext.Value
	}
	Interaction *interaction      // the SDK's response has the whole here too
	Data        *interactionPiece // and its streams have each event here
}

type interaction struct {
	ID, Status, Type, ContinuationToken scalar
	Errors, Output                      jsontext.Value
	Steps                               []interactionStep
}

type interactionStep struct {
	Type, ID, Name scalar
	Arguments      jsontext.Value
}

// unwrapped returns the piece without the SDK's wrapping.
func (p interactionPiece) unwrapped() interactionPiece {
	switch {
	case p.Data != nil:
		p = *p.Data
		fallthrough
	case p.Interaction != nil:
		p.interaction = *cmp.Or(p.Interaction, &p.interaction)
	}
	return p
}

func (p interactionPiece) fits() bool {
	// An interaction has no steps until the model has made one. A response, or an item of one, has a status too.
	p = p.unwrapped()
	return p.EventType != "" || p.Steps != nil || p.ID != "" && p.Status != "" && p.Output == nil && p.Type == ""
}

func (p interactionPiece) reported() string {
	if p = p.unwrapped(); p.Status == "failed" {
		return cmp.Or(p.failure.reported(), complaint(p.Errors))
	}
	return p.failure.reported()
}

func interactionCalls(b body, pieces []interactionPiece) (*turn, error) {
	s := interactionStream{unfinished: map[scalar]*draft{}}
	for _, e := range pieces {
		e = e.unwrapped()
		if b.streamed != (e.EventType != "") {
			return nil, errStream
		}
		if err := s.read(&e); err != nil {
			return nil, err
		}
	}
	if !s.ended {
		return s.end("", broken)
	}
	return s.endWithStatus(s.status)
}

// An interactionStream reads one turn. The SDK continues a long one in further
// interactions, and gives the events of all as one stream.
type interactionStream struct {
	turn
	unfinished map[scalar]*draft // the calls that have not stopped, by index
	streamed   bool              // this interaction has opened a call
	resumable  bool              // another interaction may continue this one
	ended      bool
	status     scalar
}

func (s *interactionStream) read(e *interactionPiece) error {
	if s.ended && !s.resumable && e.EventType.is("interaction.created", "step.start", "interaction.completed") {
		return errTwoTurns
	}
	switch e.EventType {
	case "interaction.created":
		if len(s.drafts) > 0 && !s.resumable {
			return errTwoTurns
		}
		for _, d := range s.unfinished {
			d.CutOff = true
		}
		s.unfinished = map[scalar]*draft{}
		s.streamed = false
		s.ended = false
	case "step.start":
		e.Step.addTo(&s.turn, e.Index)
		if isCall(e.Step.Type) && e.Index != "" {
			s.unfinished[e.Index] = s.at[e.Index]
		}
		s.streamed = s.streamed || isCall(e.Step.Type)
	case "step.delta":
		if e.Delta.Type == "arguments_delta" {
			return s.extend(e.Index, e.Delta.Arguments)
		}
	case "step.stop":
		delete(s.unfinished, e.Index)
	case "", "interaction.completed":
		if !s.streamed { // the fragments are the model's own text, so they come first
			for _, step := range e.Steps {
				step.addTo(&s.turn, "")
			}
		}
		s.ended = true
		s.status = e.Status
		s.resumable = e.Status == "requires_continuation"
		if e.EventType != "" { // The event itself says how the turn ended.
			s.status = cmp.Or(e.Status, "completed")
		}
		return nil
	}
	s.resumable = s.resumable || e.ContinuationToken != ""
	return nil
}

func (s interactionStep) addTo(t *turn, index scalar) {
	switch {
	case s.Type.is("user_input", "function_result"): // a stored interaction has its earlier turns too
		*t = turn{}
	case isCall(s.Type):
		d := newDraft(s.ID, s.Name, s.Arguments)
		d.foreign = s.Type != "function_call"
		t.open(index, d)
	}
}
