package test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// underRules returns the way into a registry with rules, and the numbers of the jobs that have run.
func (c cell) underRules(rules string, opts ...toolreg.Option) (wayIn, *[]int64) {
	var p toolreg.Permissions
	require.NoError(c, json.Unmarshal([]byte(`{"rules":[`+rules+`]}`), &p))
	ran := new([]int64)
	do := func(_ context.Context, j job) (string, error) {
		*ran = append(*ran, j.N)
		return "done", nil
	}
	return c.open(do, append(opts, toolreg.WithPermissions(p), toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))...), ran
}

func TestPromiseARuleHoldsOnEveryWayIn(t *testing.T) {
	holdEverywhere(t, func(c cell) {
		way, ran := c.underRules(`
			{"tools":["t"],"if":{"n":{"exclusiveMinimum":50}},"then":"refuse","reason":"too large"},
			{"tools":["t"],"beyond":2,"then":"refuse","reason":"too many"}`)
		ctx := toolreg.InConversation(c.Context(), "talk")
		for _, step := range [][2]string{{`{"n":"51"}`, "too large"}, {`{"n":50}`, "done"}, {`{"n":1}`, "done"}, {`{"n":2}`, "too many"}} {
			assert.Contains(c, way.send(ctx, jobs(step[0])...)[0], step[1])
		}
		assert.Equal(c, []int64{50, 1}, *ran)
	})
}

func TestPromiseRepeatsAreStoppedOnEveryWayIn(t *testing.T) {
	holdEverywhere(t, func(c cell) {
		way, ran := c.underRules("", toolreg.WithMaxRepeats(2))
		ctx := toolreg.InConversation(c.Context(), "talk")
		for _, want := range []string{"done", "done", "the same result 2 times running"} {
			assert.Contains(c, way.send(ctx, jobs(`{"n":1}`)...)[0], want)
		}
		assert.Len(c, *ran, 2)
	})
}

func TestPromiseARuleHoldsAfterAnApproversEdit(t *testing.T) {
	for name, kind := range toolKinds {
		t.Run(name, func(t *testing.T) {
			var p toolreg.Permissions
			require.NoError(t, json.Unmarshal([]byte(`{"ask":["t"],"rules":[
				{"tools":["t"],"if":{"n":{"minimum":5}},"then":"ask","approvals":2},
				{"tools":["t"],"if":{"n":{"minimum":9}},"then":"refuse"}]}`), &p))
			done := func(context.Context, job) (string, error) { return "done", nil }
			r := cell{T: t, kind: kind}.registry(done, toolreg.WithPermissions(p))
			for edit, want := range map[string]error{`{"n":4}`: nil, `{"n":"5"}`: toolreg.ErrPending, `{"n":9}`: toolreg.ErrDenied} {
				results := r.DispatchBatch(t.Context(), jobs(`{"n":1}`), toolreg.ParallelReads)
				results[0].Pending.Call.Args = edit
				results[0].Pending.ApproveAs("ann")
				assert.ErrorIs(t, r.Resume(t.Context(), throughJSON(t, results))[0].Err, want, edit)
			}
		})
	}
}

func TestPromiseARuleHoldsUnderAProvidersAlias(t *testing.T) {
	var p toolreg.Permissions
	require.NoError(t, json.Unmarshal([]byte(`{"rules":[
		{"tools":["shop.t"],"if":{"n":{"exclusiveMinimum":50}},"then":"refuse","reason":"too large"}]}`), &p))
	for name, kind := range toolKinds {
		t.Run(name, func(t *testing.T) {
			done := func(context.Context, job) (string, error) { return "done", nil }
			r := toolreg.New(toolreg.WithPermissions(p)).MustRegister(cell{T: t, kind: kind}.registry(done), toolreg.Prefix("shop."))
			binding := r.For(toolreg.OpenAIChat)
			var shown struct{ Function struct{ Name string } }
			require.NoError(t, json.Unmarshal(testkit.Must(json.Marshal(binding.Tools()[0])), &shown))
			alias := shown.Function.Name
			require.NotEqual(t, "shop.t", alias)

			texts := byBinding(t, binding).send(t.Context(), toolreg.Call{ID: "a", Name: alias, Args: `{"n":50}`}, toolreg.Call{ID: "b", Name: alias, Args: `{"n":51}`})
			assert.Equal(t, []string{"done", "Error: this call was denied: too large"}, texts)
		})
	}
}
