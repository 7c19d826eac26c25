package toolreg_test

import (
	"bytes"
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

const (
	onePerson = `{"tools":["pay"],"if":{"amount":{"exclusiveMinimum":50}},"then":"ask"}`
	twoPeople = `{"tools":["pay"],"if":{"amount":{"exclusiveMinimum":500}},"then":"ask","approvals":2}`
	pay900    = `{"order":"1","amount":900,"currency":"EUR"}`
	pay400    = `{"order":"1","amount":400,"currency":"EUR"}`
)

func TestTwoApprovalsAreThoseOfTwoNamedPeople(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := testkit.Holding(t, bankThat().tool(), ruled(onePerson, twoPeople))
		pausedAt := time.Now()
		res := pay(t.Context(), r, pay900)
		for _, who := range []string{"", "ann", "ann", " Ann ", ""} {
			time.Sleep(time.Hour)
			res.Pending.ApproveAs(who)
			res = resumeOne(t.Context(), r, res)
			require.Equal(t, "asks 2", fate(res), who)
			assert.Empty(t, res.AnsweredBy)
			assert.False(t, res.Pending.Held)
		}
		assert.Equal(t, []string{"ann"}, res.Pending.Approvers)
		assert.True(t, pausedAt.Equal(res.Pending.Since))

		res.Pending.Approvals = 1
		assert.Equal(t, "asks 2", fate(resumeOne(t.Context(), r, res)), "the number comes from the rules")
		assert.Equal(t, "ran", fate(resumeOne(t.Context(), testkit.Holding(t, bankThat().tool(), ruled(onePerson)), res)))

		res.Pending.ApproveAs("bob")
		assert.Equal(t, []string{"ann", "bob"}, reloaded(resumeOne(t.Context(), r, res))[0].AnsweredBy)
	})
}

func TestAnEditVoidsTheApprovalsSoFar(t *testing.T) {
	r := testkit.Holding(t, bankThat().tool(), ruled(onePerson, twoPeople))
	res := pay(t.Context(), r, pay900)
	res.Pending.ApproveAs("ann")
	res.Pending.Call.Args = `{"order":"2","amount":900,"currency":"EUR"}`
	assert.Empty(t, resumeOne(t.Context(), r, res).Pending.Approvers)

	res.Pending.ApproveAs("bob")
	res = resumeOne(t.Context(), r, res)
	require.Equal(t, "asks 2", fate(res))
	assert.Equal(t, []string{"bob"}, res.Pending.Approvers)

	res.Pending.Call.Args = pay400
	res.Pending.ApproveAs("cy")
	assert.Equal(t, []string{"cy"}, resumeOne(t.Context(), r, res).AnsweredBy)
}

func TestARuleThatHasComeToApplyAsksAnew(t *testing.T) {
	tool := bankThat().tool()
	res := pay(t.Context(), testkit.Holding(t, tool, ruled(onePerson)), pay400)
	res.Pending.ApproveAs("ann")

	stricter := testkit.Holding(t, tool, ruled(`{"tools":["pay"],"then":"ask","reason":"audit week"}`, onePerson))
	res = resumeOne(t.Context(), stricter, res)
	require.Equal(t, "asks 1", fate(res))
	assert.Contains(t, res.Pending.Reason, "audit week")
	assert.Empty(t, res.Pending.Approvers)
	res.Pending.ApproveAs("bob")
	assert.Equal(t, []string{"bob"}, resumeOne(t.Context(), stricter, res).AnsweredBy)
}

func TestTheAuditTrailNamesWhoseAnswerHeld(t *testing.T) {
	var log bytes.Buffer
	r := testkit.Holding(t, bankThat().tool(), ruled(onePerson), scopedMemory(), toolreg.WithObserver(toolreg.Log(slog.New(slog.NewJSONHandler(&log, nil)))))
	approved := pay(inTurn("a"), r, pay400)
	assert.NotContains(t, log.String(), "answered_by")
	tooLate := reloaded(approved)[0]
	approved.Pending.ApproveAs("ann")
	tooLate.Pending.DenyAs("bob", "no")
	for _, res := range []toolreg.Result{resumeOne(asTenant("acme"), r, approved), resumeOne(asTenant("acme"), r, tooLate), pay(inTurn("a"), r, pay400)} {
		assert.Equal(t, "receipt 1", res.Text())
		assert.Equal(t, []string{"ann"}, res.AnsweredBy)
	}

	denied := pay(inTurn("b"), r, pay400)
	denied.Pending.ApproveAs("ann")
	denied.Pending.DenyAs("cy", "no")
	assert.Equal(t, []string{"cy"}, resumeOne(asTenant("acme"), r, denied).AnsweredBy)
	assert.Contains(t, log.String(), `"answered_by":["ann"]`)
	assert.Contains(t, log.String(), `"answered_by":["cy"],"error":"denied"`)
}

