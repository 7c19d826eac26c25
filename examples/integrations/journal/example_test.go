package journal_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/toolreg/toolreg"
)

// A pruned key is forgotten, so its call runs again if it comes again. Keep each
// for longer than a turn can wait or be redelivered.
const (
	prunePostgres = `DELETE FROM toolreg_journal WHERE updated_at < now() - interval '30 days'`
	pruneSQLite   = `DELETE FROM toolreg_journal WHERE updated_at < datetime('now', '-30 days')`
)

// Each replica does this.
func Example_postgres() {
	ctx := context.Background()
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	journal, err := toolreg.NewSQLJournal(ctx, db)
	if err != nil {
		log.Fatal(err)
	}
	registry := toolreg.New(toolreg.WithJournal(journal, nil))
	fmt.Println(registry.Definitions())
}

// Processes on one machine can share a file.
func Example_sqlite() {
	ctx := context.Background()
	db, err := sql.Open("sqlite", "journal.db")
	if err != nil {
		log.Fatal(err)
	}
	journal, err := toolreg.NewSQLJournal(ctx, db)
	if err != nil {
		log.Fatal(err)
	}
	registry := toolreg.New(toolreg.WithJournal(journal, nil))
	fmt.Println(registry.Definitions())
}
