package toolreg_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// timeline returns a registry of tools that each take a second, and answer with
// the second in which they started.
func timeline(t *testing.T, opts ...toolreg.Option) *toolreg.Registry {
	began := time.Now()
	run := func(context.Context) (string, error) {
		defer time.Sleep(time.Second)
		return fmt.Sprint(time.Since(began).Seconds()), nil
	}
	return testkit.Holding(t, []any{
		testkit.Doing("read", run, toolreg.ReadOnly), testkit.Doing("write", run), testkit.Doing("delete", run, toolreg.Destructive),
		testkit.Returning("fail", "", errors.New("broke")),
	}, opts...)
}

// outcomes gives each result's text, or the kind of its error.
func outcomes(t *testing.T, calls []toolreg.Call, results []toolreg.Result) (all []string) {
	t.Helper()
	for i, kind := range testkit.Kinds(results) {
		assert.Equal(t, [2]string{calls[i].ID, calls[i].Name}, [2]string{results[i].CallID, results[i].Name})
		if all = append(all, string(kind)); kind == "" {
			all[i] = results[i].Text()
		}
	}
	return all
}

func TestEachModeOrdersItsCalls(t *testing.T) {
	calls := testkit.CallsTo("read", "read", "write", "delete", "fail", "read", "unknown", "read")
	for mode, want := range map[toolreg.BatchMode][]string{
		toolreg.ParallelReads:            {"0", "0", "1", "2", "tool_failed", "3", "not_registered", "3"},
		toolreg.Parallel:                 {"0", "0", "0", "destructive", "tool_failed", "0", "not_registered", "0"},
		toolreg.ParallelAllowDestructive: {"0", "0", "0", "0", "tool_failed", "0", "not_registered", "0"},
		toolreg.SequentialStopOnError:    {"0", "1", "2", "3", "tool_failed", "skipped", "skipped", "skipped"},
		toolreg.BatchMode(9):             slices.Repeat([]string{"skipped"}, 8),
	} {
		synctest.Test(t, func(t *testing.T) {
			r := timeline(t)
			assert.Equal(t, want, outcomes(t, calls, r.DispatchBatch(t.Context(), calls, mode)), mode.String())
			assert.Empty(t, r.DispatchBatch(t.Context(), nil, mode))
		})
	}
}

func TestABatchRunsNoMoreCallsTogetherThanItsLimit(t *testing.T) {
	calls := testkit.CallsTo(slices.Repeat([]string{"read"}, 40)...)
	for want, opts := range map[time.Duration][]toolreg.Option{
		3 * time.Second: nil, 20 * time.Second: {toolreg.WithMaxParallel(2)}, time.Second: {toolreg.WithMaxParallel(0)},
	} {
		for _, mode := range testkit.Modes[:3] {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				timeline(t, opts...).DispatchBatch(t.Context(), calls, mode)
				assert.Equal(t, want, time.Since(began))
			})
		}
	}
}

func TestTheDestructiveGate(t *testing.T) {
	r := testkit.Holding(t, testkit.Returning("delete", "gone", nil, toolreg.Destructive))
	alone := func(ctx context.Context) toolreg.Result {
		return r.DispatchBatch(ctx, testkit.CallsTo("delete"), toolreg.Parallel)[0]
	}
	res := alone(t.Context())
	testkit.Failure(t, res.Err, toolreg.ErrDestructive)
	assert.False(t, res.Ran)
	allowed := toolreg.AllowDestructive(t.Context())
	assert.Equal(t, "gone", alone(allowed).Text())
	assert.Equal(t, "gone", testkit.SendTo(r, "delete", "").Text(), "it is not permission")

	r.MustRegister(testkit.Doing("subagent", func(ctx context.Context) ([]toolreg.Kind, error) {
		return testkit.Kinds([]toolreg.Result{alone(ctx), alone(toolreg.AllowDestructive(ctx))}), nil
	}))
	assert.JSONEq(t, `["destructive",""]`, r.DispatchBatch(allowed, testkit.CallsTo("subagent"), toolreg.Parallel)[0].Text(), "handlers do not inherit it")
}

func TestOnlyAWriteThatIsStillRunningStopsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tools := []any{stubborn(t, "stuck write"), stubborn(t, "stuck read", toolreg.ReadOnly), sleeping("heedful write", time.Hour), testkit.Returning("next", "", nil)}
		plain := testkit.Holding(t, tools, toolreg.WithTimeout(time.Second))
		var wrapped []any
		for _, tool := range plain.Tools() {
			wrapped = append(wrapped, decorated{tool, func(*toolreg.Output) {}})
		}
		for _, r := range []*toolreg.Registry{plain, testkit.Holding(t, plain), testkit.Holding(t, wrapped)} {
			for first, want := range map[string]toolreg.Kind{"stuck write": toolreg.ErrSkipped, "stuck read": "", "heedful write": ""} {
				results := r.DispatchBatch(t.Context(), testkit.CallsTo(first, "next", "next"), toolreg.ParallelReads)
				assert.Equal(t, []toolreg.Kind{toolreg.ErrTimeout, want, want}, testkit.Kinds(results), first)
				assert.Equal(t, want == "", results[2].Ran, first)
			}
		}
	})
}

func TestTheCallersDeadlineAnswersEveryCallAtOnce(t *testing.T) {
	for _, mode := range testkit.Modes {
		synctest.Test(t, func(t *testing.T) {
			r := testkit.Holding(t, stubborn(t, "t"), toolreg.WithMaxParallel(1))
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			began := time.Now()
			results := r.DispatchBatch(ctx, testkit.CallsTo("t", "t", "t"), mode)
			assert.Equal(t, time.Second, time.Since(began))
			assert.Equal(t, slices.Repeat([]toolreg.Kind{toolreg.ErrTimeout}, 3), testkit.Kinds(results), mode.String())
			assert.Equal(t, [3]bool{true}, [3]bool{results[0].Ran, results[1].Ran, results[2].Ran})
		})
	}
}

func TestABatchSeesOneStateOfTheRegistry(t *testing.T) {
	r := testkit.Holding(t, testkit.Returning("old", "ok", nil))
	r.MustRegister(testkit.Doing("change", func(context.Context) (string, error) {
		r.Clear()
		r.MustRegister(testkit.Returning("new", "", nil)).SetOutputFloor(toolreg.Quarantine)
		return "ok", nil
	}))
	calls := testkit.CallsTo("change", "old", "new")
	assert.Equal(t, []string{"ok", "ok", "not_registered"}, outcomes(t, calls, r.DispatchBatch(t.Context(), calls, toolreg.ParallelReads)))
}

func TestAWriteThatAMiddlewareLeavesRunningStopsTheRest(t *testing.T) {
	for _, hopeful := range []toolreg.Middleware{
		func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
			_, _ = next(ctx)
			return toolreg.Text("pending"), nil
		},
		func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
			go next(ctx) //nolint:errcheck // the fault under test
			time.Sleep(time.Millisecond)
			return toolreg.Text("pending"), nil
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := testkit.Holding(t, stubborn(t, "t"), toolreg.WithTimeout(time.Second), toolreg.WithMiddleware(hopeful))
			for _, mode := range []toolreg.BatchMode{toolreg.ParallelReads, toolreg.SequentialStopOnError} {
				assert.Equal(t, []toolreg.Kind{"", toolreg.ErrSkipped}, testkit.Kinds(r.DispatchBatch(t.Context(), testkit.CallsTo("t", "t"), mode)))
			}
		})
	}
}
