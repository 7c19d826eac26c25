// Package orders reads a shop's orders. It is in the style that sqlc generates,
// and knows nothing of toolreg.
package orders

import (
	"context"
	"database/sql"
)

// Queries runs the queries on a database.
type Queries struct{ db *sql.DB }

// New returns the queries of db.
func New(db *sql.DB) *Queries { return &Queries{db: db} }

const listOrders = `-- name: ListOrders :many
SELECT id, item, cents, note, shipped_at FROM orders WHERE tenant = $1 AND customer = $2 ORDER BY id`

// ListOrdersParams names a customer of a tenant.
type ListOrdersParams struct {
	Tenant   string `json:"tenant"`
	Customer string `json:"customer"`
}

// ListOrdersRow is one order.
type ListOrdersRow struct {
	ID        string         `json:"id"`
	Item      string         `json:"item"`
	Cents     int64          `json:"cents"`
	Note      sql.NullString `json:"note"`
	ShippedAt sql.NullTime   `json:"shipped_at"`
}

// ListOrders returns all the orders of a customer.
func (q *Queries) ListOrders(ctx context.Context, arg ListOrdersParams) ([]ListOrdersRow, error) {
	rows, err := q.db.QueryContext(ctx, listOrders, arg.Tenant, arg.Customer)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	items := []ListOrdersRow{}
	for rows.Next() {
		var i ListOrdersRow
		if err := rows.Scan(&i.ID, &i.Item, &i.Cents, &i.Note, &i.ShippedAt); err != nil {
			return nil, err
		}
		items = append(items, i)
	}
	return items, rows.Err()
}
