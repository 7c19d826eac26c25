package toolreg_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// These tests use the types of database/sql, and others that are written here.
// Those of pgx and sqlc are tested in examples/integrations/types.

// column is the arguments, or the result, of a tool with one field.
type column[T any] struct {
	V T `json:"v"`
}

// mirror returns a tool named t, under SQLNulls, whose result is its arguments.
func mirror[T any](opts ...toolreg.ToolOption) toolreg.Tool {
	return toolreg.Func("t", "", func(_ context.Context, in T) (T, error) { return in, nil }, append(opts, toolreg.SQLNulls())...)
}

// checkColumn tests the schema of a T, and that text and null are read and written back.
func checkColumn[T any](t *testing.T, schema, text string, want T) {
	t.Helper()
	r := testkit.Holding(t, mirror[column[T]](), toolreg.WithExactArgs())
	def := testkit.DefinitionOf(t, r, "t")
	assert.JSONEq(t, `{"type":"object","properties":{"v":`+schema+`},"required":["v"],"additionalProperties":false}`, string(def.InputSchema))

	for text, want := range map[string]T{text: want, "null": *new(T)} {
		args := `{"v":` + text + `}`
		assert.Equal(t, want, testkit.Decoded[column[T]](t, args, toolreg.SQLNulls()).V)
		res := testkit.Send(r, args)
		assert.Equal(t, args, res.Text())
		assert.NoError(t, testkit.Authority(t, def.OutputSchema).Validate(testkit.Exact(t, res.Structured)))
	}
	assert.ErrorContains(t, testkit.Refused(t, testkit.Send(r, `{}`)), "/v")
}

func someText(s string) sql.NullString { return sql.NullString{String: s, Valid: true} }

func some[T any](v T) sql.Null[T] { return sql.Null[T]{V: v, Valid: true} }

func TestSQLNullsShowsEachStandardTypeAsItsValue(t *testing.T) {
	at := time.Date(2030, 5, 17, 9, 30, 0, 1, time.UTC)
	checkColumn(t, `{"type":["string","null"]}`, `"a<b"`, someText("a<b"))
	checkColumn(t, `{"type":["string","null"]}`, `""`, someText(""))
	checkColumn(t, `{"type":["boolean","null"]}`, `false`, sql.NullBool{Valid: true})
	checkColumn(t, `{"type":["integer","null"],"minimum":0,"maximum":255}`, `255`, sql.NullByte{Byte: 255, Valid: true})
	checkColumn(t, `{"type":["integer","null"],"minimum":-32768,"maximum":32767}`, `0`, sql.NullInt16{Valid: true})
	checkColumn(t, `{"type":["integer","null"],"minimum":-2147483648,"maximum":2147483647}`, `-7`, sql.NullInt32{Int32: -7, Valid: true})
	checkColumn(t, `{"type":["integer","null"]}`, `9007199254740993`, sql.NullInt64{Int64: 1<<53 + 1, Valid: true})
	checkColumn(t, `{"type":["number","null"]}`, `0.1`, sql.NullFloat64{Float64: 0.1, Valid: true})
	checkColumn(t, `{"type":["string","null"],"format":"date-time"}`, `"2030-05-17T09:30:00.000000001Z"`, sql.NullTime{Time: at, Valid: true})
	checkColumn(t, `{"type":["number","null"]}`, `1.10`, some(json.Number("1.10")))
	checkColumn(t, `{"type":["array","null"],"items":{"type":"string"}}`, `["a"]`, some([]string{"a"}))
	checkColumn(t, `{}`, `{"a":1}`, some(json.RawMessage(`{"a":1}`)))
}

type (
	nickname struct{ sql.NullString }

	// stamp has JSON methods only by way of its value, and those know nothing of Valid.
	stamp struct {
		time.Time
		Valid bool
	}

	// cents has JSON methods, whose form is not that of its field.
	cents struct {
		Cents int64
		Valid bool
	}

	// onlyWritten has a method for one direction.
	onlyWritten struct{ sql.NullInt64 }

	// grade has text methods, which cannot write null.
	grade struct {
		letter string
		Valid  bool
	}
)

