package test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func searchedBank(t *testing.T, p toolreg.Permissions) *toolreg.Registry {
	t.Helper()
	return testkit.Holding(t, []any{
		testkit.Returning("send_money", "sent", nil), testkit.Returning("close_account", "closed", nil),
		testkit.Returning("read_account", "42", nil, toolreg.ReadOnly),
	}, toolreg.WithSearch(nil), toolreg.WithPermissions(p))
}

func TestADeniedToolIsNeitherFoundNorSuggested(t *testing.T) {
	deny := toolreg.Permissions{Allow: []string{"*_account"}, Deny: []string{"close_*"}}
	open := searchedBank(t, toolreg.Permissions{})
	require.Len(t, open.Search(t.Context(), "account money", 5), 3)
	for _, r := range []*toolreg.Registry{searchedBank(t, deny), open.Subset(nil, toolreg.WithPermissions(deny))} {
		for _, res := range []toolreg.Result{
			testkit.SendTo(r, "search_tools", `{"query":"close account, send money"}`),
			testkit.SendTo(r, "call_tool", `{"name":"account_close"}`),
			testkit.SendTo(r, "account_close", ""),
		} {
			assert.Contains(t, res.Text(), "read_account")
			assert.NotRegexp(t, "close_account|send_money", res.Text())
		}
		testkit.Failure(t, testkit.SendTo(r, "call_tool", `{"name":"close_account"}`).Err, toolreg.ErrNotRegistered)
	}
}

func TestAPendingCallThroughCallToolResumes(t *testing.T) {
	ask := toolreg.Permissions{Ask: []string{"send_*"}}
	paused := searchedBank(t, ask).For(toolreg.Gemini).DispatchBatch(t.Context(), []toolreg.Call{
		{ID: "a", Name: "call_tool", Args: `{"name":"call_tool"}`},
		{ID: "b", Name: "call_tool", Args: `{"name":"send_money"}`},
		{ID: "c", Name: "call_tool", Args: `{"name":"read_account"}`},
		{ID: "d", Name: "search_tools", Args: `{"query":"close"}`},
	}, toolreg.ParallelReads)
	var stored []toolreg.Result
	require.NoError(t, json.Unmarshal(testkit.Must(json.Marshal(paused)), &stored))
	require.Equal(t, []toolreg.Kind{toolreg.ErrInvalidArgs, toolreg.ErrPending, toolreg.ErrPending, toolreg.ErrPending}, testkit.Kinds(stored))
	assert.Equal(t, "send_money", stored[1].Pending.Call.Name)
	stored[1].Pending.Approve()

	replica := searchedBank(t, ask)
	done := replica.Resume(t.Context(), stored)
	assert.Equal(t, [3]string{"send_money", "sent", "42"}, [3]string{done[1].Name, done[1].Text(), done[2].Text()})
	assert.Contains(t, done[3].Text(), "close_account")
	assert.Equal(t, 3, strings.Count(string(replica.For(toolreg.Gemini).Messages(done)[0]), `"name":"call_tool"`))
}

func TestSearchingNeedsNoApproval(t *testing.T) {
	r := searchedBank(t, toolreg.Permissions{Ask: []string{"*"}})
	assert.NoError(t, testkit.SendTo(r, "search_tools", `{"query":"money"}`).Err)
	testkit.Failure(t, testkit.SendTo(r, "call_tool", `{"name":"read_account"}`).Err, toolreg.ErrPending)
}

func TestAHiddenToolCanBeCalledByItsNameOnEveryPath(t *testing.T) {
	r := searchedBank(t, toolreg.Permissions{})
	t.Run("binding", func(t *testing.T) {
		results := r.For(toolreg.OpenAIChat).DispatchBatch(t.Context(), testkit.CallsTo("read_account", "money_send"), toolreg.ParallelReads)
		assert.Equal(t, "42", results[0].Text())
		assert.Contains(t, results[1].Text(), `the nearest names are "send_money"`)
	})
	t.Run("MCP", func(t *testing.T) {
		res, err := testkit.MCPSession(t, testkit.MCPExposing(t, r), nil).CallTool(t.Context(), &mcp.CallToolParams{Name: "read_account"})
		require.NoError(t, err)
		assert.Equal(t, "42", res.Content[0].(*mcp.TextContent).Text)
	})
}

// byMeaning ranks by both words and meaning. embed returns a unit vector for each text.
func byMeaning(embed func(context.Context, []string) ([][]float32, error)) toolreg.Option {
	var vectors sync.Map // by text, so that each tool is embedded once
	text := func(def toolreg.Definition) string { return def.Name + ": " + def.Description }
	return toolreg.WithRanker(func(ctx context.Context, query string, tools []toolreg.Definition) ([]toolreg.Definition, error) {
		texts := []string{query}
		for _, def := range tools {
			if _, ok := vectors.Load(text(def)); !ok {
				texts = append(texts, text(def))
			}
		}
		embedded, err := embed(ctx, texts)
		if err != nil {
			return nil, err // the lexical ranking stands
		}
		for i := 1; i < len(texts); i++ {
			vectors.Store(texts[i], embedded[i])
		}
		score := map[string]float32{}
		for rank, def := range tools {
			vector, _ := vectors.Load(text(def))
			for i, x := range vector.([]float32) {
				score[def.Name] += x * embedded[0][i]
			}
			score[def.Name] += 0.2 / float32(1+rank) // a bonus for matching words
		}
		slices.SortStableFunc(tools, func(a, b toolreg.Definition) int { return cmp.Compare(score[b.Name], score[a.Name]) })
		return tools, nil
	})
}

func TestARankerWithEmbeddings(t *testing.T) {
	var asked []int
	r := searchedBank(t, toolreg.Permissions{}).Subset(nil, byMeaning(func(_ context.Context, texts []string) (vectors [][]float32, _ error) {
		asked = append(asked, len(texts))
		for _, text := range texts {
			vector := []float32{0, 1}
			if strings.Contains(text, "money") || strings.Contains(text, "pay") {
				vector = []float32{1, 0}
			}
			vectors = append(vectors, vector)
		}
		return vectors, nil
	}))
	assert.Equal(t, "send_money", r.Search(t.Context(), "pay a bill", 1)[0].Name)
	assert.Equal(t, "read_account", r.Search(t.Context(), "read", 1)[0].Name)
	assert.Equal(t, "[4 1]", fmt.Sprint(asked))
}
