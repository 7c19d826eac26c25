package toolreg_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

type sizeArgs struct {
	Size int `json:"size"`
}

// sized returns a tool that gives as many bytes as it is asked for, or as OutputLimit allows if that is zero.
func sized(name string, opts ...toolreg.ToolOption) toolreg.Tool {
	return toolreg.Func(name, "", func(ctx context.Context, in sizeArgs) (string, error) {
		if in.Size == 0 {
			in.Size = toolreg.OutputLimit(ctx)
		}
		return strings.Repeat("x", in.Size), nil
	}, opts...)
}

func callsFor(sizes ...int) (calls []toolreg.Call) {
	for _, size := range sizes {
		calls = append(calls, toolreg.Call{Name: "t", Args: fmt.Sprintf(`{"size":%d}`, size)})
	}
	return calls
}

func totalText(results []toolreg.Result) (total int) {
	for _, res := range results {
		total += len(res.Text())
	}
	return total
}

func TestABatchSharesItsBytes(t *testing.T) {
	const limit = 8000
	testkit.Property(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 900, 3000, 7000, 20_000}), 1, 8).Draw(t, "sizes")
		policy := rapid.SampledFrom([]toolreg.Sanitization{toolreg.SanitizeTokens, toolreg.Quarantine}).Draw(t, "policy")
		r := toolreg.New(toolreg.WithMaxBatchBytes(limit)).MustRegister(sized("t", policy, toolreg.ReadOnly))
		if rapid.Bool().Draw(t, "isNested") {
			r = toolreg.New(toolreg.WithPaging()).MustRegister(r)
		}
		results := r.DispatchBatch(t.Context(), callsFor(sizes...), toolreg.ParallelReads)
		require.LessOrEqual(t, totalText(results), limit)
		for i, res := range results {
			isCut := strings.Contains(res.Text(), "bytes cut")
			require.False(t, isCut && sizes[i] <= 900, "a small result was cut")
			require.True(t, !isCut || totalText(results) > limit-100, "room was left unused")
			require.Equal(t, isCut, len(res.Notes) == 1, res.Notes)
			require.Equal(t, policy == toolreg.Quarantine, strings.Count(res.Text(), "quarantine>") == 2)
		}
	})
}

func TestAResultThatABatchCutsIsKeptOnce(t *testing.T) {
	spills := 0
	spill := toolreg.WithSpill(func(_ context.Context, _ toolreg.Call, full string) (string, error) {
		spills++
		return fmt.Sprint(len(full), ".txt"), nil
	})
	r := testkit.Holding(t, sized("t"), toolreg.WithPaging(), toolreg.WithMaxOutputBytes(3000), toolreg.WithMaxBatchBytes(4000), spill)
	results := r.DispatchBatch(t.Context(), callsFor(2500, 9000), toolreg.ParallelReads)
	assert.Equal(t, 2, spills)

	var reads []toolreg.Call
	for i, size := range []int{2500, 9000} {
		assert.Contains(t, results[i].Text(), fmt.Sprint(size, ".txt"))
		ref := testkit.RefIn(t, results[i].Text())
		assert.Len(t, rebuilt(t.Context(), t, r, ref), size+len(`""`))
		reads = append(reads, toolreg.Call{Name: "read_result", Args: testkit.ReadArgs(ref, "", 0)})
	}
	pages := r.DispatchBatch(t.Context(), reads, toolreg.ParallelReads)
	assert.LessOrEqual(t, totalText(pages), 4000)
	for _, res := range pages {
		assert.NotContains(t, res.Text(), "cut")
		assert.Greater(t, *testkit.PageIn(t, res.Text()).NextOffset, 1900)
	}
}

func TestAPausedBatchLeavesRoomForTheCallsThatWait(t *testing.T) {
	r := testkit.Holding(t, []toolreg.Tool{sized("t"), sized("ask")},
		toolreg.WithMaxBatchBytes(3000), toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"ask"}}))
	calls := callsFor(9000, 5, 9000)
	calls[1].Name = "ask"
	var results []toolreg.Result
	require.NoError(t, json.Unmarshal(testkit.Must(json.Marshal(r.DispatchBatch(t.Context(), calls, toolreg.ParallelReads))), &results))
	results[1].Pending.Call.Args = `{"size":0}`
	results[1].Pending.Approve()

	results = r.Resume(t.Context(), results)
	assert.InDelta(t, 2990, totalText(results), 10)
	assert.NotContains(t, results[1].Text(), "cut", "OutputLimit allows for the notice of the edit")
	assert.Contains(t, results[1].Text(), "A person changed")
}

func TestOutputLimit(t *testing.T) {
	assert.Zero(t, toolreg.OutputLimit(t.Context()))
	assert.Empty(t, testkit.Must(sized("t", toolreg.Use(nil)).Call(t.Context(), []byte(`{"size":0}`))).Text())
	for limit, want := range map[int]int{0: 0, 500: 500} {
		assert.Len(t, testkit.Send(testkit.Holding(t, sized("t"), toolreg.WithMaxOutputBytes(limit)), `{"size":0}`).Text(), want)
	}
}
