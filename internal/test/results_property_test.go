package test

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A plainResult has each kind and option that is written without encoding/json.
type plainResult struct {
	Text    string `json:"a <b>"`
	Small   int8   `json:",omitempty"`
	Count   uint64
	Real    float64 `json:"real,omitzero"`
	Short   float32 `json:"short,omitempty"`
	Flag    bool    `json:"flag,omitempty"`
	Skipped int     `json:"-"`
	Pair    [2]uint8
	None    [0]int `json:",omitempty"`
	Rows    []struct {
		Tags  []string `json:"tags,omitempty"`
		Cells []int    `json:"cells,omitzero"`
		Note  *string  `json:"note,omitempty"`
	}
	Inner struct{ Maybe **bool } `json:"inner,omitempty"`
}

func requireWrittenAsJSON(t require.TestingT, v plainResult) {
	var want bytes.Buffer
	enc := json.NewEncoder(&want)
	enc.SetEscapeHTML(false)
	wantErr := enc.Encode(v)
	res := testkit.Send(toolreg.New(toolreg.WithOutputFloor(toolreg.SanitizeNone)).MustRegister(testkit.Returning("t", v, nil, toolreg.SanitizeNone)), "")
	require.Equal(t, wantErr != nil, res.Err != nil)
	require.Equal(t, string(bytes.TrimSuffix(want.Bytes(), []byte("\n"))), string(res.Structured))
}

func TestAPlainResultIsWrittenAsEncodingJSONWritesIt(t *testing.T) {
	testkit.Property(t, func(rt *rapid.T) {
		v := rapid.Make[plainResult]().Draw(rt, "result")
		requireWrittenAsJSON(rt, v)
		v.Real, v.Short = rapid.Float64Range(-1e6, 1e6).Draw(rt, "real"), float32(rapid.Int().Draw(rt, "short"))/7
		requireWrittenAsJSON(rt, v)
	})
}

func FuzzPlainResult(f *testing.F) {
	for i, text := range []string{"", "\b\f\x00\x7f<&>\"\\é", "\u2028", "\xff", "\u2029", "😀"} {
		f.Add(text, []float64{math.Copysign(0, -1), 1e-5, 1, 0.1, 1, 1e20}[i])
		f.Add("", []float64{1e-6, 1e-7, 1e21, math.NaN(), math.Inf(1), 123456789.125}[i])
	}
	f.Fuzz(func(t *testing.T, text string, n float64) {
		requireWrittenAsJSON(t, plainResult{Text: text, Real: n, Short: float32(n)})
	})
}
