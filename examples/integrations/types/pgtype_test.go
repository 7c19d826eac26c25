package types_test

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/types"
	"github.com/toolreg/toolreg/examples/integrations/types/db"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// column is the arguments, or the result, of a tool with one field.
type column[T any] struct {
	V T `json:"v"`
}

const anID = "0b8f5c1e-7d43-4a52-9c1b-3f6e2a9d8c70"

// checkColumn tests that a T has at least the keywords of schema, that text and
// null are read and written back, and that each wrong text is refused.
func checkColumn[T any](t *testing.T, schema, text string, want T, wrong ...string) {
	t.Helper()
	r, send := echo[column[T]](t, types.Rows...)
	def := testkit.DefinitionOf(t, r, "echo")
	var shown struct {
		Required   []string
		Properties map[string]map[string]any
	}
	require.NoError(t, json.Unmarshal(def.InputSchema, &shown))
	assert.Equal(t, []string{"v"}, shown.Required)
	var keywords map[string]any
	require.NoError(t, json.Unmarshal([]byte(schema), &keywords))
	assert.Subset(t, shown.Properties["v"], keywords, "%T", want)

	for text, want := range map[string]T{text: want, "null": *new(T)} {
		args := `{"v":` + text + `}`
		got, res := send(args)
		require.NoError(t, res.Err)
		assert.Equal(t, want, got.V)
		assert.Equal(t, args, res.Text())
		assert.NoError(t, testkit.Authority(t, def.OutputSchema).Validate(testkit.Exact(t, res.Structured)))
	}
	for _, text := range append(wrong, `{"Valid":true}`) {
		_, res := send(`{"v":` + text + `}`)
		assert.ErrorIs(t, res.Err, toolreg.ErrInvalidArgs, "%s as a %T", text, want)
		assert.ErrorContains(t, res.Err, "/v")
	}
}

func TestPgxScalarsAreTheirValues(t *testing.T) {
	checkColumn(t, `{"type":["string","null"]}`, `"a<b"`, pgtype.Text{String: "a<b", Valid: true}, `1`)
	checkColumn(t, `{"type":["boolean","null"]}`, `false`, pgtype.Bool{Valid: true}, `0`)
	checkColumn(t, `{"type":["integer","null"],"maximum":32767}`, `0`, pgtype.Int2{Valid: true}, `32768`, `1.5`)
	checkColumn(t, `{"type":["integer","null"],"maximum":2147483647}`, `-7`, pgtype.Int4{Int32: -7, Valid: true}, `2147483648`)
	checkColumn(t, `{"type":["integer","null"]}`, `9007199254740993`, pgtype.Int8{Int64: 1<<53 + 1, Valid: true}, `9223372036854775808`)
	checkColumn(t, `{"type":["integer","null"],"minimum":0}`, `7`, pgtype.Uint32{Uint32: 7, Valid: true}, `-1`)
	checkColumn(t, `{"type":["integer","null"],"minimum":0}`, `18446744073709551615`, pgtype.Uint64{Uint64: 1<<64 - 1, Valid: true}, `-1`)
	checkColumn(t, `{"type":["number","null"]}`, `0.1`, pgtype.Float4{Float32: 0.1, Valid: true}, `16777217`, `1e39`)
	checkColumn(t, `{"type":["number","null"]}`, `0.1`, pgtype.Float8{Float64: 0.1, Valid: true}, `9007199254740993`, `1e-400`)

	digits, _ := new(big.Int).SetString("1234567890123456789010", 10)
	checkColumn(t, `{"type":["number","null"]}`, `12345678901234567890.10`, pgtype.Numeric{Int: digits, Exp: -2, Valid: true}, `"NaN"`, `1e999999999`)
}

func TestPgxTextFormsAreChecked(t *testing.T) {
	id := uuid.MustParse(anID)
	day := time.Date(2030, 5, 17, 0, 0, 0, 0, time.UTC)
	checkColumn(t, `{"type":["string","null"],"format":"uuid"}`, `"`+anID+`"`, pgtype.UUID{Bytes: id, Valid: true}, `"0b8f5c1e77d4374a5279c1b73f6e2a9d8c70"`)
	checkColumn(t, `{"type":["string","null"],"format":"date"}`, `"2030-05-17"`, pgtype.Date{Time: day, Valid: true}, `"2030-02-30"`, `"2030-05-17T09:30:00Z"`)
	checkColumn(t, `{"type":["string","null"],"format":"date-time"}`, `"2030-05-17T09:30:00Z"`, pgtype.Timestamptz{Time: due, Valid: true}, `"2030-05-17T09:30:00"`)
	checkColumn(t, `{"type":["string","null"]}`, `"2030-05-17T09:30:00"`, pgtype.Timestamp{Time: due, Valid: true}, `"2030-05-17T09:30:00+02:00"`, `"2030-13-17T09:30:00"`)
	checkColumn(t, `{"type":["string","null"]}`, `"(1.5,-2)"`, pgtype.Point{P: pgtype.Vec2{X: 1.5, Y: -2}, Valid: true}, `"11,22"`)
}

