//go:build unix

package journal_test

import (
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
)

var (
	turns = flag.Int("turns", 40, "how many turns the killed replicas take")
	seed  = flag.Uint64("seed", 1, "the seed of the points at which they are killed")
	crews = flag.Int("crews", 10, "how many crews of three replicas take turns at once, since each waits out the leases of its dead")
)

// Three processes take each turn at the same moment, and one that is killed is
// replaced and takes it again, as a queue would have it.
func TestKilledReplicasRunNoWriteTwice(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, create func() database) {
		config := replicaConfig{create(), filepath.Join(t.TempDir(), "ledger")}
		f := &fleet{t: t, ledger: config.Ledger, answers: map[int][][]toolreg.Result{}, harmed: map[int]bool{}, kills: map[point]int{}}
		for range 3 * *crews {
			f.replicas = append(f.replicas, startReplica(t, config))
		}
		if config.Database.Driver == "pgx" {
			f.outage(*turns / 6 * 3) // That turn is in ParallelReads.
		}
		f.inCrews(f.race)
		require.False(t, t.Failed())
		f.audit()
		f.settle(config.Database)
	})
}

// inCrews calls take for each turn, with three replicas that have nothing else to do.
func (f *fleet) inCrews(take func(crew []*replica, turn int)) {
	var taken atomic.Int64
	var all sync.WaitGroup
	for crew := range slices.Chunk(f.replicas, 3) {
		all.Go(func() {
			for turn := int(taken.Add(1)) - 1; turn < *turns && !f.t.Failed(); turn = int(taken.Add(1)) - 1 {
				take(crew, turn)
			}
		})
	}
	all.Wait()
}

type fleet struct {
	t        *testing.T
	ledger   string
	replicas []*replica

	mu      sync.Mutex
	answers map[int][][]toolreg.Result // of each delivery that came to its end, by turn
	harmed  map[int]bool               // the turns that met a kill or the outage
	kills   map[point]int
}

func (f *fleet) race(crew []*replica, turn int) {
	points := []point{beforeIntent, afterIntent, inHandler, beforeOutcome, afterOutcome, beforeIntent, inHandler, beforeOutcome, anyMoment}
	var all sync.WaitGroup
	for i, r := range crew {
		random := rand.New(rand.NewPCG(*seed, uint64(turn*len(crew)+i)))
		all.Go(func() {
			for life := range 3 {
				j := job{Turn: turn, Quota: turn%4 < 2}
				if life < 2 && random.IntN(5) < 2 {
					j.KillAt, j.Passes = points[random.IntN(len(points))], random.Int32N(3)
					j.Delay = time.Duration(random.Int64N(int64(20 * time.Millisecond)))
				}
				if f.deliver(r, j) != nil {
					return
				}
			}
		})
	}
	all.Wait()
}

func (f *fleet) deliver(r *replica, j job) []toolreg.Result {
	results := r.take(j)
	f.mu.Lock()
	defer f.mu.Unlock()
	if results == nil {
		f.kills[j.KillAt]++
		f.harmed[j.Turn] = true
	} else {
		f.answers[j.Turn] = append(f.answers[j.Turn], results)
	}
	return results
}

// outage stops PostgreSQL while the first write of a turn is running, delivers the
// turn after it meanwhile, and starts the server again. The replicas live through it.
func (f *fleet) outage(turn int) {
	t, first := f.t, f.replicas[0]
	for _, r := range f.replicas[:3] {
		f.deliver(r, job{Turn: 0}) // A replica opens the journal at its first job.
	}
	require.Nil(t, first.take(job{Turn: turn, Hold: true}))
	server.Crash()
	defer func() {
		require.NoError(t, server.Restart())
		assert.ErrorIs(t, f.deliver(first, job{Turn: turn})[0].Err, toolreg.ErrInDoubt, "the intent has outlived the server")
	}()
	f.harmed[turn] = true
	before := f.effects()

	results := first.take(job{})
	require.Len(t, results, len(tools))
	assert.Equal(t, before[subject(turn, 0)], []string{results[0].Text()}, "the write that was made is reported")
	assert.Contains(t, strings.Join(results[0].Notes, "\n"), "could not be recorded")
	unrecorded := results[1:]
	for _, r := range f.replicas[:3] {
		unrecorded = append(unrecorded, r.take(job{Turn: turn + 1})...)
	}
	for _, res := range unrecorded {
		assert.ErrorIs(t, res.Err, toolreg.ErrUnavailable)
		assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt, "no replica can tell whether another has run it")
	}
	assert.Equal(t, before, f.effects(), "nothing runs without its intent")
}

