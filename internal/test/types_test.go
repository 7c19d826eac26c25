package test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/invopop/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func schemaOf[In any](t *testing.T) string {
	t.Helper()
	return string(testkit.DefinitionOf(t, testkit.Holding(t, testkit.Taking[In]()), "t").InputSchema)
}

// withField returns a tool named "t" whose one argument, v, has the type T and the tag.
func withField[T any](tag string) any {
	if !strings.Contains(tag, `json:"`) {
		tag = `json:"v" ` + tag
	}
	args := reflect.StructOf([]reflect.StructField{
		{Name: "_", PkgPath: "test", Type: reflect.TypeFor[struct{}](), Tag: `tool:"t"`},
		{Name: "V", Type: reflect.TypeFor[T](), Tag: reflect.StructTag(tag)},
	})
	fn := reflect.FuncOf([]reflect.Type{args}, []reflect.Type{reflect.TypeFor[toolreg.Output]()}, false)
	return reflect.MakeFunc(fn, func(in []reflect.Value) []reflect.Value {
		return []reflect.Value{reflect.ValueOf(toolreg.Output{Meta: map[string]any{"v": in[0].Field(1).Interface()}})}
	}).Interface()
}

// point is a struct that travels as text.
type point struct{ X, Y int }

func (p point) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d,%d", p.X, p.Y), nil }
func (p *point) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d,%d", &p.X, &p.Y)
	return err
}

type grade string

var gradeSchema = &jsonschema.Schema{Type: "string", Enum: []any{"fine", "rough"}}

func (grade) JSONSchema() *jsonschema.Schema { return gradeSchema }

type percent float32

func (percent) JSONSchemaExtend(s *jsonschema.Schema) { s.Maximum = "100" }

type lot struct{ n int }

func (lot) JSONSchemaAlias() any               { return 0 }
func (l *lot) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &l.n) }

