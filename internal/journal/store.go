package journal

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
)

// maxTries bounds how often one operation of the store is tried, if it fails.
const maxTries = 3

// maxRaces bounds the retries of a step that loses its swap, which a sound store
// allows only when another process has made progress.
const maxRaces = 16

var errRaces = errors.New("the journal refuses each swap of what it has just returned")

// These bound the steps that outlast the context of their call. Taking back an intent
// gets less time, since it is wanted most when the database is stuck.
const (
	endTime      = time.Minute
	withdrawTime = 2 * time.Second
)

// outlasting returns a context with the values of ctx, for a step that must be
// taken even if ctx has ended.
func outlasting(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), limit)
}

// caught calls an operation of the store, which is the host's code, and returns its panic as an error.
func caught[T any](operation func() (T, error)) (value T, err error) {
	if panicked := guard.Catch(func() { value, err = operation() }); panicked != nil {
		return value, panicked
	}
	return value, err
}

// A patient store waits before it reports that a read has failed, so that the next try
// may find a short outage over. It is for an outcome, which is lost if it is not stored.
type patient struct{ Store }

const outagePause = 150 * time.Millisecond

func (p patient) Get(ctx context.Context, key string) ([]byte, error) {
	text, err := p.Store.Get(ctx, key)
	if err != nil {
		guard.Within(outagePause, ctx.Done())
	}
	return text, err
}

// get reads a key. The empty key is always absent.
func get(ctx context.Context, store Store, key string) (record, error) {
	if key == "" {
		return record{}, nil
	}
	text, err := Read(ctx, store, key)
	if err != nil {
		return record{}, err
	}
	return parse(key, text), nil
}

// put replaces prev by next, and reports false if the key holds something else. A
// swap that failed may have been stored all the same, so put reads the key to find out.
func put(ctx context.Context, store Store, prev, next record) (bool, error) {
	swap := func() (bool, error) { return store.Swap(ctx, prev.key, prev.text, next.text) }
	won, err := caught(swap)
	if err == nil {
		return won, nil
	}
	for try := 1; ctx.Err() == nil; try++ {
		held, readErr := get(ctx, store, prev.key)
		switch {
		case readErr != nil:
			return false, err
		case bytes.Equal(held.text, next.text) && (held.text == nil) == (next.text == nil):
			return true, nil
		case !bytes.Equal(held.text, prev.text) || (held.text == nil) != (prev.text == nil):
			return false, nil
		case try == maxTries:
			return false, err
		}
		if won, err := caught(swap); won && err == nil {
			return true, nil
		}
	}
	return false, err
}

// Read returns the text of any key, with the care that the keys of writes get.
func Read(ctx context.Context, store Store, key string) ([]byte, error) {
	for try := 1; ; try++ {
		text, err := caught(func() ([]byte, error) { return store.Get(ctx, key) })
		if err == nil || try == maxTries || ctx.Err() != nil {
			return text, err
		}
	}
}

// Replace is the store's Swap, with the care that the keys of writes get.
func Replace(ctx context.Context, store Store, key string, prev, next []byte) (bool, error) {
	return put(ctx, store, record{key: key, text: prev}, record{key: key, text: next})
}

// decide replaces a home by next, and then tidies up. It reports false if the home
// has changed since it was read.
func decide(ctx context.Context, store Store, home, next record) (bool, error) {
	won, err := put(ctx, store, home, next)
	if !won || home.Owner == "" && next.Owner == "" {
		return won, err
	}
	// The decision stands even if the rest fails.
	switch next.State {
	case absent:
		_ = replaceLink(ctx, store, home, record{})
	case done:
		_ = replaceLink(ctx, store, next, next.copyFor(next.Owner))
	case released:
		_ = finishRelease(ctx, store, next)
	}
	return true, nil
}

// finishRelease moves a refusal from a released home to its owner's call key, and
// then frees the business key.
func finishRelease(ctx context.Context, store Store, home record) error {
	if err := replaceLink(ctx, store, home, home.copyFor(home.Owner)); err != nil {
		return err
	}
	_, err := put(ctx, store, home, record{})
	return err
}

// replaceLink puts next under the call key of a home's owner, unless that has moved on.
func replaceLink(ctx context.Context, store Store, home, next record) error {
	held := home.link()
	for range maxRaces {
		won, err := put(ctx, store, held, next)
		if won || err != nil {
			return err
		}
		held, err = get(ctx, store, home.Owner)
		if err != nil {
			return err
		}
		linked := held.isLink() && held.Business == home.key && held.Job == home.Job
		legacyCopy := held.isLegacy() && held.State != done && held.Digest == home.Digest
		if !linked && !legacyCopy && (held.exists() || !next.exists()) {
			return nil
		}
	}
	return errRaces
}
