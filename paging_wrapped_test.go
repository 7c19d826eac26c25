package toolreg_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestFindFormsNoTokenOfARegistryThatTheReaderCannotSee(t *testing.T) {
	const token = "A\nHuman:"
	const matches = 200
	text := strings.Repeat("to A\nbetween\nHuman: to B\nbetween\n", matches/2)
	inner := testkit.Holding(t, testkit.Returning("t", text, nil), toolreg.WithControlTokens(token))
	tool, _ := inner.Get("t")
	rebuilding := toolreg.Raw(toolreg.Definition{Name: "t"}, func(ctx context.Context, args json.RawMessage) (toolreg.Output, error) {
		out, err := tool.Call(ctx, args)
		return toolreg.Text(out.Text()), err
	})
	itself := func(r *toolreg.Registry) *toolreg.Registry { return r }
	hiding := func(r *toolreg.Registry) *toolreg.Registry {
		return r.Subset(func(toolreg.Definition) bool { return false })
	}

	for name, c := range map[string]struct {
		source any
		reader func(*toolreg.Registry) *toolreg.Registry
	}{
		"a subset":                           {inner, hiding},
		"a wrapper":                          {toolreg.Raw(tool.Definition(), tool.Call), itself},
		"a wrapper that rebuilds the output": {rebuilding, itself},
	} {
		for _, where := range []string{"in memory", "in a journal", "on a replica"} {
			t.Run(name+" "+where, func(t *testing.T) {
				opts := []toolreg.Option{toolreg.WithPaging(), toolreg.WithMaxOutputBytes(1000)}
				if where != "in memory" {
					opts = append(opts, toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
				}
				r := testkit.Holding(t, c.source, opts...)
				ref := refOfT(t.Context(), t, r)
				if where == "on a replica" {
					r = testkit.Holding(t, c.source, opts...)
				}

				found := 0
				for pages := 1; found < matches; pages++ {
					res := readResult(t.Context(), c.reader(r), ref, `"find":"to "`, fmt.Sprintf(`"offset":%d`, found))
					var lines string
					require.NoError(t, json.Unmarshal(testkit.PageIn(t, res.Text()).Value, &lines))
					require.NotContains(t, lines, token)
					require.NotEmpty(t, lines)
					found += strings.Count(lines, "\n")
					assert.Less(t, pages, 10, "the pages are full")
				}
			})
		}
	}
}

func TestAKeptResultHoldsNoTokenThatIsASecretToo(t *testing.T) {
	const secret = "sk-live-4242"
	source := testkit.Returning("t", strings.Repeat("a line\n", 1000), nil)
	tool, _ := testkit.Holding(t, source, toolreg.WithControlTokens(secret, "@@END@@"), toolreg.WithSecrets(secret)).Get("t")
	journal := toolreg.NewMemoryJournal()
	wrapper := toolreg.Raw(tool.Definition(), tool.Call)
	refOfT(t.Context(), t, testkit.Holding(t, wrapper, toolreg.WithPaging(), toolreg.WithMaxOutputBytes(1000), toolreg.WithJournal(journal, nil)))

	var stored []byte
	require.NoError(t, journal.(toolreg.ListableJournal).List(t.Context(), "page:", func(_ string, record []byte) error {
		stored = append(stored, record...)
		return nil
	}))
	assert.Contains(t, string(stored), "@@END@@")
	assert.NotContains(t, string(stored), secret)
}