func TestAFieldsSchemaAgreesWithItsDecoder(t *testing.T) {
	huge, _ := new(big.Int).SetString("123456789012345678901234567890", 10)
	for _, c := range []struct {
		tool    any
		schema  string // empty: not looked at
		given   string
		want    any
		refused []string
	}{
		{withField[bool](""), `{"type":"boolean"}`, `true`, true, []string{`1`, `null`}},
		{withField[int](""), `{"type":"integer"}`, `5.0`, 5, []string{`5.5`, `1e19`}},
		{withField[int64](""), "", `-9223372036854775808`, int64(-1 << 63), []string{`9223372036854775808`}},
		{withField[uint64](""), `{"type":"integer","minimum":0}`, `18446744073709551615`, ^uint64(0), []string{`-1`, `18446744073709551616`}},
		{withField[uint8](""), `{"type":"integer","minimum":0,"maximum":255}`, `-0`, uint8(0), []string{`256`}},
		{withField[int8](`jsonschema:"minimum=1,maximum=1000"`), `{"type":"integer","minimum":1,"maximum":127}`, `1e2`, int8(100), []string{`0`, `128`}},
		{withField[float64](""), `{"type":"number"}`, `0.1`, 0.1, []string{`1e309`, `1e-400`, `9007199254740993`, `9007199254740993.0`, `9.007199254740993e15`}},
		{withField[float32](""), "", `16777216`, float32(1 << 24), []string{`1e39`, `16777217`}},
		{withField[percent](""), `{"type":"number","maximum":100}`, `2.5`, percent(2.5), []string{`101`, `1e-60`}},
		{withField[json.Number](""), `{"type":"number"}`, `1.10`, json.Number("1.10"), []string{`"1"`}},
		{withField[*big.Int](""), `{"type":"integer"}`, `1.2345678901234567890123456789e29`, huge, []string{`1.5`, `{}`}},
		{withField[time.Time](""), `{"type":"string","format":"date-time"}`, `"2024-05-17t09:30:00z"`, time.Date(2024, 5, 17, 9, 30, 0, 0, time.UTC), []string{`"today"`, `"2016-12-31T23:59:60Z"`}},
		{withField[time.Duration](""), "", `"1m30s"`, 90 * time.Second, []string{`90`, `"90"`, `"PT90S"`, `"9999999h"`}},
		{withField[[]byte](""), "", `"aGk="`, []byte("hi"), []string{`"aGk"`, `[1]`}},
		{withField[[2]byte](""), "", `[1,2]`, [2]byte{1, 2}, []string{`[1]`, `[1,2,3]`}},
		{withField[json.RawMessage](""), `{}`, `[1.0, "a"]`, json.RawMessage(`[1.0, "a"]`), nil},
		{withField[any](""), `{}`, `{"a":[1.5,7311000000000000123,null]}`, map[string]any{"a": []any{1.5, json.Number("7311000000000000123"), nil}}, nil},
		{withField[url.URL](""), `{"type":"string","format":"uri"}`, `"https://example.com/a"`, url.URL{Scheme: "https", Host: "example.com", Path: "/a"}, []string{`{}`, `"a b"`}},
		{withField[point](""), `{"type":"string"}`, `"1,2"`, point{1, 2}, []string{`{"X":1,"Y":2}`, `"one"`}},
		{withField[net.IP](""), `{"type":"string"}`, `"2001:db8::1"`, net.ParseIP("2001:db8::1"), []string{`"x"`}},
		{withField[slog.Level](""), `{"type":"string"}`, `"WARN"`, slog.LevelWarn, []string{`4`}},
		{withField[account](""), "", `{"id":5}`, account{5}, []string{`{"id":6}`}},
		{withField[owner](""), "", `{"id":5,"DryRun":true}`, owner{account{5}, true}, []string{`{"id":5}`}},
		{withField[struct{ time.Time }](""), `{"type":"string"}`, `"2024-05-17T09:30:00Z"`, struct{ time.Time }{time.Date(2024, 5, 17, 9, 30, 0, 0, time.UTC)}, nil},
		{withField[cents](""), `{}`, `5`, cents(5), []string{`"5"`}},
		{withField[*string](`jsonschema:"pattern=^a$, nullable,"`), `{"type":["string","null"],"pattern":"^a$"}`, `"a"`, new("a"), nil},
		{withField[lot](""), `{"type":"integer"}`, `4`, lot{4}, []string{`{}`}},
		{withField[grade](`jsonschema:"enum=fine" description:"A, b."`), `{"type":"string","description":"A, b.","enum":["fine"]}`, `"fine"`, grade("fine"), []string{`"rough"`}},
		{withField[[]grade](""), `{"type":"array","items":{"type":"string","enum":["fine","rough"]}}`, `["rough"]`, []grade{"rough"}, []string{`["x"]`}},
		{withField[[]*int](`jsonschema:"minItems=1,uniqueItems,enum=1,enum=2"`), "", `[2]`, []*int{new(2)}, []string{`[]`, `[1,1.0]`, `[3]`, `[null]`}},
		{withField[map[string]int](""), `{"type":"object","additionalProperties":{"type":"integer"}}`, `{"a":1,"A":2}`, map[string]int{"a": 1, "A": 2}, []string{`{"a":"x"}`}},
		{withField[map[int8]bool](""), "", `{"-1":true}`, map[int8]bool{-1: true}, []string{`{"01":true}`, `{"300":true}`}},
		{withField[map[time.Duration]int](""), "", `{"1s":1}`, map[time.Duration]int{time.Second: 1}, []string{`{"1s":1,"1000ms":2}`}},
		{withField[map[netip.Addr]int](""), "", `{"::1":1}`, map[netip.Addr]int{netip.IPv6Loopback(): 1}, []string{`{"x":1}`}},
		{withField[int64](`json:"v,string"`), "", `"7311000000000000123"`, int64(7311000000000000123), []string{`5`, `"x"`}},
		{withField[bool](`json:"v,string"`), "", `"true"`, true, []string{`true`}},
		{withField[*string](`jsonschema:"nullable,enum=a"`), `{"type":["string","null"],"enum":["a",null]}`, `null`, (*string)(nil), []string{`"b"`}},
		{withField[any](`jsonschema:"anyof_type=string;boolean"`), `{"anyOf":[{"type":"string"},{"type":"boolean"}]}`, `true`, true, []string{`1`}},
		{withField[string](`jsonschema:"format=email"`), "", `"a@example.com"`, "a@example.com", []string{`"a"`}},
		{withField[string](`jsonschema:"pattern=^a{1,3}(b,c|[x,y])$,maxLength=5"`), `{"type":"string","pattern":"^a{1,3}(b,c|[x,y])$","maxLength":5}`, `"aab,c"`, "aab,c", []string{`"aaab,c"`}},
		{withField[string](`jsonschema:"description=City, e.g. Paris,enum=a\\,b,example=a" jsonschema_extras:"x-rank=1"`), `{"type":"string","description":"City, e.g. Paris","enum":["a,b"],"examples":["a"],"x-rank":1}`, `"a,b"`, "a,b", nil},
	} {
		t.Run(fmt.Sprintf("%T", c.want), func(t *testing.T) {
			r := testkit.Holding(t, c.tool, toolreg.WithExactArgs())
			if c.schema != "" {
				var shown struct{ Properties struct{ V json.RawMessage } }
				require.NoError(t, json.Unmarshal(testkit.DefinitionOf(t, r, "t").InputSchema, &shown))
				assert.JSONEq(t, c.schema, string(shown.Properties.V))
			}
			res := testkit.Send(r, `{"v":`+c.given+`}`)
			require.NoError(t, res.Err)
			assert.Equal(t, c.want, res.Meta["v"])
			for _, given := range c.refused {
				assert.True(t, strings.HasPrefix(testkit.Refused(t, testkit.Send(r, `{"v":`+given+`}`)).Fields[0].Path, "/v"), given)
			}
		})
	}
	assert.Equal(t, &jsonschema.Schema{Type: "string", Enum: []any{"fine", "rough"}}, gradeSchema, "a hook's schema is not written to")
}

