package explore

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/toolreg/toolreg"
)

// A world is one execution: a journal, the processes that use it, and what they have truly done.
type world struct {
	began  time.Time
	broken bool // the store ignores what a key holds, which the search must notice

	mu      sync.Mutex // guards the fields below, and those of each actor
	records map[string][]byte
	changes int // of records
	actors  []*actor
	steps   []*step  // that wait for their turn
	runs    int      // of handlers
	writes  []write  // that were truly made, and have not been called off
	tokens  []string // the random names in records, in the order that they came
	trace   []event

	plain map[string]string // what sameForAll has made of each record
}

// An event is a line of a trace. It is put into words only if a promise breaks.
type event struct {
	who, what string
	fate      fate   // is empty unless the event is a step
	learnt    string // from that step
}

func (e event) String() string {
	if e.fate == "" {
		return e.who + " " + e.what
	}
	return fmt.Sprintf("%s: %s %s, and it learns %s", e.who, e.what, e.fate, e.learnt)
}

// story returns the trace, with one event on each line.
func (w *world) story() string {
	var lines []string
	for _, e := range w.trace {
		lines = append(lines, e.String())
	}
	return strings.Join(lines, "\n")
}

// A write is the effect of one run of a handler.
type write struct {
	turn, order string
	user        string // as it was injected
	by          string // the actor's name
}

// An actor is a process that delivers a turn, resumes one or settles a key.
type actor struct {
	world     *world
	name      string
	turn      string
	user      string
	scheduled bool // its steps wait for the search; otherwise they happen at once

	past      string // all that it has seen, which decides what it does next
	seen      int    // the world's changes when it last took a step
	dead      bool
	wrote     bool // a handler has made a write for it
	ranInVain bool // a handler has run for it and made no write
	cutOff    bool // it lives and answers, but cannot reach the journal
	finished  bool
	results   []toolreg.Result
}

// A step is a journal operation or a handler's write that waits for its turn.
type step struct {
	actor     *actor
	what      string
	canFail   bool
	canCommit bool // it can take effect and then fail
	fate      chan fate
}

// A fate is what the search makes of a step.
type fate string

const (
	succeeds     fate = "succeeds"
	fails        fate = "fails"
	losesReply   fate = "commits and then fails"
	losesJournal fate = "fails, as all its later ones will"
	crashes      fate = "crashes first"
)

var errAway = errors.New("the journal is away")

type actorKey struct{}

func actorOf(ctx context.Context) *actor { return ctx.Value(actorKey{}).(*actor) }

// newActor returns an actor and its context.
func (w *world) newActor(name string, d delivery) (*actor, context.Context) {
	a := &actor{world: w, name: name, turn: d.turn, user: cmp.Or(d.stranger, d.turn)}
	return a, context.WithValue(context.Background(), actorKey{}, a)
}

// do takes a step when the search says so. effect runs under the lock, and returns what the actor learns.
func (a *actor) do(s step, effect func() string) error {
	w := a.world
	s.actor = a
	s.fate = make(chan fate, 1)
	w.mu.Lock()
	switch {
	case a.dead, a.cutOff && s.canFail:
		s.fate <- fails
	case a.scheduled:
		w.steps = append(w.steps, &s)
	default:
		s.fate <- succeeds
	}
	w.mu.Unlock()

	fate := <-s.fate
	w.mu.Lock()
	defer w.mu.Unlock()
	learnt := "an error"
	switch fate {
	case succeeds:
		learnt = effect()
	case losesReply:
		effect()
	case losesJournal:
		a.cutOff = true
		learnt = "errors from now on"
	}
	if a.scheduled && !a.dead {
		a.past += s.what + "=" + learnt + ";"
		w.trace = append(w.trace, event{who: a.name, what: s.what, fate: fate, learnt: learnt})
	}
	a.seen = w.changes
	if fate != succeeds {
		return errAway
	}
	return nil
}

// A store is the journal of whichever actor the context names.
type store struct{}

func (store) Get(ctx context.Context, key string) (record []byte, err error) {
	a := actorOf(ctx)
	err = a.do(step{what: "get " + key[:4], canFail: true}, func() string {
		record = a.world.records[key]
		return a.world.sameForAll(record)
	})
	return record, err
}

func (store) Swap(ctx context.Context, key string, prev, next []byte) (swapped bool, err error) {
	a := actorOf(ctx)
	w := a.world
	w.mu.Lock()
	what := "swap " + key[:4] + " to " + w.sameForAll(next)
	w.mu.Unlock()
	err = a.do(step{what: what, canFail: true, canCommit: true}, func() string {
		swapped = bytes.Equal(w.records[key], prev) || w.broken
		if swapped {
			w.changes++
			w.records[key] = next
		}
		if swapped && next == nil {
			delete(w.records, key)
		}
		return strconv.FormatBool(swapped)
	})
	return swapped && err == nil, err
}