func (*stamp) Scan(any) error { return nil }
func (*cents) Scan(any) error { return nil }
func (*grade) Scan(any) error { return nil }

func (c *cents) MarshalJSON() ([]byte, error) { return json.Marshal(float64(c.Cents) / 100) }

func (c *cents) UnmarshalJSON(text []byte) error {
	euros, err := strconv.ParseFloat(string(text), 64)
	*c = cents{Cents: int64(euros * 100), Valid: err == nil}
	return nil
}

func (w onlyWritten) MarshalJSON() ([]byte, error) { return json.Marshal(w.Int64) }
func (g grade) MarshalText() ([]byte, error)       { return []byte(g.letter), nil }

func (g *grade) UnmarshalText(text []byte) error {
	*g = grade{letter: string(text), Valid: true}
	return nil
}

func TestSQLNullsHoldsForAProgramsOwnTypes(t *testing.T) {
	at := time.Date(2030, 5, 17, 9, 30, 0, 0, time.UTC)
	checkColumn(t, `{"type":["string","null"]}`, `"Kim"`, nickname{someText("Kim")})
	checkColumn(t, `{"type":["string","null"],"format":"date-time"}`, `"2030-05-17T09:30:00Z"`, stamp{at, true})
	checkColumn(t, `{"type":["number","null"]}`, `2.5`, cents{250, true})
	checkColumn(t, `{"type":["integer","null"]}`, `3`, onlyWritten{sql.NullInt64{Int64: 3, Valid: true}})
	checkColumn(t, `{"type":["string","null"]}`, `"B"`, grade{"B", true})

	held := map[string]any{"cents": map[string]cents{"a": {250, true}, "b": {}}, "grade": &grade{}}
	res := testkit.Send(testkit.Holding(t, testkit.Returning("t", held, nil, toolreg.SQLNulls())), `{}`)
	assert.Equal(t, `{"cents":{"a":2.5,"b":null},"grade":null}`, res.Text())
}

type (
	rowAudit struct {
		By sql.NullString `json:"by"`
	}
	rowOwner struct {
		Name sql.NullString `json:"name"`
	}
	deepRow struct {
		rowAudit
		Owner  rowOwner                  `json:"owner"`
		List   []sql.NullInt64           `json:"list"`
		ByName map[string]sql.NullBool   `json:"by_name"`
		Pair   [2]*sql.NullString        `json:"pair"`
		Next   sql.Null[*deepRow]        `json:"next"`
		Inner  sql.Null[column[float32]] `json:"inner,omitzero"`
	}
)

func TestSQLNullsHoldsAtAnyDepth(t *testing.T) {
	const last = `{"by":null,"owner":{"name":null},"list":[],"by_name":{},"pair":[null,null],"next":null}`
	const args = `{"by":"Kim","owner":{"name":"Ann"},"list":[1,null],"by_name":{"a":true,"b":null},"pair":["x",null],"next":` + last + `,"inner":{"v":0.5}}`
	got := testkit.Decoded[deepRow](t, args, toolreg.SQLNulls())
	assert.Equal(t, someText("Kim"), got.By)
	assert.Equal(t, []sql.NullInt64{{Int64: 1, Valid: true}, {}}, got.List)
	assert.Equal(t, [2]*sql.NullString{new(someText("x")), {}}, got.Pair)
	assert.Equal(t, args, testkit.Send(testkit.Holding(t, mirror[deepRow]()), args).Text())
}

func TestSQLNullsBesideAnUnexportedStructThatHasAName(t *testing.T) {
	type row struct {
		rowOwner `json:"owner"`
	}
	const args = `{"owner":{"name":"Ann"}}`
	assert.Equal(t, args, testkit.Send(testkit.Holding(t, mirror[row]()), args).Text())

	type patch struct {
		rowOwner `json:"owner"`
		Note     *sql.NullString
	}
	type named struct {
		nickname `json:"nickname"`
	}
	for args, tool := range map[string]toolreg.Tool{
		`{"owner":{"name":"Ann"},"Note":null}`: mirror[patch](),
		`{"nickname":"Kim"}`:                   mirror[named](),
		`{"nickname":null}`:                    mirror[named](),
	} {
		assert.Equal(t, args, testkit.Send(testkit.Holding(t, tool), args).Text())
	}
	cleared := testkit.Decoded[patch](t, `{"owner":{"name":null},"Note":null}`, toolreg.SQLNulls())
	assert.Equal(t, patch{Note: &sql.NullString{}}, cleared)
}

