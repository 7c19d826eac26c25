package journal

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func holding(t *testing.T, key, text string) *Memory {
	m := new(Memory)
	_, err := m.Swap(t.Context(), key, nil, []byte(text))
	require.NoError(t, err)
	return m
}

func TestAnUnreadableRecordIsInDoubt(t *testing.T) {
	for _, text := range []string{
		"", "null", "{", `{"version":2,"state":"done","call":"d","outcome":{}}`, `{"version":1,"state":"absent"}`, `{"version":1,"state":"done","call":"d"}`,
	} {
		for _, key := range []string{"call", "business"} {
			store := holding(t, key, text)
			c := Call{Store: store, Keys: Keys{"call", "business"}, Digests: []string{"d"}, Idempotent: true}
			run, v, err := c.Begin(t.Context())
			require.NoError(t, err)
			assert.Nil(t, run)
			assert.Equal(t, Verdict{Ruling: InDoubt, Key: key, Own: key == "call", StillInDoubt: true}, v, text)
			assert.Len(t, store.records, 1)
		}
	}
}

func TestAStoreCanTellADoneRecordByItsStart(t *testing.T) {
	assert.True(t, strings.HasPrefix(string(record{Job: "j"}.in(done, []byte("{}")).text), finishedStart))
}

func TestALeaseFromAClockThatIsAheadLapsesInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := record{State: started, Job: "j", Lease: time.Now().Add(time.Hour).UnixMilli()}.encoded()
		c := Call{Store: holding(t, "call", string(home.text)), Keys: Keys{Call: "call"}}
		began := time.Now()
		v, err := c.Await(t.Context())
		require.NoError(t, err)
		assert.Equal(t, InDoubt, v.Ruling)
		assert.Less(t, time.Since(began), 10*time.Second)
	})
}

func TestAFailureDoesNotFreeTheKeyOfARunThatRepeatsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := Call{Store: new(Memory), Keys: Keys{Call: "call"}, Digests: []string{"d"}, Idempotent: true}
		first, _, err := c.Begin(t.Context())
		require.NoError(t, err)
		first.renewal.Stop()
		repeat, _, err := c.Begin(t.Context())
		require.NoError(t, err)
		assert.True(t, repeat.Repeats)

		_, err = first.End(t.Context(), NoEffect, nil)
		assert.ErrorIs(t, err, ErrOvertaken)
		inDoubt, err := repeat.End(t.Context(), NoEffect, nil)
		require.NoError(t, err)
		assert.True(t, inDoubt)
	})
}
