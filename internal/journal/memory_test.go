package journal

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABoundedMemoryForgetsWhatWasWrittenLongestAgo(t *testing.T) {
	m := &Memory{MaxBytes: 3 * (keptOverhead + 2)}
	swap := func(key string, prev, next []byte) {
		won, err := m.Swap(t.Context(), key, prev, next)
		require.NoError(t, err)
		require.True(t, won)
	}
	for _, key := range []string{"a", "b", "c"} {
		swap(key, nil, []byte("1"))
	}
	swap("a", []byte("1"), []byte("2"))
	swap("d", nil, []byte("1"))

	var kept []string
	require.NoError(t, m.List(t.Context(), "", func(key string, record []byte) error {
		kept = append(kept, fmt.Sprint(key, string(record)))
		return nil
	}))
	assert.Equal(t, []string{"c1", "a2", "d1"}, kept)
}
