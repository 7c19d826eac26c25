package writeback_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/sanitize/writeback"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

const colourFile = "colour = '" + red + "'\nstop = </think>\n"

func TestWhichCallsNameASource(t *testing.T) {
	for _, c := range []struct {
		read, later string
		same        bool
	}{
		{"a.txt", "a.txt", true},
		{"a.txt", "cat a.txt", true},
		{"cat a.txt", "a.txt", true},
		{"cat 'my notes.txt' | head", "my notes.txt", true},
		{"/work/a.txt", "a.txt", true},
		{"a.txt", "./a.txt", true},
		{"a.txt", "a.txt.bak", false},
		{"a.txt", "data.txt", false},
		{"cat a.txt", "cat b.txt", false},
		{"docs/a.txt", "src/a.txt", false},
		{"a.txt", "", false},
		{strings.Repeat("a", writeback.MaxNameBytes+1), strings.Repeat("a", writeback.MaxNameBytes+1), false},
	} {
		s := newSession(t)
		s.answer(object{"where": c.read}, writeback.Result{Texts: []string{colourFile}})
		assert.Equal(t, c.same, len(s.find(asJSON(object{"in": []string{c.later}}))) == 1, "%.30q then %.30q", c.read, c.later)
	}
}

func TestEachScopeHasItsOwnReadings(t *testing.T) {
	s := newSession(t)
	s.place.Scope = "one"
	shown := s.read(colourFile)
	s.place.Scope = "two"
	assert.Equal(t, shown, s.write(shown))
	s.place.Scope = "one"
	assert.Equal(t, colourFile, s.write(shown))
}

func TestTheOldestReadingsGo(t *testing.T) {
	s := newSession(t)
	for i := range writeback.MaxReadings + 1 {
		s.answer(object{"path": fmt.Sprint("file", i)}, writeback.Result{Texts: []string{colourFile}})
	}
	assert.Empty(t, s.find(`{"path":"file0"}`))
	assert.Len(t, s.find(`{"path":"file1"}`), 1)

	large := writeback.Read("read", `{"path":"a.txt"}`, writeback.Result{Texts: []string{"\a" + strings.Repeat("x", writeback.MaxTextBytes-1)}, Altered: true, Filter: filter}, nil, nil)
	for i := range 2 * writeback.MaxMemoryBytes / writeback.MaxTextBytes {
		s.place.Scope = fmt.Sprint(i)
		s.remember(large)
	}
	size, scopes := s.memory.Size()
	assert.LessOrEqual(t, size, writeback.MaxMemoryBytes)
	assert.Less(t, scopes, writeback.MaxMemoryBytes/writeback.MaxTextBytes)
	assert.Len(t, s.find(`{"path":"a.txt"}`), 1)
}

func TestACleanResultAndAnEmptyMemoryCostNothing(t *testing.T) {
	var m writeback.Memory
	clean := rows(0, 100) + "a · b"
	result := writeback.Result{Texts: []string{clean[:1000]}, Whole: clean[:1000], Shown: clean[:1000], Filter: filter}
	assert.Zero(t, testing.AllocsPerRun(5, func() {
		known, _ := m.Find(t.Context(), writeback.Place{}, `{"path":"a.txt"}`)
		if writeback.Restore(`{"path":"a.txt"}`, known, filter.Rules) != nil || writeback.Read("read", `{"path":"a.txt"}`, result, known, nil) != nil {
			t.Error("there is something to restore or to remember")
		}
	}))

	s := newSession(t)
	s.read(clean)
	assert.True(t, s.memory.IsEmpty())
}

// A ledger is a journal that lists its keys, and fails when it is told to.
type ledger struct {
	journal.Memory
	keys sync.Map
	err  error
}

func (l *ledger) Get(ctx context.Context, key string) ([]byte, error) {
	if l.err != nil {
		return nil, l.err
	}
	return l.Memory.Get(ctx, key)
}

func (l *ledger) Swap(ctx context.Context, key string, prev, next []byte) (bool, error) {
	l.keys.Store(key, nil)
	return l.Memory.Swap(ctx, key, prev, next)
}

func (l *ledger) records() map[string]string {
	records := map[string]string{}
	for key := range l.keys.Range {
		if record := testkit.Must(l.Get(context.Background(), key.(string))); record != nil {
			records[key.(string)] = string(record)
		}
	}
	return records
}

func replica(t *testing.T, store journal.Store) *session {
	s := newSession(t)
	s.place.Shared = &writeback.Shared{Store: store, Key: "k"}
	return s
}

