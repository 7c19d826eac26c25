// Package db holds types in the style that sqlc generates. They know nothing of toolreg.
package db

import (
	"database/sql"
	"encoding/json"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
)

// Status is how far an order has come.
type Status string

// The statuses.
const (
	StatusOpen    Status = "open"
	StatusShipped Status = "shipped"
)

// Order is a row of the table of orders.
type Order struct {
	ID     uuid.UUID `json:"id"`
	Status Status    `json:"status"`
	// Total is in euros.
	Total     decimal.Decimal `json:"total"`
	Note      sql.NullString  `json:"note"`
	ShippedAt sql.NullTime    `json:"shipped_at"`
	Rating    sql.Null[int16] `json:"rating"`
	Labels    Labels          `json:"labels"`
}

// Labels are sent as one string, or as a list of them.
type Labels struct{ All []string }

// UnmarshalJSON reads either form.
func (l *Labels) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) != nil {
		return json.Unmarshal(data, &l.All)
	}
	l.All = []string{one}
	return nil
}

// MarshalJSON writes a list.
func (l Labels) MarshalJSON() ([]byte, error) { return json.Marshal(append([]string{}, l.All...)) }
