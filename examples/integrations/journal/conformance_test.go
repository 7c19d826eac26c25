//go:build unix

package journal_test

import (
	"bytes"
	"context"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
)

func TestConformance(t *testing.T) {
	t.Run("memory", func(t *testing.T) { conforms(t, toolreg.NewMemoryJournal()) })
	onEachDatabase(t, func(t *testing.T, create func() database) {
		_, j := create().open(t)
		conforms(t, j)
	})
}

// conforms checks all that toolreg relies on in a Journal. Copy it to test your own.
func conforms(t *testing.T, j toolreg.Journal) {
	get := func(t *testing.T, key string) []byte {
		record, err := j.Get(t.Context(), key)
		assert.NoError(t, err)
		return record
	}
	swap := func(t *testing.T, key string, prev, next []byte) bool {
		swapped, err := j.Swap(t.Context(), key, prev, next)
		assert.NoError(t, err)
		return swapped
	}

	t.Run("a swap succeeds exactly when the key holds prev", func(t *testing.T) {
		// A database might take some of these for others: as NULL, as numbers or as C strings.
		records := [][]byte{nil, {}, {0}, {0, 0xff, 0x80}, []byte("1"), []byte("1.0")}
		for _, held := range records {
			for _, prev := range records {
				for _, next := range records {
					require.True(t, swap(t, "table", get(t, "table"), held))
					want, matches := held, assert.ObjectsAreEqual(held, prev) // which tells nil from empty
					if matches {
						want = next
					}
					assert.Equal(t, matches, swap(t, "table", prev, next), "%#v to %#v, holding %#v", prev, next, held)
					assert.Equal(t, want, get(t, "table"), "%#v to %#v, holding %#v", prev, next, held)
				}
			}
		}
	})

	t.Run("keys are exact", func(t *testing.T) {
		keys := []string{"", "a", "A", "a ", "%", "1", "01", "1e0", "é", "'; --"}
		for _, key := range keys {
			assert.True(t, swap(t, key, nil, []byte(key)), key)
		}
		for _, key := range keys {
			assert.Equal(t, []byte(key), get(t, key))
		}
	})

	t.Run("a large binary record is compared whole", func(t *testing.T) {
		record := make([]byte, 4<<20)
		for i := range record {
			record[i] = byte(i)
		}
		require.True(t, swap(t, "large", nil, record))
		assert.True(t, bytes.Equal(record, get(t, "large")))
		assert.False(t, swap(t, "large", record[:len(record)-1], nil))
		assert.True(t, swap(t, "large", record, nil))
	})

	t.Run("no memory is shared with the caller", func(t *testing.T) {
		record := []byte("kept")
		require.True(t, swap(t, "shared", nil, record))
		clear(record)
		clear(get(t, "shared"))
		assert.Equal(t, "kept", string(get(t, "shared")))
	})

	t.Run("an ended context changes nothing", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		swapped, err := j.Swap(ctx, "canceled", nil, []byte("x"))
		assert.ErrorIs(t, err, context.Canceled)
		assert.False(t, swapped)
		_, err = j.Get(ctx, "canceled")
		assert.ErrorIs(t, err, context.Canceled)
		assert.Nil(t, get(t, "canceled"))
	})

	t.Run("a listing has each key with the prefix once", func(t *testing.T) {
		want := map[string]string{"list%é": ""}
		for i := range 600 {
			want["list%é"+strconv.Itoa(i)] = strconv.Itoa(i)
		}
		for key, record := range want {
			require.True(t, swap(t, key, nil, []byte(record)))
		}
		for _, other := range []string{"list", "listxé", "LIST%é", "list%e"} {
			require.True(t, swap(t, other, nil, []byte("x")))
		}
		listable := j.(toolreg.ListableJournal)
		assert.NoError(t, listable.List(t.Context(), "list%é", func(key string, record []byte) error {
			assert.Contains(t, want, key)
			assert.Equal(t, []byte(want[key]), record)
			delete(want, key)
			return nil
		}))
		assert.Empty(t, want)
		assert.Equal(t, io.EOF, listable.List(t.Context(), "", func(string, []byte) error { return io.EOF }))
	})

	const racers, rounds = 8, 10
	race := func(run func()) {
		var all sync.WaitGroup
		for range racers {
			all.Go(run)
		}
		all.Wait()
	}

	t.Run("one of concurrent swaps wins", func(t *testing.T) {
		for range rounds {
			for _, step := range [][2][]byte{{nil, []byte("a")}, {[]byte("a"), {}}, {{}, nil}} {
				var wins atomic.Int32
				race(func() {
					if swap(t, "race", step[0], step[1]) {
						wins.Add(1)
					}
				})
				require.EqualValues(t, 1, wins.Load(), "%#v", step)
			}
		}
	})

	t.Run("no concurrent update is lost", func(t *testing.T) {
		race(func() {
			// A swap is lost only to another's win, which bounds the tries.
			for wins, tries := 0, 0; wins < rounds && tries < racers*rounds; tries++ {
				held := get(t, "counter")
				if n, _ := strconv.Atoi(string(held)); swap(t, "counter", held, []byte(strconv.Itoa(n+1))) {
					wins++
				}
			}
		})
		assert.Equal(t, strconv.Itoa(racers*rounds), string(get(t, "counter")))
	})
}
