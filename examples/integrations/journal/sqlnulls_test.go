//go:build unix

package journal_test

import (
	"context"
	"database/sql"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/types"
	"github.com/toolreg/toolreg/examples/integrations/types/db"
)

// This test of package types is here because this package starts PostgreSQL.

type parcel struct {
	ID      pgtype.UUID        `json:"id"`
	Sender  uuid.NullUUID      `json:"sender"`
	Note    pgtype.Text        `json:"note"`
	Label   sql.NullString     `json:"label"`
	Number  pgtype.Int8        `json:"number"`
	Price   pgtype.Numeric     `json:"price"`
	Weight  pgtype.Float8      `json:"weight"`
	Fragile pgtype.Bool        `json:"fragile"`
	Day     pgtype.Date        `json:"day"`
	Local   pgtype.Timestamp   `json:"local"`
	Slot    pgtype.Time        `json:"slot"`
	Place   pgtype.Point       `json:"place"`
	Status  db.NullStatus      `json:"status"`
	Sent    pgtype.Timestamptz `json:"sent"`
}

const createParcels = `
	CREATE TYPE status AS ENUM ('open', 'shipped');
	CREATE TABLE parcels (id uuid, sender uuid, note text, label text, number bigint, price numeric, weight float8,
		fragile boolean, day date, local timestamp, slot time, place point, status status, sent timestamptz)`

func TestNullableColumnsGoThroughPostgreSQLUnchanged(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), newPostgres(t).Source)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	_, err = conn.Exec(t.Context(), createParcels)
	require.NoError(t, err)

	save := toolreg.Func("save", "", func(ctx context.Context, p parcel) (parcel, error) {
		rows, err := conn.Query(ctx, `INSERT INTO parcels VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) RETURNING *`,
			p.ID, p.Sender, p.Note, p.Label, p.Number, p.Price, p.Weight, p.Fragile, p.Day, p.Local, p.Slot, p.Place, p.Status, p.Sent)
		if err != nil {
			return parcel{}, err
		}
		saved, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[parcel])
		saved.Sent.Time = saved.Sent.Time.UTC() // pgx gives it the machine's zone.
		return saved, err
	}, types.TimeOfDay)
	registry := toolreg.New().MustRegister(save, types.Rows...)

	const values = `{"id":"0b8f5c1e-7d43-4a52-9c1b-3f6e2a9d8c70","sender":"1b8f5c1e-7d43-4a52-9c1b-3f6e2a9d8c70","note":"","label":"null",` +
		`"number":9007199254740993,"price":12345678901234567890.10,"weight":0.1,"fragile":false,"day":"2030-05-17",` +
		`"local":"2030-05-17T09:30:00.000001","slot":"09:30:00.000000","place":"(1.5,-2)","status":"open","sent":"2030-05-17T09:30:00Z"}`
	const nulls = `{"id":null,"sender":null,"note":null,"label":null,"number":null,"price":null,"weight":null,"fragile":null,` +
		`"day":null,"local":null,"slot":null,"place":null,"status":null,"sent":null}`
	for _, args := range []string{values, nulls} {
		assert.Equal(t, args, registry.Dispatch(t.Context(), toolreg.Call{Name: "save", Args: args}).Text())
	}

	var allNull, noneNull int
	counts := conn.QueryRow(t.Context(), `SELECT count(*) FILTER (WHERE parcels IS NULL), count(*) FILTER (WHERE parcels IS NOT NULL) FROM parcels`)
	require.NoError(t, counts.Scan(&allNull, &noneNull))
	assert.Equal(t, 1, allNull)
	assert.Equal(t, 1, noneNull)
}
