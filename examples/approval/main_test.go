package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	paused = "The turn is paused. Run this again to decide.\n"
	asked  = `Waiting: refund {"order":"A-17","cents":2500}` + "\nType yes to approve, a reason to deny, or nothing to decide later.\n"
	order  = "1 A-17: a teapot for 2500 cents, reported broken\n"
)

func TestLaterRunFinishesTheTurn(t *testing.T) {
	for answer, want := range map[string]string{
		"Yes\n":               "2 A-17: refunded 2500 cents\n",
		"Send a photo first.": "2 Error: this call was denied: Send a photo first.\n",
	} {
		file := filepath.Join(t.TempDir(), "turn.json")
		typing := func(input string) string {
			var out strings.Builder
			require.NoError(t, run(t.Context(), file, strings.NewReader(input), &out))
			return out.String()
		}
		assert.Equal(t, paused, typing(answer))
		assert.Equal(t, asked+paused, typing(""), "silence decides nothing")
		assert.Equal(t, asked+order+want, typing(answer))
		assert.NoFileExists(t, file)
	}
}

func TestDamagedFileRunsNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "turn.json")
	require.NoError(t, os.WriteFile(file, []byte(`[{"call_id":`), 0o600))
	var out strings.Builder
	assert.ErrorContains(t, run(t.Context(), file, strings.NewReader("yes\n"), &out), "holds no turn")
	assert.Empty(t, out.String())
}
