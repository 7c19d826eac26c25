package test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

type (
	fruit    string
	ripeness uint8
	shade    uint8
	weight   struct{ grams int64 }
	sealed   struct{ text string }
	outline  interface{ sides() int }
	polygon  int

	// either is a string or a list of them.
	either struct{ all []string }
	// opaque keeps the JSON that it was given.
	opaque struct{ text string }
)

func (p polygon) sides() int { return int(p) }

func (e *either) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	return json.Unmarshal(data, &e.all)
}
func (e either) MarshalJSON() ([]byte, error) { return json.Marshal(e.all) }

func (o *opaque) UnmarshalJSON(data []byte) error { o.text = string(data); return nil }
func (o opaque) MarshalJSON() ([]byte, error)     { return []byte(o.text), nil }

func sqlNull[T any]() toolreg.ToolOption {
	return toolreg.MapType(func(v *T) (sql.Null[T], error) {
		if v == nil {
			return sql.Null[T]{}, nil
		}
		return sql.Null[T]{V: *v, Valid: true}, nil
	}, func(n sql.Null[T]) (*T, error) {
		if !n.Valid {
			return nil, nil
		}
		return &n.V, nil
	})
}

func weightAs[Wire any](read func(Wire) (weight, error)) toolreg.ToolOption {
	return toolreg.MapType(read, func(weight) (wire Wire, _ error) { return wire, nil })
}

var (
	fruits  = toolreg.Enum[fruit]("pear", "fig")
	weights = toolreg.MapType(func(s string) (weight, error) {
		n, err := strconv.ParseInt(s, 10, 64)
		return weight{n}, err
	}, func(w weight) (string, error) { return strconv.FormatInt(w.grams, 10), nil })
	seals = toolreg.MapType(func(s string) (*sealed, error) { return &sealed{s}, nil }, func(s *sealed) (string, error) { return s.text, nil })

	typeOptions = []toolreg.ToolOption{
		fruits, weights, seals, sqlNull[string](), sqlNull[fruit](), sqlNull[time.Time](), sqlNull[weight](),
		toolreg.TypeSchema[weight](`{"type":"string","pattern":"^(0|-?[1-9][0-9]*)$"}`),
		toolreg.Enum[ripeness](1, 2, 3),
		toolreg.Enum(slog.LevelInfo, slog.LevelError),
		toolreg.Enum[shade](0, 1),
		toolreg.MapType(func(s string) (shade, error) { return map[string]shade{"dark": 1}[s], nil },
			func(s shade) (string, error) { return []string{"light", "dark"}[s], nil }),
		toolreg.MapType(func(n int16) (outline, error) { return polygon(n), nil }, func(o outline) (int16, error) { return int16(o.sides()), nil }),
		toolreg.TypeSchema[opaque](`{"$schema":"http://json-schema.org/draft-07/schema#","$ref":"#/definitions/n",
			"definitions":{"n":{"anyOf":[{"type":"boolean"},{"type":"array","items":{"$ref":"#"}}]}}}`),
	}
)

// harvest has each type with an option in each kind of place.
type harvest struct {
	Fruit   fruit                       `json:"fruit"`
	Fruits  map[fruit][]fruit           `json:"fruits"`
	ByRipe  map[ripeness]bool           `json:"by_ripe"`
	Quoted  ripeness                    `json:"quoted,string"`
	Level   slog.Level                  `json:"level"`
	Shades  []shade                     `json:"shades"`
	Weight  weight                      `json:"weight"`
	Weights map[weight][2]weight        `json:"weights"`
	Note    sql.Null[string]            `json:"note" jsonschema:"required,maxLength=4"`
	Patch   *sql.Null[fruit]            `json:"patch,omitzero"`
	Times   []sql.Null[time.Time]       `json:"times"`
	Chained map[string]sql.Null[weight] `json:"chained"`
	Sealed  *sealed                     `json:"sealed,omitzero"`
	Outline outline                     `json:"outline"`
	Opaque  []opaque                    `json:"opaque"`
	Again   *opaque                     `json:"again,omitzero"`
	More    []harvest                   `json:"more,omitzero"`
	Boxed   box[weight]                 `json:"boxed"`
}

func echoing[T any](opts ...toolreg.ToolOption) toolreg.Tool {
	return toolreg.Func("t", "", func(_ context.Context, in T) (T, error) { return in, nil }, opts...)
}