// checkSpelling tests that two spellings of a T are read as one value.
func checkSpelling[T any](t *testing.T, plain, other string) {
	t.Helper()
	_, send := echo[column[T]](t, toolreg.SQLNulls())
	want, res := send(`{"v":` + plain + `}`)
	require.NoError(t, res.Err)
	got, res := send(`{"v":` + other + `}`)
	require.NoError(t, res.Err)
	assert.Equal(t, want, got)
}

func TestPgxStringsAreReadInAnySpelling(t *testing.T) {
	checkSpelling[pgtype.Timestamptz](t, `"2030-05-17T09:30:00Z"`, `"2030-05-17t09:30:00z"`)
	checkSpelling[*pgtype.Timestamptz](t, `"2030-05-17T09:30:00+02:00"`, `"2030-05-17t09:30:00\u002b02:00"`)
	checkSpelling[pgtype.UUID](t, `"`+anID+`"`, `"\u0030`+anID[1:]+`"`)
	checkSpelling[pgtype.Point](t, `"(1.5,2)"`, `"(1\u002e5,2)"`)
	checkSpelling[decimal.NullDecimal](t, `"1.50"`, `"1\u002e50"`)
}

func TestATimestamptzIsRefusedInTheWordsOfAnyTime(t *testing.T) {
	_, send := echo[column[pgtype.Timestamptz]](t, toolreg.SQLNulls())
	_, res := send(`{"v":"2016-12-31T23:59:60Z"}`)
	assert.ErrorContains(t, res.Err, `/v: expected a time such as "2024-05-17T09:30:00Z", without a leap second`)

	anyText := toolreg.TypeSchema[pgtype.Timestamptz](`{"type": "string"}`)
	_, send = echo[column[pgtype.Timestamptz]](t, toolreg.SQLNulls(), anyText)
	got, res := send(`{"v":"infinity"}`)
	require.NoError(t, res.Err)
	assert.Equal(t, pgtype.Infinity, got.V.InfinityModifier)
}

func TestAPgxTypeWithOneFieldIsThatField(t *testing.T) {
	const corners = `[{"X":1,"Y":2},{"X":3,"Y":4}]`
	points := [2]pgtype.Vec2{{X: 1, Y: 2}, {X: 3, Y: 4}}
	checkColumn(t, `{"type":["array","null"],"maxItems":2}`, corners, pgtype.Box{P: points, Valid: true}, `[]`)
	checkColumn(t, `{"type":["array","null"],"maxItems":2}`, corners, pgtype.Lseg{P: points, Valid: true}, `[]`)
	checkColumn(t, `{"type":["array","null"]}`, corners, pgtype.Polygon{P: points[:], Valid: true}, `[1]`)

	words := []pgtype.TSVectorLexeme{{Word: "pear", Positions: []pgtype.TSVectorPosition{}}}
	checkColumn(t, `{"type":["array","null"]}`, `[{"Word":"pear","Positions":[]}]`, pgtype.TSVector{Lexemes: words, Valid: true}, `"pear"`)
}

func TestOtherLibrariesNullsAreTheirValues(t *testing.T) {
	checkColumn(t, `{"type":["string","null"],"format":"uuid"}`, `"`+anID+`"`, uuid.NullUUID{UUID: uuid.MustParse(anID), Valid: true}, `"7"`)
	checkColumn(t, `{"type":["string","null"]}`, `"19.99"`, decimal.NewNullDecimal(decimal.RequireFromString("19.99")), `"1e999999999"`)
	checkColumn(t, `{"type":["string","null"],"enum":["open","shipped",null]}`, `"open"`, db.NullStatus{Status: db.StatusOpen, Valid: true}, `"lost"`)
	checkColumn(t, `{"type":["string","null"]}`, `"post"`, db.NullCarrier{Carrier: "post", Valid: true}, `1`)
}

func TestADecimalIsNoLongerThanANumber(t *testing.T) {
	r := testkit.Holding(t, testkit.Taking[column[decimal.NullDecimal]](toolreg.SQLNulls()))
	longest := strings.Repeat("7", 400)
	testkit.Verdicts(t, r, []string{`"` + longest + `"`}, []string{`"` + longest + `7"`})
}