func TestReplicasShareReadings(t *testing.T) {
	store := new(ledger)
	one := replica(t, store)
	two := replica(t, store)
	shown := one.read(colourFile)
	assert.Equal(t, colourFile, replica(t, store).write(shown))

	store = new(ledger)
	one.place.Shared.Store = store
	two.place.Shared.Store = store
	one.read(colourFile)
	two.read("a plain file\n")
	assert.Equal(t, shown, one.write(shown), "the other replica has read the file since")
}

func TestReplicasThatRaceLoseNoReading(t *testing.T) {
	store := new(ledger)
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			replica(t, store).answer(object{"path": fmt.Sprint("file", i)}, writeback.Result{Texts: []string{colourFile}})
		})
	}
	group.Wait()
	for i := range 16 {
		assert.Len(t, replica(t, store).find(asJSON(object{"path": fmt.Sprint("file", i)})), 1)
	}
}

func TestTheJournalIsBoundedToo(t *testing.T) {
	store := new(ledger)
	s := replica(t, store)
	for i := range writeback.MaxReadings + 10 {
		s.answer(object{"path": fmt.Sprint("file", i)}, writeback.Result{Texts: []string{colourFile}})
	}
	assert.Len(t, store.records(), writeback.MaxReadings+1)
}

func TestTheJournalHoldsNoSecret(t *testing.T) {
	for _, result := range []writeback.Result{
		{Texts: []string{"KEY=" + password}},
		{Texts: []string{"\x1b]8;;" + password + "\alink"}},
		{Texts: []string{"\x1b[" + password}},
		{Texts: []string{"sk-li\u202eve-4242"}},
		{Texts: []string{"KEY=sk-li", "ve-4242"}},
		{Texts: []string{"a", "\x1b]8;;" + password + "\alink"}},
		{Texts: []string{strings.Repeat("x", writeback.MaxTextBytes/2-6) + password + strings.Repeat("x", writeback.MaxTextBytes)}},
		{Structured: []byte(`{"key":"\u0073k-live-4242"}`)},
	} {
		store := new(ledger)
		s := replica(t, store)
		shown := s.answer(object{"path": "a.txt", "key": password}, result)
		s.refusal(shown)
		require.Len(t, store.records(), 2)
		for _, record := range store.records() {
			assert.False(t, strings.Contains(record, "k-li") || strings.Contains(record, "ve-4242"), "%.200s", record)
		}
	}
}

func TestAFailingJournalLeavesThisProcessItsReadings(t *testing.T) {
	store := new(ledger)
	s := replica(t, store)
	s.read(colourFile)
	store.err = errors.New("down")
	readings, err := s.memory.Find(t.Context(), s.place, `{"path":"a.txt"}`)
	assert.ErrorIs(t, err, store.err)
	assert.Len(t, readings, 1)
}

func TestARecordThatCannotBeReadCountsAsAbsent(t *testing.T) {
	for _, spoilt := range []string{"", "{", `{"version":2}`, `{"version":1,"texts":[{"shown":"a","marks":[{"from":0,"to":9,"cause":2}]}]}`} {
		store := new(ledger)
		shown := replica(t, store).read(colourFile)
		for key, record := range store.records() {
			if key != "k" {
				require.True(t, testkit.Must(store.Swap(t.Context(), key, []byte(record), []byte(spoilt))))
			}
		}
		assert.Equal(t, shown, replica(t, store).write(shown))
	}
}

func TestStoredReadingsKeepOpening(t *testing.T) {
	golden, err := os.ReadFile("testdata/journal-v1.txt")
	require.NoError(t, err)
	store := new(ledger)
	for l := range strings.Lines(string(golden)) {
		key, record, _ := strings.Cut(strings.TrimSpace(l), " ")
		require.True(t, testkit.Must(store.Swap(t.Context(), key, nil, []byte(record))))
	}
	s := replica(t, store)
	assert.Equal(t, colourFile, s.write(filter.Clean(colourFile)))
	assert.Contains(t, s.refusal("KEY=[REDACTED]\n"), "redaction")
	assert.Contains(t, s.refusal("(… 1571 bytes cut …)"), "was cut")
}

func BenchmarkRestore(b *testing.B) {
	for name, unit := range map[string]string{
		"distinct lines": "colour_%d = '" + red + "' + text\n",
		"lines alike":    "colour = '\x1b[%dm' + text\n",
		"one line":       "colour_%d = '" + red + "' + text; ",
	} {
		for _, n := range []int{1000, 16_000} {
			var file strings.Builder
			for i := range n {
				fmt.Fprintf(&file, unit, i)
			}
			s := newSession(b)
			args := asJSON(object{"path": "a.txt", "content": strings.ReplaceAll(s.read(file.String()), "text", "body")})
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				b.SetBytes(int64(len(args)))
				for b.Loop() {
					require.Nil(b, writeback.Restore(args, s.find(args), filter.Rules).Refusal)
				}
			})
		}
	}
}