func TestUnderTypeOptionsTheSchemasAgreeWithWhatIsReadAndWritten(t *testing.T) {
	t.Parallel()
	tool := echoing[harvest](typeOptions...)
	r := testkit.Holding(t, tool, toolreg.WithExactArgs())
	def := testkit.DefinitionOf(t, r, "t")
	valid, validResult := testkit.Authority(t, def.InputSchema), testkit.Authority(t, def.OutputSchema)
	// The generator knows keys only by their patterns.
	instances := testkit.Instances(t, strings.NewReplacer(
		`{"enum":["pear","fig"]}`, `{"pattern":"^(pear|fig)$"}`, `{"enum":["1","2","3"]}`, `{"pattern":"^[123]$"}`).Replace(string(def.InputSchema)))
	testkit.Property(t, func(rt *rapid.T) {
		args := instances.Draw(rt, "args")
		require.NoError(rt, valid.Validate(testkit.Exact(t, args)), "the generator is wrong")
		out, err := tool.Call(t.Context(), json.RawMessage(args))
		require.NoError(rt, err)
		require.NoError(rt, validResult.Validate(testkit.Exact(t, out.Structured)))
		require.Equal(rt, testkit.Values(t, args), testkit.Values(t, out.Structured))
		require.NoError(rt, testkit.Send(r, args).Err)
	})
	for _, format := range []toolreg.Format{toolreg.OpenAIChatStrict, toolreg.Anthropic, toolreg.Gemini} {
		assert.Contains(t, string(r.For(format).Tools()[0]), `"pear"`)
	}
}

func checkOption[T any](t *testing.T, tag, want string, accepted, refused []string, opts ...toolreg.RegisterOption) {
	t.Helper()
	r := toolreg.New(toolreg.WithExactArgs())
	_, err := r.Register(withField[T](tag), opts...)
	require.NoError(t, err)
	var schema struct{ Properties struct{ V json.RawMessage } }
	require.NoError(t, json.Unmarshal(testkit.DefinitionOf(t, r, "t").InputSchema, &schema))
	assert.Equal(t, testkit.Exact(t, want), testkit.Exact(t, schema.Properties.V))
	testkit.Verdicts(t, r, accepted, refused)
}

func TestATypeOptionShapesAFieldBesideItsTags(t *testing.T) {
	list := func(values ...string) []string { return values }
	checkOption[fruit](t, `jsonschema:"enum=fig" description:"Which"`, `{"type":"string","description":"Which","enum":["fig"]}`, list(`"fig"`), list(`"pear"`), fruits)
	checkOption[*fruit](t, `jsonschema:"nullable"`, `{"type":["string","null"],"enum":["pear","fig",null]}`, list(`null`), list(`""`), fruits)
	checkOption[time.Duration](t, "", `{"type":"string","enum":["1m0s"]}`, list(`"1m0s"`), list(`"2m"`), toolreg.Enum(time.Minute), toolreg.TypeSchema[time.Duration](`{"type":"string"}`))
	checkOption[int64](t, "", `{"type":"integer","enum":[9007199254740993]}`, list(`9007199254740993`), list(`9007199254740992`), toolreg.Enum[int64](1<<53+1, 1<<53+1))
	checkOption[weight](t, "", `{"type":"string","enum":["5"]}`, list(`"5"`), list(`"6"`, `5`), toolreg.Enum(weight{5}), weights)
	checkOption[[]sql.Null[string]](t, `jsonschema:"enum=1,enum=2"`, `{"type":"array","items":{"type":["string","null"],"enum":["1","2",null]}}`,
		list(`["1",null]`), list(`[1]`), sqlNull[string]())
	checkOption[weight](t, `jsonschema:"nullable"`, `{"type":["string","null"]}`, list(`null`, `"1"`), list(`"x"`), weights)
	checkOption[sql.Null[string]](t, "", `{"anyOf":[{"oneOf":[{"const":"a"},{"const":"b"}]},{"type":"null"}]}`, list(`null`, `"a"`), list(`"c"`),
		sqlNull[string](), toolreg.TypeSchema[sql.Null[string]](`{"oneOf":[{"const":"a"},{"const":"b"}]}`))
	checkOption[either](t, `description:"Names"`, `{"description":"Names","type":["string","array"],"items":{"type":"string"},"x-own":9007199254740993}`,
		list(`"a"`, `["a"]`), list(`1`, `[1]`, `null`), toolreg.TypeSchema[either](`{"type":["string","array"],"items":{"type":"string"},"x-own":9007199254740993}`))
	checkOption[point](t, `jsonschema:"maxLength=3"`, `{"type":"string","pattern":"^\\d","maxLength":3}`, list(`"1,2"`), list(`"-1,2"`, `"10,2"`),
		toolreg.TypeSchema[point](`{"type":"string","pattern":"^\\d","maxLength":9}`))
	checkOption[grade](t, "", `{"type":"string"}`, list(`"any"`), list(`1`), toolreg.TypeSchema[grade](`{"type":"string"}`))
	checkOption[struct{ D time.Duration }](t, "", `{"required":["D"]}`, list(`{"D":"5s"}`), list(`{}`), toolreg.TypeSchema[struct{ D time.Duration }](`{"required":["D"]}`))
}

