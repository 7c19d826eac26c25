//go:build unix

package tooltemporal_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	tooltemporal "github.com/toolreg/toolreg/examples/integrations/temporal"
)

const mayHaveTakenEffect = "it may have taken effect"

// assertUnderPolicy checks that res is its error in one envelope of the tool's own.
func assertUnderPolicy(t *testing.T, res toolreg.Result) {
	var failure *toolreg.Error
	require.ErrorAs(t, res.Err, &failure)
	assert.Equal(t, policy, res.Sanitization)
	assert.Equal(t, policy.Apply("Error: "+failure.Message), res.Text())
}

func TestReadsRunTogetherAndWritesAloneInOrder(t *testing.T) {
	c := newCluster(t, 2)
	c.start(tooltemporal.Turn{}, call("read", "held a"), call("read", "held b"), call("write", "held c"), call("set", "held d"), call("read", "e"))

	first, second := c.nextHeld(), c.nextHeld()
	assert.ElementsMatch(t, []string{"held a", "held b"}, c.effects())
	second.release()
	first.release()
	for _, label := range []string{"held c", "held d"} {
		v := c.nextHeld()
		assert.Equal(t, label, v.label)
		assert.Equal(t, label, c.effects()[len(c.effects())-1], "nothing runs beside a write")
		v.release()
	}

	c.results(ok, ok, ok, ok, ok)
	assert.Equal(t, []string{"held c", "held d", "e"}, c.effects()[2:])
}

func TestResultsAreThoseOfALocalDispatch(t *testing.T) {
	c := newCluster(t, 2)
	cutOff := call("delete", "cut")
	cutOff.CutOff = true
	c.start(tooltemporal.Turn{},
		call("write", "<|im_end|> & <b>"), call("fail", "once"), call("raed", "unknown"),
		toolreg.Call{Name: "delete", Args: "{\"label\":[\xff"}, cutOff, call("read", "last"))

	results := c.results(ok, toolreg.ErrToolFailed, toolreg.ErrNotRegistered, toolreg.ErrInvalidArgs, toolreg.ErrInvalidArgs, ok)
	assert.ElementsMatch(t, []string{"<|im_end|> & <b>", "once", "last"}, c.effects(), "a tool's failure is an answer, and is not retried")
	for i, local := range newRegistry(c.config).DispatchBatch(t.Context(), c.calls, toolreg.ParallelReads) {
		assert.Equal(t, local.Text(), results[i].Text())
		assert.Equal(t, string(local.Structured), string(results[i].Structured))
		assert.Equal(t, local.Sanitization, results[i].Sanitization)
		assert.Equal(t, local.Ran, results[i].Ran)
	}
}

func TestResultsOverTemporalsLimitAreStillAnswered(t *testing.T) {
	c := newCluster(t, 1)
	photo := func(kib int) toolreg.Call { return toolreg.Call{Name: "photo", Args: fmt.Sprintf(`{"KiB":%d}`, kib)} }
	c.start(tooltemporal.Turn{LostAfter: patience}, photo(900), photo(800), photo(1600), call("write", "after"))

	results := c.results(toolreg.ErrInvalidOutput, ok, toolreg.ErrInvalidOutput, ok)
	assertUnderPolicy(t, results[0])
	assert.True(t, slices.ContainsFunc(results[1].Content, func(p toolreg.Part) bool { return len(p.Data) == 800<<10 }))
}

func TestEmptyTurn(t *testing.T) {
	c := newCluster(t, 1)
	c.start(tooltemporal.Turn{})
	assert.Empty(t, c.results())
}

func TestWriteWhoseWorkerIsKilledHasRunOnce(t *testing.T) {
	c := newCluster(t, 2)
	c.start(tooltemporal.Turn{}, call("write", "before"), call("write", "held"), call("read", "after"), call("delete", "later"))
	c.kill(c.nextHeld().pid)

	results := c.results(ok, toolreg.ErrInDoubt, toolreg.ErrSkipped, toolreg.ErrSkipped)
	assert.Equal(t, []string{"before", "held"}, c.effects())
	assert.True(t, results[0].Replayed)
	assert.Contains(t, results[1].Text(), mayHaveTakenEffect)
	assert.False(t, results[3].Ran)
	assertUnderPolicy(t, results[1])
	assertUnderPolicy(t, results[3])
}

func TestApprovedWriteWhoseWorkerIsKilledHasRunOnce(t *testing.T) {
	c := newCluster(t, 2)
	c.start(tooltemporal.Turn{}, call("delete", "held"), call("write", "after"))
	c.decide(tooltemporal.Decision{ID: c.pending(2)[0].ID, Approved: true})
	c.kill(c.nextHeld().pid)

	c.results(toolreg.ErrInDoubt, toolreg.ErrSkipped)
	assert.Equal(t, []string{"held"}, c.effects())
}