// effects returns the receipts in the ledger, by subject.
func (f *fleet) effects() map[string][]string {
	text, err := os.ReadFile(f.ledger)
	require.NoError(f.t, err)
	receipts := map[string][]string{}
	for line := range strings.Lines(string(text)) {
		subject, receipt, _ := strings.Cut(strings.TrimSpace(line), " ")
		receipts[subject] = append(receipts[subject], receipt)
	}
	return receipts
}

// audit delivers each turn once more, alone, and holds every answer against the ledger.
func (f *fleet) audit() {
	t := f.t
	last := make([][]toolreg.Result, *turns)
	f.inCrews(func(crew []*replica, turn int) { last[turn] = f.deliver(crew[0], job{Turn: turn}) })
	effects := f.effects()
	for subject, receipts := range effects {
		assert.Len(t, receipts, 1, "the runs of %s", subject)
	}

	deliveries, endings := 0, map[string]int{}
	for turn := range last {
		deliveries += len(f.answers[turn])
		for _, results := range f.answers[turn] {
			doubted := false
			for i, res := range results {
				switch {
				case res.Err == nil:
					assert.Equal(t, effects[subject(turn, i)], []string{res.Text()}, "turn %d, call %d", turn, i)
				case errors.Is(res.Err, toolreg.ErrInDoubt):
					doubted = true
				default:
					assert.ErrorIs(t, res.Err, toolreg.ErrSkipped, "turn %d, call %d", turn, i)
					assert.True(t, doubted && mode(turn) != toolreg.Parallel, "turn %d skips call %d", turn, i)
					assert.Empty(t, effects[subject(turn, i)], "turn %d was told that call %d did not run", turn, i)
				}
			}
		}
		for i, res := range last[turn] {
			// A doubt that lasts needs a cause, in this turn or the one that shares its refund.
			assert.True(t, res.Err == nil || f.harmed[turn] || f.harmed[turn^1], "turn %d, call %d: %v", turn, i, res.Err)
			switch {
			case res.Err == nil:
				endings["result"]++
			case errors.Is(res.Err, toolreg.ErrSkipped):
				endings["skipped after one in doubt"]++
			case effects[subject(turn, i)] != nil:
				endings["in doubt, made"]++
			default:
				endings["in doubt, not made"]++
			}
		}
	}
	assert.NotEmpty(t, f.kills)
	t.Logf("%d turns, %d whole deliveries, %d writes made\nkills: %v\nhow the calls end: %v", *turns, deliveries, len(effects), f.kills, endings)
}

// settle does what an operator would: it holds each listed write against the ledger. Every
// turn must then come to its end, with each write made once.
func (f *fleet) settle(d database) {
	t := f.t
	_, j := d.open(t)
	registry := toolreg.New(toolreg.WithJournal(j, nil))
	listed, err := registry.Unsettled(t.Context())
	require.NoError(t, err)
	before := f.effects()
	for _, u := range listed {
		var outcome error = toolreg.ErrNoEffect
		if before[u.CallID] != nil {
			outcome = nil
		}
		require.NoError(t, registry.Settle(t.Context(), u.Key, toolreg.Text(strings.Join(before[u.CallID], "")), outcome))
	}

	last := make([][]toolreg.Result, *turns)
	f.inCrews(func(crew []*replica, turn int) { last[turn] = f.deliver(crew[0], job{Turn: turn}) })
	effects := f.effects()
	for turn, results := range last {
		for i, res := range results {
			assert.Equal(t, effects[subject(turn, i)], []string{res.Text()}, "turn %d, call %d", turn, i)
		}
	}
	t.Logf("%d writes were listed and settled; %d writes are then made, each once", len(listed), len(effects))
}
