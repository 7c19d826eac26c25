package test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// readAllPages rebuilds the result whose cut text is shown.
func readAllPages(tb testing.TB, r *toolreg.Registry, shown string) string {
	tb.Helper()
	ref := testkit.RefIn(tb, shown)
	return testkit.PageReader{T: tb, Read: func(path string, offset int) string {
		res := testkit.SendTo(r, "read_result", testkit.ReadArgs(ref, path, offset))
		require.NoError(tb, res.Err)
		require.Empty(tb, res.Notes)
		return res.Text()
	}}.Rebuild("")
}

func TestPagesRebuildRealData(t *testing.T) {
	testkit.Sweep(t)
	tools := strings.TrimSpace(string(testkit.Must(os.ReadFile(testkit.Corpus(t, "mcp-tools.jsonl")))))
	for name, text := range map[string]string{
		"the MCP tools":       "[" + strings.ReplaceAll(tools, "\n", ",\n") + "]",
		"an OpenAPI document": string(testkit.Must(os.ReadFile(testkit.Corpus(t, "openapi/box.com.json")))),
	} {
		raw := testkit.Returning("t", text, nil, toolreg.SanitizeNone) // Some descriptions hold control tokens.
		r := testkit.Holding(t, raw, toolreg.WithOutputFloor(toolreg.SanitizeNone), toolreg.WithPaging(), toolreg.WithMaxOutputBytes(8<<10))
		shown := testkit.Send(r, `{}`).Text()
		assert.True(t, json.Valid([]byte(shown)), name)
		assert.True(t, testkit.Compact(text) == readAllPages(t, r, shown), name)
	}
}

func TestOnlyTheFirst64MiBOfAResultAreKept(t *testing.T) {
	testkit.Sweep(t)
	const kept = 64 << 20
	item := `"` + strings.Repeat("x", 1<<20-3) + `"`
	for text, total := range map[string]int{strings.Repeat("x", kept+1): kept, "[" + strings.Repeat(item+",", 69) + "0]": 64} {
		r := testkit.Holding(t, testkit.Returning("t", text, nil), toolreg.WithPaging())
		shown := testkit.Send(r, `{}`).Text()
		assert.True(t, strings.Contains(shown, "the rest was not kept"))

		last := testkit.PageIn(t, testkit.SendTo(r, "read_result", testkit.ReadArgs(testkit.RefIn(t, shown), "", total-1)).Text())
		assert.Equal(t, total, last.Total)
		assert.Nil(t, last.NextOffset)
		assert.Contains(t, last.Note, "the rest was not kept")
	}
}

// BenchmarkPages compares, at two sizes, one json.Unmarshal of a result with the first page that
// a replica reads of it, with a search, and with reading all of its pages.
func BenchmarkPages(b *testing.B) {
	for _, rows := range []int{30_000, 300_000} {
		text := testkit.Orders(rows)
		data := []byte(text)
		replica := func(j toolreg.Journal) *toolreg.Registry {
			return testkit.Holding(b, testkit.Returning("t", text, nil), toolreg.WithPaging(), toolreg.WithJournal(j, nil), toolreg.WithSecrets("sk-4242"))
		}
		j := toolreg.NewMemoryJournal()
		ref := testkit.RefIn(b, testkit.Send(replica(j), `{}`).Text())
		read := func(r *toolreg.Registry, more string) testkit.Page {
			res := testkit.SendTo(r, "read_result", fmt.Sprintf(`{"ref":%q,"path":"/rows",%s}`, ref, more))
			require.NoError(b, res.Err)
			_, rest, _ := strings.Cut(res.Text(), `],"total"`)
			return testkit.PageIn(b, `{"total"`+rest)
		}
		warm := replica(j)
		read(warm, `"offset":0`)
		for _, step := range []struct {
			name string
			run  func()
		}{
			{"Unmarshal", func() { require.NoError(b, json.Unmarshal(data, new(any))) }},
			{"keep", func() { testkit.Send(replica(toolreg.NewMemoryJournal()), `{}`) }},
			{"first page", func() { read(replica(j), `"offset":0`) }},
			{"first search", func() { read(replica(j), `"find":"a-0023456"`) }},
			{"later page", func() { read(warm, `"offset":20000`) }},
			{"all pages", func() {
				r := replica(j)
				for next := new(0); next != nil; {
					next = read(r, fmt.Sprint(`"offset":`, *next)).NextOffset
				}
			}},
		} {
			b.Run(fmt.Sprintf("%d MB/%s", rows/6000, step.name), func(b *testing.B) {
				for b.Loop() {
					step.run()
				}
			})
		}
	}
}