// account decodes itself in the usual way, by wrapping encoding/json.
type account struct {
	ID int `json:"id" jsonschema:"maximum=5"`
}

func (a *account) UnmarshalJSON(data []byte) error {
	type bare account
	return json.Unmarshal(data, (*bare)(a))
}

type borrower struct {
	account
	DryRun bool
}

type owner struct {
	account
	DryRun bool `description:"Change nothing."`
}

func (o *owner) UnmarshalJSON(data []byte) error {
	o.DryRun = strings.Contains(string(data), "true")
	return o.account.UnmarshalJSON(data)
}

type selfTimed struct {
	Wait time.Duration `description:"How long."`
}

func (*selfTimed) UnmarshalJSON([]byte) error { return nil }

// cents is text in a key, and a number elsewhere.
type cents int

func (*cents) UnmarshalText([]byte) error        { return nil }
func (c *cents) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, (*int)(c)) }

type Described struct{ ID string }

func (Described) JSONSchema() *jsonschema.Schema { return &jsonschema.Schema{Type: "object"} }

func TestAnEmbeddedTypesHookDoesNotSpeakForItsHolder(t *testing.T) {
	type args struct {
		Described
		N int `jsonschema:"maximum=10"`
	}
	assert.Equal(t, "/N", testkit.Refused(t, testkit.Send(testkit.Holding(t, testkit.Taking[args]()), `{"ID":"a","N":999}`)).Fields[0].Path)
	testkit.Rejected(t, testkit.Taking[borrower](), toolreg.ErrInvalidTool)
}

func TestAnErrorSaysHowToWriteEachTypedField(t *testing.T) {
	r := testkit.Holding(t, testkit.Taking[struct {
		Wait time.Duration `json:",omitzero"`
		When time.Time     `json:",omitzero"`
		Data []byte        `json:",omitzero"`
		At   []point       `json:",omitzero"`
		N    int64         `json:",omitzero"`
	}]())
	fields := testkit.Refused(t, testkit.Send(r, `{"Wait":30,"When":1700000000,"Data":"hello"}`)).Fields
	for i, want := range []string{"expected a base64 string", `such as "90s"`, `such as "2024-05-17T09:30:00Z"`} {
		assert.Contains(t, fields[i].Message, want)
	}
	assert.Regexp(t, `/At/0: .*\n- /At/2: .*\n- /N: expected an integer from`, testkit.Send(r, `{"At":["a","1,2","b"],"N":1e19}`).Text())
}

