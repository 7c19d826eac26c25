// Package types puts generated types into tools without changing them: sqlc's
// rows, UUIDs, decimals, string constants, a union and protobuf messages.
package types

import (
	"embed"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/types/db"
)

//go:embed db/*.go
var source embed.FS

// Rows are the options for every tool that takes or returns a type of package db.
var Rows = []toolreg.RegisterOption{
	toolreg.SQLNulls(),
	toolreg.DocComments(source),
	toolreg.Enum(db.StatusOpen, db.StatusShipped),
	toolreg.TypeSchema[uuid.UUID](`{"type": "string", "format": "uuid"}`),
	toolreg.TypeSchema[db.Labels](`{"type": ["string", "array"], "items": {"type": "string"}}`),

	toolreg.MapType(decimal.NewFromString, func(d decimal.Decimal) (string, error) { return d.String(), nil }),
	toolreg.TypeSchema[decimal.Decimal](`{"type": "string", "maxLength": 400, "pattern": "^-?[0-9]+(\\.[0-9]+)?$"}`),
}

// TimeOfDay shows a pgtype.Time, which SQLNulls refuses, as a text such as "09:30:00"
// or null. It needs SQLNulls beside it, and its field is then required like the others.
var TimeOfDay = toolreg.MapType(readTimeOfDay, writeTimeOfDay)

func readTimeOfDay(text pgtype.Text) (pgtype.Time, error) {
	if !text.Valid {
		return pgtype.Time{}, nil
	}
	clock, err := time.Parse(time.TimeOnly, text.String)
	if err != nil {
		return pgtype.Time{}, err
	}
	midnight := time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)
	return pgtype.Time{Microseconds: clock.Sub(midnight).Microseconds(), Valid: true}, nil
}

func writeTimeOfDay(t pgtype.Time) (pgtype.Text, error) {
	value, err := t.Value()
	text, valid := value.(string)
	return pgtype.Text{String: text, Valid: valid}, err
}
