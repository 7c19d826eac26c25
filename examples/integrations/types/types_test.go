package types_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/types"
	"github.com/toolreg/toolreg/examples/integrations/types/db"
	"github.com/toolreg/toolreg/examples/integrations/types/shoppb"
)

// echo returns a function that sends arguments to a tool which returns them, and
// gives what the handler got.
func echo[T any](t *testing.T, opts ...toolreg.RegisterOption) (*toolreg.Registry, func(args string) (T, toolreg.Result)) {
	t.Helper()
	var got T
	r := toolreg.New(toolreg.WithExactArgs())
	_, err := r.Register(toolreg.Func("echo", "", func(_ context.Context, in T) (T, error) { got = in; return in, nil }), opts...)
	require.NoError(t, err)
	return r, func(args string) (T, toolreg.Result) {
		res := r.Dispatch(t.Context(), toolreg.Call{Name: "echo", Args: args})
		return got, res
	}
}

var due = time.Date(2030, 5, 17, 9, 30, 0, 0, time.UTC)

func TestARowIsPlainJSON(t *testing.T) {
	const args = `{"id":"0b8f5c1e-7d43-4a52-9c1b-3f6e2a9d8c70","status":"shipped","total":"12345678901234567890.01",
		"note":null,"shipped_at":"2030-05-17T09:30:00Z","rating":0,"labels":["a","b"]}`
	r, send := echo[db.Order](t, types.Rows...)
	got, res := send(args)
	require.NoError(t, res.Err)
	assert.JSONEq(t, args, res.Text())
	assert.Equal(t, db.Order{
		ID: uuid.MustParse("0b8f5c1e-7d43-4a52-9c1b-3f6e2a9d8c70"), Status: db.StatusShipped, Total: decimal.RequireFromString("12345678901234567890.01"),
		ShippedAt: sql.NullTime{Time: due, Valid: true}, Rating: sql.Null[int16]{Valid: true}, Labels: db.Labels{All: []string{"a", "b"}},
	}, got)

	def, _ := r.Definition("echo")
	assert.JSONEq(t, `{"type":"object","description":"Order is a row of the table of orders.","additionalProperties":false,
		"required":["id","status","total","note","shipped_at","rating","labels"],"properties":{
		"id":{"type":"string","format":"uuid"},
		"status":{"type":"string","description":"Status is how far an order has come.","enum":["open","shipped"]},
		"total":{"type":"string","description":"Total is in euros.","maxLength": 400, "pattern":"^-?[0-9]+(\\.[0-9]+)?$"},
		"note":{"type":["string","null"]},
		"shipped_at":{"type":["string","null"],"format":"date-time"},
		"rating":{"type":["integer","null"],"minimum":-32768,"maximum":32767},
		"labels":{"type":["string","array"],"description":"Labels are sent as one string, or as a list of them.","items":{"type":"string"}}}}`,
		string(def.InputSchema))

	for field, wrong := range map[string]any{"id": "7", "status": "lost", "total": "1e9999", "note": 1, "shipped_at": "soon", "rating": 1 << 16, "labels": true} {
		var fields map[string]any
		require.NoError(t, json.Unmarshal([]byte(args), &fields))
		fields[field] = wrong
		text, err := json.Marshal(fields)
		require.NoError(t, err)
		_, res := send(string(text))
		assert.ErrorIs(t, res.Err, toolreg.ErrInvalidArgs)
		assert.ErrorContains(t, res.Err, "/"+field)
	}
}

func TestAPatchTellsAbsentFromNull(t *testing.T) {
	type patch struct {
		Note *sql.NullString `json:"note"`
	}
	_, send := echo[patch](t, types.Rows...)
	for args, want := range map[string]*sql.NullString{`{}`: nil, `{"note":null}`: {}, `{"note":""}`: {Valid: true}} {
		got, res := send(args)
		require.NoError(t, res.Err)
		assert.Equal(t, want, got.Note, args)
	}
}

var shipments = []toolreg.RegisterOption{types.ProtoJSON[*shoppb.Shipment](), types.ProtoSchema[*shoppb.Shipment]()}

func TestAMessageIsReadAndWrittenByProtojson(t *testing.T) {
	const args = `{"speed":"SPEED_STANDARD","due":"2030-05-17T09:30:00Z","address":{"city":"Oslo"},"parts":[{"locker":"B7"}],"counts":{"pears":3}}`
	want := &shoppb.Shipment{
		Speed: shoppb.Speed_SPEED_STANDARD, Due: timestamppb.New(due), Destination: &shoppb.Shipment_Address{Address: &shoppb.Address{City: "Oslo"}},
		Parts: []*shoppb.Shipment{{Destination: &shoppb.Shipment_Locker{Locker: "B7"}}}, Counts: map[string]uint32{"pears": 3},
	}
	r, send := echo[*shoppb.Shipment](t, shipments...)
	got, res := send(args)
	require.NoError(t, res.Err)
	assert.True(t, proto.Equal(want, got), "%v", got)
	assert.JSONEq(t, args, res.Text())
	for _, format := range []toolreg.Format{toolreg.OpenAIChatStrict, toolreg.Anthropic, toolreg.Gemini} {
		assert.Contains(t, string(r.For(format).Tools()[0]), "SPEED_EXPRESS")
	}

	type convoy struct {
		All []*shoppb.Shipment `json:"all"`
	}
	_, sendAll := echo[convoy](t, shipments...)
	all, res := sendAll(`{"all":[` + args + `]}`)
	require.NoError(t, res.Err)
	assert.True(t, proto.Equal(want, all.All[0]))
	assert.JSONEq(t, `{"all":[`+args+`]}`, res.Text())

	for _, wrong := range []string{
		`{"speed":"FAST"}`, `{"due":"soon"}`, `{"locker":"B7","address":{}}`, `{"parts":[{"colour":1}]}`, `{"orderNumber":"99999999999999999999"}`,
	} {
		_, res = send(wrong)
		assert.ErrorIs(t, res.Err, toolreg.ErrInvalidArgs, wrong)
		_, res = sendAll(`{"all":[` + wrong + `]}`)
		assert.ErrorContains(t, res.Err, "/all/0", wrong)
	}
}

func TestATimestampAloneIsATime(t *testing.T) {
	type reminder struct {
		At *timestamppb.Timestamp `json:"at"`
	}
	_, send := echo[reminder](t, toolreg.MapType(
		func(t time.Time) (*timestamppb.Timestamp, error) { return timestamppb.New(t), nil },
		func(ts *timestamppb.Timestamp) (time.Time, error) { return ts.AsTime(), ts.CheckValid() }))
	got, res := send(`{"at":"2030-05-17T09:30:00Z"}`)
	assert.Equal(t, due, got.At.AsTime())
	assert.JSONEq(t, `{"at":"2030-05-17T09:30:00Z"}`, res.Text())
	_, res = send(`{}`)
	assert.JSONEq(t, `{"at":null}`, res.Text())
}
