package test

import (
	"bytes"
	"encoding/json"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// span is a duration that is written back as it is read.
type span struct {
	D time.Duration `json:"d"`
}

func (s span) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]string{"d": s.D.String()})
}

// everything has a field of each supported kind. Written back with encoding/json,
// it shows all that was decoded into it.
type everything struct {
	Small   int8                `json:"small"`
	Wide    uint32              `json:"wide" jsonschema:"minimum=3"`
	Big     *big.Int            `json:"big,omitzero"`
	ID      int64               `json:"id"`
	Quoted  *uint64             `json:"quoted,string,omitzero"`
	Real    float64             `json:"real"`
	Exact   json.Number         `json:"exact"`
	Text    *string             `json:"text,omitzero" jsonschema:"maxLength=5"`
	Grade   grade               `json:"grade"`
	When    time.Time           `json:"when"`
	Span    span                `json:"span"`
	Bytes   []byte              `json:"bytes"`
	Pair    [2]uint8            `json:"pair"`
	Raw     json.RawMessage     `json:"raw"`
	Any     any                 `json:"any"`
	ByLot   map[int64][]bool    `json:"by_lot"`
	Tree    *tree[int16]        `json:"tree,omitzero"`
	Nest    nest                `json:"nest"`
	More    []everything        `json:"more,omitzero"`
	Generic map[string]box[any] `json:"generic"`
	forecast
}

type box[T any] struct {
	Holds T `json:"holds"`
}

func TestWhatATypesSchemaAcceptsItsDecoderTakesWithoutLoss(t *testing.T) {
	r := testkit.Holding(t, testkit.Taking[everything](), toolreg.WithExactArgs())
	schema := testkit.DefinitionOf(t, r, "t").InputSchema
	valid, instances := testkit.Authority(t, schema), testkit.Instances(t, schema)
	testkit.Property(t, func(rt *rapid.T) {
		args := instances.Draw(rt, "args")
		require.NoError(rt, valid.Validate(testkit.Exact(t, args)), "the generator is wrong")
		res := testkit.Send(r, args)
		require.NoError(rt, res.Err)

		back, err := json.Marshal(res.Meta["in"])
		require.NoError(rt, err)
		back = bytes.ReplaceAll(back, []byte(`,"next":null`), nil) // an absent pointer
		require.Equal(rt, testkit.Values(t, args), testkit.Values(t, back))
	})
}

// report has the types on which encoding/json's output is easiest to get wrong.
type report struct {
	List    []string
	Map     map[int]*forecast
	Bytes   []byte
	Fixed   [2]byte
	Took    time.Duration
	When    *time.Time
	Point   point
	Number  json.Number
	Bounded int     `jsonschema:"minimum=1"`
	Quoted  *int    `json:",string"`
	Maybe   float32 `json:",omitempty"`
	Next    *report `json:"next"`
	Totals  map[string]big.Int
	Any     any
	*Sorting
}

func TestAResultSatisfiesItsOutputSchema(t *testing.T) {
	var draw func(*rapid.T) *report
	draw = func(rt *rapid.T) *report {
		if rapid.Bool().Draw(rt, "nil") {
			return nil
		}
		r := &report{Next: draw(rt)}
		if rapid.Bool().Draw(rt, "filled") {
			r.List, r.Bytes = rapid.SliceOf(rapid.String()).Draw(rt, "list"), rapid.SliceOf(rapid.Byte()).Draw(rt, "bytes")
			r.Map, r.Quoted = rapid.Make[map[int]*forecast]().Draw(rt, "map"), rapid.Make[*int]().Draw(rt, "quoted")
			r.Sorting, r.When, r.Maybe, r.Totals = rapid.Make[*Sorting]().Draw(rt, "sorting"), new(time.Unix(0, 0)), 1.5, map[string]big.Int{"a": {}}
		}
		return r
	}
	valid := testkit.Authority(t, testkit.Returning[*report]("t", nil, nil).Definition().OutputSchema)
	require.Error(t, valid.Validate(map[string]any{}), "the schema says something")
	testkit.Property(t, func(rt *rapid.T) {
		out := draw(rt)
		res, err := testkit.Returning("t", out, nil).Call(t.Context(), nil)
		require.NoError(rt, err)
		require.NoError(rt, valid.Validate(testkit.Exact(t, res.Structured)))
		std, err := json.Marshal(out)
		require.NoError(rt, err)
		require.Equal(rt, testkit.Exact(t, std), testkit.Exact(t, res.Structured))
	})
}