func TestAnUnusableFieldNamesThePlaceAndTheFix(t *testing.T) {
	type loop *loop
	type hidden struct{ A int }
	for want, tool := range map[string]any{
		"chan int has no JSON form":   withField[chan int](""),
		"func() has no JSON form":     withField[[]func()](""),
		"complex128 has no JSON form": withField[map[string]complex128](""),
		"loop has no JSON form":       withField[loop](""),
		"use a concrete type":         withField[fmt.Stringer](""),
		"the keys of":                 withField[map[bool]int](""),
		"no exported fields":          withField[struct{ n int }](""),
		"embed it by value":           withField[struct{ *hidden }](""),
		"omitempty": withField[struct {
			A int `json:"a,omitEmpty"` //nolint:staticcheck // the fault under test
		}](""),
		`the nearest is "minimum"`:  withField[int](`jsonschema:"minimun=1"`),
		`the nearest is "required"`: withField[int](`jsonschema:"description=Size,requird"`),
		"enum=a,enum=b":             withField[string](`jsonschema:"enum=a,b,c"`),
		"needs a value":             withField[int](`jsonschema:"minimum"`),
		"not a JSON number":         withField[int](`jsonschema:"minimum=one"`),
		"not a count":               withField[string](`jsonschema:"minLength=-1"`),
		"neither true nor false":    withField[[]int](`jsonschema:"uniqueItems=maybe"`),
		"not a JSON integer":        withField[int](`jsonschema:"default=1.5"`),
		"it is for the type number": withField[string](`jsonschema:"minimum=1"`),
		"sent as a string":          withField[int](`json:"v,string" jsonschema:"maximum=5"`),
		"only for plain numbers": withField[struct {
			A []int `json:"a,omitzero"`
		}](`json:"v,string"`),
		"change the field's Go type":   withField[int](`jsonschema:"type=string"`),
		"of type any":                  withField[int](`jsonschema:"oneof_type=string;integer"`),
		"not among the values":         withField[grade](`jsonschema:"enum=coarse"`),
		"tag cannot be read":           withField[int](`jsonschema:maximum=3`),
		"once":                         withField[int](`jsonschema:"minimum=1" jsonschema:"maximum=3"`),
		"one space between tags":       withField[int](`description:"open jsonschema:"maximum=3"`),
		"not a JSON array":             withField[[]string](`jsonschema:"default=[a,b]"`),
		"given twice":                  withField[string](`jsonschema:"default=a,default=b"`),
		"only as a date-time":          withField[time.Time](`jsonschema:"format=date"`),
		"no value is valid":            withField[int](`jsonschema:"minimum=5,maximum=1"`),
		"outside its bounds":           withField[uint8](`jsonschema:"enum=300"`),
		"read differently":             withField[int](`json:"'v'"`),
		"past validation":              withField[int](`json:"v,case:ignore"`),
		"a tag of its own":             withField[string](`jsonschema:"The city name,minLength=1"`),
		"leave its other fields unset": withField[borrower](""),
		"cannot be read from a string": withField[selfTimed](""),
		"each backslash doubled":       withField[string](`jsonschema:"pattern=^\d+$"`),
		"pattern":                      withField[string](`jsonschema:"pattern=(a"`),
	} {
		err := testkit.Rejected(t, tool, toolreg.ErrInvalidTool)
		assert.ErrorContains(t, err, want)
		if want != "only for plain numbers" {
			assert.ErrorContains(t, err, "field V of")
		}
	}
	assert.ErrorContains(t, testkit.Rejected(t, withField[int](`jsonschema:"default=0,minimum=1"`), toolreg.ErrInvalidSchema), "the default at /properties/v")
	assert.ErrorContains(t, testkit.Rejected(t, withField[point](`jsonschema:"default=x"`), toolreg.ErrInvalidSchema), "its default cannot be decoded")
	for _, tool := range []toolreg.Tool{testkit.Taking[string](), testkit.Taking[[]int](), testkit.Taking[time.Time]()} {
		assert.ErrorContains(t, testkit.Rejected(t, tool, toolreg.ErrInvalidTool), "make it a field of a struct")
		_, err := tool.Call(t.Context(), nil)
		testkit.Failure(t, err, toolreg.ErrInvalidTool)
	}
}

func TestTheDecoderRefusesWhatAnEditedSchemaLetsThrough(t *testing.T) {
	r := testkit.Holding(t, testkit.Taking[struct {
		I int8
		U uint8
	}](toolreg.Edit(func(d *toolreg.Definition) { d.InputSchema = nil })))
	for args, want := range map[string]string{`{"I":128}`: "from -128 to 127", `{"U":256}`: "from 0 to 255", `{"I":[]}`: "cannot hold"} {
		assert.Contains(t, testkit.Refused(t, testkit.Send(r, args)).Message, want)
	}
}

