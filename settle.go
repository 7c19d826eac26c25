package toolreg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/schema/fastpath"
)

// An Unsettled is a write whose outcome is not known. Either it is in doubt, or its
// handler has handed the work on to something else, such as a job.
//
// A record from a version without Unsettled has no scope and gives only Key and
// HandedOn, so only a registry without a scope lists it. If its tool has [Once], it may
// be listed under both of its keys, and each must be settled.
type Unsettled struct {
	Key, Tool, TurnID, CallID string // TurnID is the id given to InTurn
	Since                     time.Time
	HandedOn                  bool // it waits for Complete or Deny
}

// Unsettled lists each write that is in doubt or handed on, oldest first. It leaves out
// writes that are still running, which it knows by their leases, so the clocks of all
// replicas must agree within a few seconds. It reads the registry's journal and those
// of the registries nested in it.
//
// It covers the scope that ctx gives, or every scope if the registry has none. A write
// that was made under a further scope, as through a subset for one user, is covered by
// that subset and not by its scoped origin.
//
// If a journal is not a [ListableJournal], the error is [errors.ErrUnsupported].
func (r *Registry) Unsettled(ctx context.Context) ([]Unsettled, error) {
	ledgers, err := r.ledgers(ctx)
	if err != nil {
		return nil, err
	}
	var all []Unsettled
	listed := map[string]bool{} // Two journals may be one table.
	for _, l := range ledgers {
		open, err := journal.ListOpen(ctx, l.store)
		if err != nil {
			return nil, fmt.Errorf("toolreg: cannot list the unsettled writes: %w", err)
		}
		for _, o := range open {
			if l.covers(o) && !listed[o.Key] {
				listed[o.Key] = true
				all = append(all, Unsettled{o.Key, o.About.Tool, o.About.TurnID, o.About.CallID, o.Since, o.HandedOn})
			}
		}
	}
	slices.SortFunc(all, func(a, b Unsettled) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Key, b.Key)) })
	return all, nil
}

// Settle ends a write that is in doubt or handed on, once someone has found out what
// became of it. The key is that of a [Result] or an [Unsettled], which is also the
// handler's [IdempotencyKey]. The outcome is checked and sanitized like a handler's,
// and every later delivery replays it.
//
// If err is [ErrNoEffect], the write may run again instead. Be sure that the lost run
// is dead before you give that, and give it only once for each finding. A key names
// a write and not one attempt at it, so a second call may free a later attempt that
// is in doubt too, and that did take effect.
//
// A handler's own ErrNoEffect frees the key in the same way. Another delivery of the
// same turn may then run the write, after the first has reported that nothing happened.
//
// One call ends both of a write's keys, and a late outcome from the lost run never
// replaces it. Settle refuses a key that is running, that has an outcome which is not
// in doubt, or that belongs to another scope than the one ctx gives.
func (r *Registry) Settle(ctx context.Context, key string, out Output, err error) error {
	ledgers, failure := r.ledgers(ctx)
	if failure != nil {
		return failure
	}
	failure = journal.ErrNoRecord
	for _, l := range ledgers {
		refusal := journal.Settle(ctx, l.store, key, func(o journal.Open) (journal.Settlement, error) {
			if !l.covers(o) {
				return journal.Settlement{}, errOtherScope
			}
			return settlementOf(r.route(r.entry(o.About.Tool), r.OutputFloor()), givenOutcome(out, err))
		})
		if refusal == nil {
			return nil
		}
		if !errors.Is(refusal, journal.ErrNoRecord) {
			failure = refusal
		}
		if !errors.Is(failure, journal.ErrNoRecord) && !errors.Is(failure, errOtherScope) { // Two journals may be one table.
			break
		}
	}
	return fmt.Errorf("toolreg: cannot settle the key %q: %w", key, failure)
}

var errOtherScope = errors.New("the write is not of this context's scope; settle it under its own, or on a registry that has none")

// settlementOf checks an operator's outcome for a write to the tool of a route, which may be unknown.
func settlementOf(rt *route, o *outcome) (journal.Settlement, error) {
	out, failure := o.open()
	if failure == nil && len(out.Structured) > 0 && !fastpath.Valid(string(out.Structured)) {
		return journal.Settlement{}, invalidOutput("has a structured result that is not JSON", nil)
	}
	if failure == nil && rt.tool() != nil {
		if _, unfit := rt.checkGivenOutput(out); unfit != nil {
			return journal.Settlement{}, unfit
		}
	}

	how := journal.Succeeded
	switch {
	case failure == nil:
	case failure.Kind == ErrPending:
		return journal.Settlement{}, errors.New("ErrPending is no outcome; give the write's own, or ErrNoEffect")
	case failure.InDoubt:
		how = journal.Doubtful
	case failure.NoEffect:
		how = journal.NoEffect
	}
	return journal.Settlement{How: how, Outcome: rt.forJournal(out, failure, nil)}, nil
}

// A ledger is a journal, and the scopes in it that an operator may see.
type ledger struct {
	store  Journal
	scopes []string // nil for all
}

func (l *ledger) covers(o journal.Open) bool {
	return l.scopes == nil || slices.Contains(l.scopes, o.About.Scope)
}

// ledgers returns the journals that serve the registry's tools.
func (r *Registry) ledgers(ctx context.Context) ([]ledger, error) {
	floor := r.OutputFloor()
	routes := []*route{r.route(nil, floor)}
	for _, e := range r.lastState().entries {
		if e.origin != nil {
			routes = append(routes, r.route(e, floor))
		}
	}

	var ledgers []ledger
	for _, rt := range routes {
		store := cmp.Or(rt.journal, rt.last().settings.ownJournal)
		i := slices.IndexFunc(ledgers, func(l ledger) bool { return areSame(l.store, store) })
		if i < 0 {
			i = len(ledgers)
			ledgers = append(ledgers, ledger{store: store})
		}
		if r.settings().scopes == nil {
			continue
		}
		id, failure := (&scope{sources: rt.scopes, caller: ctx}).id(ctx)
		if failure != nil {
			return nil, &Error{Kind: failure.Kind, Message: "the context does not say whose writes are meant", Err: failure.Err}
		}
		ledgers[i].scopes = append(ledgers[i].scopes, id.digest)
	}
	return ledgers, nil
}

// areSame is == for values that may not be comparable, which are then not the same.
func areSame[T comparable](a, b T) bool {
	return reflect.ValueOf(a).Comparable() && reflect.ValueOf(b).Comparable() && a == b
}
