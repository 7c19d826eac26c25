package journal

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"
)

// Each statement is the same in PostgreSQL and SQLite. Some SQLite drivers number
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

// An SQL is a Store in a table.
type SQL struct{ db *sql.DB }

// NewSQL returns the store in db, and creates its table if there is none.
func NewSQL(ctx context.Context, db *sql.DB) (*SQL, error) {
	s := &SQL{db}
	// Creating fails where another process is doing the same, or where this one may
	// not. Either is harmless if the table is there afterwards.
	_, created := s.exec(ctx, createTable)
	if _, err := s.exec(ctx, probeTable); err != nil {
		return nil, errors.Join(created, err)
	}
	return s, nil
}

// Get implements Store.
func (s *SQL) Get(ctx context.Context, key string) (record []byte, err error) {
	switch err := unlocked(ctx, func() error { return s.db.QueryRowContext(ctx, selectRecord, key).Scan(&record) }); {
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, err
	default:
		return append([]byte{}, record...), nil // an empty record is not an absent one
	}
}

// Swap implements Store.
func (s *SQL) Swap(ctx context.Context, key string, prev, next []byte) (bool, error) {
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

func (s *SQL) exec(ctx context.Context, statement string, args ...any) (result sql.Result, err error) {
	err = unlocked(ctx, func() (err error) {
		result, err = s.db.ExecContext(ctx, statement, args...)
		return err
	})
	return result, err
}

// maxLockWait is how long a statement waits for another connection to SQLite.
const maxLockWait = 10 * time.Second

// unlocked repeats a statement that SQLite turned away because the file was in
// use. Only the text of that error is the same in every driver.
func unlocked(ctx context.Context, statement func() error) error {
	for began := time.Now(); ; {
		err := statement()
		if err == nil || !strings.Contains(err.Error(), "database is locked") || time.Since(began) > maxLockWait {
			return err
		}
		select {
		case <-time.After(2 * time.Millisecond):
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		}
	}
}
