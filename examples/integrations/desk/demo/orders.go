package demo

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

type order struct {
	tenant, id, item string
	cents            int64
	note             sql.NullString
	shippedAt        sql.NullTime
}

// allOrders returns the orders of the customer dana. Acme has too many for one page.
// Globex has one, under an id that Acme uses too.
func allOrders() []order {
	shipped := sql.NullTime{Time: time.Date(2026, time.May, 4, 9, 0, 0, 0, time.UTC), Valid: true}
	dented := sql.NullString{String: "The box was dented.", Valid: true}
	orders := []order{
		{tenant: "acme", id: "A-900", item: "espresso machine", cents: 150000, note: dented, shippedAt: shipped},
		{tenant: "globex", id: "A-900", item: "teapot", cents: 4000},
	}
	for n := 100; n < 200; n++ {
		orders = append(orders, order{tenant: "acme", id: fmt.Sprint("A-", n), item: "coffee beans", cents: 1200})
	}
	return orders
}

// Seed adds the orders that the database lacks.
func Seed(ctx context.Context, db *sql.DB) error {
	const insert = `
		INSERT INTO orders (tenant, id, customer, item, cents, note, shipped_at)
		VALUES ($1, $2, 'dana', $3, $4, $5, $6) ON CONFLICT DO NOTHING`
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for _, o := range allOrders() {
		if _, err := tx.ExecContext(ctx, insert, o.tenant, o.id, o.item, o.cents, o.note, o.shippedAt); err != nil {
			return err
		}
	}
	return tx.Commit()
}
