package test

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// The arguments and the result of the workloads.
type (
	smallArgs struct {
		City  string `json:"city" jsonschema:"minLength=1"`
		Days  int    `json:"days" jsonschema:"minimum=1,maximum=14"`
		Units string `json:"units" jsonschema:"enum=metric,enum=imperial"`
	}
	nestedArgs struct {
		Customer struct {
			Name    string `json:"name" jsonschema:"minLength=1,maxLength=80"`
			Address struct {
				Street  string `json:"street"`
				City    string `json:"city"`
				Country string `json:"country" jsonschema:"minLength=2,maxLength=2"`
			} `json:"address"`
		} `json:"customer"`
		Items []struct {
			SKU      string   `json:"sku" jsonschema:"pattern=^[A-Z]+-[0-9]+$"`
			Quantity int      `json:"quantity" jsonschema:"minimum=1"`
			Price    float64  `json:"price" jsonschema:"minimum=0"`
			Tags     []string `json:"tags"`
		} `json:"items" jsonschema:"minItems=1"`
		Priority string `json:"priority" jsonschema:"enum=low,enum=normal,enum=high"`
		Note     string `json:"note,omitzero"`
	}
	largeArgs struct {
		Path    string `json:"path" jsonschema:"minLength=1"`
		Content string `json:"content"`
	}
	status struct {
		Status string `json:"status"`
		Count  int    `json:"count"`
	}
)

// contenders returns a workload's call without any check, through a Func, and
// through a Raw, in a registry that has that many other tools.
func contenders[In any](b *testing.B, w testkit.Workload, others int) (baseline, typed, raw func()) {
	var result status
	require.NoError(b, json.Unmarshal(w.Result, &result))
	r := testkit.Holding(b, []any{
		manyTools(others),
		toolreg.Func("func", "", func(context.Context, In) (status, error) { return result, nil }),
		toolreg.Raw(toolreg.Definition{Name: "raw", InputSchema: w.Schema}, func(context.Context, json.RawMessage) (toolreg.Output, error) {
			return toolreg.Output{Structured: w.Result}, nil
		}),
	})
	require.JSONEq(b, string(w.Schema), string(testkit.DefinitionOf(b, r, "func").InputSchema))
	ctx, want, args := b.Context(), string(w.Result), []byte(w.Args)
	dispatch := func(name string) func() {
		return func() {
			if text := r.Dispatch(ctx, toolreg.Call{Name: name, Args: w.Args}).Text(); text != want {
				b.Error(text)
			}
		}
	}
	return func() {
		var in In
		if err := json.Unmarshal(args, &in); err != nil || string(testkit.Must(json.Marshal(result))) != want {
			b.Error(err)
		}
	}, dispatch("func"), dispatch("raw")
}

func BenchmarkDispatch(b *testing.B) {
	for i, build := range []func(*testing.B, testkit.Workload, int) (baseline, typed, raw func()){
		contenders[smallArgs], contenders[nestedArgs], contenders[largeArgs],
	} {
		w := testkit.Workloads(b)[i]
		baseline, typed, raw := build(b, w, 0)
		b.Run(w.ID+"/func÷baseline", func(b *testing.B) { compare(b, baseline, typed) })
		b.Run(w.ID+"/raw÷func", func(b *testing.B) { compare(b, typed, raw) })
		for name, call := range map[string]func(){"baseline": baseline, "func": typed, "raw": raw} {
			b.Run(w.ID+"/alone/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					call()
				}
			})
		}
	}
}

func BenchmarkAmong10000ToolsOver10(b *testing.B) {
	w := testkit.Workloads(b)[0]
	_, few, _ := contenders[smallArgs](b, w, 8)
	_, many, _ := contenders[smallArgs](b, w, 9998)
	compare(b, few, many)
}

// BenchmarkOneGoroutineOverTwo reports how many times as long the same calls
// take when one goroutine makes them all.
func BenchmarkOneGoroutineOverTwo(b *testing.B) {
	for i, build := range []func(*testing.B, testkit.Workload, int) (baseline, typed, raw func()){
		contenders[smallArgs], contenders[nestedArgs], contenders[largeArgs],
	} {
		w := testkit.Workloads(b)[i]
		_, call, _ := build(b, w, 0)
		calls := 2 * (1 << 22 / (len(w.Args) + 400))
		by := func(goroutines int) func() {
			return func() {
				var wg sync.WaitGroup
				for range goroutines {
					wg.Go(func() {
						for range calls / goroutines {
							call()
						}
					})
				}
				wg.Wait()
			}
		}
		b.Run(w.ID, func(b *testing.B) { compare(b, by(2), by(1)) })
	}
}

func BenchmarkSanitizeOverReplacer(b *testing.B) {
	var pairs []string
	for _, token := range testkit.ControlTokens(b).Neutralise {
		pairs = append(pairs, token, "")
	}
	replacer := strings.NewReplacer(pairs...)
	for name, unit := range map[string]string{
		"prose":  "The crates on the north shelf were counted twice, and nobody could say why — or wanted to.\n",
		"source": "func shelf(crates []int) (int, error) {\n\tif len(crates) < 1 {\n\t\treturn 0, errTooFew\n\t}\n\treturn crates[0], nil\n}\n",
		"html":   `<tr class="row"><td><a href="/crates/7">Crate 7</a></td><td><span>north shelf</span></td></tr>` + "\n",
	} {
		text := strings.Repeat(unit, 1e6/len(unit))
		b.Run(name, func(b *testing.B) {
			compare(b, func() { replacer.Replace(text) }, func() { toolreg.SanitizeTokens.Apply(text) })
		})
	}
}

func BenchmarkRegisterCorpusOverCompile(b *testing.B) {
	corpus := testkit.MCPTools(b)
	docs := make([]any, len(corpus))
	for i, tool := range corpus {
		docs[i] = testkit.Exact(b, tool.InputSchema)
	}
	register := func() *toolreg.Registry {
		r := toolreg.New()
		for i, tool := range corpus {
			def := toolreg.Definition{Name: fmt.Sprint(tool.Name, i), Description: tool.Description, InputSchema: tool.InputSchema}
			r.MustRegister(toolreg.Raw(def, testkit.Echo("t", "").Call), toolreg.SkipInvalid(nil))
		}
		return r
	}
	compare(b, func() {
		for _, doc := range docs {
			c := jsonschema.NewCompiler()
			require.NoError(b, c.AddResource("mem:///s", doc))
			_, _ = c.Compile("mem:///s") // a few do not compile
		}
	}, func() { register() })

	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before, r := heap(), register()
	b.ReportMetric((heap()-before)/float64(r.Len()), "B-kept/tool")
	for name := range r.All() {
		testkit.SendTo(r, name, `{"a":1,}`)
	}
	b.ReportMetric((heap()-before)/float64(r.Len()), "B-kept/tool-after-repair")
	runtime.KeepAlive(r)
	runtime.KeepAlive([]any{corpus, docs})
}