func TestSQLNullsWritesAValueAsAnyResultHasIt(t *testing.T) {
	type login struct {
		User     string `json:"user"`
		Password string `json:"password" jsonschema:"writeOnly"`
	}
	result := []any{some(login{"kim", "hunter2"}), some(time.Second), sql.NullString{String: "stale"}, (*sql.NullString)(nil)}
	res := testkit.Send(testkit.Holding(t, testkit.Returning("t", result, nil, toolreg.SQLNulls())), `{}`)
	assert.Equal(t, `[{"user":"kim"},"1s",null,null]`, res.Text())
	assert.Equal(t, `[{"user":"kim"},1000000000,null,null]`, string(res.Structured))

	loop := new(deepRow)
	loop.Next = some(loop)
	res = testkit.Send(testkit.Holding(t, testkit.Returning("t", loop, nil, toolreg.SQLNulls())), `{}`)
	assert.ErrorIs(t, res.Err, toolreg.ErrInvalidOutput)
}

type taggedRow struct {
	Size   sql.NullString   `json:"size" description:"How large" jsonschema:"enum=s,enum=m"`
	Stars  sql.NullInt16    `json:"stars" jsonschema:"minimum=1,maximum=5,default=3"`
	Note   sql.NullString   `json:"note" jsonschema:"maxLength=3,default=null"`
	Season sql.Null[Season] `json:"season,omitzero"`
	Codes  []sql.NullString `json:"codes,omitempty" jsonschema:"pattern=^[a-z]+$"`
	Patch  *sql.NullBool    `json:"patch,omitzero"`
}

func TestTagsAndOptionsHoldForTheValueOfAnSQLNull(t *testing.T) {
	r := testkit.Holding(t, mirror[taggedRow](toolreg.Enum[Season]("spring")))
	assert.JSONEq(t, `{"type":"object","required":["size"],"additionalProperties":false,"properties":{
		"size":{"type":["string","null"],"description":"How large","enum":["s","m",null]},
		"stars":{"type":["integer","null"],"minimum":1,"maximum":5,"default":3},
		"note":{"type":["string","null"],"maxLength":3,"default":null},
		"season":{"type":["string","null"],"enum":["spring",null]},
		"codes":{"type":"array","items":{"type":["string","null"],"pattern":"^[a-z]+$"}},
		"patch":{"type":["boolean","null"]}}}`, string(testkit.DefinitionOf(t, r, "t").InputSchema))

	for args, want := range map[string]string{
		`{"size":"s"}`: `{"size":"s","stars":3,"note":null}`,
		`{"size":null,"stars":null,"patch":null}`: `{"size":null,"stars":null,"note":null,"patch":null}`,
		`{"size":"m","stars":"4","note":"abc"}`:   `{"size":"m","stars":4,"note":"abc"}`,
	} {
		assert.Equal(t, want, testkit.Send(r, args).Text())
	}
}

func TestDefaultsWithinAnSQLNullDoNotMakeItValid(t *testing.T) {
	type page struct {
		Size int `json:"size" jsonschema:"default=10"`
	}
	type query struct {
		Page sql.Null[page] `json:"page,omitzero"`
	}
	for args, want := range map[string]sql.Null[page]{`{}`: {}, `{"page":null}`: {}, `{"page":{}}`: some(page{10})} {
		assert.Equal(t, want, testkit.Decoded[query](t, args, toolreg.SQLNulls()).Page, args)
	}
}