func (store) List(ctx context.Context, prefix string, each func(string, []byte) error) error {
	for key, record := range actorOf(ctx).world.records {
		if !strings.HasPrefix(key, prefix) {
			continue
		}
		if err := each(key, record); err != nil {
			return err
		}
	}
	return nil
}

// lapse is longer than a lease.
const lapse = 9 * time.Second

// sameForAll returns a record without what differs between equal executions: its
// random names are numbered, and its lease is told in whole lapses.
func (w *world) sameForAll(record []byte) string {
	if record == nil {
		return "nothing"
	}
	if plain, known := w.plain[string(record)]; known {
		return plain
	}
	fields := make([]string, 0, 16)
	for field := range strings.SplitSeq(strings.Trim(string(record), "{}"), ",") {
		switch name, value, _ := strings.Cut(field, ":"); name {
		case `"since"`, `"version"`, `"tool"`:
		case `"lease"`:
			millis, _ := strconv.ParseInt(value, 10, 64)
			fields = append(fields, "lease "+strconv.Itoa(int((time.UnixMilli(millis).Sub(w.began)-lapse/2)/lapse)))
		case `"job"`, `"run"`:
			if !slices.Contains(w.tokens, value) {
				w.tokens = append(w.tokens, value)
			}
			fields = append(fields, name+":"+strconv.Itoa(slices.Index(w.tokens, value)))
		case `"call"`, `"owner"`, `"business"`:
			fields = append(fields, name+":"+value[1:5])
		default:
			fields = append(fields, field)
		}
	}
	plain := strings.Join(fields, " ")
	w.plain[string(record)] = plain
	return plain
}

// start starts an actor, and lets it come to its first step.
func (w *world) start(name string, d delivery) {
	a, ctx := w.newActor(name, d)
	a.scheduled = true
	w.actors = append(w.actors, a)
	go func() {
		results := d.send(ctx)
		w.mu.Lock()
		defer w.mu.Unlock()
		a.results = results
		a.finished = true
	}()
	synctest.Wait()
}

// waitingSteps returns the steps that can be taken now, or none once every actor has
// finished. An actor that waits for another looks again only when there is news.
func (w *world) waitingSteps() []*step {
	for {
		synctest.Wait()
		w.mu.Lock()
		steps := slices.Clone(w.steps)
		asleep, hasNews := false, false
		for _, a := range w.actors {
			if !a.finished && !slices.ContainsFunc(steps, func(s *step) bool { return s.actor == a }) {
				asleep = true
				hasNews = hasNews || a.seen != w.changes
			}
		}
		w.mu.Unlock()

		switch {
		case hasNews:
			time.Sleep(5 * time.Millisecond)
		case asleep && len(steps) == 0:
			time.Sleep(lapse)
		default:
			slices.SortFunc(steps, func(a, b *step) int {
				return cmp.Or(cmp.Compare(a.actor.name, b.actor.name), cmp.Compare(a.what, b.what))
			})
			return steps
		}
	}
}

// take gives a step its fate.
func (w *world) take(s *step, f fate) {
	// Two timers of one length, begun at different steps, would otherwise fire at the same
	// instant. Their order is then random, and the same choices could lead to another state.
	time.Sleep(time.Nanosecond)
	if f == crashes {
		w.trace = append(w.trace, event{who: s.actor.name, what: "crashes"})
		w.kill(s.actor)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.steps = slices.DeleteFunc(w.steps, func(other *step) bool { return other == s })
	s.fate <- f
}

// kill makes each step of an actor fail from now on.
func (w *world) kill(a *actor) {
	w.mu.Lock()
	defer w.mu.Unlock()
	a.dead = true
	a.past = "dead"
	w.steps = slices.DeleteFunc(w.steps, func(s *step) bool {
		if s.actor == a {
			s.fate <- fails
		}
		return s.actor == a
	})
}

// state returns a digest of all that decides how the execution can go on.
func (w *world) state(faults int) [sha256.Size]byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	digest := sha256.New()
	fmt.Fprintln(digest, faults, int(time.Since(w.began)/lapse), w.runs, w.writes)
	for _, key := range slices.Sorted(maps.Keys(w.records)) {
		fmt.Fprintln(digest, key, w.sameForAll(w.records[key]))
	}
	for _, a := range w.actors {
		fmt.Fprintln(digest, a.past)
	}
	return [sha256.Size]byte(digest.Sum(nil))
}
