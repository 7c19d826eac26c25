package toolreg_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"sync"

	"github.com/toolreg/toolreg"
)

func ExampleRule() {
	ctx := context.Background()
	journal := toolreg.NewMemoryJournal()
	refund := toolreg.Func("refund", "Refund an order.", func(_ context.Context, in struct {
		Amount int `json:"amount"`
	}) (string, error) {
		return fmt.Sprint("refunded ", in.Amount), nil
	})
	calls := []toolreg.Call{{Name: "refund", Args: `{"amount":900}`}}

	file, err := os.ReadFile("testdata/rules/desk.json")
	if err != nil {
		log.Fatal(err)
	}
	var policy toolreg.Permissions
	if err := policy.UnmarshalJSON(file); err != nil {
		log.Fatal(err)
	}
	registry := toolreg.New(toolreg.WithPermissions(policy), toolreg.WithJournal(journal, nil)).MustRegister(refund)

	ctx = toolreg.InConversation(ctx, "ticket-7")
	results := registry.DispatchBatch(ctx, calls, toolreg.ParallelReads)
	fmt.Println(results[0].Pending.Approvals, results[0].Pending.Reason)

	results[0].Pending.ApproveAs("maria")
	results[0].Pending.ApproveAs("tom")
	results = registry.Resume(ctx, results)
	fmt.Println(results[0].Text(), results[0].AnsweredBy)
	// Output:
	// 2 it is above 50; it is above 500
	// refunded 900 [maria tom]
}

func ExampleRule_when() {
	customerOf := func(context.Context) string { return "ann@example.com" }
	toCustomerOnly := toolreg.Rule{Tools: []string{"send_mail"}, Then: toolreg.RuleRefuse, Reason: "mail goes only to the ticket's customer",
		When: func(ctx context.Context, inv toolreg.Invocation) bool {
			var mail struct{ To string }
			return json.Unmarshal([]byte(inv.Call.Args), &mail) != nil || mail.To != customerOf(ctx)
		}}

	send := toolreg.Func("send_mail", "Send a mail.", func(_ context.Context, in struct {
		To string `json:"to"`
	}) (string, error) {
		return "sent to " + in.To, nil
	})
	registry := toolreg.New(toolreg.WithPermissions(toolreg.Permissions{Rules: []toolreg.Rule{toCustomerOnly}})).MustRegister(send)
	for _, args := range []string{`{"to":"ann@example.com"}`, `{"to":"eve@example.com"}`} {
		fmt.Println(registry.Dispatch(context.Background(), toolreg.Call{Name: "send_mail", Args: args}).Text())
	}
	// Output:
	// sent to ann@example.com
	// Error: this call was denied: mail goes only to the ticket's customer
}

func ExampleRule_alwaysAllow() {
	var always sync.Map // Each conversation has its own.
	askFirst := toolreg.Rule{Tools: []string{"shell"}, Then: toolreg.RuleAsk,
		When: func(_ context.Context, inv toolreg.Invocation) bool {
			_, allowed := always.Load(inv.Call.Args)
			return !allowed
		}}

	shell := toolreg.Func("shell", "Run a command.", func(_ context.Context, in struct {
		Command string `json:"command"`
	}) (string, error) {
		return "ran " + in.Command, nil
	})
	registry := toolreg.New(toolreg.WithPermissions(toolreg.Permissions{Rules: []toolreg.Rule{askFirst}})).MustRegister(shell)
	call := toolreg.Call{Name: "shell", Args: `{"command":"make"}`}

	p := registry.Dispatch(context.Background(), call).Pending
	always.Store(p.Call.Args, true) // The person has answered "always".
	fmt.Println(registry.Dispatch(context.Background(), call).Text())
	// Output: ran make
}
