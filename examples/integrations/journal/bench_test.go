//go:build unix

package journal_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
)

// BenchmarkWrites makes first writes on PostgreSQL, from 16 goroutines.
func BenchmarkWrites(b *testing.B) {
	require.NoError(b, server.Err)
	db, err := sql.Open("pgx", server.Source())
	require.NoError(b, err)
	b.Cleanup(func() { _ = db.Close() })
	db.SetMaxIdleConns(16)
	j, err := toolreg.NewSQLJournal(b.Context(), db)
	require.NoError(b, err)

	for name, opt := range map[string]toolreg.ToolOption{"a call key": nil, "with Once": toolreg.Once("subject")} {
		r := toolreg.New(toolreg.WithJournal(j, nil)).MustRegister(
			toolreg.Func("pay", "", func(context.Context, writeArgs) (string, error) { return "paid", nil }, opt))
		b.Run(name, func(b *testing.B) {
			b.SetParallelism(max(16/runtime.GOMAXPROCS(0), 1))
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					id := rand.Text()
					if res := r.Dispatch(toolreg.InTurn(b.Context(), id), toolreg.Call{Name: "pay", Args: `{"subject":"` + id + `"}`}); !res.Ran {
						b.Error(res.Err)
					}
				}
			})
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "writes/s")
		})
	}
}
