// Package types puts generated types into tools without changing them: sqlc's
// rows, UUIDs, decimals, string constants, a union and protobuf messages.
package types

import (
	"database/sql"
	"embed"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/types/db"
)

//go:embed db/*.go
var source embed.FS

// Rows are the options for every tool that takes or returns a type of package db.
var Rows = []toolreg.RegisterOption{
	toolreg.DocComments(source),
	toolreg.Enum(db.StatusOpen, db.StatusShipped),
	toolreg.TypeSchema[uuid.UUID](`{"type": "string", "format": "uuid"}`),
	toolreg.TypeSchema[db.Labels](`{"type": ["string", "array"], "items": {"type": "string"}}`),

	toolreg.MapType(decimal.NewFromString, func(d decimal.Decimal) (string, error) { return d.String(), nil }),
	toolreg.TypeSchema[decimal.Decimal](`{"type": "string", "pattern": "^-?[0-9]+(\\.[0-9]+)?$"}`),

	Nullable(func(n *sql.NullString) (*string, *bool) { return &n.String, &n.Valid }),
	Nullable(func(n *sql.NullTime) (*time.Time, *bool) { return &n.Time, &n.Valid }),
	Nullable(func(n *sql.Null[int16]) (*int16, *bool) { return &n.V, &n.Valid }),
}

// Nullable shows a type such as sql.NullString as its value, or null. fields
// returns where the type keeps that value, and whether it has one.
func Nullable[T, V any](fields func(*T) (value *V, valid *bool)) toolreg.ToolOption {
	return toolreg.MapType(
		func(v *V) (n T, _ error) {
			if value, valid := fields(&n); v != nil {
				*value, *valid = *v, true
			}
			return n, nil
		},
		func(n T) (*V, error) {
			if value, valid := fields(&n); *valid {
				return value, nil
			}
			return nil, nil
		})
}