// Valid arguments take the fast path, and all others the full validator.
func TestEachVerdictOnSQLNullsIsThatOfTheSchema(t *testing.T) {
	r := testkit.Holding(t, mirror[taggedRow](toolreg.Enum[Season]("spring")), toolreg.WithExactArgs())
	authority := testkit.Authority(t, testkit.DefinitionOf(t, r, "t").InputSchema)
	values := []string{`null`, `"s"`, `"spring"`, `""`, `"null"`, `0`, `5`, `5.0`, `6`, `1.5`, `true`, `[]`, `["a",null]`, `["A"]`, `{"String":"s","Valid":true}`}
	testkit.Property(t, func(rt *rapid.T) {
		name := rapid.SampledFrom([]string{"stars", "note", "season", "codes", "patch"}).Draw(rt, "name")
		size := rapid.SampledFrom(values[:3]).Draw(rt, "size")
		args := `{"size":` + size + `,"` + name + `":` + rapid.SampledFrom(values).Draw(rt, "value") + `}`
		isValid := authority.Validate(testkit.Exact(t, args)) == nil
		assert.Equal(rt, isValid, testkit.Send(r, args).Err == nil, args)
	})
}

func TestAnSQLNullKeepsTheLimitsOfItsValue(t *testing.T) {
	for _, tool := range []toolreg.Tool{mirror[column[sql.NullInt64]](), mirror[column[sql.NullFloat64]](), mirror[column[*sql.NullInt64]]()} {
		res := testkit.Send(testkit.Holding(t, tool), `{"v":9223372036854775809}`)
		assert.ErrorContains(t, testkit.Refused(t, res), "/v: expected")
	}
}

func TestAMapTypeTakesThePlaceOfSQLNullsOrLeadsToIt(t *testing.T) {
	emptyIsNull := toolreg.MapType(
		func(s string) (sql.NullString, error) { return sql.NullString{String: s, Valid: s != ""}, nil },
		func(s sql.NullString) (string, error) { return s.String, nil })
	testkit.Verdicts(t, testkit.Holding(t, mirror[column[sql.NullString]](emptyIsNull)), []string{`""`}, []string{`null`})

	noSeason := toolreg.MapType(
		func(s sql.NullString) (Season, error) { return Season("in " + s.String), nil },
		func(Season) (sql.NullString, error) { return sql.NullString{}, nil })
	assert.Equal(t, Season("in "), testkit.Decoded[column[Season]](t, `{"v":null}`, noSeason, toolreg.SQLNulls()).V)

	loop := toolreg.MapType(
		func(s sql.Null[Season]) (Season, error) { return s.V, nil },
		func(s Season) (sql.Null[Season], error) { return some(s), nil })
	assert.ErrorContains(t, testkit.Rejected(t, mirror[column[Season]](loop), toolreg.ErrInvalidTool), "leads back")
}

type (
	// verdict is stored as JSON, and its Valid says nothing of NULL.
	verdict struct {
		Valid  bool   `json:"valid"`
		Reason string `json:"reason"`
	}
	span struct {
		From, To int
		Valid    bool
	}
	secretCode struct {
		Code  string `jsonschema:"writeOnly"`
		Valid bool
	}
	// picky cannot write its zero value.
	picky struct {
		Code  string
		Valid bool
	}
)

func (*verdict) Scan(any) error                { return nil }
func (*span) Scan(any) error                   { return nil }
func (*secretCode) Scan(any) error             { return nil }
func (*picky) Scan(any) error                  { return nil }
func (v verdict) Value() (driver.Value, error) { return json.Marshal(v) }

func (p picky) MarshalJSON() ([]byte, error) {
	if p.Code == "" {
		return nil, errors.New("no code")
	}
	return json.Marshal(p.Code)
}

func (p *picky) UnmarshalJSON(text []byte) error {
	p.Valid = string(text) != "null"
	return json.Unmarshal(text, &p.Code)
}