func TestWhichFieldsAreRequired(t *testing.T) {
	type args struct {
		Plain    string
		Pointer  *string
		Empty    string   `json:",omitempty"`
		Zero     string   `json:",omitzero"`
		Default  string   `jsonschema:"default=a"`
		Forced   *string  `jsonschema:"required"`
		Ignored  chan int `json:"-"`
		Unlisted string   `jsonschema:"-"`
		private  string
	}
	assert.JSONEq(t, `{"type":"object","additionalProperties":false,"required":["Plain","Forced"],"properties":{
		"Plain":{"type":"string"},"Pointer":{"type":"string"},"Empty":{"type":"string"},"Zero":{"type":"string"},
		"Default":{"type":"string","default":"a"},"Forced":{"type":"string"}}}`, schemaOf[args](t))
	assert.Empty(t, testkit.Decoded[args](t, `{"Plain":"","Forced":""}`).private)

	type either struct {
		Lot   int    `json:"lot" jsonschema:"oneof_required=by_lot"`
		Shelf string `json:"shelf,omitzero" jsonschema:"oneof_required=by_shelf"`
	}
	assert.Equal(t, either{Lot: 1}, testkit.Decoded[either](t, `{"lot":1}`))
	testkit.Refused(t, testkit.Send(testkit.Holding(t, testkit.Taking[either]()), `{}`))
}

type (
	Paging struct {
		Limit int `json:"limit" jsonschema:"default=20"`
		Name  int `json:"name"`
		Tie   int
	}
	Sorting struct {
		Order string `json:"order,omitzero"`
		Tie   int
	}
)

func TestEmbeddedFieldsResolveAsTheDecoderDoes(t *testing.T) {
	type args struct {
		Name string `json:"name"`
		Paging
		*Sorting
		Inline forecast       `json:"inline,inline"` // the decoder ignores the option, so the schema must
		Flat   forecast       `json:",embed"`
		Rest   map[string]int `json:",embed"`
	}
	assert.Equal(t,
		args{Name: "n", Paging: Paging{Limit: 20}, Sorting: &Sorting{Order: "up"}, Inline: forecast{"a"}, Flat: forecast{"b"}, Rest: map[string]int{"Tie": 1}},
		testkit.Decoded[args](t, `{"name":"n","order":"up","inline":{"summary":"a"},"summary":"b","Tie":1}`))
}

type (
	bin struct {
		Name string `json:"name,omitzero"`
		Bins []bin  `json:"bins,omitzero"`
	}
	tree[T any] struct {
		Value T        `json:"value"`
		Next  *tree[T] `json:"next"`
	}
	nest map[string]nest
)

func TestOnlyRecursionNeedsDefs(t *testing.T) {
	assert.Equal(t, `{"type":"object","properties":{"name":{"type":"string"},"bins":{"type":"array","items":{"$ref":"#"}}},"additionalProperties":false}`, schemaOf[*bin](t))
	assert.NotContains(t, schemaOf[struct{ A, B forecast }](t), "$")

	type args struct {
		Ints  tree[int]
		Times tree[map[string]time.Duration]
		Nest  nest
	}
	assert.Equal(t,
		args{tree[int]{1, &tree[int]{Value: 2}}, tree[map[string]time.Duration]{Value: map[string]time.Duration{"a": time.Second}}, nest{"a": {"b": {}}}},
		testkit.Decoded[args](t, `{"Ints":{"value":1,"next":{"value":2}},"Times":{"value":{"a":"1s"}},"Nest":{"a":{"b":{}}}}`))
	err := testkit.Refused(t, testkit.Send(testkit.Holding(t, testkit.Taking[args]()), `{"Ints":{"value":1,"next":{"value":{}}},"Times":{"value":{},"next":{"value":2}},"Nest":{}}`))
	assert.Equal(t, []toolreg.FieldError{
		{Path: "/Ints/next/value", Message: "expected an integer, got an object"},
		{Path: "/Times/next/value", Message: "expected an object, got the number 2"},
	}, err.Fields)
}

type tuning struct {
	Limit int           `json:"limit" jsonschema:"default=20"`
	On    bool          `json:"on" jsonschema:"default=true"`
	Wait  time.Duration `json:"wait" jsonschema:"default=90s"`
	Lots  []int         `json:"lots" jsonschema:"default=1,default=2"`
	Words []string      `json:"words" jsonschema:"default=[\"a\",\"b\"]"`
}

type chain struct {
	N    int    `jsonschema:"default=1"`
	Next *chain `jsonschema:"default={}"`
}

