package toolreg

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
)

// A Journal keeps a record for each key, where every replica can reach it. Its
// methods are called concurrently, and each must be atomic and durable.
type Journal interface {
	// Get returns the record of a key, or nil if there is none.
	Get(ctx context.Context, key string) ([]byte, error)
	// Swap stores next only if the key holds prev. A nil prev means that the key is
	// absent, and a nil next deletes it.
	Swap(ctx context.Context, key string, prev, next []byte) (swapped bool, err error)
}

// NewMemoryJournal returns a journal for tests, or for one process that need not
// remember across a restart. It forgets nothing by itself.
func NewMemoryJournal() Journal { return new(journal.Memory) }

// NewSQLJournal returns a journal in PostgreSQL or SQLite. It creates the table
// toolreg_journal if there is none.
func NewSQLJournal(ctx context.Context, db *sql.DB) (Journal, error) {
	if db == nil {
		return nil, errors.New("toolreg: the journal's database is nil; pass one from sql.Open")
	}
	j, err := journal.NewSQL(ctx, db)
	if err != nil {
		return nil, fmt.Errorf("toolreg: cannot open the journal's table: %w", err)
	}
	return j, nil
}

// WithJournal makes each write that has a key run at most once. A call gets a key
// from [InTurn], from [Once], or from being resumed. Its intent is recorded before
// its handler starts, and its outcome after.
//
// scope, which may be nil, names whose call it is, such as the tenant. It is part
// of every key, so no outcome passes from one scope to another. A scope that
// panics or returns "" makes the call [ErrUnavailable].
//
// A subset keeps its origin's journal, and can only add a scope.
func WithJournal(j Journal, scope func(context.Context) string) Option {
	return option(func(s *settings) {
		if s.journal == nil {
			s.journal = j
		}
		s.wantsJournal = true
		if scope != nil {
			s.scopes = append(slices.Clip(s.scopes), &scope)
		}
	})
}

// Once gives a tool a business key: its name and the values of these properties,
// which the schema must require or [Inject] must supply. Whatever the turn, one
// call with that key runs. A later one gets its outcome, or [ErrInvalidArgs] if
// its other arguments differ. In a tag it is once=order_id.
//
// The tool needs a registry with a journal, and cannot be [ReadOnly].
func Once(properties ...string) ToolOption {
	properties = slices.Compact(slices.Sorted(slices.Values(properties)))
	return extraOption(func(x *extras) { x.once = append(slices.Clip(x.once), properties) })
}

type turnIDKey struct{}

// InTurn returns a context under which each write has a call key, made from id,
// its place in the batch, its name and its arguments. id names one reply of the
// model, and is unique within the scope. Handlers do not inherit it. Under an
// empty id, a write is [ErrUnavailable].
func InTurn(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, turnIDKey{}, &id)
}

// IdempotencyKey returns the key of the call that a handler is serving, to pass on
// to a service that takes one. It is the business key if there is one, or else
// the call key, or else "".
func IdempotencyKey(ctx context.Context) string {
	req := requestFrom(ctx)
	if req == nil {
		return ""
	}
	k := req.whole().history.read().keys
	return cmp.Or(k.business, k.call)
}

// checkOnce returns why the tool cannot have the business key that it is given, if any.
func (e *entry) checkOnce(r *Registry) error {
	if e.once == nil {
		return nil
	}
	rt := r.route(e, r.OutputFloor())
	alwaysThere := slices.Clone(e.injected)
	for _, stop := range rt.stops {
		schema, _ := jsontree.Parse(string(stop.tool.raw.InputSchema)) // It has compiled.
		for _, name := range schema.Get("required").Elements() {
			alwaysThere = append(alwaysThere, name.Text)
		}
	}
	for _, properties := range e.once {
		if missing := without(properties, alwaysThere); missing != nil {
			return fmt.Errorf("its Once names %q, which its schema does not require; name a required property", missing[0])
		}
		switch {
		case !slices.Equal(properties, e.once[0]):
			return fmt.Errorf("it has Once with both %q and %q; keep one", e.once[0], properties)
		case len(properties) == 0:
			return errors.New("its Once names no property, so it would run once and never again; name those that tell one write from another")
		case rt.journal == nil:
			return errors.New("it has Once, and the registry has no journal; give it one with WithJournal")
		case !rt.writes():
			return errors.New("it has Once and is read-only, so it would have no key; drop one of them")
		case e.injected != nil && !slices.ContainsFunc(properties, e.injects) && rt.scopes == nil:
			return errors.New("it has Once beside Inject, so one user could get another's outcome; give WithJournal a scope, or name an injected property in Once")
		}
	}
	return nil
}
