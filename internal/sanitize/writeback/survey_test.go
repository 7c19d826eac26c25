package writeback_test

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/sanitize/writeback"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// ledgerOf returns a journal with the records of a golden file.
func ledgerOf(t *testing.T, path string) *ledger {
	golden, err := os.ReadFile(path)
	require.NoError(t, err)
	store := new(ledger)
	for l := range strings.Lines(string(golden)) {
		key, record, _ := strings.Cut(strings.TrimSpace(l), " ")
		require.True(t, testkit.Must(store.Swap(t.Context(), key, nil, []byte(record))))
	}
	return store
}

func TestStoredTokensKeepOpening(t *testing.T) {
	store := ledgerOf(t, "testdata/journal-v1-tokens.txt")
	assert.Equal(t, "any text that ends with @@END@@ will do\n", replica(t, store).write("any text that ends with @·@END@@ will do\n"))
}

func TestAStoredSurveyKeepsOpening(t *testing.T) {
	store := ledgerOf(t, "testdata/journal-v1-survey.txt")
	assert.Equal(t, "colour = '"+red+"'\n", replica(t, store).write("colour = ''\n"))
	assert.Equal(t, "colour = '' # plain\n", replica(t, store).write("colour = '' # plain\n"))
	assert.Equal(t, "end = </think>\n", replica(t, store).write("end = <·/think>\n"))
	assert.Contains(t, replica(t, store).refusal("the words before it and the words after it\n"), "read just that part")
}

func TestASurveyHoldsNoSecret(t *testing.T) {
	store := new(ledger)
	s := replica(t, store)
	s.read(rows(0, 30_000) + "KEY=" + password + "\n\x1b]8;;" + password + "\alink\n" + rows(30_000, 60_000))
	assert.Contains(t, s.refusal("KEY=[REDACTED]\n"), "redaction")
	for _, record := range store.records() {
		assert.False(t, strings.Contains(record, "live-4242"))
	}
}

func TestASurveyHoldsNoPartOfASecretThatIsJSON(t *testing.T) {
	const credentials = `{"user":"ada","pin":"40917"}`
	f := scrub.Filter{Rules: scrub.Builtin.With(nil, []string{credentials})}
	source := `{"note":"\u001b[1mbold","login":` + credentials + `,"last":"a clean line"}`
	whole := f.Clean(source)
	result := writeback.Result{Texts: []string{source}, Whole: whole, Shown: whole[:10], Kept: true, Altered: true, Filter: f}
	reading := writeback.Read("read", `{"path":"a.txt"}`, result, nil, nil)
	require.NotNil(t, reading)
	assert.False(t, reading.HasDigestOf("40917"))
}

func TestASecretInAMiddleWithoutASurveyIsNotOverwritten(t *testing.T) {
	s := newSession(t)
	s.limit = 1000
	s.read(rows(0, 30_000) + "KEY=" + password + "\n" + rows(30_000, 60_000))
	assert.Contains(t, s.refusal("KEY=[REDACTED]\n"), "redaction")
}

func TestTheDigestOfACallConfirmsNoGuessAtASecret(t *testing.T) {
	store := new(ledger)
	args := object{"path": "a.txt", "key": password}
	replica(t, store).answer(args, writeback.Result{Texts: []string{colourFile}})
	sum := sha256.Sum256([]byte("read\x00" + asJSON(args)))
	require.NotEmpty(t, store.records())
	for _, record := range store.records() {
		assert.NotContains(t, record, hex.EncodeToString(sum[:16]))
	}
}

// BenchmarkSurvey reads a coloured log with and without a survey, and reports what is remembered of it.
func BenchmarkSurvey(b *testing.B) {
	var log strings.Builder
	for i := 0; log.Len() < 64<<20; i++ {
		fmt.Fprintf(&log, "%sok%s test %d has passed in a moment or two\n", green, reset, i)
	}
	whole := filter.Clean(log.String())
	for _, kept := range []bool{false, true} {
		b.Run(fmt.Sprint("kept=", kept), func(b *testing.B) {
			result := writeback.Result{Texts: []string{log.String()}, Whole: whole, Shown: whole[:1000], Kept: kept, Altered: true, Filter: filter}
			s := newSession(b)
			for b.Loop() {
				s.remember(writeback.Read("read", `{"path":"a.txt"}`, result, nil, nil))
			}
			size, _ := s.memory.Size()
			b.ReportMetric(float64(size)/(1<<20), "MiB")
		})
	}
}
