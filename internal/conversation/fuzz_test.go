package conversation

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzRecords holds any record to this: it is refused, or it counts a call once,
// never below zero, and is written in a form that reads the same.
func FuzzRecords(f *testing.F) {
	f.Add([]byte(`{"version":1,"marks":["m"],"counts":{"c":2},"streaks":[{"call":"a","result":"r","n":2}]}`))
	f.Add([]byte(`{"version":1,"counted":["` + ID("c", "old") + `"]}`))
	f.Add([]byte(`{"version":1,"counts":{"c":-3}}`))
	f.Add([]byte(`{"version":1,"counts":{"c":9223372036854775807}}`))
	f.Fuzz(func(t *testing.T, record []byte) {
		m, err := Parse(record)
		if err != nil {
			return
		}
		m.Remove("c", "old")
		others := m.Others("c", "new")
		m.Add("c", "new")
		require.False(t, m.Add("c", "new"))
		require.Equal(t, others, m.Others("c", "new"))
		require.Positive(t, m.Others("c", "next"))
		m.AddResult("a", "new", "r", false)
		require.Positive(t, m.Streak("a", "next"))

		again, err := Parse(m.Record())
		if m.Counts["c"] > maxCount || m.Streak("a", "next") > maxCount {
			return
		}
		require.NoError(t, err)
		require.Equal(t, string(m.Record()), string(again.Record()))
	})
}
