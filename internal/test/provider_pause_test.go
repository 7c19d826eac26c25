package test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// pausedBy returns the results of a turn that must pause, as another process would read them.
func pausedBy(ctx context.Context, t *testing.T, b *toolreg.Binding, reply string) []toolreg.Result {
	messages, err := b.Run(ctx, reply, toolreg.ParallelReads)
	require.Nil(t, messages)
	require.ErrorIs(t, err, toolreg.ErrPending)
	paused, ok := errors.AsType[*toolreg.PausedError](err)
	require.True(t, ok)
	return throughJSON(t, paused.Results)
}

func TestAPausedTurnIsAnsweredUnderTheNamesThatTheModelUsed(t *testing.T) {
	tools := []toolreg.Tool{testkit.Returning("look", "seen", nil, toolreg.ReadOnly), testkit.Returning("bank.pay", "paid", nil)}
	r := testkit.Holding(t, tools, toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"bank.*"}}), toolreg.WithSearch(nil))
	calls := []toolreg.Call{
		{ID: "a", Name: "look", Args: `{}`}, {ID: "b", Name: "Bank_Pay", Args: `{}`},
		{ID: "c", Name: "call_tool", Args: `{"name":"bank.pay"}`}, {ID: "d", Name: "functions.look", Args: `{}`},
	}
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		results := pausedBy(t.Context(), t, r.For(f.Format), f.reply(calls...))
		results[1].Pending.Approve()
		results[2].Pending.Deny("once is enough")
		results = r.Resume(t.Context(), throughJSON(t, results))
		assert.Len(t, results[1].Notes, 1, "the repair of its name is noted once")

		answers := f.answers(t, r.For(f.Format).Messages(results), calls...)
		for i, want := range []string{"seen", "paid", "once is enough", "seen"} {
			assert.Contains(t, answers[i].Text, want)
		}
	})
}

func TestACallerComesBackOnItsOutput(t *testing.T) {
	var runs atomic.Int32
	r := testkit.Holding(t, testkit.Doing("pay", func(context.Context) (int32, error) { return runs.Add(1), nil }), toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
	asking := r.Subset(nil, toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"pay"}}))

	const program, direct = `"caller":{"type":"program","caller_id":"p1"}`, `"caller":{"type":"direct"}`
	reply := strings.NewReplacer(`"call_id":"a"`, `"call_id":"a",`+program, `"call_id":"b"`, `"call_id":"b",`+direct, `"call_id":"c"`, `"call_id":"c","caller":null`).
		Replace(responsesFormat.reply(testkit.CallsTo("pay", "unknown", "unknown")...))
	repeats := func(messages []json.RawMessage, output string) {
		t.Helper()
		require.Len(t, messages, 3)
		assert.Equal(t, `{"type":"function_call_output","call_id":"a","output":"`+output+`",`+program+`}`, string(messages[0]))
		assert.Contains(t, string(messages[1]), direct)
		assert.NotContains(t, string(messages[2]), "caller")
	}

	b, turn := r.For(toolreg.OpenAIResponses), toolreg.InTurn(t.Context(), "resp_1")
	repeats(testkit.Must(b.Run(turn, reply, toolreg.ParallelReads)), "1")

	calls := throughJSON(t, testkit.Must(b.Calls(reply)))
	assert.Equal(t, toolreg.Call{ID: "c", Name: "unknown"}, calls[2], "a call without one compares as any other")
	replayed := r.DispatchBatch(turn, calls, toolreg.ParallelReads)
	assert.True(t, replayed[0].Replayed)
	repeats(b.Messages(throughJSON(t, replayed)), "1")

	results := pausedBy(t.Context(), t, asking.For(toolreg.OpenAIResponses), reply)
	results[0].Pending.Approve()
	for range 2 { // the second is a replay
		repeats(b.Messages(asking.Resume(t.Context(), throughJSON(t, results))), "2")
	}
}

func TestNoFormatShowsAnInjectedProperty(t *testing.T) {
	r := toolreg.New(toolreg.WithExactArgs()).MustRegister(
		testkit.Echo("t", `{"properties":{"tenant":{"type":"string"},"a b":{"type":"integer"}},"required":["tenant"]}`),
		toolreg.Inject("tenant", func(context.Context) (any, error) { return "acme", nil }))
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		assert.NotContains(t, marshaled(t, r.For(f.Format).Tools())+marshaled(t, r.For(f.Format).Definitions()), "tenant")
		key := parseTree(t, f.offered(t, r)[0].Schema).Get("properties").Members[0].Name
		assert.JSONEq(t, `{"tenant":"acme","a b":1}`, echoed(t, f.call(t, r, `{"`+key+`":1}`)))
		testkit.Refused(t, f.call(t, r, `{"tenant":null}`))
	})
}