type (
	parcel     struct{ wire parcelWire }
	parcelWire struct {
		Size   int      `json:"size" jsonschema:"default=3"`
		Inside []parcel `json:"inside,omitempty"`
	}
)

var parcels = toolreg.MapType(func(w parcelWire) (parcel, error) { return parcel{w}, nil }, func(p parcel) (parcelWire, error) { return p.wire, nil })

func TestDefaultsHoldUnderTypeOptions(t *testing.T) {
	type order struct {
		Weight weight           `json:"weight" jsonschema:"default=250"`
		Note   sql.Null[string] `json:"note" jsonschema:"default=5"`
		Fruit  fruit            `json:"fruit"`
		Parcel parcel           `json:"parcel,omitzero"`
		Opaque *opaque          `json:"opaque"`
	}
	tool := echoing[order](weights, sqlNull[string](), parcels, toolreg.TypeSchema[fruit](`{"type":"string","default":"fig"}`),
		toolreg.TypeSchema[opaque](`{"properties":{"rows":{"items":{"properties":{"n":{"default":7}}}}}}`))
	for args, want := range map[string]string{
		`{}`: `{"weight":"250","note":"5","fruit":"fig","parcel":{"size":3},"opaque":null}`,
		`{"weight":"0","note":null,"parcel":{"size":0,"inside":[{}]},"opaque":{"rows":[{},{"n":0}]}}`: `
			{"weight":"0","note":null,"fruit":"fig","parcel":{"size":0,"inside":[{"size":3}]},"opaque":{"rows":[{"n":7},{"n":0}]}}`,
	} {
		assert.JSONEq(t, want, testkit.Send(testkit.Holding(t, tool), args).Text())
	}
	assert.ErrorContains(t, testkit.Rejected(t, withField[fruit](`jsonschema:"default=plum"`), toolreg.ErrInvalidSchema, fruits), "the default at /properties/v")
	assert.ErrorContains(t, testkit.Rejected(t, withField[weight](`jsonschema:"default=x"`), toolreg.ErrInvalidSchema, weights), "its default cannot be decoded")
}

func TestTheArgumentsAndTheResultThemselvesMayHaveAnOption(t *testing.T) {
	raw := toolreg.MapType(func(m json.RawMessage) (*sealed, error) { return &sealed{string(m)}, nil },
		func(s *sealed) (json.RawMessage, error) { return json.RawMessage(s.text), nil })
	nested := toolreg.TypeSchema[*sealed](`{"type":"object","properties":{"size":{"type":"integer","default":3},"inside":{"type":"array","items":{"$ref":"#"}}}}`)
	for _, tool := range []toolreg.Tool{echoing[parcel](parcels), echoing[*parcel](parcels), echoing[*sealed](raw, nested)} {
		r := testkit.Holding(t, tool, toolreg.WithExactArgs())
		assert.JSONEq(t, `{"size":3,"inside":[{"size":1}]}`, testkit.Send(r, `{"inside":[{"size":1}]}`).Text())
		testkit.Refused(t, testkit.Send(r, `{"inside":[{"size":"x"}]}`))
		assert.Contains(t, string(tool.Definition().InputSchema), `"items":{"$ref":"#"}`)
	}

	tool := testkit.Returning[outline]("t", polygon(3), nil, typeOptions...)
	assert.JSONEq(t, `{"type":["integer","null"]}`, string(tool.Definition().OutputSchema))
	assert.Equal(t, "3", testkit.Send(testkit.Holding(t, tool), "").Text())
	held := map[string]any{"a": []any{weight{1}, &weight{2}, (*sealed)(nil), []shade{1}, map[weight]int{{3}: 4}}}
	assert.JSONEq(t, `{"a":["1","2",null,["dark"],{"3":4}]}`, testkit.Send(testkit.Holding(t, testkit.Returning[any]("t", held, nil, typeOptions...)), "").Text())
}

