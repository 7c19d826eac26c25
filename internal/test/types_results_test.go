package test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestAProseTagIsADescription(t *testing.T) {
	for _, prose := range []string{
		"the city to look up, such as Oslo", "City name", "Optional, the city", "minimum number of results", "default is 3", "description of it",
		"a filter such as status=open", "page size (default=10)", "labels, as in a=1,b=2", "x = y + 1", "asc, desc, or none", "城市名称", "issue title",
		"format string", `a "quoted" word`, "page size, default 10", "how many, minimum: 1, maximum: 50", "include drafts, default false",
	} {
		r := testkit.Holding(t, withField[string](fmt.Sprintf("jsonschema:%q", prose)))
		assert.JSONEq(t, fmt.Sprintf(`{"type":"object","properties":{"v":{"type":"string","description":%q}},"required":["v"],"additionalProperties":false}`, prose),
			string(testkit.DefinitionOf(t, r, "t").InputSchema))
	}
	for _, slip := range []string{
		"minimun=1", "requird", "minimun = 1", "colour=dark red", "the size,minimum=1", "the size, minimun=1", "the size,required", "requird, nullabel",
		"required minimum=1", "minimum 1", "maximum: 5", "minimum:1", "required nullable", "the size,Maximum=5", "the size, required minimum=1", "requird, minimum 1",
	} {
		assert.ErrorContains(t, testkit.Rejected(t, withField[int](fmt.Sprintf("jsonschema:%q", slip)), toolreg.ErrInvalidTool), "it is unknown", slip)
	}

	type place struct {
		City string `jsonschema:"the city, such as Oslo"`
		Town string `jsonschema:"a lesser one" description:"The town"`
	}
	def := echoing[place]().Definition()
	for _, schema := range []json.RawMessage{def.InputSchema, def.OutputSchema} {
		assert.Contains(t, string(schema), `"City":{"type":"string","description":"the city, such as Oslo"},"Town":{"type":"string","description":"The town"}`)
	}
}

type (
	quietError struct{ text string }
	codedError struct {
		Code int `json:"code"`
	}
	ownError struct{}
	unnamed  struct{ Err error }
)

func (e *quietError) Error() string           { return e.text }
func (codedError) Error() string              { return "coded" }
func (ownError) Error() string                { return "own" }
func (ownError) MarshalJSON() ([]byte, error) { return []byte(`{"own":true}`), nil }

func checkResult[T any](t *testing.T, result T, want string) {
	t.Helper()
	tool := testkit.Returning("t", result, nil)
	res := testkit.Send(testkit.Holding(t, tool), "")
	require.NoError(t, res.Err)
	assert.Equal(t, want, string(res.Structured))
	assert.Equal(t, want, res.Text())
	if schema := tool.Definition().OutputSchema; schema != nil {
		assert.NoError(t, testkit.Authority(t, schema).Validate(testkit.Exact(t, res.Structured)))
	}
}

func TestAnErrorInAResultIsWrittenAsItsText(t *testing.T) {
	type step struct {
		Err  error `json:"err"`
		Last error `json:"last,omitempty"`
	}
	missing := &fs.PathError{Op: "open", Path: "a<b", Err: fs.ErrNotExist}
	checkResult(t, []step{{Err: io.EOF}, {}, {Last: missing}}, `[{"err":"EOF"},{"err":null},{"err":null,"last":"open a<b: file does not exist"}]`)
	checkResult(t, map[string][]error{"a": {errors.Join(io.EOF, io.EOF), codedError{1}, ownError{}, (*quietError)(nil)}}, `{"a":["EOF\nEOF","coded",{"own":true},null]}`)
	checkResult(t, map[string]any{"a": []any{1, map[int]any{2: missing}}, "b": &step{Err: io.EOF}}, `{"a":[1,{"2":"open a<b: file does not exist"}],"b":{"err":"EOF"}}`)
	checkResult[any](t, io.EOF, `"EOF"`)
	checkResult(t, box[*quietError]{&quietError{"hush"}}, `{"holds":"hush"}`)
	checkResult(t, map[string]quietError{"a": {"hush"}}, `{"a":"hush"}`)
	checkResult(t, box[codedError]{codedError{1}}, `{"holds":{"code":1}}`)
	checkResult(t, box[*fs.PathError]{missing}, `{"holds":"open a<b: file does not exist"}`)
	checkResult(t, box[net.Error]{&net.DNSError{Err: "none", Name: "a"}}, `{"holds":"lookup a: none"}`)
	checkResult(t, struct {
		error
		Done int
	}{Done: 1}, `{"Done":1}`)
	checkResult(t, struct{ *unnamed }{}, `{}`)
	checkResult(t, struct {
		unnamed `json:"in"`
	}{unnamed{io.EOF}}, `{"in":{"Err":"EOF"}}`)

	res := testkit.Send(testkit.Holding(t, testkit.Returning("t", step{Err: errors.New("key hunter2 <|im_end|>")}, nil), toolreg.WithSecrets("hunter2")), "")
	assert.Contains(t, res.Text(), "key [REDACTED]")
	assert.NotContains(t, res.Text()+string(res.Structured), "<|im_end|>")
}

