package test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// reportAgainst reports the median ratio of the times of work and floor, over interleaved rounds.
func reportAgainst(b *testing.B, times int, work, floor func()) {
	timed := func(f func()) float64 {
		began := time.Now()
		for range times {
			f()
		}
		return float64(time.Since(began))
	}
	var ratios []float64
	for b.Loop() {
		ratios = append(ratios, timed(work)/timed(floor))
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], "ratio")
}

// Against reading the reply, running the handlers and writing the messages with encoding/json.
func BenchmarkBindingRun(b *testing.B) {
	type query struct {
		City string `json:"city"`
		Days int    `json:"days"`
	}
	handler := func(_ context.Context, q query) (query, error) { return q, nil }
	binding := testkit.Holding(b, toolreg.Func("t", "", handler, toolreg.ReadOnly)).For(toolreg.OpenAIChat)
	calls := slices.Repeat([]providercheck.Call{{ID: "call_1", Name: "t", Args: `{"city":"Llanfairpwllgwyngyll, Wales","days":3}`}}, 4)
	whole, _ := providercheck.Reply(providercheck.Chat, providercheck.Turn{Calls: calls})
	reply := testkit.Must(json.Marshal(whole))

	type answer struct {
		Role    string `json:"role"`
		ID      string `json:"tool_call_id"`
		Content string `json:"content"`
	}
	reportAgainst(b, 50, func() { testkit.Must(binding.Run(b.Context(), reply, toolreg.ParallelReads)) }, func() {
		var read struct {
			Choices []struct {
				Message struct {
					ToolCalls []struct {
						ID       string
						Function struct{ Name, Arguments string }
					} `json:"tool_calls"`
				}
			}
		}
		_ = json.Unmarshal(reply, &read)
		for _, call := range read.Choices[0].Message.ToolCalls {
			var q query
			_ = json.Unmarshal([]byte(call.Function.Arguments), &q)
			out := testkit.Must(json.Marshal(testkit.Must(handler(b.Context(), q))))
			testkit.Must(json.Marshal(answer{"tool", call.ID, string(out)}))
		}
	})
}

// Against marshalling the same tools once.
func BenchmarkBindingOfASubset(b *testing.B) {
	type tool struct {
		Name, Description string
		Parameters        json.RawMessage
	}
	r := toolreg.New()
	var tools []tool
	for i, t := range testkit.MCPTools(b) {
		def := toolreg.Edit(func(d *toolreg.Definition) { d.Description = t.Description })
		if i%50 != 0 || len(tools) == 100 {
			continue
		}
		if _, err := r.Register(testkit.Echo(t.Name, t.InputSchema), def); err == nil {
			tools = append(tools, tool{t.Name, t.Description, t.InputSchema})
		}
	}
	for _, f := range []wireFormat{chatFormat, anthropicStrictFormat, geminiFormat} {
		b.Run(f.name, func(b *testing.B) {
			reportAgainst(b, 10, func() { r.Subset(nil).For(f.Format).Tools() }, func() { testkit.Must(json.Marshal(tools)) })
		})
	}
}

// Ten times the input against the input, where linear is 10.
func BenchmarkBindingGrowth(b *testing.B) {
	args := func(n int) string { return `{"s":"` + strings.Repeat("é", n) + `"}` }
	for _, f := range []wireFormat{chatFormat, responsesFormat, anthropicFormat, bedrockFormat, interactionsFormat} {
		read := func(n int) func() {
			_, events := providercheck.Reply(f.api, providercheck.Turn{
				Calls: []providercheck.Call{{ID: "a", Name: "t", Args: args(n)}}, Split: func(s string) []string { return strings.Split(s, "") },
			})
			stream := testkit.Must(json.Marshal(events))
			return func() { testkit.Must(f.read(stream)) }
		}
		b.Run(f.name, func(b *testing.B) { reportAgainst(b, 1, read(20_000), read(2000)) })
	}
	b.Run("PreviewArgs", func(b *testing.B) {
		preview := func(n int) func() {
			text := fmt.Sprintf(`{%s,"open":"%s`, numbered(n, `"k%d":[1,"a"]`), strings.Repeat("é", n))
			return func() { toolreg.PreviewArgs(text) }
		}
		reportAgainst(b, 1, preview(50_000), preview(5000))
	})
}
