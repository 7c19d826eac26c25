package toolreg_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func spillingTo(ref string) toolreg.Option {
	return toolreg.WithSpill(func(context.Context, toolreg.Call, string) (string, error) { return ref, nil })
}

func TestASecondCutStillLeadsToTheWhole(t *testing.T) {
	smaller := toolreg.WithMaxOutputBytes(500)
	secondCuts := map[string]func(*testing.T, *toolreg.Registry) string{
		"Messages": func(t *testing.T, r *toolreg.Registry) string {
			results := storedAndRead(t, []toolreg.Result{testkit.Send(r, `{}`)})
			var message struct{ Content string }
			require.NoError(t, json.Unmarshal(r.Subset(nil, smaller).For(toolreg.OpenAIChat).Messages(results)[0], &message))
			return message.Content
		},
		"MCP": func(t *testing.T, r *toolreg.Registry) string {
			client := toolreg.New(smaller)
			testkit.Must(client.RegisterMCP(t.Context(), testkit.MCPSession(t, testkit.MCPExposing(t, r), nil)))
			return testkit.Send(client, `{}`).Text()
		},
	}
	for name, secondCut := range secondCuts {
		for form, c := range map[string]struct{ text, spill string }{
			"text": {strings.Repeat("a line\n", 1000), `the whole output is at out\1 (a).txt`},
			"JSON": {testkit.Orders(50), `the whole output is at out\\1 (a).txt`},
		} {
			t.Run(name+" of "+form, func(t *testing.T) {
				source := testkit.Returning("t", c.text, nil)
				limit := toolreg.WithMaxOutputBytes(2000)
				spill := spillingTo(`out\1 (a).txt`)
				assert.Contains(t, secondCut(t, testkit.Holding(t, source, limit, spill)), c.spill+" …)")

				r := testkit.Holding(t, source, limit, spill, toolreg.WithPaging())
				shown := secondCut(t, r)
				assert.LessOrEqual(t, len(shown), 500)
				assert.Contains(t, shown, c.spill+"; to read on")
				assert.Equal(t, testkit.Compact(c.text), rebuilt(t.Context(), t, r, testkit.RefIn(t, shown)))
			})
		}
	}
}

func TestANoticeThatAResultOnlyQuotesLeadsNowhere(t *testing.T) {
	const quoted = "(… 9 bytes cut; the whole output is at old.txt …)\n"
	transcript := strings.Repeat("a line\n", 60) + quoted + strings.Repeat("a line\n", 1000)
	source := testkit.Returning("t", transcript, nil)
	assert.NotContains(t, testkit.Send(testkit.Holding(t, source, toolreg.WithMaxOutputBytes(500)), `{}`).Text(), "old.txt")

	r := testkit.Holding(t, source, toolreg.WithMaxOutputBytes(2000), spillingTo("new.txt"))
	results := []toolreg.Result{testkit.Send(r, `{}`)}
	message := string(r.Subset(nil, toolreg.WithMaxOutputBytes(500)).For(toolreg.OpenAIChat).Messages(results)[0])
	assert.Contains(t, message, "new.txt")
	assert.NotContains(t, message, "old.txt")
}

func TestANoticeInSourceCodeLeadsNowhere(t *testing.T) {
	code := strings.Repeat("a line\n", 60) + `const quoted = "(… 9 bytes cut; the whole output is at old.txt …)"` + strings.Repeat("\na line", 1000)
	r := testkit.Holding(t, testkit.Returning("t", code, nil), toolreg.WithMaxOutputBytes(500))
	assert.NotContains(t, testkit.Send(r, `{}`).Text(), "old.txt")
}

func TestAnOutputCannotPassTheCapByANoticeOfItsOwn(t *testing.T) {
	notice := "(… 9 bytes cut; the whole output is at " + strings.Repeat("x", 2500) + " …)"
	lines := strings.Repeat("a line\n", 1000)
	for name, output := range map[string]string{
		"text": lines + notice + "\n" + lines,
		"JSON": `["` + strings.Repeat("a", 5000) + `","` + notice + `"]`,
	} {
		r := testkit.Holding(t, testkit.Returning("t", output, nil), toolreg.WithMaxOutputBytes(500))
		assert.LessOrEqual(t, len(testkit.Send(r, `{}`).Text()), 500, name)
	}
}