func TestSQLNullsRefusesWhatItCannotShow(t *testing.T) {
	type embedsOne struct {
		sql.NullString
		ID int
	}
	type embedsTwo struct {
		sql.NullString
		sql.NullInt64
	}
	type borrowsMethod struct {
		cents `json:"price"`
		ID    int
	}
	type quoted struct {
		N sql.NullInt64 `json:"n,string"` //nolint:staticcheck // The test is of this mistake.
	}
	checkRefused[span](t, "spread over the fields From, To; give it one with MapType")
	checkRefused[secretCode](t, "its field Code is kept out of JSON")
	checkRefused[picky](t, "give it a TypeSchema")
	checkRefused[sql.Null[sql.NullString]](t, "its field V can be NULL too")
	checkRefused[embedsOne](t, "give that field a name")
	checkRefused[embedsTwo](t, "give that field a name")
	checkRefused[borrowsMethod](t, "give that field a name")
	checkRefused[quoted](t, `under the json option "string"`)
	checkRefused[map[grade]int](t, "the key of a map cannot be null")

	described := testkit.Holding(t, mirror[column[picky]](toolreg.TypeSchema[picky](`{"type":"string"}`)))
	testkit.Verdicts(t, described, []string{`"a"`, `null`}, []string{`1`})

	res := testkit.Send(testkit.Holding(t, testkit.Returning[any]("t", span{}, nil, toolreg.SQLNulls())), `{}`)
	assert.ErrorIs(t, res.Err, toolreg.ErrInvalidOutput)
}

// checkRefused tests that a T is refused in arguments and in results.
func checkRefused[T any](t *testing.T, message string) {
	t.Helper()
	for _, tool := range []toolreg.Tool{testkit.Taking[column[T]](), testkit.Returning("t", column[T]{}, nil)} {
		err := testkit.Rejected(t, tool, toolreg.ErrInvalidTool, toolreg.SQLNulls())
		assert.ErrorContains(t, err, "SQLNulls at sqlnulls_test.go")
		assert.ErrorContains(t, err, message)
	}
}

func TestSQLNullsLeavesOtherStructsAlone(t *testing.T) {
	type noScanner struct {
		Valid bool   `json:"valid"`
		Why   string `json:"why"`
	}
	type named struct {
		sql.NullString `json:"note"`
		Verdict        verdict   `json:"verdict"`
		Other          noScanner `json:"other"`
	}
	const args = `{"note":"a","verdict":{"valid":false,"reason":"expired"},"other":{"valid":false,"why":"late"}}`
	assert.Equal(t, args, testkit.Send(testkit.Holding(t, mirror[named]()), args).Text())
}

func TestWithoutSQLNullsANullStringIsAStruct(t *testing.T) {
	testkit.Holding(t, mirror[column[sql.NullString]]()) // What this derives must not be shared.
	tool := toolreg.Func("t", "", func(_ context.Context, in column[sql.NullString]) (column[sql.NullString], error) { return in, nil })
	r := testkit.Holding(t, tool)
	const args = `{"v":{"String":"a","Valid":true}}`
	assert.Equal(t, args, testkit.Send(r, args).Text())
	assert.ErrorContains(t, testkit.Rejected(t, r, toolreg.ErrInvalidTool, toolreg.SQLNulls()), "cannot reach its Go types")
}

func TestSQLNullsHoldsOnEachWayIn(t *testing.T) {
	tool := mirror[column[sql.NullInt64]]()
	inner := testkit.Holding(t, tool)
	out, err := tool.Call(t.Context(), json.RawMessage(`{"v":7}`))
	require.NoError(t, err)
	assert.Equal(t, `{"v":7}`, out.Text())

	for name, r := range map[string]*toolreg.Registry{
		"wrapped":    testkit.Holding(t, wrapped{tool}),
		"nested":     toolreg.New().MustRegister(inner, toolreg.SQLNulls()),
		"served":     testkit.MCPRegistered(t, testkit.MCPExposing(t, inner)),
		"said twice": toolreg.New().MustRegister(tool, toolreg.SQLNulls()),
	} {
		for _, args := range []string{`{"v":7}`, `{"v":null}`} {
			assert.Equal(t, args, testkit.Send(r, args).Text(), name)
		}
	}
}
