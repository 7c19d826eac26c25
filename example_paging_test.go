package toolreg_test

import (
	"context"
	"fmt"
	"regexp"

	"github.com/toolreg/toolreg"
)

func ExampleWithPaging() {
	type Order struct {
		ID    string `json:"id"`
		Cents int    `json:"cents"`
	}
	listOrders := toolreg.Func("list_orders", "List all orders.", func(context.Context, struct{}) ([]Order, error) {
		orders := make([]Order, 30_000)
		for i := range orders {
			orders[i] = Order{ID: fmt.Sprint("A-", i), Cents: 100 + i}
		}
		return orders, nil
	}, toolreg.ReadOnly)

	registry := toolreg.New(
		toolreg.WithPaging(),              // the model gets the tool read_result
		toolreg.WithMaxOutputBytes(8<<10), // for one result
		toolreg.WithMaxBatchBytes(16<<10), // for the results of one turn
	)
	registry.MustRegister(listOrders)

	ctx := context.Background()
	shown := registry.Dispatch(ctx, toolreg.Call{Name: "list_orders"}).Text()
	ref := regexp.MustCompile(`res_[0-9a-z]+`).FindString(shown) // A model reads it in the notice of the cut.
	args := fmt.Sprintf(`{"ref": %q, "find": "A-23456"}`, ref)
	fmt.Println(registry.Dispatch(ctx, toolreg.Call{Name: "read_result", Args: args}).Text())
	// Output: {"value":[{"id":"A-23456","cents":23556}],"total":1,"found_at":[23456]}
}
