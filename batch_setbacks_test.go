package toolreg_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// fileTools returns tools that fail if an argument holds "bad", and are denied if one holds "forbidden".
func fileTools() (tools []toolreg.Tool) {
	act := func(_ context.Context, args json.RawMessage) (toolreg.Output, error) {
		switch {
		case strings.Contains(string(args), "bad"):
			return toolreg.Output{}, errors.New("it failed")
		case strings.Contains(string(args), "forbidden"):
			return toolreg.Output{}, toolreg.ErrDenied
		default:
			return toolreg.Text("done"), nil
		}
	}
	for name, effect := range map[string]toolreg.Effect{"read": toolreg.ReadOnly, "copy": toolreg.Mutating, "delete": toolreg.Destructive} {
		schema := json.RawMessage(`{"properties":{"n":{"type":"integer"}}}`)
		tools = append(tools, toolreg.Raw(toolreg.Definition{Name: name, Effect: effect, InputSchema: schema}, act))
	}
	return tools
}

// runLines dispatches one call for each line, which is a name and its arguments.
func runLines(t *testing.T, r *toolreg.Registry, lines ...string) []toolreg.Result {
	var calls []toolreg.Call
	for _, line := range lines {
		name, args, _ := strings.Cut(line, " ")
		calls = append(calls, toolreg.Call{ID: line, Name: name, Args: args})
	}
	return r.DispatchBatch(t.Context(), calls, toolreg.ParallelReads)
}

func TestADeleteIsSkippedAfterAFailedWriteOnTheSameThing(t *testing.T) {
	r := testkit.Holding(t, fileTools())
	for first, skips := range map[string]bool{
		`copy {"from":"a.txt","to":"bad"}`:          true,
		`copy {"from":["./a.txt"],"to":"bad"}`:      true,
		`copy {"from":"[\"a.txt\"]","to":"bad"}`:    true,
		`copy {"from":"a.txt","n":"many"}`:          true,
		`copy {'from': 'a.txt', 'to': backup}`:      true,
		`move {"from":"a.txt"}`:                     true,
		`copy {"from":"a.txt"}`:                     false,
		`copy {"path":"b.txt","to":"bad","why":""}`: false,
		`read {"from":"a.txt","to":"bad"}`:          false,
		`read {"from":"forbidden"}`:                 false,
	} {
		results := runLines(t, r, first, `copy {"from":"a.txt"}`, `delete {"path":"a.txt","why":""}`, `delete {"path":"c.txt"}`)
		assert.Equal(t, skips, errors.Is(results[2].Err, toolreg.ErrSkipped), first)
		assert.Equal(t, !skips, results[2].Ran, first)
		assert.NoError(t, errors.Join(results[1].Err, results[3].Err), first)
	}

	results := runLines(t, r, `copy {"from":"a","to":"bad"}`, `delete {"from":"a","to":"b"}`, `delete {"path":"b"}`)
	assert.Equal(t, `Error: this call was not run, because an earlier call, to "copy", had one of the same arguments and failed`, results[1].Text())
	testkit.Failure(t, results[2].Err, toolreg.ErrSkipped) // A skipped write has failed too.
}

func TestADeleteIsSkippedUnderAnotherNameForWhatFailed(t *testing.T) {
	r := testkit.Holding(t, fileTools())
	for _, c := range []struct {
		failed, deleted string
		skips           bool
	}{
		{`"from":"old/a.txt"`, `{"path":"old"}`, true},
		{`"from":"old/"`, `{"path":"./old/sub/a.txt"}`, true},
		{`"from":"C:\\old\\a.txt"`, `{"path":"C:\\old"}`, true},
		{`"order_id":7`, `{"ids":[6,7]}`, true},
		{`"orderId":"7"`, `{"id":7}`, true},
		{`"from":"é"`, `{"path":"\u00e9",}`, true},
		{`"from":"old/a.txt"`, `{"path":"old/b.txt"}`, false},
		{`"from":"older/a.txt"`, `{"path":"old"}`, false},
		{`"id":7,"paid":1`, `{"id":1,"limit":7}`, false},
	} {
		results := runLines(t, r, `copy {"to":"bad",`+c.failed+`}`, "delete "+c.deleted)
		assert.Equal(t, c.skips, errors.Is(results[1].Err, toolreg.ErrSkipped), c)
		assert.Equal(t, !c.skips, results[1].Ran, c)
	}
}

