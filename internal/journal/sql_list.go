package journal

import (
	"context"
	"fmt"
	"unicode/utf8"
)

// A listing is read a page at a time, so that it holds no connection while its
// caller works. Each statement takes the last key of the page before.
const (
	listByPrefix = `SELECT key, record FROM toolreg_journal WHERE key %s $1 AND substr(key, 1, $2) = $3 ORDER BY key LIMIT %d`

	// This one has no pages, since only a few records are unfinished. It lets the
	// database read the table in its own order.
	listUnfinished = `SELECT key, record FROM toolreg_journal
WHERE substr(key, 1, 1) IN ('0','1','2','3','4','5','6','7','8','9','a','b','c','d','e','f')
AND (substr(record, 1, %d) <> $1 OR %s > 0)`
)

const pageRows = 256

// List implements Lister.
func (s SQL) List(ctx context.Context, prefix string, each func(key string, record []byte) error) error {
	statement := fmt.Sprintf(listByPrefix, ">=", pageRows)
	last := ""
	for {
		page, err := s.query(ctx, statement, last, utf8.RuneCountInString(prefix), prefix)
		if err != nil {
			return err
		}
		if err := callEach(page, each); err != nil || len(page) < pageRows {
			return err
		}
		statement = fmt.Sprintf(listByPrefix, ">", pageRows)
		last = page[len(page)-1].key
	}
}

func (s SQL) listUnfinished(ctx context.Context, each func(key string, record []byte) error) error {
	findMark := "position($2 IN record)"
	if s.isSQLite {
		findMark = "instr(record, $2)"
	}
	rows, err := s.query(ctx, fmt.Sprintf(listUnfinished, len(finishedStart), findMark), []byte(finishedStart), []byte(doubtMark))
	if err != nil {
		return err
	}
	return callEach(rows, each)
}

func callEach(rows []kept, each func(key string, record []byte) error) error {
	for _, row := range rows {
		if err := each(row.key, notNil(row.text)); err != nil {
			return err
		}
	}
	return nil
}

func (s SQL) query(ctx context.Context, statement string, args ...any) (found []kept, err error) {
	err = repeatIfBusy(ctx, func() error {
		found = nil
		rows, err := s.db.QueryContext(ctx, statement, args...)
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }()
		for rows.Next() {
			var row kept
			if err := rows.Scan(&row.key, &row.text); err != nil {
				return err
			}
			found = append(found, row)
		}
		return rows.Err()
	})
	return found, err
}
