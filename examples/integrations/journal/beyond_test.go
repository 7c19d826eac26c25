//go:build unix

package journal_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
)

const (
	chargeLimit = 5 // in a conversation
	rushCalls   = 4 // in a turn, which is under the limit, so that processes must share it
)

// A rush is a turn of charges that all start at once, under a rule with Beyond.
type rush struct {
	Conversation string
	Then         toolreg.Action
}

func (d *delivery) rush(ctx context.Context) []toolreg.Result {
	rule := toolreg.Rule{Tools: []string{"charge"}, Beyond: chargeLimit, Then: d.Rush.Then}
	registry := toolreg.New(toolreg.WithJournal(d.Journal, nil), toolreg.WithPermissions(toolreg.Permissions{Rules: []toolreg.Rule{rule}}))
	registry.MustRegister(toolreg.Func("charge", "", d.write))

	turn := fmt.Sprint(d.Rush.Conversation, "/", d.Turn)
	var calls []toolreg.Call
	for i := range rushCalls {
		id := fmt.Sprint(turn, "/", i)
		calls = append(calls, toolreg.Call{ID: id, Name: "charge", Args: fmt.Sprintf(`{"subject":%q}`, id)})
	}
	ctx = toolreg.InConversation(ctx, d.Rush.Conversation)
	return registry.DispatchBatch(toolreg.InTurn(ctx, turn), calls, toolreg.Parallel)
}

// Four processes deliver three turns of one conversation at once, so one turn comes twice.
func TestBeyondIsExactAcrossProcesses(t *testing.T) {
	const conversations = 5
	turnOfReplica := []int{0, 1, 2, 0}
	onEachDatabase(t, func(t *testing.T, create func() database) {
		config := replicaConfig{create(), filepath.Join(t.TempDir(), "ledger")}
		f := &fleet{t: t, ledger: config.Ledger}
		for range turnOfReplica {
			f.replicas = append(f.replicas, startReplica(t, config))
		}

		for action, stopped := range map[toolreg.Action]error{toolreg.RuleRefuse: toolreg.ErrDenied, toolreg.RuleAsk: toolreg.ErrPending} {
			for n := range conversations {
				r := &rush{Conversation: fmt.Sprint(action, "-", n), Then: action}
				before := len(f.effects())
				answers := make([][]toolreg.Result, len(f.replicas))
				var all sync.WaitGroup
				for i, turn := range turnOfReplica {
					all.Go(func() { answers[i] = f.replicas[i].take(job{Turn: turn, Rush: r}) })
				}
				all.Wait()

				effects := f.effects()
				require.Equal(t, chargeLimit, len(effects)-before, "the charges of %s", r.Conversation)
				results := slices.Concat(answers...)
				require.Len(t, results, len(f.replicas)*rushCalls)
				for _, res := range results {
					if receipts, ran := effects[res.CallID]; ran {
						assert.Equal(t, []string{res.Text()}, receipts, res.CallID)
					} else {
						assert.ErrorIs(t, res.Err, stopped, res.CallID)
					}
				}
			}
		}
	})
}