func TestAnApprovedDeleteIsSkippedOnceItsCopyHasFailed(t *testing.T) {
	r := testkit.Holding(t, fileTools(), asking("copy", "delete"))
	results := runLines(t, r, `copy {"from":"a","to":"bad"}`, `copy {"from":"b"}`, `delete {"path":"a"}`)
	results[0].Pending.Approve()
	results[2].Pending.Approve()
	results = r.Resume(t.Context(), reloaded(results...))
	results[1].Pending.Approve()
	results = r.Resume(t.Context(), reloaded(results...))
	assert.Equal(t, []toolreg.Kind{toolreg.ErrToolFailed, "", toolreg.ErrSkipped}, testkit.Kinds(results))
}

func TestADeniedWriteStopsTheDeletesThatNoPersonApproves(t *testing.T) {
	results := runLines(t, testkit.Holding(t, fileTools()), `copy {"from":"forbidden"}`, `read {}`, `copy {}`, `delete {}`)
	assert.Equal(t, []toolreg.Kind{toolreg.ErrDenied, "", "", toolreg.ErrSkipped}, testkit.Kinds(results))
	assert.Contains(t, results[3].Text(), `an earlier call, to "copy", was denied`)

	r := testkit.Holding(t, fileTools(), asking("copy"))
	results = runLines(t, r, `copy {"from":"a"}`, `delete {"path":"b"}`, `delete {"path":"a"}`, `delete {"path":"c"}`)
	results[0].Pending.Deny("not there")
	results[2].Pending.Approve()
	results[3].Pending.Complete(toolreg.Text("by hand"), nil)
	assert.Equal(t, []toolreg.Kind{toolreg.ErrDenied, toolreg.ErrSkipped, "", ""}, testkit.Kinds(r.Resume(t.Context(), reloaded(results...))))

	r = testkit.Holding(t, fileTools(), asking("*"))
	results = runLines(t, r, `copy {"from":"a"}`, `delete {"path":"a"}`)
	results[0].Pending.Deny("not there")
	results = r.Resume(t.Context(), reloaded(results...))
	results[1].Pending.Approve() // It has gone on waiting for its own answer.
	assert.NoError(t, r.Resume(t.Context(), reloaded(results...))[1].Err)
}

func TestABackslashPathIsMatchedHoweverItIsEncoded(t *testing.T) {
	r := testkit.Holding(t, fileTools())
	quote := func(text string) string { return string(testkit.Must(json.Marshal(text))) }
	const copied = `{"from":"C:\\new\\table.txt","to":"bad"}`
	for _, args := range []string{
		quote(copied),
		quote(quote(copied)),
		quote(" " + copied),
		`{"arguments":` + quote(copied) + `}`,
		quote(`{"from":` + quote(`["C:\\new\\table.txt"]`) + `,"to":"bad"}`),
		quote(`{"from":"C:\new\table.txt","to":"bad"}`),
		quote(`{'from': 'C:\\new\\table.txt', 'to': 'bad'}`),
		quote(`{"note":"` + strings.Repeat("x", 20<<10) + `",` + copied[1:]),
	} {
		for deleted, skips := range map[string]bool{
			`{"path":"C:\\new\\table.txt"}`:        true,
			quote(`{"path":"C:\\new\\table.txt"}`): true,
			`{"path":"C:/new/table.txt"}`:          true,
			`{"path":"C:\\new\\"}`:                 true,
			`{"path":"C:\\new\\other.txt"}`:        false,
		} {
			results := runLines(t, r, "copy "+args, "delete "+deleted)
			assert.Equal(t, skips, errors.Is(results[1].Err, toolreg.ErrSkipped), "%.80s, then %s", args, deleted)
		}
	}
}
