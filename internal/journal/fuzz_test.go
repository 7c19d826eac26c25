package journal

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzRecords holds any stored text to this: it keeps its key taken, it is in doubt
// if it cannot be read, and otherwise it is written in a form that reads the same.
func FuzzRecords(f *testing.F) {
	f.Add([]byte(`{"version":1,"state":"started","call":"d","job":"j","run":"r","lease":17,"business":"b","since":3}`))
	f.Add([]byte(`{"version":1,"state":"done","call":"d","outcome":{"error":{"in_doubt":true}}}`))
	f.Add([]byte(`{"version":1,"state":"handed_on","tool":"t","settled":true,"outcome":null}`))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, text []byte) {
		r := parse("k", append([]byte{}, text...))
		require.True(t, r.exists())
		if r.State == unreadable {
			require.True(t, r.isInDoubt(true))
			return
		}
		written := r.encoded().text
		again := parse("k", written)
		require.Equal(t, r.State, again.State)
		require.Equal(t, r.isInDoubt(false), again.isInDoubt(false))
		require.Equal(t, string(written), string(again.encoded().text))
		require.Equal(t, r.State == done, strings.HasPrefix(string(written), finishedStart))
	})
}
