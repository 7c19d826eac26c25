package toolreg_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolreg/toolreg"
)

// A scriptedChat stands in for a model's client. It calls its first tool, and then
// answers with what that returned.
type scriptedChat struct {
	question string
	tools    []toolreg.Definition
	results  []toolreg.Result
}

func newChat(question string, tools []toolreg.Definition) *scriptedChat {
	return &scriptedChat{question: question, tools: tools}
}

// Reply returns the model's answer, or the calls that it wants made first.
func (c *scriptedChat) Reply(ctx context.Context) (string, []toolreg.Call, error) {
	if err := ctx.Err(); err != nil {
		return "", nil, err
	}
	if len(c.results) == 0 {
		return "", []toolreg.Call{{ID: "1", Name: c.tools[0].Name}}, nil
	}
	return c.question + " " + c.results[0].Text(), nil, nil
}

// Add gives the model the results of its calls.
func (c *scriptedChat) Add(results []toolreg.Result) {
	c.results = append(c.results, results...)
}

type researchArgs struct {
	Question string `json:"question"`
}

// A sub-agent is a tool whose handler runs its own loop on a subset. It shares the
// conversation, so what it reads makes a rule apply to the main agent.
func Example_subAgent() {
	readAttachment := toolreg.Func("read_attachment", "Read the ticket's attachment.", func(context.Context, struct{}) (string, error) {
		return "An invoice for 40 pears.", nil
	}, toolreg.ReadOnly)
	sendMail := toolreg.Func("send_mail", "Mail the customer.", func(context.Context, struct{}) (string, error) {
		return "Sent.", nil
	})
	policy := toolreg.Permissions{Rules: []toolreg.Rule{
		{Tools: []string{"send_mail"}, After: []string{"read_attachment"}, Then: toolreg.RuleRefuse, Reason: "an attachment was read"},
	}}
	registry := toolreg.New(toolreg.WithPermissions(policy), toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
	registry.MustRegister(readAttachment)
	registry.MustRegister(sendMail)

	readers := registry.Subset(func(def toolreg.Definition) bool { return def.Effect == toolreg.ReadOnly })
	research := func(ctx context.Context, args researchArgs) (string, error) {
		chat := newChat(args.Question, readers.Definitions())
		for range 10 {
			answer, calls, err := chat.Reply(ctx)
			if err != nil || len(calls) == 0 {
				return answer, err
			}
			chat.Add(readers.DispatchBatch(ctx, calls, toolreg.ParallelReads))
		}
		return "", errors.New("found no answer in ten turns")
	}
	registry.MustRegister(toolreg.Func("research", "Research a question.", research, toolreg.ReadOnly))

	ctx := toolreg.InConversation(context.Background(), "ticket-7")
	for _, call := range []toolreg.Call{
		{ID: "1", Name: "send_mail"},
		{ID: "2", Name: "research", Args: `{"question": "What is attached?"}`},
		{ID: "3", Name: "send_mail"},
	} {
		fmt.Println(registry.Dispatch(ctx, call).Text())
	}
	// Output:
	// Sent.
	// What is attached? An invoice for 40 pears.
	// Error: this call was denied: an attachment was read
}
