package toolreg_test

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"io"
	"regexp"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// The golden files stand for users' databases. A number in a file's name is the
// version of the stored forms that wrote it.

func keyedShop(j toolreg.Journal, runs *atomic.Int32) *toolreg.Registry {
	outcomes := map[string]error{"failed": &toolreg.Error{Kind: toolreg.ErrUnavailable, Message: "down sk-4242", Err: io.EOF}, "job": pending}
	return toolreg.New(toolreg.WithJournal(j, tenantOf), toolreg.WithSecrets("sk-4242")).MustRegister(toolreg.Func("pay", "", func(_ context.Context, p struct {
		Order string `json:"order"`
		Lines any    `json:"lines,omitzero"`
	}) (toolreg.Output, error) {
		runs.Add(1)
		return toolreg.Output{Content: []toolreg.Part{{Text: "sk-4242"}}, Structured: []byte(`["sk-4242"]`), Meta: map[string]any{"k": 1}}, outcomes[p.Order]
	}, toolreg.Once("order")))
}

var keyedCalls = append(orders("pay failed", "pay job"), toolreg.Call{Name: "pay", Args: `{"order":"é\n","lines":[1.50,-1e2,{"b":null,"a":true}]}`})

// withoutTokens returns values as JSON, with what is random in them replaced.
func withoutTokens(values any) json.RawMessage {
	return regexp.MustCompile(`"(run|job)":"\w+"`).ReplaceAll(testkit.Must(json.Marshal(values)), []byte(`"$1":"0"`))
}

func TestTheJournalsKeysAndRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJournal()
		r := keyedShop(j, new(atomic.Int32))
		results := r.DispatchBatch(inTurn("turn-1"), keyedCalls, toolreg.Parallel)
		records := map[string]json.RawMessage{}
		for key, record := range j.records.Range {
			records[key.(string)] = record.([]byte)
		}
		goldenText(t, "journal-3.json", withoutTokens(records))

		for _, turn := range []string{"turn-1", "turn-2"} {
			results = append(results, r.Dispatch(inTurn(turn), keyedCalls[0]))
		}
		goldenText(t, "keyed-4.json", withoutTokens(results))
	})
}

func TestStoredRecordsStillGuardTheirWrites(t *testing.T) {
	for results, records := range map[string]string{"keyed.json": "journal.json", "keyed-3.json": "journal-3.json", "keyed-4.json": "journal-3.json"} {
		j := newJournal()
		for key, record := range readGolden[map[string]json.RawMessage](t, records) {
			j.put(t, key, record)
		}
		var runs atomic.Int32
		r := keyedShop(j, &runs)
		stored := readGolden[[]toolreg.Result](t, results)
		for turn, want := range map[string][]string{
			"turn-1": {"unavailable replayed doubt", "pending outcome", "ok replayed"},
			"turn-2": {"in_doubt doubt", "pending outcome", "ok replayed"},
		} {
			for i, res := range r.DispatchBatch(inTurn(turn), keyedCalls, toolreg.Parallel) {
				assert.Equal(t, want[i], verdictOf(res), turn)
				assert.Equal(t, stored[i].Key, res.Key)
			}
		}
		stored[1].Pending.Complete(toolreg.Text("paid"), nil)
		assert.Equal(t, "paid", r.Resume(asTenant("acme"), stored[:3])[1].Text())
		assert.Equal(t, "paid", r.Dispatch(inTurn("turn-3"), keyedCalls[1]).Text())
		assert.Zero(t, runs.Load())
	}
}

// A spelledID is read in either letter case, as a UUID is.
type spelledID [2]byte

