//go:build unix

package journal_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
)

// paying returns a registry whose tool pays each subject once, fails for one that
// begins with "lost", and counts its runs.
func paying(j toolreg.Journal, runs *atomic.Int32) *toolreg.Registry {
	return toolreg.New(toolreg.WithJournal(j, nil)).MustRegister(toolreg.Func("pay", "", func(_ context.Context, a writeArgs) (string, error) {
		runs.Add(1)
		if strings.HasPrefix(a.Subject, "lost") {
			return "", errors.New("the bank hung up")
		}
		return "paid", nil
	}, toolreg.Once("subject")))
}

func pay(ctx context.Context, r *toolreg.Registry, turn, subject string) toolreg.Result {
	return r.Dispatch(toolreg.InTurn(ctx, turn), toolreg.Call{Name: "pay", Args: fmt.Sprintf(`{"subject":%q}`, subject)})
}

// newRole returns the name of a role that may use the schema of d, and the database as that role sees it.
func newRole(t *testing.T, d database) (string, database) {
	role := "role_" + strings.ToLower(rand.Text())
	_, schema, _ := strings.Cut(d.Source, "search_path=")
	require.NoError(t, server.Exec(t.Context(), fmt.Sprintf(`CREATE ROLE %[1]s LOGIN PASSWORD '%[2]s'; GRANT USAGE ON SCHEMA %[3]s TO %[1]s;
		GRANT SELECT, INSERT, UPDATE, DELETE ON %[3]s.toolreg_journal TO %[1]s`, role, server.Password, schema)))
	return role, database{"pgx", fmt.Sprintf("%s user=%s search_path=%s,%s", server.Source(), role, role, schema)}
}

func TestARoleUsesTheTableThatIsInReach(t *testing.T) {
	var runs atomic.Int32
	d := newPostgres(t)
	d.open(t)
	role, limited := newRole(t, d)
	_, j := limited.open(t)
	require.NoError(t, pay(t.Context(), paying(j, &runs), "a", "1").Err, "it may only read and write the table")

	require.NoError(t, server.Exec(t.Context(), "CREATE SCHEMA AUTHORIZATION "+role))
	_, j = limited.open(t)
	assert.True(t, pay(t.Context(), paying(j, &runs), "b", "1").Replayed, "its own schema now comes first")

	// A table that is there but cannot be read is no reason to make another.
	require.NoError(t, server.Exec(t.Context(), "REVOKE SELECT ON ALL TABLES IN SCHEMA "+d.Source[strings.LastIndex(d.Source, "=")+1:]+" FROM "+role))
	db, err := sql.Open(limited.Driver, limited.Source)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	_, err = toolreg.NewSQLJournal(t.Context(), db)
	assert.ErrorContains(t, err, "permission denied")
}

func TestNoOutcomeIsLostAboveReadCommitted(t *testing.T) {
	for _, isolation := range []string{"serializable", "'repeatable read'"} {
		d := newPostgres(t)
		d.Source += " default_transaction_isolation=" + isolation
		db, j := d.open(t)
		db.SetMaxOpenConns(16)
		db.SetMaxIdleConns(16)
		var runs atomic.Int32
		r := paying(j, &runs)
		var racers sync.WaitGroup
		for racer := range 16 {
			racers.Go(func() {
				for i := range 20 {
					res := pay(t.Context(), r, fmt.Sprint(racer/2, " ", i), fmt.Sprint(racer/4, " ", i))
					assert.NoError(t, res.Err)
					assert.Empty(t, res.Notes)
				}
			})
		}
		racers.Wait()
		assert.EqualValues(t, 4*20, runs.Load())
	}
}

// An outcome is stored while another transaction has changed its row, which makes PostgreSQL answer 40001.
func TestAStatementThatCannotBeSerializedIsRepeated(t *testing.T) {
	d := newPostgres(t)
	d.Source += " default_transaction_isolation=serializable"
	db, j := d.open(t)
	_, err := j.Swap(t.Context(), "key", nil, []byte("intent"))
	require.NoError(t, err)
	tx, err := db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = tx.ExecContext(t.Context(), `UPDATE toolreg_journal SET updated_at = now()`)
	require.NoError(t, err)

	var swapping sync.WaitGroup
	swapping.Go(func() {
		swapped, err := j.Swap(t.Context(), "key", []byte("intent"), []byte("outcome"))
		assert.NoError(t, err)
		assert.True(t, swapped)
	})
	require.Eventually(t, func() bool {
		var waiting bool
		return db.QueryRowContext(t.Context(), `SELECT count(*) > 0 FROM pg_locks WHERE NOT granted`).Scan(&waiting) == nil && waiting
	}, patience, time.Millisecond)
	require.NoError(t, tx.Commit())
	swapping.Wait()
}

