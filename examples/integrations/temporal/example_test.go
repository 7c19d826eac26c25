package tooltemporal_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	_ "github.com/jackc/pgx/v5/stdlib"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/toolreg/toolreg"
	tooltemporal "github.com/toolreg/toolreg/examples/integrations/temporal"
)

// Each worker process does this.
func ExampleRegister() {
	c, err := client.Dial(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	journal, err := toolreg.NewSQLJournal(context.Background(), db)
	if err != nil {
		log.Fatal(err)
	}
	registry := toolreg.New().MustRegister(toolreg.Func("ping", "", func(context.Context, struct{}) (string, error) { return "pong", nil }))

	w := worker.New(c, "tools", worker.Options{})
	tooltemporal.Register(w, registry, journal)
	if err := w.Run(worker.InterruptCh()); err != nil {
		log.Fatal(err)
	}
}

// The agent does this for each turn.
func ExampleTurn() {
	ctx := context.Background()
	c, err := client.Dial(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	calls := []toolreg.Call{{ID: "call_1", Name: "ping"}}

	options := client.StartWorkflowOptions{TaskQueue: "tools"}
	run, err := c.ExecuteWorkflow(ctx, options, tooltemporal.Workflow, tooltemporal.Turn{Conversation: "ticket-7", Calls: calls})
	if err != nil {
		log.Fatal(err)
	}
	var results []toolreg.Result
	if err := run.Get(ctx, &results); err != nil {
		log.Fatal(err)
	}
	fmt.Println(results[0].Text())
}

// Whatever asks a person does this.
func ExampleDecision() {
	ctx, workflowID := context.Background(), "the ID of the turn's run"
	c, err := client.Dial(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	answer, err := c.QueryWorkflow(ctx, workflowID, "", tooltemporal.PendingQuery)
	if err != nil {
		log.Fatal(err)
	}
	var pending []toolreg.Pending
	if err := answer.Get(&pending); err != nil {
		log.Fatal(err)
	}
	if len(pending) == 0 {
		return
	}

	decision := tooltemporal.Decision{ID: pending[0].ID, Approved: false, By: "ann", Reason: "That file is still in use."}
	if err := c.SignalWorkflow(ctx, workflowID, "", tooltemporal.DecisionSignal, decision); err != nil {
		log.Fatal(err)
	}
}
