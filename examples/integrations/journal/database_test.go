//go:build unix

package journal_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/internal/postgres"
)

// patience bounds every wait. A passing test comes nowhere near it.
const patience = time.Minute

// The tests share one server. One of them stops it, so none is parallel.
var server *postgres.Server

func TestMain(m *testing.M) {
	if config := os.Getenv(replicaEnv); config != "" {
		if err := serve(config); err != nil {
			fmt.Fprintln(os.Stderr, "replica:", err)
			os.Exit(1)
		}
		return
	}
	server = postgres.Start()
	defer server.Remove()
	m.Run()
}

// A database is what sql.Open takes.
type database struct{ Driver, Source string }

// onEachDatabase runs a test with a source of empty databases of each kind.
func onEachDatabase(t *testing.T, test func(t *testing.T, create func() database)) {
	t.Run("SQLite", func(t *testing.T) { test(t, func() database { return newSQLite(t) }) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, func() database { return newPostgres(t) }) })
}

// newSQLite sets no pragma, since a user need not.
func newSQLite(t *testing.T) database {
	return database{"sqlite", filepath.Join(t.TempDir(), "journal.db")}
}

func newPostgres(t *testing.T) database {
	return database{"pgx", server.NewSchema(t)}
}

func (d database) open(t *testing.T) (*sql.DB, toolreg.Journal) {
	db, err := sql.Open(d.Driver, d.Source)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	j, err := toolreg.NewSQLJournal(t.Context(), db)
	require.NoError(t, err)
	return db, j
}