func TestAFaultOfAMappingsFunctionsStaysInTheCall(t *testing.T) {
	type scales struct{ Lots []map[string]weight }
	for _, cause := range []error{errors.New("too heavy"), errors.ErrUnsupported, io.EOF, strconv.ErrRange} {
		failing := toolreg.MapType(func(s string) (weight, error) {
			if s == "ok" {
				return weight{}, nil
			}
			return weight{}, cause
		}, func(weight) (string, error) { return "", cause })
		r := testkit.Holding(t, echoing[scales](failing))
		err := testkit.Refused(t, testkit.Send(r, `{"Lots":[{"a":"ok"},{"b":"x","c":"y"}]}`))
		assert.ErrorContains(t, err, "/Lots/1/b: "+cause.Error())
		assert.ErrorContains(t, err, "/Lots/1/c: "+cause.Error())
		assert.ErrorIs(t, err, cause)
		assert.ErrorIs(t, testkit.Failure(t, testkit.Send(r, `{"Lots":[{"a":"ok"}]}`).Err, toolreg.ErrInvalidOutput), cause)
	}

	panics := toolreg.MapType(func(string) (fruit, error) { panic("read") }, func(fruit) (string, error) { panic("write") })
	assert.ErrorIs(t, testkit.Send(testkit.Holding(t, testkit.Taking[box[fruit]](panics)), `{"holds":"a"}`).Err, toolreg.ErrPanic)
	assert.ErrorIs(t, testkit.Send(testkit.Holding(t, testkit.Returning("t", box[fruit]{}, nil, panics)), "").Err, toolreg.ErrPanic)

	wide := toolreg.MapType(func(n int64) (*big.Float, error) { return new(big.Float).SetInt64(n), nil }, func(*big.Float) (int64, error) { return 0, nil })
	assert.ErrorContains(t, testkit.Send(testkit.Holding(t, testkit.Taking[box[*big.Float]](wide)), `{"holds":1e30}`).Err, "/holds: expected an integer from")
}

func TestAMappingThatWritesItsOwnTypeIntoAnInterfaceIsAnError(t *testing.T) {
	for _, write := range []func(weight) (any, error){
		func(w weight) (any, error) { return w, nil },
		func(w weight) (any, error) { return &w, nil },
	} {
		circular := toolreg.MapType(func(any) (weight, error) { return weight{}, nil }, write)
		res := testkit.Send(testkit.Holding(t, testkit.Returning("t", box[weight]{}, nil, circular)), "")
		assert.ErrorContains(t, testkit.Failure(t, res.Err, toolreg.ErrInvalidOutput), "leads back to it")
	}
}

func TestAnAnyTakesEveryValueWhateverIsMapped(t *testing.T) {
	yesNo := toolreg.MapType(func(s string) (bool, error) { return s == "yes", nil }, func(bool) (string, error) { return "", nil })
	named := toolreg.MapType(func(s string) (map[string]any, error) { return map[string]any{s: nil}, nil }, func(map[string]any) (string, error) { return "", nil })
	type loose struct {
		Flag  bool
		Set   map[string]any
		Other any
	}
	var got loose
	tool := toolreg.Func("t", "", func(_ context.Context, a loose) (string, error) { got = a; return "", nil }, yesNo, named)
	require.NoError(t, testkit.Send(testkit.Holding(t, tool), `{"Flag":"yes","Set":"a","Other":{"b":[true,9007199254740993]}}`).Err)
	assert.Equal(t, loose{true, map[string]any{"a": nil}, map[string]any{"b": []any{true, json.Number("9007199254740993")}}}, got)
}

type selfWeighed struct {
	W weight `description:"In grams"`
}

func (*selfWeighed) UnmarshalJSON([]byte) error { return nil }

func TestAResultKeepsItsOwnSchemaWhereATypeSchemaIsOnlyOfWhatIsRead(t *testing.T) {
	type timed struct {
		Took time.Duration
		Lot  selfWeighed
	}
	tool := echoing[timed](toolreg.TypeSchema[time.Duration](`{"type":"string"}`), toolreg.TypeSchema[selfWeighed](`{"oneOf":[{"type":"string"},{"type":"integer"}]}`))
	assert.Equal(t, testkit.Returning("t", timed{}, nil).Definition().OutputSchema, tool.Definition().OutputSchema)
	assert.JSONEq(t, `{"Took":1000,"Lot":{"W":{}}}`, string(testkit.Send(testkit.Holding(t, tool), `{"Took":"1us","Lot":5}`).Structured))
}

type labelOnly int

func (labelOnly) MarshalText() ([]byte, error) { return []byte("one"), nil }

