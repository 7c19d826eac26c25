package toolreg_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func resumeOne(ctx context.Context, r *toolreg.Registry, paused toolreg.Result) toolreg.Result {
	return r.Resume(ctx, reloaded(paused))[0]
}

// lostJob returns the pause of work that was handed on, and that an operator has found not done.
func lostJob(t *testing.T, r *toolreg.Registry) toolreg.Result {
	job := pay(inTurn("a"), r, order1)
	require.NoError(t, r.Settle(asTenant("acme"), job.Key, toolreg.Output{}, toolreg.ErrNoEffect))
	return job
}

func TestTheAnswerToALostJobGetsALaterOutcomeOnlyThroughMiddleware(t *testing.T) {
	mask := func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
		_, err := next(ctx)
		return toolreg.Text("masked"), err
	}
	r := testkit.Holding(t, bankThat(returns(toolreg.ErrPending)).tool(), scopedMemory(), toolreg.WithMiddleware(mask))
	job := lostJob(t, r)
	require.NoError(t, pay(inTurn("a"), r, order1).Err)

	job.Pending.Deny("expired")
	assert.Equal(t, "masked", resumeOne(asTenant("acme"), r, job).Text())
}

func TestTheAnswerToALostJobDoesNotEndTheNext(t *testing.T) {
	r := testkit.Holding(t, bankThat(returns(toolreg.ErrPending), returns(toolreg.ErrPending)).tool(), scopedMemory())
	first := lostJob(t, r)
	second := pay(inTurn("a"), r, order1)

	first.Pending.Complete(toolreg.Output{}, errors.New("nothing was paid"))
	assert.ErrorIs(t, resumeOne(asTenant("acme"), r, first).Err, toolreg.ErrPending)
	second.Pending.Complete(toolreg.Text("paid"), nil)
	assert.Equal(t, "paid", resumeOne(asTenant("acme"), r, second).Text())
}

func TestAnInvalidOutputIsADoubtThatCanBeSettled(t *testing.T) {
	r := testkit.Holding(t, bankThat(returns(toolreg.ErrInvalidOutput)).tool(once), scopedMemory())
	res := pay(inTurn("a"), r, order1)
	require.ErrorIs(t, res.Err, toolreg.ErrInDoubt)
	assert.Len(t, testkit.Must(r.Unsettled(asTenant("acme"))), 1)

	require.NoError(t, r.Settle(asTenant("acme"), res.Key, toolreg.Text("paid"), nil))
	assert.Equal(t, "paid", pay(inTurn("b"), r, order1).Text())
}

func TestAValueThatTheHostCannotGiveAtResumeIsNoDenial(t *testing.T) {
	var outage error
	amount := toolreg.Inject("amount", func(context.Context) (any, error) { return 5, outage })
	r := testkit.Holding(t, bankThat().tool(amount, toolreg.Once("order", "amount")), scopedMemory(), toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"pay"}}))
	paused := pay(inTurn("a"), r, order1)
	paused.Pending.Approve()

	outage = io.EOF
	res := resumeOne(asTenant("acme"), r, paused)
	assert.ErrorIs(t, res.Err, io.EOF)
	assert.NotErrorIs(t, res.Err, toolreg.ErrDenied)
	outage = nil
	assert.Equal(t, "receipt 1", resumeOne(asTenant("acme"), r, paused).Text())
}

func TestAnOutcomeIsNotRecordedWithoutItsInjectedKey(t *testing.T) {
	amount := toolreg.Inject("amount", func(context.Context) (any, error) { return nil, io.EOF })
	r := testkit.Holding(t, bankThat().tool(amount, toolreg.Once("order", "amount")), scopedMemory(), toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"pay"}}))
	paused := pay(inTurn("a"), r, order1)
	paused.Pending.Complete(toolreg.Text("paid by hand"), nil)
	assert.ErrorIs(t, resumeOne(asTenant("acme"), r, paused).Err, toolreg.ErrUnavailable)
}

func TestAResumeUnderAnotherScopeIsNotToldOfThatScopesWrite(t *testing.T) {
	r := testkit.Holding(t, bankThat().tool(once), scopedMemory(), toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"pay"}}))
	approved := func(tenant string) toolreg.Result {
		paused := pay(asTenant(tenant), r, order1)
		paused.Pending.Approve()
		return paused
	}
	require.NoError(t, resumeOne(asTenant("boss"), r, approved("boss")).Err)

	res := resumeOne(asTenant("boss"), r, approved("acme"))
	assert.Contains(t, res.Text(), "another scope")
	assert.False(t, res.Replayed)
}

func TestOnlyTheNameOfACredentialOrOfARequestLeavesACallUnbound(t *testing.T) {
	for name, binds := range map[string]bool{
		"secretary_id": true, "token_owner": true, "cookie_shop_id": true, "signature_user": true, "service_request_id": true,
		"accessToken": false, "api_key": false, "db_password": false, "request_id": false, "x_trace_id": false,
	} {
		tool := toolreg.Raw(toolreg.Definition{Name: "pay", InputSchema: []byte(`{"properties":{"` + name + `":{}}}`)}, func(context.Context, json.RawMessage) (toolreg.Output, error) {
			return toolreg.Text("paid"), nil
		})
		user := toolreg.Inject(name, func(ctx context.Context) (any, error) { return tenantOf(ctx), nil })
		r := toolreg.New(toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"pay"}})).MustRegister(tool, user)
		paused := pay(asTenant("alice"), r, "{}")
		paused.Pending.Approve()
		assert.Equal(t, binds, errors.Is(resumeOne(asTenant("boss"), r, paused).Err, toolreg.ErrDenied), name)
	}
}
