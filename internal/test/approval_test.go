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

type removal struct {
	Path      string `json:"path"`
	Recursive bool   `json:"recursive" jsonschema:"default=true"`
	Tenant    string `json:"tenant,omitempty" jsonschema:"default=none"`
}

func removalTool() toolreg.Tool {
	return toolreg.Func("t", "", func(_ context.Context, r removal) (removal, error) { return r, nil })
}

var askingAll = toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"*"}})

func TestAPersonIsShownTheDefaultsOfEveryKindOfTool(t *testing.T) {
	const complete = `{"path":"data","recursive":true,"tenant":"none"}`
	var shown string
	approving := toolreg.WithMiddleware(toolreg.Approve(func(_ context.Context, inv toolreg.Invocation) error {
		shown = inv.Call.Args
		return nil
	}))
	for name, src := range map[string]any{
		"Func":      removalTool(),
		"a wrapper": wrapper{removalTool()},
		"Raw":       testkit.Echo("t", removalTool().Definition().InputSchema),
		"nested":    testkit.Holding(t, removalTool()),
		"MCP":       testkit.MCPRegistered(t, testkit.MCPExposing(t, testkit.Holding(t, removalTool()))),
	} {
		shown = ""
		require.NoError(t, testkit.Send(testkit.Holding(t, src, approving), `{"path":"data"}`).Err, name)
		assert.Equal(t, complete, shown, name)

		r := testkit.Holding(t, src, askingAll)
		res := throughJSON(t, testkit.Send(r, `{"path":"data"}`))
		assert.Equal(t, complete, res.Pending.Call.Args, name)
		res.Pending.Approve()
		res = r.Resume(t.Context(), []toolreg.Result{res})[0]
		assert.NoError(t, res.Err, name)
		assert.NotContains(t, res.Text(), "changed", name)
	}

	outer := toolreg.New().MustRegister(testkit.Holding(t, removalTool(), approving), injecting("tenant", "acme"))
	require.NoError(t, testkit.Send(outer, `{"path":"data"}`).Err)
	assert.Equal(t, `{"path":"data","recursive":true}`, shown, "the default of an injected property does not apply")
}

func TestACallThatIsOnlyHeldGetsNoDefaultsFromItsSchema(t *testing.T) {
	tools := []toolreg.Tool{testkit.Returning("first", "", nil), testkit.Echo("t", removalTool().Definition().InputSchema)}
	r := testkit.Holding(t, tools, toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"first"}}))
	results := r.DispatchBatch(t.Context(), []toolreg.Call{{Name: "first"}, {Name: "t", Args: `{"path": "data"}`}}, toolreg.ParallelReads)
	results[0].Pending.Approve()
	results[1].Pending.Approve()

	pausing := r.Subset(nil, toolreg.WithMiddleware(toolreg.Approve(func(context.Context, toolreg.Invocation) error { return toolreg.ErrPending })))
	again := pausing.Resume(t.Context(), results)[1].Pending
	require.NotNil(t, again, "the approval did not cover the defaults")
	assert.Contains(t, again.Call.Args, `"recursive":true`)

	assert.Equal(t, `{"path": "data"}`, echoed(t, r.Resume(t.Context(), results)[1]))
}

func TestACallThatWasApprovedWithItsSchemasDefaultsIsReplayed(t *testing.T) {
	for name, opts := range map[string][]toolreg.RegisterOption{"by its call key": nil, "by its business key": {toolreg.Once("path")}} {
		tool := testkit.Echo("t", removalTool().Definition().InputSchema)
		r := toolreg.New(askingAll, toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)).MustRegister(tool, opts...)
		deliver := func() []toolreg.Result {
			return r.DispatchBatch(toolreg.InTurn(t.Context(), "turn"), []toolreg.Call{{Name: "t", Args: `{"path":"data"}`}}, toolreg.ParallelReads)
		}
		results := deliver()
		results[0].Pending.Approve()
		require.NoError(t, r.Resume(t.Context(), results)[0].Err, name)
		again := deliver()[0]
		assert.NoError(t, again.Err, name)
		assert.True(t, again.Replayed, name)
	}
}

func TestTheModelIsToldWhatAPersonChanged(t *testing.T) {
	const notice = "\n(A person changed this call. This is the result of t with the arguments {\"cents\":400})"
	tool := toolreg.Raw(toolreg.Definition{Name: "t"}, func(ctx context.Context, args json.RawMessage) (toolreg.Output, error) {
		_, err := toolreg.Ask[bool](ctx, "Sure?")
		if err != nil {
			return toolreg.Output{}, err
		}
		return toolreg.Output{Structured: args}, nil
	})
	r := testkit.Holding(t, tool, askingAll, toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
	edited := func(args string) []toolreg.Result {
		results := throughJSON(t, []toolreg.Result{testkit.Send(r, `{"cents":900}`)})
		results[0].Pending.Call.Args = args
		results = throughJSON(t, results)
		results[0].Pending.Approve()
		results = throughJSON(t, r.Resume(t.Context(), results))
		require.NoError(t, results[0].Pending.Provide(true))
		return results
	}

	results := edited(`{"cents":400}`)
	for range 2 { // The second is a replay.
		res := r.Resume(t.Context(), results)[0]
		assert.Equal(t, `{"cents":400}`+notice, res.Text())
		assert.Equal(t, `{"cents":400}`, string(res.Structured))
	}
	assert.Equal(t, `{"cents": 900}`, r.Resume(t.Context(), edited(`{"cents": 900}`))[0].Text(), "another spelling is no change")

	results = edited(`{"cents":400}`)
	results[0].Pending.Complete(toolreg.Text("by hand"), nil)
	assert.Equal(t, "by hand"+notice, r.Resume(t.Context(), results)[0].Text())
}
