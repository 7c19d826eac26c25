package toolreg_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/toolreg/toolreg"
)

type refundOrder struct {
	OrderID string `json:"order_id"`
}

func ExampleErrNoEffect() {
	ctx, journal := context.Background(), toolreg.NewMemoryJournal()
	call := toolreg.Call{Name: "refund", Args: `{"order_id": "A1"}`}
	paymentsAreUp := false
	refund := func(context.Context, refundOrder) (string, error) {
		if !paymentsAreUp {
			return "", fmt.Errorf("%w: %w: payments are down; try later", toolreg.ErrUnavailable, toolreg.ErrNoEffect)
		}
		return "refunded", nil
	}

	tool := toolreg.Func("refund", "Refund an order.", refund, toolreg.Once("order_id"))
	registry := toolreg.New(toolreg.WithJournal(journal, nil)).MustRegister(tool)
	res := registry.Dispatch(toolreg.InTurn(ctx, "reply-42"), call)
	fmt.Println(errors.Is(res.Err, toolreg.ErrInDoubt))

	paymentsAreUp = true
	fmt.Println(registry.Dispatch(toolreg.InTurn(ctx, "reply-43"), call).Text())
	// Output:
	// false
	// refunded
}

func ExampleRegistry_Settle() {
	ctx := context.Background()
	receipts := map[string]string{} // The bank keeps these by idempotency key.
	refund := toolreg.Func("refund", "Refund an order.", func(ctx context.Context, _ refundOrder) (string, error) {
		receipts[toolreg.IdempotencyKey(ctx)] = "receipt 77"
		return "", errors.New("the bank hung up")
	}, toolreg.Once("order_id"))
	lookUpAtBank := func(key string) (string, bool) {
		receipt, found := receipts[key]
		return receipt, found
	}
	registry := toolreg.New(toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)).MustRegister(refund)
	call := toolreg.Call{Name: "refund", Args: `{"order_id": "A1"}`}
	fmt.Println(registry.Dispatch(ctx, call).Text())

	writes, err := registry.Unsettled(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, w := range writes {
		if receipt, found := lookUpAtBank(w.Key); found {
			err = registry.Settle(ctx, w.Key, toolreg.Text(receipt), nil) // Later deliveries replay this.
		} else {
			err = registry.Settle(ctx, w.Key, toolreg.Output{}, toolreg.ErrNoEffect) // The write may run again.
		}
		if err != nil {
			log.Fatal(err)
		}
	}

	fmt.Println(registry.Dispatch(ctx, call).Text())
	// Output:
	// Error: the bank hung up; it may have taken effect, so check before calling it again
	// receipt 77
}