func TestAnOptionThatCannotHoldNamesThePlaceAndTheFix(t *testing.T) {
	type opts = []toolreg.RegisterOption
	type Embedded struct{ A int }
	toFruit := toolreg.MapType(func(fruit) (weight, error) { return weight{}, nil }, func(weight) (fruit, error) { return "", nil })
	toWeight := toolreg.MapType(func(*weight) (fruit, error) { return "", nil }, func(fruit) (*weight, error) { return nil, nil })
	plain := withField[int]("")
	for _, c := range []struct {
		want string
		tool any
		opts opts
	}{
		{"no values", plain, opts{toolreg.Enum[fruit]()}},
		{"contradicts Enum[test.fruit] at types_options_test.go:", plain, opts{fruits, toolreg.Enum[fruit]("pear")}},
		{"contradicts Enum[test.fruit]", echoing[box[fruit]](fruits), opts{toolreg.Enum[fruit]("pear", "plum")}},
		{"contradicts TypeSchema[test.fruit]", plain, opts{toolreg.TypeSchema[fruit](`{}`), toolreg.TypeSchema[*fruit](`{"maxLength":1}`)}},
		{"contradicts MapType[test.weight]", plain, opts{weights, toFruit}},
		{`"pear" contradicts TypeSchema`, withField[fruit](""), opts{fruits, toolreg.TypeSchema[fruit](`{"maxLength":3}`)}},
		{"no room for string", withField[weight](""), opts{weights, toolreg.TypeSchema[weight](`{"type":"integer"}`)}},
		{"no room for test.fruit", testkit.Returning[fruit]("t", "", nil), opts{toolreg.TypeSchema[fruit](`{"type":"array"}`)}},
		{"leads back", plain, opts{toFruit, toWeight}},
		{"leads back", plain, opts{weightAs(func(w weight) (weight, error) { return w, nil })}},
		{"is nil", plain, opts{weightAs[string](nil)}},
		{"cannot be written", plain, opts{toolreg.Enum(func() {})}},
		{"is not one that", withField[labelOnly](""), opts{toolreg.Enum[labelOnly](1)}},
		{"cannot be read back", withField[weight](""), opts{toolreg.Enum(weight{}), weightAs(func(string) (weight, error) { return weight{}, io.EOF })}},
		{"map the type itself", withField[sealed](""), opts{seals}},
		{"give that field a name", withField[struct{ Embedded }](""), opts{toolreg.TypeSchema[Embedded](`{}`)}},
		{`json option "string"`, withField[weight](`json:"v,string"`), opts{weights}},
		{"cannot be null", withField[map[sql.Null[string]]int](""), opts{sqlNull[string]()}},
		{"which are strings", withField[map[ripeness]int](""), opts{toolreg.TypeSchema[ripeness](`{"maximum":3}`)}},
	} {
		err := testkit.Rejected(t, c.tool, toolreg.ErrInvalidTool, c.opts...)
		assert.ErrorContains(t, err, c.want)
		assert.Regexp(t, `\] at types_options_test\.go:\d+.*; `, err.Error())
	}
	assert.ErrorContains(t, testkit.Rejected(t, withField[selfWeighed](""), toolreg.ErrInvalidTool, weights), "decodes itself")
	assert.ErrorContains(t, testkit.Rejected(t, withField[outline](""), toolreg.ErrInvalidTool, toolreg.TypeSchema[outline](`{}`)), "cannot be decoded")

	for _, schema := range []string{``, `{`, `[]`, `true`, `{"type":"strnig"}`, `{"minLength":"x"}`, `{"pattern":"("}`, `{"$ref":"#/$defs/none"}`, `{"$ref":"other.json"}`, `{"dependencies":{"a":["b"]}}`} {
		tool := testkit.Taking[box[int]](toolreg.TypeSchema[fruit](schema))
		assert.ErrorContains(t, testkit.Rejected(t, tool, toolreg.ErrInvalidSchema), "TypeSchema[test.fruit] at types_options_test.go:", schema)
		testkit.Rejected(t, struct{ toolreg.Tool }{tool}, toolreg.ErrInvalidSchema)
	}
}

func TestOptionsThatSayTheSameDoNotContradict(t *testing.T) {
	read, write := func(string) (weight, error) { return weight{}, nil }, func(weight) (string, error) { return "", nil }
	testkit.Holding(t, echoing[box[fruit]](
		fruits, toolreg.Enum[fruit]("fig", "pear"), toolreg.MapType(read, write), toolreg.MapType(read, write),
		toolreg.TypeSchema[fruit](`{"type":"string","minLength":1}`), toolreg.TypeSchema[fruit](`{"minLength": 1, "type": "string"}`)))
}
