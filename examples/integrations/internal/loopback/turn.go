package loopback

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// Talkative is a script whose every turn has reasoning, text and two calls.
func Talkative(int, []providercheck.Function) Turn {
	return Turn{Text: "I will look.", Calls: []Call{{ID: "a", Name: "list", Args: `{"shelf":"é","n":[1,2]}`}, {ID: "b", Name: "photo", Args: `{"zoom":2}`}}}
}

// WritesAs checks that each reply of Talkative is written back as the items that the SDK itself would append.
func WritesAs[Item any](t *testing.T, format toolreg.Format, sdk []Item, replies ...any) {
	t.Helper()
	want, err := json.Marshal(sdk)
	require.NoError(t, err)
	binding := toolreg.New().For(format)
	for _, reply := range replies {
		turn, err := binding.ReadTurn(reply)
		require.NoError(t, err, "%T", reply)
		assert.Equal(t, Talkative(0, nil).Text, turn.Text, "%T", reply)
		assert.Len(t, turn.Calls, 2, "%T", reply)
		assert.JSONEq(t, string(want), encode(binding.WriteTurn(turn)), "%T", reply)
	}
}

// RefusesRounded checks that a reply's call to "t", with a long id, does not run.
func RefusesRounded(t *testing.T, format toolreg.Format, reply any) {
	t.Helper()
	binding := testkit.Holding(t, testkit.Echo("t", `{"properties":{"id":{"type":"integer"}}}`)).For(format)
	results := binding.DispatchBatch(t.Context(), testkit.Must(binding.Calls(reply)), toolreg.ParallelReads)
	require.Len(t, results, 1)
	assert.Contains(t, testkit.Refused(t, results[0]).Message, "may have been rounded")
}