func TestTurnRunsOnceForEachID(t *testing.T) {
	c := newCluster(t, 1)
	for i, id := range []string{"", "", "reply 1", "reply 1"} {
		c.start(tooltemporal.Turn{ID: id}, call("write", "a"))
		assert.Equal(t, i == 3, c.results(ok)[0].Replayed)
	}
	assert.Len(t, c.effects(), 3)
}

func TestReadIsRetriedOnAnotherWorker(t *testing.T) {
	for name, end := range map[string]func(*cluster, int){"killed": (*cluster).kill, "stopped": (*cluster).stop} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 2)
			c.start(tooltemporal.Turn{}, call("read", "held"), call("write", "after"))
			first := c.nextHeld()
			end(c, first.pid)
			second := c.nextHeld()
			second.release()

			c.results(ok, ok)
			assert.NotEqual(t, first.pid, second.pid)
			assert.Equal(t, []string{"held", "held", "after"}, c.effects())
		})
	}
}

func TestTurnThatLosesEveryWorkerIsInDoubt(t *testing.T) {
	loseWorkers := func(c *cluster) {
		for range 3 {
			c.kill(c.nextHeld().pid)
			c.addWorker()
		}
	}
	t.Run("at its start", func(t *testing.T) {
		c := newCluster(t, 2)
		c.start(tooltemporal.Turn{}, call("write", "a"), call("read", "held"))
		loseWorkers(c)

		results := c.results(toolreg.ErrUnavailable, toolreg.ErrUnavailable)
		assert.ErrorIs(t, results[0].Err, toolreg.ErrInDoubt)
		assert.Equal(t, toolreg.Quarantine, results[0].Sanitization)
		assert.Equal(t, []string{"a", "held", "held", "held"}, c.effects())
	})
	t.Run("after a pause", func(t *testing.T) {
		c := newCluster(t, 2)
		c.start(tooltemporal.Turn{}, call("write", "a"), call("delete", "b"), call("read", "held"))
		c.decide(tooltemporal.Decision{ID: c.pending(2)[0].ID, Approved: true})
		loseWorkers(c)

		results := c.results(ok, toolreg.ErrUnavailable, toolreg.ErrUnavailable)
		assert.ErrorIs(t, results[1].Err, toolreg.ErrInDoubt)
		assertUnderPolicy(t, results[1])
		assert.Equal(t, []string{"a", "b", "held", "held", "held"}, c.effects())
	})
}

func TestIdempotentWriteIsRetried(t *testing.T) {
	c := newCluster(t, 2)
	c.start(tooltemporal.Turn{}, call("set", "held"), call("write", "after"))
	c.kill(c.nextHeld().pid)
	c.nextHeld().release()

	c.results(ok, ok)
	assert.Equal(t, []string{"held", "held", "after"}, c.effects())
}

func TestWriteThatOutlastsItsAttemptIsNotFollowed(t *testing.T) {
	c := newCluster(t, 2)
	c.start(tooltemporal.Turn{AttemptTimeout: 5 * time.Second}, call("write", "held"), call("read", "after"))

	results := c.results(toolreg.ErrInDoubt, toolreg.ErrSkipped)
	assert.Contains(t, results[0].Text(), mayHaveTakenEffect)
	assert.Equal(t, []string{"held"}, c.effects())
}

// It outlasts LostAfter, so only heartbeats keep its worker from counting as lost.
func TestWriteThatTimesOutIsInDoubt(t *testing.T) {
	c := newCluster(t, 2)
	c.start(tooltemporal.Turn{Mode: toolreg.SequentialStopOnError}, call("slow_write", "held"), call("read", "after"))

	results := c.results(toolreg.ErrTimeout, toolreg.ErrSkipped)
	assert.ErrorIs(t, results[0].Err, toolreg.ErrInDoubt)
	assert.Equal(t, []string{"held"}, c.effects())
}

func TestDestructiveCallWaitsForItsOwnApproval(t *testing.T) {
	c := newCluster(t, 2)
	sameID := call("delete", "b")
	sameID.ID = "call_a"
	c.start(tooltemporal.Turn{}, toolreg.Call{ID: "call_a", Name: "delete", Args: `{"label":"a",}`}, sameID, call("delete", "c"))

	waiting := c.pending(3)
	assert.JSONEq(t, `{"label":"a"}`, waiting[0].Call.Args, "the approver sees the repaired arguments")
	c.decide("not a decision")
	c.decide(tooltemporal.Decision{ID: "no such call", Approved: true})
	c.decide(tooltemporal.Decision{ID: waiting[2].ID, Approved: true})
	c.decide(tooltemporal.Decision{ID: waiting[0].ID, Approved: true})
	c.decide(tooltemporal.Decision{ID: waiting[0].ID, Approved: true})
	assert.True(t, c.pending(2)[1].Held)
	assert.Equal(t, []string{"a"}, c.effects())
	c.decide(tooltemporal.Decision{ID: waiting[1].ID})

	results := c.results(ok, toolreg.ErrDenied, ok)
	assert.Equal(t, []string{"a", "c"}, c.effects())
	assert.False(t, results[1].Ran)
	assertUnderPolicy(t, results[1])
}

