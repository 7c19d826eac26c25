package types_test

import (
	"context"
	"fmt"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/types"
	"github.com/toolreg/toolreg/examples/integrations/types/db"
	"github.com/toolreg/toolreg/examples/integrations/types/shoppb"
)

func saveOrder(_ context.Context, order db.Order) (db.Order, error) { return order, nil }

func Example_rows() {
	registry := toolreg.New()
	registry.MustRegister(toolreg.Func("save_order", "Save an order.", saveOrder), types.Rows...)

	fmt.Println(registry.Dispatch(context.Background(), toolreg.Call{Name: "save_order", Args: `{
		"id": "0b8f5c1e-7d43-4a52-9c1b-3f6e2a9d8c70", "status": "open", "total": "19.99",
		"note": "Ring twice.", "shipped_at": null, "rating": null, "labels": "gift"
	}`}).Text())
	// Output: {"id":"0b8f5c1e-7d43-4a52-9c1b-3f6e2a9d8c70","status":"open","total":"19.99","note":"Ring twice.","shipped_at":null,"rating":null,"labels":["gift"]}
}

func ship(_ context.Context, s *shoppb.Shipment) (*shoppb.Shipment, error) { return s, nil }

func ExampleProtoJSON() {
	registry := toolreg.New()
	registry.MustRegister(toolreg.Func("ship", "Ship an order.", ship),
		types.ProtoJSON[*shoppb.Shipment](), types.ProtoSchema[*shoppb.Shipment]())

	fmt.Println(registry.Dispatch(context.Background(), toolreg.Call{Name: "ship", Args: `{
		"orderNumber": "9007199254740993", "speed": "SPEED_EXPRESS", "due": "2030-05-17T11:30:00+02:00", "locker": "B7"
	}`}).Text())
	// Output: {"orderNumber":"9007199254740993","speed":"SPEED_EXPRESS","due":"2030-05-17T09:30:00Z","locker":"B7"}
}
