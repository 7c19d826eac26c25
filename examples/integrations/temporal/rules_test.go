//go:build unix

package tooltemporal_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	tooltemporal "github.com/toolreg/toolreg/examples/integrations/temporal"
)

// newClusterWithRule returns a cluster of two workers whose registries have the rule.
func newClusterWithRule(t *testing.T, rule toolreg.Rule) *cluster {
	c := newCluster(t, 0)
	c.config.Rules = []toolreg.Rule{rule}
	c.addWorker()
	c.addWorker()
	return c
}

func TestConversationCountsAcrossTurnsAndPauses(t *testing.T) {
	c := newClusterWithRule(t, toolreg.Rule{Tools: []string{"write", "delete"}, Beyond: 2, Then: toolreg.RuleRefuse})
	c.start(tooltemporal.Turn{Conversation: "ticket 1"}, call("write", "dispatched"), call("delete", "resumed"))
	c.decide(tooltemporal.Decision{ID: c.pending(1)[0].ID, Approved: true})
	c.results(ok, ok)

	c.start(tooltemporal.Turn{Conversation: "ticket 1"}, call("write", "one too many"))
	c.results(toolreg.ErrDenied)
	c.start(tooltemporal.Turn{Conversation: "ticket 2"}, call("write", "elsewhere"))
	c.results(ok)
	c.start(tooltemporal.Turn{}, call("write", "in no conversation"))
	c.results(toolreg.ErrUnavailable)
	assert.Equal(t, []string{"dispatched", "resumed", "elsewhere"}, c.effects())
}

func TestTwoPeopleApproveAndOneDenies(t *testing.T) {
	c := newClusterWithRule(t, toolreg.Rule{Tools: []string{"write"}, Then: toolreg.RuleAsk, Approvals: 2})
	c.start(tooltemporal.Turn{}, call("write", "a"), call("write", "b"))
	waiting := c.pending(2)
	assert.Equal(t, 2, waiting[0].Approvals)

	// Decisions are taken in order, so the last one shows when all have been.
	for _, name := range []string{"ann", "Ann", ""} {
		c.decide(tooltemporal.Decision{ID: waiting[0].ID, Approved: true, By: name})
	}
	c.decide(tooltemporal.Decision{ID: waiting[1].ID, Approved: true, By: "bob"})
	require.Eventually(t, func() bool { return len(c.pending(2)[1].Approvers) == 1 }, patience, 50*time.Millisecond)
	assert.Equal(t, []string{"ann"}, c.pending(2)[0].Approvers)
	assert.Empty(t, c.effects())

	c.decide(tooltemporal.Decision{ID: waiting[0].ID, Approved: true, By: "bob"})
	c.decide(tooltemporal.Decision{ID: waiting[1].ID, By: "cy"})
	results := c.results(ok, toolreg.ErrDenied)
	assert.Equal(t, []string{"ann", "bob"}, results[0].AnsweredBy)
	assert.Equal(t, []string{"cy"}, results[1].AnsweredBy)
	assert.Equal(t, []string{"a"}, c.effects())
}