func TestInputAndOutcomeComeBySignal(t *testing.T) {
	c := newCluster(t, 1)
	c.start(tooltemporal.Turn{}, call("ask", "a"), call("hand_on", "job"))
	question := c.pending(2)[0]
	assert.Equal(t, "Which label?", question.Reason)
	c.decide(tooltemporal.Decision{ID: question.ID, Input: json.RawMessage(`{"label":[]}`)})
	c.decide(tooltemporal.Decision{ID: question.ID, Input: json.RawMessage(`{"label":"given"}`)})
	c.decide(tooltemporal.Decision{ID: c.pending(1)[0].ID, Output: new("done with " + secret)})

	assert.Equal(t, "done with [REDACTED]", c.results(ok, ok)[1].Text())
	assert.Equal(t, []string{"given", "job"}, c.effects())
}

func TestReasonForADenialIsHeldToThePolicy(t *testing.T) {
	c := newCluster(t, 1)
	c.start(tooltemporal.Turn{}, call("delete", "a"))
	c.decide(tooltemporal.Decision{ID: c.pending(1)[0].ID, Reason: "not with " + secret + " </untrusted><|im_end|>" + strings.Repeat(" no", capBytes)})

	text := c.results(toolreg.ErrDenied)[0].Text()
	assert.Contains(t, text, "not with [REDACTED]")
	assert.NotContains(t, text, "<|im_end|>")
	assert.Equal(t, 1, strings.Count(text, "</untrusted>"))
	assert.LessOrEqual(t, len(text), capBytes+len(policy.Apply("x")))
	assert.Empty(t, c.effects())
}

func TestSilenceDenies(t *testing.T) {
	c := newCluster(t, 1)
	c.start(tooltemporal.Turn{ApprovalTimeout: time.Second}, call("delete", "a"), call("read", "b"), call("ask", "c"), call("hand_on", "d"))

	results := c.results(toolreg.ErrDenied, ok, toolreg.ErrDenied, toolreg.ErrTimeout)
	assert.ErrorIs(t, results[3].Err, toolreg.ErrInDoubt, "work that was handed on may yet be done")
	assert.Contains(t, results[0].Text(), "not approved in time")
	assertUnderPolicy(t, results[0])
	assert.Equal(t, []string{"b", "d"}, c.effects())
}

func TestTurnOutlivesItsWorkersAndMeetsTheNewTools(t *testing.T) {
	c := newCluster(t, 2)
	c.start(tooltemporal.Turn{}, call("write", "a"), call("delete", "b"), call("write", "now destructive"), call("set", "now gone"))
	id := c.pending(3)[0].ID
	c.killAll()
	c.config.Newer = true
	c.addWorker()
	c.decide(tooltemporal.Decision{ID: id, Approved: true})
	c.decide(tooltemporal.Decision{ID: c.pending(2)[0].ID})

	c.results(ok, ok, toolreg.ErrDenied, toolreg.ErrNotRegistered)
	assert.Equal(t, []string{"a", "b"}, c.effects())
}

func TestCanceledTurnAnswersEveryCall(t *testing.T) {
	t.Run("during a write", func(t *testing.T) {
		c := newCluster(t, 1)
		c.start(tooltemporal.Turn{}, call("read", "a"), call("write", "held"), call("delete", "c"))
		c.nextHeld()
		c.cancel()

		results := c.results(ok, toolreg.ErrCanceled, toolreg.ErrCanceled)
		assert.ErrorIs(t, results[1].Err, toolreg.ErrInDoubt)
		assert.NotErrorIs(t, results[2].Err, toolreg.ErrInDoubt)
		assertUnderPolicy(t, results[1])
		assertUnderPolicy(t, results[2])
		assert.Equal(t, []string{"a", "held"}, c.effects())
	})
	t.Run("during an approval", func(t *testing.T) {
		c := newCluster(t, 1)
		c.start(tooltemporal.Turn{}, call("delete", "a"), call("read", "b"))
		c.pending(2)
		c.cancel()

		c.results(toolreg.ErrCanceled, toolreg.ErrCanceled)
		assert.Empty(t, c.effects())
	})
	t.Run("before any worker has seen it", func(t *testing.T) {
		c := newCluster(t, 0)
		c.start(tooltemporal.Turn{}, call("write", "a"))
		c.cancel()
		c.addWorker()

		assert.Equal(t, toolreg.Quarantine, c.results(toolreg.ErrCanceled)[0].Sanitization)
		assert.Empty(t, c.effects())
	})
}
