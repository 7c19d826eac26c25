package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolreg/toolreg"
)

type Order struct {
	Item  string `json:"item"`
	Cents int    `json:"cents"`
}

type Shop struct{ orders map[string]Order }

type GetOrderArgs struct {
	_       struct{} `tool:"get_order,readonly" description:"Look up an order."`
	OrderID string   `json:"order_id" description:"The id on the receipt" jsonschema:"pattern=^A-[0-9]+$"`
}

func (s *Shop) GetOrder(_ context.Context, a GetOrderArgs) (Order, error) {
	order, ok := s.orders[a.OrderID]
	if !ok {
		return Order{}, errors.New("there is no such order; ask the customer for the id")
	}
	return order, nil
}

type RefundArgs struct {
	OrderID string `json:"order_id"`
	Cents   int    `json:"cents" jsonschema:"minimum=1"`
}

// refund stands for a call to a payment service.
func (s *Shop) refund(ctx context.Context, a RefundArgs) (string, error) {
	if a.Cents > s.orders[a.OrderID].Cents {
		return "", fmt.Errorf("%w: that is more than the order cost", toolreg.ErrNoEffect)
	}
	return pay(a.OrderID, a.Cents, toolreg.IdempotencyKey(ctx))
}

func pay(orderID string, cents int, idempotencyKey string) (receipt string, err error) {
	return fmt.Sprintf("Refunded %d cents of %s. The receipt is %.8s.", cents, orderID, idempotencyKey), nil
}
