package journal

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
)

var histories = flag.Uint64("histories", 5000, "how many seeded histories the model test plays")

// Each history interleaves attempts at calls that share keys, one step in the store
// at a time. Any step may fail, before or after it is stored, or be a process's last.
func TestModel(t *testing.T) {
	seen := map[string]int{}
	for seed := range *histories {
		w := newWorld(seed, seen)
		if w.play(); w.broken != "" {
			t.Fatalf("seed %d breaks the rule that %s", seed, w.broken)
		}
	}
	for _, event := range []string{"Proceed", "Replay", "Waiting", "OtherArgs", "InDoubt", "answered", "crash", "fault"} {
		if seen[event] == 0 {
			t.Errorf("no history has %q", event)
		}
	}
}

var (
	rulings = []string{"Proceed", "Replay", "Waiting", "OtherArgs", "InDoubt"}
	endings = []string{"Succeeded", "Failed", "Refused", "HandedOn", "Withdrawn", "Unknown"}
)

// A world is one history, and what has truly happened in it.
type world struct {
	*rand.Rand
	store              Memory
	idempotent, faulty bool
	calls              []Call
	runs, answers      []*attempt // that were allowed
	attempts           []*attempt
	harmed             bool // something has happened that excuses a lasting doubt

	trace  []func() string // written out only if a rule is broken
	seen   map[string]int
	broken string
}

// An attempt is a process that runs a call, or answers it.
type attempt struct {
	Call
	w       *world
	name    string // and the outcome that it gives
	how     Ending // Unknown until a run has ended
	awaited bool
	yield   func(struct{}) bool
	dead    bool
}

func newWorld(seed uint64, seen map[string]int) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), seen: seen}
	w.idempotent, w.faulty = w.IntN(4) == 0, w.IntN(2) == 0
	for range 1 + w.IntN(3) {
		// Calls share a call key when a person has edited one, and a business key across turns.
		order := pick(w, "a", "a", "b")
		c := Call{Key: pick(w, "k1", "k2", ""), Business: "order-" + order, Digest: order + pick(w, "1", "1", "2"), Idempotent: w.idempotent}
		if seed%4 == 0 {
			c.Key, c.Business = pick(w, "k1", "k2"), ""
		}
		w.calls = append(w.calls, c)
	}
	return w
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *world) require(ok bool, rule string) {
	if !ok && w.broken == "" {
		w.broken = rule
		for _, line := range w.trace {
			w.broken += "\n" + line()
		}
	}
}

func (w *world) play() {
	var steps []func() (struct{}, bool)
	for left := 2 + w.IntN(6); left > 0 || len(steps) > 0; {
		if left > 0 && (len(steps) == 0 || w.IntN(4) == 0) {
			a := w.newAttempt(pick(w, w.calls...))
			step, _ := iter.Pull(func(yield func(struct{}) bool) { // each is pulled to its end
				a.yield = yield
				pick(w, a.run, a.run, a.answer)()
			})
			steps, left = append(steps, step), left-1
		}
		i := w.IntN(len(steps))
		if _, more := steps[i](); !more {
			steps = slices.Delete(steps, i, i+1)
		}
	}

	// With all at rest, each call comes once more.
	w.faulty = false
	for _, c := range w.calls {
		a := w.newAttempt(c)
		a.yield = func(struct{}) bool { return true }
		v, err := a.Begin(context.Background())
		a.judged("Begin", v, err)
		w.require(err == nil, "a sound store gives no error")
		handedOn := slices.ContainsFunc(w.runs, func(r *attempt) bool { return r.how == HandedOn && r.Digest != a.Digest })
		w.require(v.Ruling != InDoubt || w.harmed || handedOn, "a lasting doubt has a cause")
		if v.Ruling == Proceed {
			a.started()
			a.how = Succeeded
			w.require(a.End(context.Background(), Succeeded, []byte(a.name)) == nil, "a sound store gives no error")
		}
	}
}

