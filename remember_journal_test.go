package toolreg_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
)

// A hiccupingJournal fails the first Get and the first Swap of each key.
type hiccupingJournal struct {
	toolreg.Journal
	fault func() error
	tried sync.Map
}

func (j *hiccupingJournal) isFirst(operation string) bool {
	_, tried := j.tried.LoadOrStore(operation, true)
	return !tried
}

func (j *hiccupingJournal) Get(ctx context.Context, key string) ([]byte, error) {
	if j.isFirst("get " + key) {
		return nil, j.fault()
	}
	return j.Journal.Get(ctx, key)
}

func (j *hiccupingJournal) Swap(ctx context.Context, key string, prev, next []byte) (bool, error) {
	if j.isFirst("swap " + key) {
		return false, j.fault()
	}
	return j.Journal.Swap(ctx, key, prev, next)
}

func TestSharedReadingsOutlastAHiccupOfTheJournal(t *testing.T) {
	for name, fault := range map[string]func() error{
		"an error": func() error { return errors.New("connection reset") },
		"a panic":  func() error { panic("the driver is broken") },
	} {
		t.Run(name, func(t *testing.T) {
			shared := toolreg.NewMemoryJournal()
			d := &disk{text: storedScript}
			replica := func() *toolreg.Registry {
				return d.registry(t, toolreg.WithJournal(&hiccupingJournal{Journal: shared, fault: fault}, nil))
			}
			ctx := toolreg.InConversation(t.Context(), "chat")
			assert.NotContains(t, readDisk(ctx, replica()).Notes, "what sanitizing altered could not be recorded, so another replica cannot put it back")
			require.NoError(t, writeDisk(ctx, replica(), sentScript).Err)
			assert.Equal(t, editedScript, d.text)
		})
	}
}
