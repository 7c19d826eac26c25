package explore

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolreg/toolreg"
)

// check holds every promise of an execution that has come to its end.
func (sc scenario) check(d desk, faults int) error {
	w := d.world
	if err := errors.Join(sc.checkWrites(w), sc.checkAnswers(w, w.actors), sc.checkLimitIsReached(w, w.actors, faults)); err != nil {
		return err
	}
	time.Sleep(time.Minute)
	if err := sc.checkListing(d); err != nil {
		return err
	}
	if err := sc.settleAll(d); err != nil {
		return err
	}
	last := sc.deliverAgain(d)
	if keys := stuckKeys(last); keys != nil {
		return fmt.Errorf("after Settle, these still stop a call: %.4s", keys)
	}
	return errors.Join(sc.checkWrites(w), sc.checkAnswers(w, last), sc.checkLimitIsReached(w, last, faults))
}

// checkWrites holds that no write is made twice: none for one call, even if that was
// approved for two orders, and with Once none for one order. It also holds that none is
// made past the limit, or for another user than the one who was paused.
func (sc scenario) checkWrites(w *world) error {
	if sc.limit > 0 && len(w.writes) > sc.limit {
		return fmt.Errorf("more than %d writes were made: %v", sc.limit, w.writes)
	}
	for i, a := range w.writes {
		if sc.injects && sc.needsApproval && a.user != a.turn {
			return fmt.Errorf("the turn %s was paid for the user %s", a.turn, a.user)
		}
		for _, b := range w.writes[:i] {
			sameOrder := a.order == b.order
			sameCall := a.turn == b.turn && (sameOrder || len(sc.orders) == 1)
			if !sc.idempotent && (sameCall || sc.once && sameOrder) {
				return fmt.Errorf("the write was made twice: %v", w.writes)
			}
		}
	}
	return nil
}

// checkLimitIsReached holds that, without faults, a limit stops no call too early. That
// is so only if a turn which comes twice counts once.
func (sc scenario) checkLimitIsReached(w *world, actors []*actor, faults int) error {
	if sc.limit == 0 || faults > 0 {
		return nil
	}
	turns := map[string]bool{}
	for _, a := range actors {
		turns[a.turn] = true
	}
	if want := min(sc.limit, len(turns)); len(w.writes) != want {
		return fmt.Errorf("%d writes should have been made, and these were: %v", want, w.writes)
	}
	return nil
}

// checkAnswers holds each answer that a living actor has got against the writes.
func (sc scenario) checkAnswers(w *world, actors []*actor) error {
	for _, a := range actors {
		for i, res := range a.results {
			if untruth := sc.untruthOf(res, sc.orders[i], a); untruth != "" && !a.dead {
				return fmt.Errorf("%s reads %q, and %s: %v", a.name, res.Text(), untruth, w.writes)
			}
		}
	}
	return nil
}

// untruthOf says what is wrong with an actor's result for an order, if anything is.
func (sc scenario) untruthOf(res toolreg.Result, order string, a *actor) string {
	writes := a.world.writes
	i := slices.IndexFunc(writes, func(x write) bool {
		return x.turn == a.turn && (len(sc.orders) == 1 || x.order == order)
	})
	made := i >= 0
	succeeded := res.Err == nil
	isStranger := sc.needsApproval && a.user != a.turn || sc.injects && made && writes[i].user != a.user

	switch {
	case isStranger: // The call is not this actor's, so a refusal says nothing of it.
		if !errors.Is(res.Err, toolreg.ErrDenied) && !errors.Is(res.Err, toolreg.ErrInDoubt) {
			return "another user's call was not refused"
		}
	case succeeded && res.Text() == byHand:
		if made && !sc.handsOn { // A job is meant to be completed by hand.
			return "the handler paid too"
		}
	case succeeded && len(writes) == 0:
		return "nothing was paid"
	case made && saysNotRun(res):
		// ErrNoEffect speaks of the actor's own run, and frees the key for another's.
		freedKey := errors.Is(res.Err, toolreg.ErrNoEffect) && a.ranInVain && writes[i].by != a.name
		if !freedKey {
			return "its call was paid"
		}
	}
	return ""
}

// saysNotRun reports whether a result tells the model that its call has not run.
func saysNotRun(res toolreg.Result) bool {
	saysMayRunYet := strings.Contains(res.Text(), "it runs if its turn is delivered again")
	return res.Err != nil && res.Pending == nil && !saysDone(res) && !saysMayRunYet && !errors.Is(res.Err, toolreg.ErrInDoubt)
}

// saysDone reports whether a result withholds an outcome, and tells the model that the call has run.
func saysDone(res toolreg.Result) bool {
	return strings.Contains(res.Text(), "done already") || strings.Contains(res.Text(), "has already run")
}

// checkListing holds that each key which stops a call is listed.
func (sc scenario) checkListing(d desk) error {
	_, ctx := d.world.newActor("the operator", delivery{})
	listed, err := d.registry.Unsettled(ctx)
	if err != nil {
		return err
	}
	again := sc.deliverAgain(d)
	for _, key := range stuckKeys(again) {
		if !slices.ContainsFunc(listed, func(u toolreg.Unsettled) bool { return u.Key == key }) {
			return fmt.Errorf("the key %.4q stops a call, and is not among %v", key, listed)
		}
	}
	return sc.checkAnswers(d.world, again)
}

// settleAll tells Settle the truth about each listed write, and holds that none is left.
func (sc scenario) settleAll(d desk) error {
	_, ctx := d.world.newActor("the operator", delivery{})
	listed, err := d.registry.Unsettled(ctx)
	if err != nil {
		return err
	}
	for _, u := range listed {
		wasMade := slices.ContainsFunc(d.world.writes, func(x write) bool {
			return (sc.once || x.turn == u.TurnID) && (len(sc.orders) == 1 || x.order == u.CallID)
		})
		var outcome error = toolreg.ErrNoEffect
		if wasMade {
			outcome = nil
		}
		if err := d.registry.Settle(ctx, u.Key, toolreg.Text("settled"), outcome); err != nil {
			return err
		}
	}
	left, err := d.registry.Unsettled(ctx)
	if len(left) > 0 {
		return fmt.Errorf("after Settle, these are still listed: %v", left)
	}
	return err
}

// deliverAgain delivers each turn once more, alone and with no fault.
func (sc scenario) deliverAgain(d desk) (actors []*actor) {
	for _, turn := range sc.turns {
		del := d.turn(turn, sc.orders...)
		a, ctx := d.world.newActor(checker, del)
		a.results = del.send(ctx)
		actors = append(actors, a)
	}
	return actors
}

// stuckKeys returns the keys that kept some actors' calls in doubt or waiting for a job,
// apart from the jobs that those actors started.
func stuckKeys(actors []*actor) (keys []string) {
	started := map[string]bool{}
	for _, a := range actors {
		for _, res := range a.results {
			waitsForJob := res.Pending != nil && res.Pending.HandedOn
			inDoubt := errors.Is(res.Err, toolreg.ErrInDoubt) && !errors.Is(res.Err, toolreg.ErrSkipped) && !saysDone(res)
			if waitsForJob && a.wrote {
				started[res.Key] = true
			}
			if inDoubt || waitsForJob && !started[res.Key] {
				keys = append(keys, res.Key)
			}
		}
	}
	return keys
}
