package explore

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

var moreFaults = flag.Int("faults", 0, "how many faults an execution may have beyond its scenario's own bound")

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // The search keeps little, and makes much garbage.
	m.Run()
}

func TestEveryInterleaving(t *testing.T) {
	testkit.Sweep(t)
	withFaults := testkit.Share(slices.Sorted(maps.Keys(scenarios)))
	for name, sc := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			maxFaults := 0
			if slices.Contains(withFaults, name) || *moreFaults > 0 {
				maxFaults = sc.faultBound()
			}
			s := newSearch(sc, maxFaults)
			assert.NoError(t, s.run(t))
			t.Logf("%d faults at most: %d states, %d whole executions", s.maxFaults, len(s.visited), s.whole)
		})
	}
}

// faultBound returns the most faults that an execution may have in this run of the tests.
func (sc scenario) faultBound() int { return sc.faults + *moreFaults }

// This is the part of the search that also runs under the race detector.
func TestSomeInterleavingsWithoutFaults(t *testing.T) {
	for _, name := range []string{"Once, one turn twice", "three answers", "Beyond, two turns for one place"} {
		assert.NoError(t, newSearch(scenarios[name], 0).run(t), name)
	}
}

func TestTheSearchFindsAStoreThatDoesNotCompare(t *testing.T) {
	s := newSearch(scenarios["one turn twice"], 0)
	s.brokenStore = true
	assert.ErrorContains(t, s.run(t), "made twice")
}

// A search is a depth-first search of a scenario. It reaches a state again by making
// the same choices in a new execution.
type search struct {
	scenario    scenario
	registry    *toolreg.Registry
	maxFaults   int
	brokenStore bool

	todo    [][]int // lists of choices that lead to states which may be new
	visited map[[sha256.Size]byte]bool
	whole   int // how many executions came to their end
}

func newSearch(sc scenario, maxFaults int) *search {
	return &search{scenario: sc, registry: sc.registry(), maxFaults: maxFaults, todo: [][]int{nil}, visited: map[[sha256.Size]byte]bool{}}
}

// run returns the first broken promise, with the steps that led to it.
func (s *search) run(t *testing.T) (broken error) {
	for len(s.todo) > 0 && broken == nil {
		choices := s.todo[len(s.todo)-1]
		s.todo = s.todo[:len(s.todo)-1]
		synctest.Test(t, func(*testing.T) { broken = s.execute(choices) })
	}
	return broken
}

// A move is one thing that can happen next. Without a step, it is a stall of every
// actor for longer than a lease.
type move struct {
	step *step
	fate fate
}

// appendMoves appends the moves that the waiting steps allow.
func appendMoves(moves []move, steps []*step, mayFault bool) []move {
	for _, s := range steps {
		moves = append(moves, move{s, succeeds})
		if mayFault {
			moves = append(moves, move{s, crashes})
		}
		if mayFault && s.canFail {
			moves = append(moves, move{s, fails}, move{s, losesJournal})
		}
		if mayFault && s.canCommit {
			moves = append(moves, move{s, losesReply})
		}
	}
	if mayFault && len(steps) > 0 {
		moves = append(moves, move{})
	}
	return moves
}

// execute makes the given choices, and then the first at each new state. It leaves
// the other choices to later executions.
func (s *search) execute(choices []int) error {
	w := &world{began: time.Now(), records: map[string][]byte{}, plain: map[string]string{}, broken: s.brokenStore}
	defer func() {
		for _, a := range w.actors {
			w.kill(a)
		}
		time.Sleep(time.Hour)
	}()
	d := desk{registry: s.registry, world: w}
	if s.scenario.limit > 0 {
		d.conversation = "the conversation"
	}
	for i, del := range s.scenario.deliveries(d) {
		w.start(string(rune('A'+i)), del)
	}

	faults := 0
	var moves []move
	for depth := 0; ; depth++ {
		moves = appendMoves(moves[:0], w.waitingSteps(), faults < s.maxFaults)
		if depth >= len(choices) {
			state := w.state(faults)
			if s.visited[state] {
				return nil
			}
			s.visited[state] = true
			if len(moves) == 0 {
				break
			}
			for other := 1; other < len(moves); other++ {
				s.todo = append(s.todo, append(slices.Clone(choices), other))
			}
			choices = append(choices, 0)
		}

		if choices[depth] >= len(moves) {
			return fmt.Errorf("the same choices have led to another state\n%s", w.story())
		}
		m := moves[choices[depth]]
		if m.fate != succeeds {
			faults++
		}
		if m.step == nil {
			w.trace = append(w.trace, event{who: "all", what: "stall"})
			time.Sleep(lapse)
		} else {
			w.take(m.step, m.fate)
		}
	}

	s.whole++
	if err := s.scenario.check(d, faults); err != nil {
		return fmt.Errorf("%w\n%s", err, w.story())
	}
	return nil
}