func TestALockedTableDoesNotHoldThePool(t *testing.T) {
	d := newPostgres(t)
	admin, _ := d.open(t)
	db, j := d.open(t)
	db.SetMaxOpenConns(4)
	tx, err := admin.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	defer func() { _ = tx.Rollback() }()
	_, err = tx.ExecContext(t.Context(), `LOCK TABLE toolreg_journal IN SHARE MODE`)
	require.NoError(t, err)

	var runs atomic.Int32
	r := paying(j, &runs).Subset(nil, toolreg.WithTimeout(50*time.Millisecond))
	for i := range 6 {
		assert.ErrorIs(t, pay(t.Context(), r, "a", fmt.Sprint(i)).Err, toolreg.ErrTimeout)
	}
	assert.Eventually(t, func() bool { return db.Stats().InUse == 0 }, patience, 10*time.Millisecond)
	assert.Zero(t, runs.Load())
}

func TestSQLiteInMemoryNeedsOneDatabase(t *testing.T) {
	for _, c := range []struct {
		source string
		conns  int
		works  bool
	}{{":memory:", 0, false}, {":memory:", 2, false}, {"", 0, false}, {":memory:", 1, true}, {"file:shared?mode=memory&cache=shared", 0, true}} {
		db, err := sql.Open("sqlite", c.source)
		require.NoError(t, err)
		t.Cleanup(func() { _ = db.Close() })
		db.SetMaxOpenConns(c.conns)
		j, err := toolreg.NewSQLJournal(t.Context(), db)
		if !c.works {
			assert.ErrorContains(t, err, "SetMaxOpenConns(1)", c)
			continue
		}
		require.NoError(t, err, c)
		var runs atomic.Int32
		var racers sync.WaitGroup
		for i := range 8 {
			racers.Go(func() { assert.NoError(t, pay(t.Context(), paying(j, &runs), fmt.Sprint(i), "1").Err) })
		}
		racers.Wait()
		assert.EqualValues(t, 1, runs.Load())
	}
}

var finishedRows = flag.Int("rows", 20_000, "among how many finished rows the doubts are listed")

func TestListingDoubtsDoesNotReadTheFinishedRows(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, create func() database) {
		db, j := create().open(t)
		r := paying(j, new(atomic.Int32))
		finished, err := j.Get(t.Context(), pay(t.Context(), r, "a", "1").Key)
		require.NoError(t, err)
		_, err = db.ExecContext(t.Context(), fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
			INSERT INTO toolreg_journal (key, record) SELECT CAST(i AS TEXT), $1 FROM n`, *finishedRows), finished)
		require.NoError(t, err)

		want := []string{"ab"}
		for key, record := range map[string]string{
			"ab":    `{"version":1,"state":"done","call":"d","outcome":{"error":{"kind":"in_doubt","in_doubt":true}}}`,
			"other": "not a write",
		} {
			_, err = j.Swap(t.Context(), key, nil, []byte(record))
			require.NoError(t, err)
		}
		for i := range 9 {
			want = append(want, pay(t.Context(), r, "b", fmt.Sprint("lost ", i)).Key)
		}

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		began := time.Now()
		listed, err := r.Unsettled(t.Context())
		took := time.Since(began)
		runtime.ReadMemStats(&after)
		require.NoError(t, err)
		var keys []string
		for _, u := range listed {
			keys = append(keys, u.Key)
		}
		assert.ElementsMatch(t, want, keys)
		assert.Less(t, after.Mallocs-before.Mallocs, uint64(*finishedRows), "reading a row takes several allocations")
		t.Logf("10 doubts among %d finished rows: %v, %d bytes allocated", *finishedRows, took, after.TotalAlloc-before.TotalAlloc)
	})
}