func (id spelledID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

func (id *spelledID) UnmarshalText(text []byte) error {
	_, err := hex.Decode(id[:], text[:min(len(text), 4)])
	return err
}

type levelKey int

// asMember returns a context with the ids of an organisation, a team and a user.
func asMember(ids ...string) context.Context {
	ctx := context.Background()
	for level, id := range ids {
		ctx = context.WithValue(ctx, levelKey(level), id)
	}
	return ctx
}

// underLevels returns r under that many scopes from asMember.
func underLevels(r *toolreg.Registry, levels int) *toolreg.Registry {
	for level := range levels {
		r = r.Subset(nil, toolreg.WithJournal(nil, func(ctx context.Context) string { return ctx.Value(levelKey(level)).(string) }))
	}
	return r
}

// desk returns the registry that stored the golden file desk-2.json. Each handler
// returns the error that end gives for its order.
func desk(j toolreg.Journal, end func(order string) error) *toolreg.Registry {
	write := func(_ context.Context, p payment) (string, error) { return "paid " + p.Order, end(p.Order) }
	return toolreg.New(toolreg.WithJournal(j, nil), asking("approved")).MustRegister([]toolreg.Tool{
		toolreg.Func("pay", "", write),
		toolreg.Func("once", "", write, toolreg.Once("order")),
		toolreg.Func("approved", "", write, toolreg.Once("order")),
		toolreg.Func("spelled", "", func(context.Context, struct {
			Order spelledID `json:"order"`
		}) (string, error) {
			return "paid", end("spelled")
		}, toolreg.Once("order"), toolreg.TypeSchema[spelledID](`{"type":"string"}`)),
	})
}

// deliver sends one call, such as "pay 1", in the turn of that name.
func deliver(ctx context.Context, r *toolreg.Registry, turn, call string) toolreg.Result {
	return r.Dispatch(toolreg.InTurn(ctx, turn), orders(call)[0])
}

// A storedDesk is a journal's records, and the paused calls by their turns.
type storedDesk struct {
	Records map[string]string
	Paused  map[string]toolreg.Result
}

// openDesk returns the desk on its stored journal. Each handler now succeeds, and adds its order to runs.
func openDesk(t *testing.T, runs *[]string) (*toolreg.Registry, map[string]toolreg.Result) {
	stored := readGolden[storedDesk](t, "desk-2.json")
	j := newJournal()
	for key, record := range stored.Records {
		j.put(t, key, []byte(record))
	}
	return desk(j.Journal, func(order string) error {
		*runs = append(*runs, order)
		return nil
	}), stored.Paused
}

func TestEachKindOfLegacyRecordStillGuards(t *testing.T) {
	var runs []string
	r, _ := openDesk(t, &runs)
	for call, want := range map[string]string{
		"pay done": "ok replayed", "pay crashed": "in_doubt doubt", "pay failed": "tool_failed replayed",
		"pay doubted": "in_doubt replayed doubt", "pay refused": "denied replayed", "pay job": "pending outcome",
		"once done": "ok replayed", "once crashed": "in_doubt doubt", "once failed": "tool_failed replayed doubt",
		"once doubted": "in_doubt replayed doubt", "once refused": "denied replayed", "once job": "pending outcome",
	} {
		assert.Equal(t, want, verdictOf(deliver(t.Context(), r, call, call)), call)
	}
	for call, want := range map[string]string{
		"once done": "ok replayed", "once crashed": "in_doubt doubt", "once failed": "in_doubt doubt", "once job": "pending outcome", "spelled ABCD": "ok replayed",
	} {
		assert.Equal(t, want, verdictOf(deliver(t.Context(), r, "a new turn", call)), call)
	}

	scoped := underLevels(r, 3)
	member := asMember("1", "2", "1")
	assert.True(t, deliver(member, scoped, "scoped pay done", "pay done").Replayed)
	assert.True(t, deliver(member, scoped, "a new turn", "once done").Replayed)
	assert.NotNil(t, deliver(member, scoped, "a new turn", "once job").Pending)
	assert.Empty(t, runs)
}

func TestLegacyPausedCallsResumeOnce(t *testing.T) {
	var runs []string
	r, paused := openDesk(t, &runs)
	resume := func(ctx context.Context, r *toolreg.Registry, turn string, answer func(*toolreg.Pending)) toolreg.Result {
		results := reloaded(paused[turn])
		answer(results[0].Pending)
		return r.Resume(ctx, results)[0]
	}
	receipt := func(p *toolreg.Pending) { p.Complete(toolreg.Text("receipt"), nil) }
	callOff := func(p *toolreg.Pending) { p.Complete(toolreg.Output{}, toolreg.ErrDenied) }

	assert.Equal(t, "receipt", resume(t.Context(), r, "pay job", receipt).Text())
	assert.Equal(t, "receipt", deliver(t.Context(), r, "pay job", "pay job").Text())

	testkit.Failure(t, resume(t.Context(), r, "once job", callOff).Err, toolreg.ErrDenied)
	testkit.Failure(t, deliver(t.Context(), r, "once job", "once job").Err, toolreg.ErrDenied)
	assert.True(t, deliver(t.Context(), r, "a new turn", "once job").Ran)
	resume(t.Context(), r, "waiter", callOff)
	assert.True(t, deliver(t.Context(), r, "another turn", "once job").Replayed)

	scoped := underLevels(r, 3)
	member := asMember("1", "2", "1")
	assert.Equal(t, "receipt", resume(member, scoped, "scoped once job", receipt).Text())
	assert.Equal(t, "receipt", deliver(member, scoped, "a new turn", "once job").Text())
	for range 2 {
		assert.Equal(t, "paid 1", resume(member, scoped, "scoped approved 1", (*toolreg.Pending).Approve).Text())
	}
	assert.True(t, deliver(member, scoped, "scoped approved 1", "approved 1").Replayed)
	assert.Equal(t, []string{"job", "1"}, runs)
}

func TestLegacyRecordsAreListedAndSettled(t *testing.T) {
	var runs []string
	r, _ := openDesk(t, &runs)
	assert.Empty(t, testkit.Must(underLevels(r, 1).Unsettled(asMember("1"))), "they have no scope")

	open := testkit.Must(r.Unsettled(t.Context()))
	assert.Len(t, open, 12)
	for _, u := range open {
		assert.Equal(t, toolreg.Unsettled{Key: u.Key, HandedOn: u.HandedOn}, u)
		require.NoError(t, r.Settle(t.Context(), u.Key, toolreg.Text("settled"), nil))
	}
	assert.Empty(t, testkit.Must(r.Unsettled(t.Context())))
	for _, call := range []string{"pay crashed", "pay doubted", "pay job", "once crashed", "once failed", "once doubted", "once job"} {
		assert.Equal(t, "settled", deliver(t.Context(), r, call, call).Text(), call)
	}
	assert.Empty(t, runs)

	for _, call := range []string{"once crashed", "once failed"} {
		r, _ = openDesk(t, &runs)
		key := deliver(t.Context(), r, call, call).Key
		require.NoError(t, r.Settle(t.Context(), key, toolreg.Output{}, toolreg.ErrNoEffect))
		assert.True(t, deliver(t.Context(), r, "a new turn", call).Ran, call)
	}
}
