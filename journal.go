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

// A ListableJournal is a journal that [Registry.Unsettled] can read. The journals of
// [NewMemoryJournal] and [NewSQLJournal] implement it.
//
// Unsettled reads every write in a journal of your own. The built-in journals leave out
// the finished writes themselves.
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
// toolreg_journal only if db cannot see one, so a role needs only to read and write an
// existing table. SQLite's ":memory:" needs db.SetMaxOpenConns(1).
//
// A statement that PostgreSQL cannot serialize, or that finds SQLite locked, is
// repeated for up to 10 seconds.
//
// The journal never prunes itself. Delete old rows by their updated_at column. A write
// whose row is gone runs again if it comes again, whether it was finished, in doubt or
// handed on.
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

// WithJournal makes each write that has a key run at most once. A call gets a key from
// [InTurn], from [Once], or from being resumed. The journal records its intent before
// the handler starts and its outcome afterwards, inside all middleware and within the
// tool's timeout. A call that comes again gets the stored outcome, sanitized under the
// current floor.
//
// The scope function says whose call it is, such as the tenant's. It may be nil. The
// scope is part of every key, so no outcome passes from one scope to another. If the
// function panics or returns "", the call is [ErrUnavailable].
//
// A record holds the whole outcome, redacted, without Meta or an error's cause. It also
// holds the tool's name, the turn's id, the call's ID and the names of its approvers.
// It has only digests of the arguments, the scope and the injected values.
//
// # Calls that come again
//
// A call whose key is taken is never answered as if it had not run:
//   - [Permissions] and [Approve] do not ask about it again.
//   - Other middleware still runs around a replay. If it pauses the replay for review,
//     the call is pending again.
//   - If middleware or anything else refuses a replay, the result is Replayed, has no
//     output, and says that the call has already run.
//   - The record of a tool that has since been removed is found only if the outermost
//     registry has the journal, and the call used the tool's name there and needed no
//     repair.
//   - If the journal cannot be read, or fails in a step for rules, the result is in
//     doubt. Once the context has ended, a turn gets 100 ms more to read it.
//   - In the ordered batch modes, the calls after one whose key is running or in doubt
//     are [ErrSkipped]. They are in doubt too if another delivery of the turn has run
//     them, or still may.
//
// A write that is in doubt gives [ErrInDoubt], or the error that its own run gave. No
// clock decides whether it runs again, unless its tool is idempotent. Such a tool runs
// again once the lost run's lease has lapsed, and stays in doubt if the new run fails.
//
// If the intent cannot be recorded, the call is ErrUnavailable and does not run. It is
// not in doubt, and the model is told that another delivery would run it.
//
// # Nested registries
//
// A subset keeps its origin's journal, and can only add a scope. In nested registries
// the innermost journal serves a call. The key then has every scope on the way, and the
// name that the tool has in the registry with that journal.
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

// InTurn returns a context under which each write has a call key, so that a turn which
// is delivered again repeats no write. The id names one reply of the model, and must be
// unique within the scope. The key is made from the id and from the call's place in its
// batch, its name and its arguments.
//
// Call InTurn anew for each delivery of a turn. Under one such context, calls that
// differ only in their IDs are different writes, so a loop of [Registry.Dispatch] loses
// none. Equal calls without IDs cannot be told apart, so send those as a batch.
//
// Handlers do not inherit the turn, so their own calls have no call key. Nor does a
// tool from [Registry.Get] inside a wrapper; give the outer registry the journal. Under
// an empty id, a write is [ErrUnavailable].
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
