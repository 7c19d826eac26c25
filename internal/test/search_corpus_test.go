package test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

type searchQuery struct {
	Query    string
	Relevant []string
}

func searchQueries(tb testing.TB, benchmark string) []searchQuery {
	tb.Helper()
	return testkit.Lines[searchQuery](tb, testkit.Corpus(tb, "search/"+benchmark+"-queries.jsonl"))
}

func searchedTool(name, description string, schema json.RawMessage) toolreg.Tool {
	return toolreg.Raw(toolreg.Definition{Name: name, Description: description, InputSchema: schema},
		func(context.Context, json.RawMessage) (toolreg.Output, error) { return toolreg.Output{}, nil })
}

// The measure is nDCG@10 with binary relevance.
func TestSearchQuality(t *testing.T) {
	testkit.Sweep(t)
	for benchmark, least := range map[string]float64{"metatool": 56, "bfcl": 80.5, "seal": 93} {
		t.Run(benchmark, func(t *testing.T) {
			r := toolreg.New()
			for _, tool := range testkit.Lines[struct {
				Name, Description string
				Schema            json.RawMessage
			}](t, testkit.Corpus(t, "search/"+benchmark+"-tools.jsonl")) {
				r.MustRegister(searchedTool(tool.Name, tool.Description, tool.Schema))
			}
			gain := func(rank int) float64 { return 1 / math.Log2(float64(rank+2)) }
			queries, score := searchQueries(t, benchmark), 0.0
			for _, q := range queries {
				var got, ideal float64
				for rank, def := range r.Search(t.Context(), q.Query, 10) {
					if slices.Contains(q.Relevant, def.Name) {
						got += gain(rank)
					}
				}
				for rank := range min(len(q.Relevant), 10) {
					ideal += gain(rank)
				}
				score += 100 * got / ideal / float64(len(queries))
			}
			t.Logf("nDCG@10: %.1f", score)
			assert.GreaterOrEqual(t, score, least)
		})
	}
}

// searchedMCPTools returns a registry of the published MCP tools, each several times over.
func searchedMCPTools(tb testing.TB, copies int) *toolreg.Registry {
	tb.Helper()
	one, r := toolreg.New(), toolreg.New()
	for _, tool := range testkit.MCPTools(tb) {
		_, err := one.Register(searchedTool(tool.Server+"_"+tool.Name, tool.Description, tool.InputSchema), toolreg.SkipInvalid(nil))
		require.NoError(tb, err)
	}
	for i := range copies {
		r.MustRegister(one, toolreg.Prefix(strings.Repeat(fmt.Sprint(i, "_"), min(i, 1))))
	}
	return r
}

func TestSearchFindsEachPublishedToolByName(t *testing.T) {
	testkit.Sweep(t)
	r := searchedMCPTools(t, 1)
	for _, name := range testkit.Share(testkit.Names(r)) {
		require.Equal(t, name, r.Search(t.Context(), name, 1)[0].Name)
	}
}

func BenchmarkSearch(b *testing.B) {
	long := searchQueries(b, "bfcl")
	short := []string{"create github issue", "send a slack message", "list files in a directory", "weather forecast", "run sql query"}
	ctx := b.Context()
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc) / 1e6
	}
	for _, copies := range []int{1, 10} {
		b.Run(fmt.Sprint(copies, "x"), func(b *testing.B) {
			r := searchedMCPTools(b, copies)
			b.Run("index", func(b *testing.B) {
				var kept float64
				for b.Loop() {
					b.StopTimer()
					unread := toolreg.New().MustRegister(r)
					before := heap()
					b.StartTimer()
					unread.Search(ctx, short[0], 5)
					b.StopTimer()
					kept = heap() - before
					runtime.KeepAlive(unread)
					b.StartTimer()
				}
				b.ReportMetric(kept, "MB-kept")
				b.ReportMetric(float64(r.Len()), "tools")
			})

			r.Search(ctx, short[0], 5)
			defs := r.Definitions()
			began := time.Now()
			testkit.Must(json.Marshal(defs))
			marshalling := time.Since(began)
			for _, step := range []struct {
				name string
				run  func(i int)
			}{
				{"keywords", func(i int) { r.Search(ctx, short[i%len(short)], 5) }},
				{"sentences", func(i int) { r.Search(ctx, long[i%len(long)].Query, 5) }},
				{"subset", func(int) { r.Subset(nil).Search(ctx, short[0], 5) }},
				{"add", func(i int) {
					r.MustRegister(searchedTool(fmt.Sprint("added_", i), "One more tool.", nil), toolreg.Overwrite()).Search(ctx, short[0], 5)
				}},
				{"suggest", func(int) { testkit.SendTo(r, "get_issue_list", "") }},
			} {
				b.Run(step.name, func(b *testing.B) {
					for i := 0; b.Loop(); i++ {
						step.run(i)
					}
					b.ReportMetric(100*float64(b.Elapsed())/float64(b.N)/float64(marshalling), "%-of-marshal")
				})
			}
		})
	}
}