func TestDefaultsAreFilledInAtEveryDepth(t *testing.T) {
	type args struct {
		List    []tuning           `json:"list"`
		Map     map[string]*tuning `json:"map"`
		Value   tuning             `json:"value,omitzero"`
		Pointer *tuning            `json:"pointer"`
	}
	usual := tuning{20, true, 90 * time.Second, []int{1, 2}, []string{"a", "b"}}
	got := testkit.Decoded[args](t, `{"list":[{},{"limit":0,"on":false,"wait":"0","lots":[],"words":[]}],"map":{"k":{}}}`)
	assert.Equal(t, args{List: []tuning{usual, {Lots: []int{}, Words: []string{}}}, Map: map[string]*tuning{"k": &usual}, Value: usual}, got)

	const all = `{"limit":1,"on":true,"wait":"1s","lots":[],"words":[]}`
	for _, args := range []string{`{"list":[%s,{}],"map":{},"value":%[1]s}`, `{"list":[],"map":{"a":%s,"b":{}},"value":%[1]s}`, `{"list":[%s],"map":{}}`} {
		assert.Contains(t, string(testkit.Must(json.Marshal(testkit.Decoded[struct {
			List  []tuning           `json:"list"`
			Map   map[string]*tuning `json:"map"`
			Value tuning             `json:"value,omitzero"`
		}](t, fmt.Sprintf(args, all))))), `"limit":20`, "one that is missing among many that are not")
	}

	got.Value.Lots[0] = 9
	assert.Equal(t, usual, testkit.Decoded[tuning](t, ""), "no call shares a default with another")
	edit := toolreg.Edit(func(d *toolreg.Definition) {
		d.InputSchema = []byte(strings.Replace(string(d.InputSchema), `"default":20`, `"default":5`, 1))
	})
	assert.Equal(t, 5, testkit.Decoded[tuning](t, "", edit).Limit, "an edited default is the one filled in")
	assert.Equal(t, 5, testkit.Send(toolreg.New().MustRegister(testkit.Holding(t, testkit.Taking[tuning]()), edit), "").Meta["in"].(tuning).Limit)
	assert.Equal(t, chain{1, &chain{N: 1}}, testkit.Decoded[chain](t, ""), "a default has its own filled in, but not itself")
	assert.Equal(t, "{}", echoed(t, testkit.Send(testkit.Holding(t, testkit.Echo("t", `{"properties":{"a":{"default":1}}}`)), "{}")), "a Raw tool gets none")
}

func TestAFuncCalledDirectlyBehavesAsDispatchDoes(t *testing.T) {
	tool := testkit.Taking[tuning]()
	out, err := tool.Call(t.Context(), json.RawMessage(`{"on":"false"}`))
	require.NoError(t, err)
	assert.Equal(t, [2]any{20, false}, [2]any{out.Meta["in"].(tuning).Limit, out.Meta["in"].(tuning).On})

	_, err = tool.Call(t.Context(), json.RawMessage(`{"Limit":1}`))
	assert.Equal(t, "/Limit", testkit.Failure(t, err, toolreg.ErrInvalidArgs).Fields[0].Path)
}

type forecast struct {
	Summary string `json:"summary"`
}

// hookedFields uses the hooks that invopop gives a struct for its fields.
type hookedFields struct {
	Wait  time.Duration   `json:"wait"`
	Count json.RawMessage `json:"count" jsonschema:"minimum=1" description:"From the tag"`
}

func (hookedFields) JSONSchemaProperty(name string) any {
	return map[string]any{"wait": "", "count": 0}[name]
}

func (hookedFields) GetFieldDocString(field string) string {
	return map[string]string{"Wait": "How long"}[field]
}

func TestAStructsHooksForItsFieldsAreHonoured(t *testing.T) {
	assert.Equal(t, `{"type":"object","properties":{"wait":{"type":"string","description":"How long"},`+
		`"count":{"type":"integer","description":"From the tag","minimum":1}},"required":["wait","count"],"additionalProperties":false}`,
		schemaOf[hookedFields](t))
	assert.Equal(t, hookedFields{time.Second, []byte("2")}, testkit.Decoded[hookedFields](t, `{"wait":"1s","count":2}`))
	assert.Contains(t, string(testkit.Returning("t", hookedFields{}, nil).Definition().OutputSchema), `"description":"How long"`)
}
