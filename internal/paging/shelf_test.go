package paging_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/paging"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func readFrom(t *testing.T, shelf *paging.Shelf, store journal.Store, ref string, f scrub.Filter, q paging.Query) *paging.Document {
	label := testkit.Must(shelf.Label(t.Context(), store, ref))
	d := testkit.Must(shelf.Open(t.Context(), store, ref, label, f))
	testkit.Must(d.Page(q, 1000))
	shelf.Weigh(ref)
	return d
}

func TestAShelfStaysWithinItsBoundHoweverItIsRead(t *testing.T) {
	const bound = 2 << 20
	const size = 100 << 10
	redacting := scrub.Filter{Rules: scrub.Builtin.With(nil, []string{"A-0000001"})}
	for name, text := range map[string]string{
		"orders":       testkit.Orders(size / 170),
		"small items":  "[" + strings.Repeat("1,", size/2) + "1]",
		"short lines":  strings.Repeat("1\n", size/2),
		"escapes":      `["` + strings.Repeat(`1234567\n`, size/9) + `"]`,
		"deep nesting": "[" + strings.Repeat(strings.Repeat("[", 2500)+strings.Repeat("]", 2500)+",", size/5000) + "1]",
	} {
		for _, store := range []journal.Store{nil, new(journal.Memory)} {
			shelf := paging.NewShelf(bound)
			kept := paging.NewText(text, filter)
			for i := range 30 {
				ref := fmt.Sprint(i)
				require.NoError(t, shelf.Keep(t.Context(), store, ref, paging.Label{}, kept))
				readFrom(t, shelf, store, ref, filter, paging.Query{Find: "1"})
				readFrom(t, shelf, store, ref, redacting, paging.Query{})
			}
			with := testkit.LiveHeap()
			runtime.KeepAlive(shelf)
			assert.InDelta(t, 0.8, (with-testkit.LiveHeap())/bound, 0.3, name)
			runtime.KeepAlive(store)
		}
	}
}

func TestAShelfForgetsWhatWasUsedLongestAgo(t *testing.T) {
	text := paging.NewText(strings.Repeat("x", 30_000), filter)
	shelf := paging.NewShelf(100_000)
	for _, ref := range []string{"a", "b", "c"} {
		require.NoError(t, shelf.Keep(t.Context(), nil, ref, paging.Label{}, text))
	}
	first := readFrom(t, shelf, nil, "a", filter, paging.Query{})
	require.NoError(t, shelf.Keep(t.Context(), nil, "d", paging.Label{}, text))

	for ref, want := range map[string]error{"a": nil, "b": paging.ErrExpired, "c": nil, "d": nil} {
		_, err := shelf.Label(t.Context(), nil, ref)
		assert.Equal(t, want, err, ref)
	}
	assert.Same(t, first, readFrom(t, shelf, nil, "a", filter, paging.Query{Offset: 500}))
}

func TestReadersAtOnceShareOneDocument(t *testing.T) {
	shelf := paging.NewShelf(1 << 20)
	require.NoError(t, shelf.Keep(t.Context(), nil, "a", paging.Label{}, paging.NewText(testkit.Orders(500), filter)))
	documents := make([]*paging.Document, 8)
	var readers sync.WaitGroup
	for i := range documents {
		readers.Go(func() {
			documents[i] = readFrom(t, shelf, nil, "a", filter, paging.Query{Path: "/rows", Find: fmt.Sprint(i)})
		})
	}
	readers.Wait()
	for _, d := range documents {
		assert.Same(t, documents[0], d)
	}
}
