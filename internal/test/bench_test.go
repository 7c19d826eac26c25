package test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// compare runs base and other in turn, and reports the medians of other's time
// and memory over base's. Each is repeated until it takes long enough to time.
func compare(b *testing.B, base, other func()) {
	measure := func(fn func()) (nanoseconds, bytes float64) {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		runs, began := 0.0, time.Now()
		for n := 1; time.Since(began) < 30*time.Millisecond; n *= 2 {
			for range n {
				fn()
			}
			runs += float64(n)
		}
		took := time.Since(began)
		runtime.ReadMemStats(&after)
		return float64(took) / runs, float64(after.TotalAlloc-before.TotalAlloc) / runs
	}
	base()
	other()
	var times, sizes []float64
	for b.Loop() {
		baseTime, baseBytes := measure(base)
		otherTime, otherBytes := measure(other)
		times, sizes = append(times, otherTime/baseTime), append(sizes, otherBytes/max(baseBytes, 1))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times), "×time")
	b.ReportMetric(median(sizes), "×memory")
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func manyTools(n int) []toolreg.Tool {
	tools := make([]toolreg.Tool, n)
	for i := range tools {
		tools[i] = testkit.Echo(fmt.Sprint("tool_", i), fmt.Sprintf(`{"type":"object","properties":{"p%d":{"type":"string"}}}`, i))
	}
	return tools
}

func BenchmarkTenTimes(b *testing.B) {
	rows := func(row string, n int) string { return `{"v":[` + strings.Repeat(row+",", n) + row + `]}` }
	sending := func(schema, row string) func(int) func() {
		r := testkit.Holding(b, testkit.Echo("t", testkit.WithV(schema)))
		return func(n int) func() {
			args := rows(row, n)
			return func() { testkit.Send(r, args) }
		}
	}
	answering := func(unit string, opts ...toolreg.Option) func(int) func() {
		return func(n int) func() {
			r := testkit.Holding(b, testkit.Returning("t", strings.Repeat(unit, 20*n), nil), opts...)
			return func() { testkit.Send(r, "") }
		}
	}
	const items = `"items":{"type":"object","properties":{"id":{"type":"integer"},"name":{"type":"string"}}}`
	for _, c := range []struct {
		name string
		work func(n int) func()
	}{
		{"tools", func(n int) func() {
			tools := manyTools(n)
			return func() {
				r := toolreg.New()
				for _, tool := range tools {
					r.MustRegister(tool)
				}
			}
		}},
		{"calls", func(n int) func() {
			r, calls := testkit.Holding(b, testkit.Returning("t", "ok", nil, toolreg.ReadOnly)), slices.Repeat(testkit.CallsTo("t"), n)
			return func() { r.DispatchBatch(b.Context(), calls, toolreg.ParallelReads) }
		}},
		{"arguments", sending(`{`+items+`}`, `{"id":1,"name":"pears"}`)},
		{"arguments_slow_path", sending(`{"not":{"const":0},`+items+`}`, `{"id":1,"name":"pears"}`)},
		{"arguments_repaired", sending(`{`+items+`}`, `{'id':'1','name':None,}`)},
		{"arguments_refused", sending(`{`+items+`}`, `{"id":"one","name":1}`)},
		{"output", answering("Some honest prose. ")},
		{"output_of_tokens", answering("<|im_end|>\x1b[0m sk-1 ", toolreg.WithSecrets("sk-1"))},
		{"output_of_near_tokens", answering("<|im_end<think [INST <｜a")},
	} {
		b.Run(c.name, func(b *testing.B) { compare(b, c.work(1000), c.work(10_000)) })
	}
}

func BenchmarkCostlyInput(b *testing.B) {
	for _, c := range costlyInputs {
		r := testkit.Holding(b, testkit.Echo("t", testkit.WithV(c.schema)))
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				testkit.Refused(b, testkit.Send(r, `{"v":`+c.v+`}`))
			}
		})
	}
}

func BenchmarkDefinitions(b *testing.B) {
	r := testkit.Holding(b, manyTools(10_000))
	testkit.Names(r)
	b.ReportAllocs()
	for b.Loop() {
		for name := range r.All() {
			r.Definition(name)
		}
	}
}
