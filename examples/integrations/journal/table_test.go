//go:build unix

package journal_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
)

func TestProcessesCreateTheTableAtOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, create func() database) {
		ledger := filepath.Join(t.TempDir(), "ledger")
		for range 10 {
			config := replicaConfig{create(), ledger}
			// Each has connected, and opens the journal when its first job comes.
			replicas := []*replica{startReplica(t, config), startReplica(t, config)}
			var both sync.WaitGroup
			for _, r := range replicas {
				both.Go(func() { assert.Len(t, r.take(job{}), len(tools)) })
			}
			both.Wait()
			for _, r := range replicas {
				r.close()
			}
		}
	})
}

func TestPruningForgetsOnlyOldKeys(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, create func() database) {
		d := create()
		prune, age := pruneSQLite, `datetime(updated_at, '-' || $1 || ' hours')`
		if d.Driver == "pgx" {
			prune, age = prunePostgres, `updated_at - $1::int * interval '1 hour'`
		}
		db, j := d.open(t)
		backdate := func(key string, hours int) {
			_, err := db.ExecContext(t.Context(), `UPDATE toolreg_journal SET updated_at = `+age+` WHERE key = $2`, hours, key)
			require.NoError(t, err)
		}
		registry := toolreg.New(toolreg.WithJournal(j, nil)).MustRegister(
			toolreg.Func("write", "", func(context.Context, struct{}) (string, error) { return "written", nil }))
		write := func(turn string) toolreg.Result {
			return registry.Dispatch(toolreg.InTurn(t.Context(), turn), toolreg.Call{Name: "write"})
		}
		backdate(write("old").Key, 30*24+2)
		backdate(write("recent").Key, 30*24-2)
		write("new")

		_, err := j.Swap(t.Context(), "renewed", nil, []byte("a"))
		require.NoError(t, err)
		backdate("renewed", 31*24)
		_, err = j.Swap(t.Context(), "renewed", []byte("a"), []byte("b"))
		require.NoError(t, err)

		pruned, err := db.ExecContext(t.Context(), prune)
		require.NoError(t, err)
		rows, err := pruned.RowsAffected()
		require.NoError(t, err)
		assert.EqualValues(t, 1, rows)
		assert.True(t, write("old").Ran, "this is what pruning gives up")
		assert.True(t, write("recent").Replayed)
		assert.True(t, write("new").Replayed)
	})
}

func TestAnotherTableOfTheSameNameIsRefused(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, create func() database) {
		d := create()
		db, err := sql.Open(d.Driver, d.Source)
		require.NoError(t, err)
		t.Cleanup(func() { _ = db.Close() })
		_, err = db.ExecContext(t.Context(), `CREATE TABLE toolreg_journal (key TEXT)`)
		require.NoError(t, err)

		_, err = toolreg.NewSQLJournal(t.Context(), db)
		assert.ErrorContains(t, err, "record")
	})
}
