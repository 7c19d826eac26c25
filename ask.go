package toolreg

import (
	"context"
	"encoding/json"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// Ask gets a T from a person. At first it returns an [ErrPending] error, which the
// handler must return. After [Pending.Provide] and [Registry.Resume], the handler runs
// again from the top and Ask returns the answer. A handler must therefore ask before it
// writes anything.
//
// A handler may ask several times. The nth Ask of a run gets the nth input if the
// question and the schema of T are the same, and otherwise asks anew.
func Ask[T any](ctx context.Context, text string) (answer T, err error) {
	req := requestFrom(ctx)
	if req == nil || req.whole().sent.way == byFuncTool {
		return answer, &Error{Kind: ErrUnavailable, Message: "the tool needs input from a person, and can ask only in a call through a registry"}
	}

	// The answer is read as the one argument of a tool, by the same rules.
	reader := Func("Ask", "", func(_ context.Context, in struct{ V T }) (string, error) {
		answer = in.V
		return "", nil
	})
	def := reader.Definition()
	if def.unusable != nil {
		return answer, &Error{Kind: ErrToolFailed, Message: "the tool cannot ask for its input", Err: def.unusable}
	}
	schema := document.PropertySchema(def.InputSchema, "V")
	digest := journal.Digest("question", text, string(schema))

	inputs := make([]input, req.nextQuestion())
	copy(inputs, req.whole().sent.inputs)
	given := &inputs[len(inputs)-1]
	if given.Question == digest && given.Value != "" {
		if _, err := reader.Call(ctx, json.RawMessage(`{"V":`+given.Value+`}`)); err == nil {
			return answer, nil
		}
	}
	*given = input{Question: digest}
	return answer, &question{text, schema, inputs}
}

// An input is what a person gave for one Ask.
type input struct {
	Question string        `json:"question"` // a digest, with the schema
	Value    jsontree.Text `json:"value,omitempty"`
}

// A question is the error of an Ask that has no input yet.
type question struct {
	text   string
	schema json.RawMessage
	inputs []input // the last is the one awaited
}

func (q *question) Error() string { return q.text }
func (q *question) Unwrap() error { return ErrPending }

// nextQuestion counts a question, and returns its number, from 1. The calls that
// req is a part of go on from that number.
func (req *request) nextQuestion() int32 {
	n := req.countQuestions(1)
	for part := req; part != req.whole(); part = part.sent.parent {
		outer := part.sent.parent
		outer.countQuestions(max(n-outer.countQuestions(0), 0))
	}
	return n
}

// countQuestions adds n to the questions of req's run, or of its middleware, and
// returns the total.
func (req *request) countQuestions(n int32) int32 {
	if req.run == nil {
		return req.history.countQuestions(n)
	}
	return req.run.questions.Add(n)
}
