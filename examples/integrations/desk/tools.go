package main

import (
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"time"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/desk/orders"
	"github.com/toolreg/toolreg/openapi"
)

var (
	//go:embed policy.json
	policyFile []byte
	//go:embed billing.yaml
	billingDocument []byte
)

// newRegistry returns the tools of all tenants. A call's context says whose it is.
func newRegistry(ctx context.Context, db *sql.DB, billingURL, billingKey string) (*toolreg.Registry, error) {
	var policy toolreg.Permissions
	if err := policy.UnmarshalJSON(policyFile); err != nil {
		return nil, err
	}
	journal, err := toolreg.NewSQLJournal(ctx, db)
	if err != nil {
		return nil, err
	}
	billing, err := openapi.Tools(billingDocument, openapi.Config{
		BaseURL:    billingURL,
		Headers:    map[string]string{"Authorization": "Bearer " + billingKey},
		Operations: []string{"refund"},
	})
	if err != nil {
		return nil, err
	}
	refund := keepRefusals(billing[0])
	listOrders := toolreg.Func("list_orders", "List a customer's orders.", orders.New(db).ListOrders, toolreg.ReadOnly)

	tenant := toolreg.Inject("tenant", func(ctx context.Context) (any, error) { return tenantOf(ctx), nil })
	requester := toolreg.Inject("requested_by", func(ctx context.Context) (any, error) { return userOf(ctx).Name, nil })

	registry := toolreg.New(
		toolreg.WithPermissions(policy),
		toolreg.WithJournal(journal, tenantOf),
		toolreg.WithTimeout(30*time.Second),
		toolreg.WithPaging(),
		toolreg.WithMaxOutputBytes(4<<10),
		toolreg.WithObserver(toolreg.Log(nil)),
	)
	registry.MustRegister(listOrders, tenant, toolreg.SQLNulls(), toolreg.Quarantine)
	registry.MustRegister(refund, tenant, requester, toolreg.Once("order_id"))

	// A warning means that a rule covers no tool, and the desk does not start with one.
	return registry, errors.Join(registry.Warnings()...)
}

// keepRefusals makes the journal record a write that the API has turned away.
// ErrNoEffect would let another delivery of the turn pay after the ticket has stored
// the failure. ErrDenied ends the call for good, and a later turn may still ask again.
func keepRefusals(tool toolreg.Tool) toolreg.Tool {
	return toolreg.Raw(tool.Definition(), func(ctx context.Context, args json.RawMessage) (toolreg.Output, error) {
		out, err := tool.Call(ctx, args)
		if errors.Is(err, toolreg.ErrNoEffect) {
			return out, &toolreg.Error{Kind: toolreg.ErrDenied, Message: err.Error()}
		}
		return out, err
	})
}