func (w *world) newAttempt(c Call) *attempt {
	a := &attempt{Call: c, w: w, name: fmt.Sprint(len(w.attempts)), how: Unknown}
	a.Store, w.attempts = a, append(w.attempts, a)
	a.log("is key %q, business %q, arguments %s, idempotent %v", c.Key, c.Business, c.Digest, c.Idempotent)
	return a
}

func (a *attempt) log(format string, args ...any) {
	a.w.trace = append(a.w.trace, func() string { return a.name + " " + fmt.Sprintf(format, args...) })
}

func (a *attempt) sameKey(b *attempt) bool { return a.Key != "" && a.Key == b.Key }

func (a *attempt) sameBusiness(b *attempt) bool { return a.Business != "" && a.Business == b.Business }

func (a *attempt) run() {
	w := a.w
	v, err := a.Begin(context.Background())
	if !a.judged("Begin", v, err) {
		return
	}
	a.started()
	if a.pause(); a.dead {
		return
	}
	a.how = pick(w, Succeeded, Succeeded, Succeeded, Failed, Refused, HandedOn, HandedOn, Withdrawn, Unknown)
	w.harmed = w.harmed || a.how == Failed || a.how == Unknown
	a.log("ends %s", endings[a.how])
	_ = a.End(context.Background(), a.how, []byte(a.name))
}

// started holds a run that has been allowed against all that came before it.
func (a *attempt) started() {
	w := a.w
	for _, earlier := range w.runs {
		calledOff := slices.ContainsFunc(w.attempts, func(b *attempt) bool { return b.awaited && b.how == Refused && b.sameKey(earlier) })
		w.require(w.idempotent || !a.sameKey(earlier) || earlier.how == Withdrawn, "a call key runs once")
		w.require(w.idempotent || !a.sameBusiness(earlier) || earlier.how == Withdrawn || earlier.how == Refused || earlier.how == HandedOn && calledOff,
			"a business key writes once")
	}
	w.require(!slices.ContainsFunc(w.answers, a.sameKey), "a call that has been answered does not run")
	w.runs = append(w.runs, a)
}

func (a *attempt) answer() {
	w := a.w
	if a.Key == "" { // every pending call has one
		return
	}
	a.how = pick(w, Succeeded, Failed, Refused, Refused)
	a.awaited = w.IntN(4) > 0 && slices.ContainsFunc(w.runs, func(r *attempt) bool {
		return r.how == HandedOn && a.sameKey(r) && r.Business == a.Business
	})
	w.harmed = w.harmed || a.how == Failed
	a.log("answers %s, awaited %v", endings[a.how], a.awaited)
	v, err := a.Answer(context.Background(), a.how, []byte(a.name), a.awaited)
	if !a.judged("Answer", v, err) {
		return
	}
	w.seen["answered"]++
	w.require(!slices.ContainsFunc(w.answers, a.sameKey), "the first answer wins")
	for _, r := range w.runs {
		w.require(w.idempotent || !a.sameKey(r) || r.how == Withdrawn || r.how == HandedOn && (a.awaited || a.how != Refused),
			"no answer stands in for a run that may have been made")
	}
	w.answers = append(w.answers, a)
}

// judged checks a verdict, and reports whether the attempt may proceed.
func (a *attempt) judged(step string, v Verdict, err error) bool {
	w := a.w
	if a.dead || err != nil {
		w.require(a.dead || errors.Is(err, errFault), "an error is the store's")
		return false
	}
	a.log("%s: %s by %q, outcome %s", step, rulings[v.Ruling], v.Key, v.Outcome)
	w.seen[rulings[v.Ruling]]++
	w.require(v.Key != "" && (v.Key == a.Key || v.Key == a.Business), "a verdict names one of the call's keys")
	if v.Ruling == Replay || v.Ruling == Waiting {
		w.require(slices.ContainsFunc(w.attempts, func(b *attempt) bool {
			return b.name == string(v.Outcome) && (b.how == HandedOn) == (v.Ruling == Waiting) &&
				(a.sameKey(b) || a.sameBusiness(b) && (b.how == Succeeded || b.how == HandedOn)) &&
				(b.Digest == a.Digest || step == "Answer" || v.Ruling == Waiting)
		}), "an outcome is the call's own, or a success under its business key")
	}
	return v.Ruling == Proceed
}

