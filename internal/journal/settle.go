package journal

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A Lister is the public ListableJournal's own method.
type Lister interface {
	List(ctx context.Context, prefix string, each func(key string, record []byte) error) error
}

// An unfinishedLister can leave out the records that are surely finished, without reading them.
type unfinishedLister interface {
	listUnfinished(ctx context.Context, each func(key string, record []byte) error) error
}

// writePrefixes are what the keys of writes begin with. No other key does.
const writePrefixes = "0123456789abcdef"

// An Open is a write that is in doubt or handed on.
type Open struct {
	Key      string
	About    About     // zero for a legacy record
	Since    time.Time // likewise
	HandedOn bool
}

func (r *record) open() Open {
	o := Open{Key: r.key, About: About{r.Scope, r.Tool, r.TurnID, r.CallID}, HandedOn: r.State == handedOn}
	if r.Since != 0 {
		o.Since = time.UnixMilli(r.Since)
	}
	return o
}

// ListOpen returns the writes that are in doubt or handed on, in no order.
func ListOpen(ctx context.Context, store Store) ([]Open, error) {
	now := time.Now() // A lease that is read later has been renewed later.
	var open []Open
	each := func(key string, text []byte) error {
		r := parse(key, text)
		if !r.isLink() && (r.State == handedOn || r.isInDoubt(r.isRunning(now))) {
			open = append(open, r.open())
		}
		return nil
	}

	switch store := store.(type) {
	case unfinishedLister:
		err := store.listUnfinished(ctx, each)
		return open, err
	case Lister:
		for _, prefix := range writePrefixes {
			if err := store.List(ctx, string(prefix), each); err != nil {
				return nil, err
			}
		}
		return open, nil
	default:
		return nil, fmt.Errorf("the journal has no method List: %w", errors.ErrUnsupported)
	}
}

// The errors of Settle.
var (
	ErrNoRecord = errors.New("the journal has no write under that key")
	ErrRunning  = errors.New("the write is still running; wait for its outcome")
	ErrFinished = errors.New("the write has an outcome already, which is not in doubt")
)

// A Settlement is what an operator has found out about a write.
type Settlement struct {
	How     Ending // Succeeded for any outcome that is final, Doubtful or NoEffect
	Outcome []byte
}

// Settle ends the write that a key belongs to, if that is in doubt or handed on.
// settlement is told of the write first, and may refuse.
func Settle(ctx context.Context, store Store, key string, settlement func(Open) (Settlement, error)) error {
	c := Call{Store: store, Keys: Keys{Call: key}}
	for range maxRaces {
		s, err := c.read(ctx, c.Keys)
		if err != nil {
			return err
		}
		home := s.home
		if !home.exists() {
			return ErrNoRecord
		}
		found, err := settlement(home.open())
		running := home.isRunning(time.Now())
		switch {
		case err != nil:
			return err
		case running:
			return ErrRunning
		case home.State != handedOn && !home.isInDoubt(running):
			return ErrFinished
		}

		next := home
		next.Holder = "" // The lost run can no longer end it.
		next.Settled = true
		next = ended(next, false, found.How, found.Outcome)
		if won, err := decide(ctx, store, home, next); won || err != nil {
			return err
		}
	}
	return errRaces
}