func TestAResultMayHoldWhatIsNotFinite(t *testing.T) {
	type row struct {
		Total pgtype.Numeric
		Until pgtype.Date
	}
	odd := row{pgtype.Numeric{NaN: true, Valid: true}, pgtype.Date{InfinityModifier: pgtype.Infinity, Valid: true}}
	r := testkit.Holding(t, testkit.Returning("t", odd, nil, toolreg.SQLNulls()))
	assert.Equal(t, `{"Total":"NaN","Until":"infinity"}`, testkit.Send(r, `{}`).Text())
	assert.JSONEq(t, `{"type":"object","required":["Total","Until"],"additionalProperties":false,
		"properties":{"Total":{"type":["number","string","null"]},"Until":{"type":["string","null"]}}}`,
		string(testkit.DefinitionOf(t, r, "t").OutputSchema))

	endless := toolreg.TypeSchema[pgtype.Date](`{"type": "string", "anyOf": [{"format": "date"}, {"const": "infinity"}]}`)
	r = testkit.Holding(t, testkit.Taking[column[pgtype.Date]](toolreg.SQLNulls(), endless))
	testkit.Verdicts(t, r, []string{`"infinity"`, `"2030-05-17"`, `null`}, []string{`"-infinity"`})
}

// checkRefused tests that a T is refused in arguments, in results and within an interface.
func checkRefused[T any](t *testing.T, cause string) {
	t.Helper()
	for _, tool := range []toolreg.Tool{testkit.Taking[column[T]](), testkit.Returning("t", column[T]{}, nil)} {
		err := testkit.Rejected(t, tool, toolreg.ErrInvalidTool, toolreg.SQLNulls())
		assert.ErrorContains(t, err, cause)
		assert.ErrorContains(t, err, "give it one with MapType")
	}
	r := testkit.Holding(t, testkit.Returning("t", []any{*new(T)}, nil, toolreg.SQLNulls()))
	assert.ErrorIs(t, testkit.Send(r, `{}`).Err, toolreg.ErrInvalidOutput)
}

func TestPgxTypesWithoutAJSONFormAreRefused(t *testing.T) {
	checkRefused[pgtype.Time](t, "its field Microseconds is a bare number")
	checkRefused[pgtype.Interval](t, "the fields Microseconds, Days, Months")
	checkRefused[pgtype.Range[pgtype.Int4]](t, "the fields Lower, Upper")
	checkRefused[pgtype.Array[string]](t, "the fields Elements, Dims")
	checkRefused[pgtype.Bits](t, "the fields Bytes, Len")
	checkRefused[pgtype.Circle](t, "the fields P, R")
	checkRefused[pgtype.Line](t, "the fields A, B, C")
	checkRefused[pgtype.Path](t, "the fields P, Closed")
	checkRefused[pgtype.TID](t, "the fields BlockNumber, OffsetNumber")
}

func TestAMapTypeGivesATimeOfDayItsForm(t *testing.T) {
	_, send := echo[column[pgtype.Time]](t, toolreg.SQLNulls(), types.TimeOfDay)
	for args, want := range map[string]pgtype.Time{`{"v":"00:01:00.500000"}`: {Microseconds: 60_500_000, Valid: true}, `{"v":null}`: {}} {
		got, res := send(args)
		assert.Equal(t, args, res.Text())
		assert.Equal(t, want, got.V)
	}
	for _, args := range []string{`{"v":"noon"}`, `{}`} {
		_, res := send(args)
		assert.ErrorIs(t, res.Err, toolreg.ErrInvalidArgs)
	}
}

func TestTagsHoldForPgxTypesAtAnyDepth(t *testing.T) {
	type audit struct {
		By pgtype.Text `json:"by" jsonschema:"enum=ann,enum=kim,default=ann"`
	}
	type row struct {
		audit
		Price  pgtype.Numeric         `json:"price" description:"In euros" jsonschema:"minimum=0,default=0.10"`
		Counts []pgtype.Int8          `json:"counts" jsonschema:"maximum=9"`
		Days   map[string]pgtype.Date `json:"days,omitempty"`
		Note   *pgtype.Text           `json:"note,omitzero" jsonschema:"maxLength=3"`
	}
	r, send := echo[row](t, toolreg.SQLNulls())
	assert.Contains(t, string(testkit.DefinitionOf(t, r, "echo").InputSchema), `"description":"In euros"`)
	_, res := send(`{"counts":[5.0,null],"days":{"a":"2030-05-17","b":null}}`)
	assert.Equal(t, `{"by":"ann","price":0.10,"counts":[5,null],"days":{"a":"2030-05-17","b":null}}`, res.Text())
	_, res = send(`{"by":null,"price":null,"counts":[],"note":null}`)
	assert.Equal(t, `{"by":null,"price":null,"counts":[],"note":null}`, res.Text())

	_, res = send(`{"by":"bob","price":-0.000000000000000000001,"counts":[10],"days":{"a":"soon"},"note":"long"}`)
	for _, path := range []string{"/by", "/price", "/counts/0", "/days/a", "/note"} {
		assert.ErrorContains(t, res.Err, path)
	}
}
