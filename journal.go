package toolreg

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/toolreg/toolreg/internal/journal"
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

// A ListableJournal is a journal that [Registry.Unsettled] can read. Those of
// [NewMemoryJournal] and [NewSQLJournal] are.
type ListableJournal interface {
	Journal
	// List calls each with every key that begins with prefix, and its record, in any
	// order. It stops at an error of each, and returns that.
	List(ctx context.Context, prefix string, each func(key string, record []byte) error) error
}

// NewMemoryJournal returns a journal for tests, or for one process that need not
// remember across a restart. It forgets nothing by itself.
func NewMemoryJournal() Journal { return new(journal.Memory) }

// NewSQLJournal returns a journal in PostgreSQL or SQLite. It creates the table
// toolreg_journal if there is none in reach. SQLite's ":memory:" needs a pool of one connection.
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

// InTurn returns a context under which each write has a call key, made from id,
// its place in the batch, its name and its arguments. id names one reply of the
// model, and is unique within the scope. Handlers do not inherit it. Under an
// empty id, a write is [ErrUnavailable].
//
// Calls that are dispatched one by one under the context all have the first place.
// Two of them that differ only in their IDs are two writes, so call InTurn anew for
// each delivery of a turn.
func InTurn(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, turnIDKey{}, &turnID{id: id})
}

type turnIDKey struct{}

// A turnID is what InTurn puts in a context.
type turnID struct {
	id string

	mu    sync.Mutex                // guards calls
	calls map[string][]callIdentity // that have come with each place, name and arguments
}

// A callIdentity tells two calls of one reply apart.
type callIdentity struct{ id, name string }

// callsBefore returns how many other calls came under the context before this one,
// and had the same digest of their place, name and arguments.
func (t *turnID) callsBefore(digest string, call Call) int {
	identity := callIdentity{call.ID, call.Name}
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.Index(t.calls[digest], identity); i >= 0 {
		return i
	}
	if t.calls == nil {
		t.calls = map[string][]callIdentity{}
	}
	t.calls[digest] = append(t.calls[digest], identity)
	return len(t.calls[digest]) - 1
}

// IdempotencyKey returns the key of the call that a handler is serving, to pass on
// to a service that takes one. It is the business key if there is one, or else
// the call key, or else "".
func IdempotencyKey(ctx context.Context) string {
	req := requestFrom(ctx)
	if req == nil {
		return ""
	}
	return req.whole().history.read().keys.Home()
}
