package toolreg_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

type panicsAsJSON struct{}

func (panicsAsJSON) MarshalJSON() ([]byte, error) { panic("no") }

func storedAndRead(t *testing.T, results []toolreg.Result) (read []toolreg.Result) {
	text, err := json.Marshal(map[string]any{"turn": results})
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &struct{ Turn *[]toolreg.Result }{&read}))
	return read
}

func TestATurnCanBeStoredWhateverItsToolsReturn(t *testing.T) {
	deep := json.RawMessage(strings.Repeat("[", 9999) + strings.Repeat("]", 9999))
	cycle := map[string]any{}
	cycle["self"] = cycle
	for name, odd := range map[string]any{
		"NaN": math.NaN(), "an infinity inside": []any{math.Inf(1)}, "a channel": make(chan int), "a cycle": cycle,
		"a panic": panicsAsJSON{}, "deep": deep, "too large to read": json.Number("1e999"),
	} {
		out := toolreg.Output{Structured: deep, Meta: map[string]any{"odd": odd, "mean": 2.5}}
		later := toolreg.Func("later", "", func(context.Context, struct{}) (string, error) { return "", toolreg.ErrPending })
		r := testkit.Holding(t, []toolreg.Tool{testkit.Returning("t", out, nil), later})
		results := r.DispatchBatch(t.Context(), testkit.CallsTo("t", "later"), toolreg.ParallelReads)
		assert.Len(t, results[0].Meta, 2, name)
		results[1].Pending.Complete(out, nil)

		for _, res := range r.Resume(t.Context(), storedAndRead(t, results)) {
			assert.NoError(t, res.Err, name)
			assert.True(t, string(deep) == string(res.Structured), name)
			assert.Equal(t, map[string]any{"mean": 2.5}, res.Meta, name)
		}
		assert.Contains(t, storedAndRead(t, results)[0].Notes, `left "odd" out of the stored Meta, since it cannot be written as JSON and read back`, name)
	}
}

func TestTheStoredFormOfADeepResult(t *testing.T) {
	golden(t, "results-deep.json", []toolreg.Result{{Output: toolreg.Output{Structured: []byte(strings.Repeat("[", 201) + strings.Repeat("]", 201))}}})
}

func TestMaxDataBytesBoundsAllThatIsNotText(t *testing.T) {
	large := "data:image/png;base64," + strings.Repeat("A", 100_000)
	link := toolreg.Part{URI: "https://shop.test/chart.png", Name: "chart"}
	manyFields := &toolreg.Error{Kind: toolreg.ErrInvalidArgs, Message: "wrong rows"}
	for i := range 2000 {
		manyFields.Fields = append(manyFields.Fields, toolreg.FieldError{Path: fmt.Sprint("/", i), Message: "no"})
	}
	for dropped, c := range map[string]struct {
		out toolreg.Output
		err error
	}{
		"the names and URIs of parts": {out: toolreg.Output{Content: []toolreg.Part{{URI: large}, {Text: "a", Name: large}, {Data: []byte{1}, MIME: large}}}},
		"Meta":                        {out: toolreg.Output{Meta: map[string]any{"widget": large}}},
		"the error's fields":          {err: manyFields},
	} {
		c.out.Content = append([]toolreg.Part{link}, c.out.Content...)
		c.out.Structured = []byte(`{"a":1}`)
		res := testkit.Send(testkit.Holding(t, testkit.Returning("t", c.out, c.err), toolreg.WithMaxDataBytes(1000), toolreg.WithMaxOutputBytes(1000)), `{}`)
		assert.Less(t, len(testkit.Must(json.Marshal(res))), 3000, dropped)
		assert.Contains(t, res.Notes[0], "dropped "+dropped)
		assert.Equal(t, link, res.Content[0], dropped)
		assert.JSONEq(t, `{"a":1}`, string(res.Structured), dropped)
	}
}

func TestMaxDataBytesCountsTheNotesOfMetaThatCannotBeStored(t *testing.T) {
	means := map[string]any{}
	for i := range 2000 {
		means[fmt.Sprint("mean ", i)] = math.NaN()
	}
	for _, meta := range []map[string]any{means, {strings.Repeat("k", 100_000): math.NaN()}} {
		res := testkit.Send(testkit.Holding(t, testkit.Returning("t", toolreg.Output{Meta: meta}, nil), toolreg.WithMaxDataBytes(1000)), `{}`)
		assert.Less(t, len(testkit.Must(json.Marshal(res))), 1000)
		assert.Contains(t, strings.Join(res.Notes, "\n"), "dropped Meta")
	}
}