var errFault = errors.New("the store has failed")

// pause lets the other attempts move, and may be the end of this one.
func (a *attempt) pause() {
	if w := a.w; !a.dead && a.yield(struct{}{}) && w.faulty && w.IntN(25) == 0 {
		a.dead, w.harmed = true, true
		a.log("crashes")
		w.seen["crash"]++
	}
}

func (a *attempt) fails() bool {
	if w := a.w; !a.dead && w.faulty && w.IntN(25) == 0 {
		w.harmed = true
		a.log("meets a fault")
		w.seen["fault"]++
		return true
	}
	return a.dead
}

func (a *attempt) Get(ctx context.Context, key string) ([]byte, error) {
	if a.pause(); a.fails() {
		return nil, errFault
	}
	text, err := a.w.store.Get(ctx, key)
	a.log("reads %s: %s", key, text)
	return text, err
}

func (a *attempt) Swap(ctx context.Context, key string, prev, next []byte) (bool, error) {
	if a.pause(); a.fails() {
		return false, errFault
	}
	won, err := a.w.store.Swap(ctx, key, prev, next)
	a.log("swaps %s to %s: %v", key, next, won)
	a.w.require(!won || !bytes.Contains(prev, []byte(`"state":"done"`)), "a finished record never changes")
	a.w.harmed = a.w.harmed || won && a.repeats // no repeat frees a key
	if a.fails() {                              // the reply is lost
		return false, errFault
	}
	return won, err
}

func TestNoAnswerOvertakesARun(t *testing.T) {
	ctx, outcome := t.Context(), []byte("{}")
	begin := func(c Call) *Call {
		if v, err := c.Begin(ctx); v.Ruling != Proceed || err != nil {
			t.Fatal(rulings[v.Ruling], err)
		}
		return &c
	}
	refused := func(c Call, how Ending) {
		t.Helper()
		if v, err := c.Answer(ctx, how, outcome, false); v.Ruling != InDoubt || err != nil {
			t.Error(rulings[v.Ruling], err)
		}
	}

	// The first run fails while its repeat goes on.
	c := Call{Store: new(Memory), Key: "k", Digest: "a", Idempotent: true}
	first := begin(c)
	begin(c)
	_ = first.End(ctx, Failed, outcome)
	refused(c, Refused)

	// The answer is to an edited call, whose business key another call has handed on.
	store := new(Memory)
	_ = begin(Call{Store: store, Business: "order-b", Digest: "b"}).End(ctx, HandedOn, outcome)
	begin(Call{Store: store, Key: "k", Business: "order-a", Digest: "a"})
	refused(Call{Store: store, Key: "k", Business: "order-b", Digest: "b"}, Succeeded)
}

func TestUnreadableRecordIsInDoubt(t *testing.T) {
	for _, text := range []string{
		"", "null", "{", `{"version":2,"state":"done","call":"d","outcome":{}}`, `{"version":1,"state":"absent"}`, `{"version":1,"state":"done","call":"d"}`,
	} {
		for _, key := range []string{"call", "business"} {
			store := &Memory{records: map[string][]byte{key: []byte(text)}}
			c := Call{Store: store, Key: "call", Business: "business", Digest: "d", Idempotent: true}
			if v, err := c.Begin(t.Context()); err != nil || v.Ruling != InDoubt || v.Key != key || len(store.records) != 1 {
				t.Errorf("%q under %s: %s by %q, %v", text, key, rulings[v.Ruling], v.Key, err)
			}
		}
	}
}
