package conversation

import (
	"bytes"
	"context"
	"errors"

	"github.com/toolreg/toolreg/internal/journal"
)

// A Book is the place of one conversation's record.
type Book struct {
	Store journal.Store
	Key   string
}

// Read returns the memory as it is now.
func (b Book) Read(ctx context.Context) (*Memory, error) {
	record, err := journal.Read(ctx, b.Store, b.Key)
	if err != nil {
		return nil, err
	}
	return Parse(record)
}

// maxRaces bounds how often an update may lose to another. Each loss is another's win,
// so only a store that is broken, or a very large crowd, comes near it.
const maxRaces = 1000

var errRaces = errors.New("the conversation's record changes faster than it can be written")

// Update applies change to the memory in one atomic step. It may call change several
// times, and again on a memory that has the change already.
func (b Book) Update(ctx context.Context, change func(*Memory)) error {
	for range maxRaces {
		record, err := journal.Read(ctx, b.Store, b.Key)
		if err != nil {
			return err
		}
		m, err := Parse(record)
		if err != nil {
			return err
		}
		change(m)
		next := m.Record()
		if bytes.Equal(next, record) {
			return nil
		}
		if won, err := journal.Replace(ctx, b.Store, b.Key, record, next); won || err != nil {
			return err
		}
	}
	return errRaces
}
