package journal

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"
)

// These statements are the same in PostgreSQL and SQLite. Some SQLite drivers number
// parameters in the order that they appear, so that is their order.
const (
	createTable = `CREATE TABLE IF NOT EXISTS toolreg_journal (
	key        TEXT PRIMARY KEY,
	record     BYTEA NOT NULL,
	updated_at TIMESTAMPTZ NOT NULL DEFAULT CURRENT_TIMESTAMP
)`
	probeTable   = `SELECT key, record, updated_at FROM toolreg_journal LIMIT 0`
	selectRecord = `SELECT record FROM toolreg_journal WHERE key = $1`
	insertRecord = `INSERT INTO toolreg_journal (key, record) VALUES ($1, $2) ON CONFLICT (key) DO NOTHING`
	updateRecord = `UPDATE toolreg_journal SET record = $1, updated_at = CURRENT_TIMESTAMP WHERE key = $2 AND record = $3`
	deleteRecord = `DELETE FROM toolreg_journal WHERE key = $1 AND record = $2`
)

// sqliteFile gives the file of an SQLite database, or "" for one in memory. It fails on PostgreSQL.
const sqliteFile = `SELECT file FROM pragma_database_list WHERE name = 'main'`

// An SQL is a Store in a table. Two of them are equal if they have one database.
type SQL struct {
	db       *sql.DB
	isSQLite bool
}

// NewSQL returns the store in db, and creates its table if there is none.
func NewSQL(ctx context.Context, db *sql.DB) (SQL, error) {
	s := SQL{db: db}
	_, err := s.exec(ctx, probeTable)
	if err != nil && isMissingTable(err) {
		// Creating fails where another process is doing the same, which is harmless.
		_, created := s.exec(ctx, createTable)
		_, err = s.exec(ctx, probeTable)
		if err != nil {
			err = errors.Join(created, err)
		}
	}
	if err != nil {
		return s, err
	}

	var file string
	s.isSQLite = repeatIfBusy(ctx, func() error { return db.QueryRowContext(ctx, sqliteFile).Scan(&file) }) == nil
	if s.isSQLite && file == "" {
		return s, s.checkOneDatabase(ctx)
	}
	return s, ctx.Err()
}

// isMissingTable reports whether an error says that the table is not in reach. After
// any other, a new table might come to stand in front of the real one on the search path.
func isMissingTable(err error) bool {
	if state := sqlState(err); state != "" {
		return state == "42P01"
	}
	text := err.Error()
	return strings.Contains(text, "no such table") || strings.Contains(text, `"toolreg_journal" does not exist`)
}

// checkOneDatabase refuses a pool in which each connection has an SQLite database of its own.
func (s SQL) checkOneDatabase(ctx context.Context) error {
	if s.db.Stats().MaxOpenConnections == 1 {
		return nil
	}
	first, err := s.db.Conn(ctx) // While this one is held, the pool has to use another.
	if err != nil {
		return err
	}
	defer func() { _ = first.Close() }()
	_, err = first.ExecContext(ctx, probeTable)
	if err == nil {
		_, err = s.exec(ctx, probeTable)
	}
	if err != nil && isMissingTable(err) {
		return errors.New("each connection to this SQLite database in memory has a database of its own; call SetMaxOpenConns(1), or use a file")
	}
	return err
}

// Get implements Store.
func (s SQL) Get(ctx context.Context, key string) ([]byte, error) {
	var record []byte
	err := repeatIfBusy(ctx, func() error { return s.db.QueryRowContext(ctx, selectRecord, key).Scan(&record) })
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, err
	default:
		return notNil(record), nil
	}
}

// notNil keeps an empty record from being taken for an absent one.
func notNil(record []byte) []byte {
	if record == nil {
		return []byte{}
	}
	return record
}

// Swap implements Store.
func (s SQL) Swap(ctx context.Context, key string, prev, next []byte) (bool, error) {
	var result sql.Result
	var err error
	switch {
	case prev == nil && next == nil:
		held, err := s.Get(ctx, key)
		return err == nil && held == nil, err
	case prev == nil:
		result, err = s.exec(ctx, insertRecord, key, next)
	case next == nil:
		result, err = s.exec(ctx, deleteRecord, key, prev)
	default:
		result, err = s.exec(ctx, updateRecord, next, key, prev)
	}
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows == 1, err
}

func (s SQL) exec(ctx context.Context, statement string, args ...any) (result sql.Result, err error) {
	err = repeatIfBusy(ctx, func() (err error) {
		result, err = s.db.ExecContext(ctx, statement, args...)
		return err
	})
	return result, err
}

// maxBusyWait is how long a statement is repeated while others are in its way.
const maxBusyWait = 10 * time.Second

// repeatIfBusy repeats a statement that the database has turned away, without effect,
// because of another connection.
func repeatIfBusy(ctx context.Context, statement func() error) error {
	began := time.Now()
	for {
		err := statement()
		if err == nil || !isBusy(err) || time.Since(began) > maxBusyWait {
			return err
		}
		select {
		case <-time.After(2 * time.Millisecond):
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		}
	}
}

// isBusy knows PostgreSQL's serialization failure and deadlock, and SQLite's locks.
// Only the text of those is the same in every driver.
func isBusy(err error) bool {
	state := sqlState(err)
	text := err.Error()
	return state == "40001" || state == "40P01" || strings.Contains(text, "database is locked") || strings.Contains(text, "database table is locked")
}

// sqlState returns the code of an error from pgx or lib/pq, or "".
func sqlState(err error) string {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return coded.SQLState()
	}
	return ""
}