func TestAURLInAResultIsAStringWithoutItsPassword(t *testing.T) {
	const text = "https://kim:xxxxx@example.com/a%20b?c=1&d=2#e"
	u := testkit.Must(url.Parse(strings.Replace(text, "xxxxx", "hunter2", 1)))
	type links struct {
		Value   url.URL
		Pointer *url.URL
		Zero    url.URL `json:",omitzero"`
	}
	for want, check := range map[string]func(string){
		`U`:                              func(want string) { checkResult(t, u, want) },
		`{"Value":U,"Pointer":null}`:     func(want string) { checkResult(t, links{Value: *u}, want) },
		`{"a":[U,""]}`:                   func(want string) { checkResult(t, map[string][]url.URL{"a": {*u, {}}}, want) },
		`{"a":U}`:                        func(want string) { checkResult(t, map[string]url.URL{"a": *u}, want) },
		`[U,U,{"Value":"","Pointer":U}]`: func(want string) { checkResult(t, []any{u, *u, links{Pointer: u}}, want) },
	} {
		check(strings.ReplaceAll(want, "U", `"`+text+`"`))
	}
	assert.JSONEq(t, `{"type":["string","null"]}`, string(testkit.Returning("t", u, nil).Definition().OutputSchema))
}

func TestAnErrorDoesNotFailAResultThatEncodingJSONCanWrite(t *testing.T) {
	stamped := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "At", Type: reflect.TypeFor[time.Time](), Tag: `json:"at,format:unix"`}}))
	res := testkit.Send(testkit.Holding(t, testkit.Returning("t", []any{stamped.Interface(), io.EOF}, nil)), "")
	require.NoError(t, res.Err)
	assert.Contains(t, res.Text(), `{"at":"0001-01-01T00:00:00Z"}`)
}

func TestAResultThatHoldsItselfIsAnError(t *testing.T) {
	loop, pointer := map[string]any{"err": io.EOF}, new(any)
	loop["a"], loop["b"], *pointer = loop, loop, pointer
	for _, result := range []any{loop, []any{io.EOF, pointer}} {
		testkit.Failure(t, testkit.Send(testkit.Holding(t, testkit.Returning("t", result, nil)), "").Err, toolreg.ErrInvalidOutput)
	}
}

// oddities are where encoding/json and its successor differ by default.
type oddities struct {
	Numbers map[json.Number]json.Number
	Quoted  json.Number `json:",string"`
	Text    string      `json:",string"`
	Grades  []ripeness
	Empty   struct{ n int } `json:",omitempty"`
	Inline  map[string]int  `json:"in,inline"`
	When    time.Time
	Keys    map[slog.Level]netip.Addr
}

func TestTheRestOfAResultIsWrittenAsEncodingJSONWritesIt(t *testing.T) {
	type mixed struct {
		Report *report
		Any    any
		Odd    oddities
		Err    error `json:",omitempty"`
	}
	testkit.Property(t, func(rt *rapid.T) {
		result := mixed{
			Report: &report{List: rapid.SliceOf(rapid.String()).Draw(rt, "list"), Map: rapid.Make[map[int]*forecast]().Draw(rt, "map"), Quoted: rapid.Make[*int]().Draw(rt, "quoted")},
			Odd: oddities{
				Numbers: map[json.Number]json.Number{"2": "1e400", "1": "9007199254740993"}, Quoted: "5", Text: "a", Grades: []ripeness{1},
				Empty: struct{ n int }{1}, Inline: map[string]int{"a": 1}, Keys: map[slog.Level]netip.Addr{4: {}, 0: {}},
			},
			Any: []any{rapid.Float64().Draw(rt, "float"), "<\u2028>", []byte("a"), point{}, json.RawMessage(`{"a": 1}`)},
		}
		var want bytes.Buffer
		enc := json.NewEncoder(&want)
		enc.SetEscapeHTML(false)
		require.NoError(rt, enc.Encode(&result))
		open := strings.TrimSuffix(want.String(), "}\n")

		out, err := testkit.Returning("t", result, nil).Call(t.Context(), nil)
		require.NoError(rt, err)
		require.Equal(rt, open+"}", string(out.Structured))
		result.Err = io.EOF
		out, err = testkit.Returning("t", result, nil).Call(t.Context(), nil)
		require.NoError(rt, err)
		require.Equal(rt, open+`,"Err":"EOF"}`, string(out.Structured))
	})
}
