package explore

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolreg/toolreg"
)

// checkWrites holds that no write is made twice: none for one order, and none for one
// call that was approved for two orders.
func (sc scenario) checkWrites(w *world) error {
	for i, a := range w.writes {
		for _, b := range w.writes[:i] {
			sameCall := a.turn == b.turn && len(sc.orders) == 1
			if !sc.idempotent && (a.order == b.order || sameCall) {
				return fmt.Errorf("the write was made twice: %v", w.writes)
			}
		}
	}
	return nil
}

// checkAnswers holds that no answer says that a call did not run if it did, before or
// after, and that none tells of a write that was not made.
func (sc scenario) checkAnswers(w *world) error {
	for _, a := range w.actors {
		for i, res := range a.results {
			made := slices.ContainsFunc(w.writes, func(x write) bool {
				return x.turn == a.turn && (len(sc.orders) == 1 || x.order == sc.orders[i])
			})
			switch {
			case a.dead:
			case res.Err == nil && res.Text() == byHand && made && !sc.handsOn:
				return fmt.Errorf("%s was completed by hand, and the handler paid too", a.name)
			case res.Err == nil && res.Text() != byHand && len(w.writes) == 0:
				return fmt.Errorf("%s reads %q, and nothing was paid", a.name, res.Text())
			case saysNotRun(res) && made && !sc.handsOn:
				return fmt.Errorf("%s reads %q, and its call was paid", a.name, res.Text())
			}
		}
	}
	return nil
}

// saysNotRun reports whether a result tells the model that its call has not run and
// will not. ErrNoEffect speaks of one run only, since it frees the key for another.
func saysNotRun(res toolreg.Result) bool {
	return res.Err != nil && res.Pending == nil && !strings.Contains(res.Text(), "done already") &&
		!errors.Is(res.Err, toolreg.ErrInDoubt) && !errors.Is(res.Err, toolreg.ErrNoEffect)
}

// checkSettling holds that each key which stops a call is listed, and that one Settle ends it.
func (sc scenario) checkSettling(d desk) error {
	time.Sleep(time.Minute)
	_, ctx := d.world.newActor("the operator", "")
	listed, err := d.registry.Unsettled(ctx)
	if err != nil {
		return err
	}
	stuck := func() (keys []string) {
		for _, turn := range sc.turns {
			for _, res := range d.now(d.turn(turn, sc.orders...)) {
				isSkipped := errors.Is(res.Err, toolreg.ErrSkipped)
				if !isSkipped && !res.Ran && errors.Is(res.Err, toolreg.ErrInDoubt) && !sc.quota || res.Pending != nil && res.Key != "" && res.Pending.Reason == forOutcome {
					keys = append(keys, res.Key)
				}
			}
		}
		return keys
	}

	for _, key := range stuck() {
		if !slices.ContainsFunc(listed, func(u toolreg.Unsettled) bool { return u.Key == key }) && !sc.handsOn {
			return fmt.Errorf("the key %.4s stops a call, and is not among %v", key, listed)
		}
	}
	listed, _ = d.registry.Unsettled(ctx)
	for _, u := range listed {
		var outcome error = toolreg.ErrNoEffect
		if slices.ContainsFunc(d.world.writes, func(x write) bool { return len(sc.orders) == 1 || x.order == u.CallID }) || sc.handsOn {
			outcome = nil
		}
		if err := d.registry.Settle(ctx, u.Key, toolreg.Text("settled"), outcome); err != nil {
			return err
		}
	}
	if left, _ := d.registry.Unsettled(ctx); len(left) > 0 {
		return fmt.Errorf("after Settle, these are still listed: %v", left)
	}
	if keys := stuck(); keys != nil && (listed != nil || !sc.handsOn) {
		return fmt.Errorf("after Settle, these still stop a call: %.4s", keys)
	}
	return sc.checkWrites(d.world)
}

const forOutcome = "it waits for its outcome"
