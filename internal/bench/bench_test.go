package main

import (
	"context"
	"encoding/json"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func eachWorkload(t *testing.T, test func(*testing.T, workload, []contender, *witness)) {
	workloads, err := loadWorkloads()
	require.NoError(t, err)
	require.Len(t, workloads, len(tools))
	for _, w := range workloads {
		t.Run(w.ID, func(t *testing.T) {
			var seen witness
			all, err := w.enter(w, &seen)
			require.NoError(t, err)
			test(t, w, all, &seen)
		})
	}
}

func asJSON(t *testing.T, v any) string {
	text, err := json.Marshal(v)
	require.NoError(t, err)
	return string(text)
}

func TestContendersDoTheSameWork(t *testing.T) {
	eachWorkload(t, func(t *testing.T, w workload, all []contender, seen *witness) {
		for _, c := range all {
			t.Run(c.name, func(t *testing.T) {
				call := c.bind(w.Args)
				for range 2 { // a call is timed many times over, so it must not use its input up
					seen.got = nil
					text, err := call(t.Context())
					require.NoError(t, err)
					assert.JSONEq(t, asJSON(t, w.Result), text)
					require.Len(t, seen.got, 1)
					assert.JSONEq(t, w.Args, asJSON(t, seen.got[0]))
				}
			})
		}
	})
}

func schemaOf[In any]() string { return string(funcTool[In]("tool", nil).Definition().InputSchema) }

func TestFuncHasTheWorkloadsSchema(t *testing.T) {
	derived := map[string]string{"small": schemaOf[forecastArgs](), "nested": schemaOf[orderArgs](), "large": schemaOf[writeArgs]()}
	eachWorkload(t, func(t *testing.T, w workload, _ []contender, _ *witness) {
		assert.JSONEq(t, string(w.Schema), derived[w.ID])
	})
}

// The baseline shows that each fault decodes, and santhosh that it breaks the schema.
func TestOnlyValidationRefusesTheFaults(t *testing.T) {
	eachWorkload(t, func(t *testing.T, w workload, all []contender, seen *witness) {
		refused := map[string]int{}
		for _, c := range all {
			refused[c.name] = refusals(t.Context(), w, c, seen)
		}
		n := len(w.faults)
		require.NotZero(t, n)
		assert.Equal(t, map[string]int{
			"baseline": 0, "fantasy": 0, "eino": 0,
			"santhosh + encoding/json": n, "toolreg Func": n, "toolreg Raw": n, "go-sdk": n, "mcp-go": n,
		}, refused)
	})
}

func TestWrongResultIsNotTimed(t *testing.T) {
	workloads, err := loadWorkloads()
	require.NoError(t, err)
	workloads[0].Result.Count++
	_, err = plan{rounds: 1, sample: time.Millisecond}.compare(t.Context(), workloads[0])
	assert.ErrorContains(t, err, "baseline: the result is")
}

func TestRatioIsTheMedianOfEachRoundsRatio(t *testing.T) {
	costs := medians([][]cost{
		{{nanos: 10}, {nanos: 20}},
		{{nanos: 20}, {nanos: 100}},
		{{nanos: 100}, {nanos: 200}},
	})
	assert.Equal(t, []cost{{nanos: 20, ratio: 1}, {nanos: 100, ratio: 2}}, costs)
}

var sink []byte

func TestSampleCountsPerCall(t *testing.T) {
	each, err := sample(t.Context(), func(context.Context) (string, error) {
		sink = make([]byte, 4096)
		return "", nil
	}, 10_000)
	require.NoError(t, err)
	assert.InEpsilon(t, len(sink), each.bytes, 0.01)
	assert.InEpsilon(t, 1, each.allocs, 0.05)
}

func TestRunPrintsARowForEachContenderAndCall(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, plan{rounds: 1, sample: time.Millisecond}))
	eachWorkload(t, func(t *testing.T, w workload, all []contender, _ *witness) {
		for _, c := range all {
			assert.Regexp(t, `(?m)^\| `+w.ID+` \(\d+ B\) \| `+regexp.QuoteMeta(c.name)+` \|( [\d.]+ \|){4} (yes|no) `, out.String())
		}
	})
	assert.Contains(t, out.String(), runtime.Version())
}

func TestOnlyPicksPathsByName(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, plan{rounds: 1, sample: time.Millisecond, only: "default"}))
	assert.Contains(t, out.String(), "tagged function")
	assert.NotContains(t, out.String(), "plain struct")
	assert.ErrorContains(t, run(&out, plan{rounds: 1, sample: time.Millisecond, only: "no such path"}), `no path has "no such path"`)
}
