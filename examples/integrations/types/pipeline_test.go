package types_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// These tests cross SQLNulls with the rest of the library.

// counting returns a tool named t that returns its arguments, and counts its runs.
func counting[T any](runs *int, opts ...toolreg.ToolOption) toolreg.Tool {
	return toolreg.Func("t", "", func(_ context.Context, in T) (T, error) {
		*runs++
		return in, nil
	}, append(opts, toolreg.SQLNulls())...)
}

func TestAnInjectedPgxValueReachesTheHandler(t *testing.T) {
	type args struct {
		Tenant pgtype.UUID    `json:"tenant"`
		User   sql.NullString `json:"user"`
	}
	give := func(property string, value any) toolreg.ToolOption {
		return toolreg.Inject(property, func(context.Context) (any, error) { return value, nil })
	}
	for _, tenant := range []any{pgtype.UUID{Bytes: uuid.MustParse(anID), Valid: true}, anID} {
		r := testkit.Holding(t, counting[args](new(int), give("tenant", tenant), give("user", sql.NullString{String: "kim", Valid: true})))
		assert.Equal(t, `{"tenant":"`+anID+`","user":"kim"}`, testkit.Send(r, `{}`).Text())
		testkit.Refused(t, testkit.Send(r, `{"tenant":"`+anID+`"}`))
	}
}

// checkOneKey tests that a tool with Once runs once for all the spellings of a value, and again for another value.
func checkOneKey[T any](t *testing.T, other string, spellings ...string) {
	t.Helper()
	runs := 0
	r := testkit.Holding(t, counting[column[T]](&runs, toolreg.Once("v")), toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
	for _, text := range spellings {
		require.NoError(t, testkit.Send(r, `{"v":`+text+`}`).Err)
		assert.Equal(t, 1, runs, text)
	}
	require.NoError(t, testkit.Send(r, `{"v":`+other+`}`).Err)
	assert.Equal(t, 2, runs, other)
}

func TestOnceHasOneKeyForEachValue(t *testing.T) {
	checkOneKey[pgtype.UUID](t, `null`, `"`+anID+`"`, `"0B8F5C1E-7D43-4A52-9C1B-3F6E2A9D8C70"`)
	checkOneKey[pgtype.Timestamptz](t, `"2030-05-17T11:30:00Z"`, `"2030-05-17T09:30:00Z"`, `"2030-05-17T11:30:00.000+02:00"`)
	checkOneKey[sql.NullTime](t, `"2030-05-17T11:30:00Z"`, `"2030-05-17T09:30:00Z"`, `"2030-05-17T11:30:00+02:00"`)
	checkOneKey[pgtype.Timestamp](t, `"2030-05-17T11:30:00"`, `"2030-05-17T09:30:00"`, `"2030-05-17T09:30:00.0Z"`)
	checkOneKey[pgtype.Numeric](t, `150.000000000000000001`, `150`, `150.00`, `1.5e2`)
	checkOneKey[decimal.NullDecimal](t, `null`, `"1.5"`, `"1.50"`, `"01.500"`)
	checkOneKey[sql.Null[decimal.Decimal]](t, `"15"`, `"1.50"`, `"1.5"`)
	checkOneKey[pgtype.Int8](t, `9007199254740992`, `9007199254740993`, `"9007199254740993"`)
	checkOneKey[pgtype.Text](t, `null`, `""`, `""`)
}

type refund struct {
	Amount pgtype.Numeric `json:"amount"`
	Order  pgtype.Int8    `json:"order" jsonschema:"default=9007199254740993"`
	Note   *pgtype.Text   `json:"note,omitzero"`
}

func TestARulePausesACallAndResumeKeepsItsNullsAndDigits(t *testing.T) {
	var policy toolreg.Permissions
	require.NoError(t, policy.UnmarshalJSON([]byte(`{"rules":[{"tools":["t"],"if":{"amount":{"exclusiveMinimum":50}},"then":"ask"}]}`)))
	runs := 0
	r := testkit.Holding(t, counting[refund](&runs), toolreg.WithPermissions(policy))
	require.NoError(t, testkit.Send(r, `{"amount":50}`).Err)

	for args, want := range map[string]string{
		`{"amount":50.000000000000000001}`: `{"amount":50.000000000000000001,"order":9007199254740993}`,
		// A bound says nothing of null, so the rule applies.
		`{"amount":null,"order":null,"note":null}`: `{"amount":null,"order":null,"note":null}`,
	} {
		runs = 0
		stored, err := json.Marshal([]toolreg.Result{testkit.Send(r, args)})
		require.NoError(t, err)
		var turn []toolreg.Result
		require.NoError(t, json.Unmarshal(stored, &turn))
		require.NotNil(t, turn[0].Pending, args)
		require.Zero(t, runs)

		turn[0].Pending.Approve()
		assert.Equal(t, want, r.Resume(t.Context(), turn)[0].Text())
	}
}

// answer returns what a tool gives for arguments that come through a binding.
func answer(t *testing.T, b *toolreg.Binding, args string) string {
	t.Helper()
	return b.DispatchBatch(t.Context(), []toolreg.Call{{ID: "1", Name: "t", Args: args}}, toolreg.ParallelReads)[0].Text()
}

func TestEachFormatKeepsNullApartFromAbsent(t *testing.T) {
	r := testkit.Holding(t, counting[refund](new(int)))
	for _, format := range []toolreg.Format{toolreg.OpenAIChat, toolreg.OpenAIChatStrict, toolreg.OpenAIResponsesStrict, toolreg.AnthropicStrict, toolreg.Gemini} {
		b := r.For(format)
		const nulls = `{"amount":null,"order":null,"note":null}`
		assert.Equal(t, nulls, answer(t, b, nulls), format)
		assert.Equal(t, `{"amount":1.10,"order":9007199254740993}`, answer(t, b, `{"amount":1.10}`), format)
	}

	// There null would mean absent, so a tool that tells them apart is not strict.
	b := r.For(toolreg.OpenAIChatStrict)
	assert.NotContains(t, string(b.Tools()[0]), `"strict":true`)
	assert.NotEmpty(t, b.Warnings())
}

func TestARowStaysStrict(t *testing.T) {
	type row struct {
		ID    pgtype.UUID      `json:"id"`
		Total pgtype.Numeric   `json:"total"`
		At    pgtype.Timestamp `json:"at"`
		Note  sql.NullString   `json:"note" jsonschema:"default=null"`
	}
	r := testkit.Holding(t, counting[row](new(int)))
	for _, format := range []toolreg.Format{toolreg.OpenAIChatStrict, toolreg.OpenAIResponsesStrict, toolreg.AnthropicStrict} {
		b := r.For(format)
		assert.Contains(t, string(b.Tools()[0]), `"strict":true`)
		const nulls = `{"id":null,"total":null,"at":null,"note":null}`
		assert.Equal(t, nulls, answer(t, b, nulls))
	}
}