func TestApprovalsSurviveLaterPauses(t *testing.T) {
	question := func(ctx context.Context) error { return errorOfInt(toolreg.Ask[int](ctx, "Which account?")) }
	r := testkit.Holding(t, bankThat(question, returns(toolreg.ErrPending)).tool(), ruled(twoPeople))
	res := pay(t.Context(), r, pay900)
	assert.False(t, res.Pending.HandedOn)
	res.Pending.ApproveAs("ann")
	res.Pending.ApproveAs("bob")

	res = resumeOne(t.Context(), r, res)
	require.Equal(t, "asks 0", fate(res))
	require.NoError(t, res.Pending.Provide(1))
	res = reloaded(resumeOne(t.Context(), r, res))[0]
	require.True(t, res.Pending.HandedOn)
	res.Pending.Complete(toolreg.Text("paid"), nil)
	assert.Equal(t, []string{"ann", "bob"}, resumeOne(t.Context(), r, res).AnsweredBy)
}

func TestAHeldCallThatLacksAnApprovalIsNotOnlyHeld(t *testing.T) {
	r := testkit.Holding(t, bankThat().tool(), ruled(onePerson, twoPeople))
	results := r.DispatchBatch(t.Context(), []toolreg.Call{{Name: "pay", Args: pay400}, {Name: "pay", Args: pay900}}, toolreg.ParallelReads)
	require.Equal(t, "asks 2", fate(results[1]))
	for _, who := range []string{"ann", "bob"} {
		results[1].Pending.ApproveAs(who)
		results = r.Resume(t.Context(), reloaded(results...))
		assert.Equal(t, who == "bob", results[1].Pending.Held)
	}
	results[0].Pending.Approve()
	assert.Equal(t, "receipt 2", r.Resume(t.Context(), results)[1].Text())
}

func TestAWrapperAsksForTheRulesOfItsTool(t *testing.T) {
	inner, _ := testkit.Holding(t, bankThat().tool(), ruled(twoPeople)).Get("pay")
	r := testkit.Holding(t, toolreg.Raw(inner.Definition(), inner.Call))
	assert.Equal(t, "ran", fate(pay(t.Context(), r, pay400)))
	res := pay(t.Context(), r, pay900)
	require.Equal(t, "asks 2", fate(res))
	res.Pending.ApproveAs("ann")
	res.Pending.ApproveAs("bob")
	assert.Equal(t, "receipt 2", resumeOne(t.Context(), r, res).Text())
}

func TestAStoredApprovalAndAStoredMemoryGoOn(t *testing.T) {
	const limit = `{"tools":["pay"],"after":["read"],"beyond":1,"then":"refuse"}`
	var l till
	registry := func(j *watchedJournal) *toolreg.Registry {
		return l.registry(ruled(twoPeople, limit), j.option(), toolreg.WithMaxRepeats(1))
	}
	ctx := toolreg.InConversation(asTenant("acme"), "ticket-7")
	synctest.Test(t, func(t *testing.T) {
		j := newJournal()
		calls := append(orders("read 1"), toolreg.Call{Name: "pay", Args: pay900})
		results := registry(j).DispatchBatch(toolreg.InTurn(ctx, "turn-1"), calls, toolreg.ParallelReads)
		results[1].Pending.ApproveAs("ann")
		records := map[string]string{}
		for key, record := range j.records.Range {
			records[key.(string)] = string(record.([]byte))
		}
		goldenText(t, "conversation-2.json", storedConversation{records, results})
	})

	for _, file := range []string{"conversation.json", "conversation-2.json"} {
		stored := readGolden[storedConversation](t, file)
		j := newJournal()
		for key, record := range stored.Records {
			j.put(t, key, []byte(record))
		}
		r := registry(j)
		assert.Equal(t, "repeated", fate(r.Dispatch(ctx, orders("read 1")[0])))
		stored.Results[1].Pending.ApproveAs("bob")
		assert.Equal(t, []string{"ann", "bob"}, r.Resume(ctx, stored.Results)[1].AnsweredBy)
		assert.Equal(t, "denied", fate(pay(ctx, r, pay400)))
	}
}

type storedConversation struct {
	Records map[string]string
	Results []toolreg.Result
}

func TestAnApprovalStandsWhenItsRuleNeedsAnotherNumber(t *testing.T) {
	tool := bankThat().tool()
	one := testkit.Holding(t, tool, ruled(`{"tools":["pay"],"then":"ask"}`))
	two := testkit.Holding(t, tool, ruled(`{"tools":["pay"],"then":"ask","approvals":2}`))

	lowered := pay(t.Context(), two, pay400)
	lowered.Pending.ApproveAs("ann")
	assert.Equal(t, []string{"ann"}, resumeOne(t.Context(), one, lowered).AnsweredBy)

	raised := pay(t.Context(), one, pay400)
	raised.Pending.ApproveAs("ann")
	raised = resumeOne(t.Context(), two, raised)
	require.Equal(t, "asks 2", fate(raised))
	raised.Pending.ApproveAs("bob")
	assert.Equal(t, []string{"ann", "bob"}, resumeOne(t.Context(), two, raised).AnsweredBy)
}
