//go:build unix

package journal_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestAReplicaReadsThePagesOfAnother(t *testing.T) {
	orders := testkit.Orders(5000)
	onEachDatabase(t, func(t *testing.T, create func() database) {
		database := create()
		replica := func(tenant, result string) *toolreg.Registry {
			_, journal := database.open(t)
			scope := func(context.Context) string { return tenant }
			return testkit.Holding(t, testkit.Returning("export", result, nil), toolreg.WithPaging(), toolreg.WithJournal(journal, scope))
		}
		export := func(r *toolreg.Registry) toolreg.Result {
			return r.Dispatch(toolreg.InTurn(t.Context(), "turn-1"), toolreg.Call{Name: "export"})
		}

		first := export(replica("acme", orders))
		replay := export(replica("acme", "it ran twice"))
		require.True(t, replay.Replayed)
		assert.True(t, first.Text() == replay.Text())

		ref := testkit.RefIn(t, replay.Text())
		read := func(r *toolreg.Registry, path string, offset int) string {
			return testkit.SendTo(r, "read_result", testkit.ReadArgs(ref, path, offset)).Text()
		}
		reader := replica("acme", "")
		pages := testkit.PageReader{T: t, Read: func(path string, offset int) string { return read(reader, path, offset) }}
		assert.True(t, orders == pages.Rebuild(""))
		assert.Contains(t, read(replica("globex", ""), "", 0), "expired")
		assert.Empty(t, testkit.Must(reader.Unsettled(t.Context())))

		db, _ := database.open(t)
		_, err := db.ExecContext(t.Context(), `DELETE FROM toolreg_journal WHERE key LIKE 'page:%'`)
		require.NoError(t, err)
		assert.Contains(t, read(reader, "", 0), "expired")
	})
}
