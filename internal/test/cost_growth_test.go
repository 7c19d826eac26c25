package test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// likeTools returns a registry of n tools with like names, and rules that a strict format puts into words.
func likeTools(n int) *toolreg.Registry {
	tools := make([]toolreg.Tool, n)
	for i := range tools {
		tools[i] = testkit.Echo(fmt.Sprintf("Server%d_create_issue", i), `{"type":"object","properties":{"link":{"type":"string","format":"uri"}}}`)
	}
	return toolreg.New().MustRegister(tools)
}

func TestAnUnknownNameAllocatesNothingForEachTool(t *testing.T) {
	const tools = 1000
	r := likeTools(tools)
	calls := testkit.CallsTo("create_isue")
	for _, dispatch := range []func(context.Context, []toolreg.Call, toolreg.BatchMode) []toolreg.Result{
		r.DispatchBatch, r.For(toolreg.OpenAIChat).DispatchBatch,
	} {
		assert.Less(t, testing.AllocsPerRun(3, func() { dispatch(t.Context(), calls, toolreg.ParallelReads) }), tools/5.0)
	}
}

func TestSubsetsWithSecretsShareTheirExports(t *testing.T) {
	r := likeTools(20)
	first := r.Subset(nil, toolreg.WithSecrets("token-of-ana")).For(toolreg.OpenAIChatStrict).Tools()
	for _, other := range []*toolreg.Registry{r.Subset(nil, toolreg.WithSecrets("token-of-bo")), r} {
		for i, tool := range other.For(toolreg.OpenAIChatStrict).Tools() {
			assert.Same(t, &first[i][0], &tool[0])
		}
	}
}

func TestASharedExportShowsNoSubsetsSecretAndHidesNothingFromOthers(t *testing.T) {
	const schema = `{"type":"object","properties":{"link":{"type":"string","format":"uri","description":"Ask Ana"}}}`
	shown := func(r *toolreg.Registry) string { return string(r.For(toolreg.OpenAIChatStrict).Tools()[0]) }
	plain := shown(testkit.Holding(t, testkit.Echo("t", schema)))
	// The second secret stands only in the text that an export puts together.
	for _, secret := range []string{"Ask Ana", "Ana ("} {
		assert.Contains(t, plain, secret)
		r := testkit.Holding(t, testkit.Echo("t", schema))
		for range 2 {
			assert.NotContains(t, shown(r.Subset(nil, toolreg.WithSecrets(secret))), secret)
			assert.Equal(t, plain, shown(r.Subset(nil)))
		}
	}
}

// failingIn returns a registry whose tool fails with n fields. The message has every other one.
func failingIn(tb testing.TB, n int) *toolreg.Registry {
	tb.Helper()
	failure := &toolreg.Error{Kind: toolreg.ErrInvalidArgs}
	var message strings.Builder
	for i := range n {
		failure.Fields = append(failure.Fields, toolreg.FieldError{Path: fmt.Sprint("/rows/", i), Message: "no such account"})
		if i%2 == 0 {
			fmt.Fprintf(&message, "\n- /rows/%d: no such account here", i)
		}
	}
	failure.Message = message.String()
	return testkit.Holding(tb, testkit.Returning("t", "", failure))
}

func TestAnErrorTellsEachFieldOnceHoweverManyItHas(t *testing.T) {
	for _, n := range []int{3, 64, 65, 500} {
		assert.Equal(t, n, strings.Count(testkit.Send(failingIn(t, n), "").Text(), "no such account"))
	}
}

// BenchmarkGrowth reports each cost as a ratio to that of a baseline.
func BenchmarkGrowth(b *testing.B) {
	b.Run("an error of 20,000 fields, against 2,000", func(b *testing.B) {
		many := failingIn(b, 20_000)
		few := failingIn(b, 2000)
		reportAgainst(b, 1, func() { testkit.Send(many, "") }, func() { testkit.Send(few, "") })
	})
	b.Run("an unknown name among 50,000, against a search", func(b *testing.B) {
		r := likeTools(50_000)
		unknown := func() { testkit.SendTo(r, "create_isue", "") }
		search := func() { r.Search(b.Context(), "create issue", 5) }
		unknown()
		search()
		reportAgainst(b, 1, unknown, search)
	})
	b.Run("a subset's tools with a secret, against none", func(b *testing.B) {
		r := likeTools(1000)
		export := func(opts ...toolreg.Option) func() {
			return func() { r.Subset(nil, opts...).For(toolreg.OpenAIChatStrict).Tools() }
		}
		export()()
		reportAgainst(b, 1, export(toolreg.WithSecrets("token-of-ana")), export())
	})
}
