package test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func parseTree[T ~string | ~[]byte](tb testing.TB, text T) *jsontree.Node {
	tb.Helper()
	n, err := jsontree.Parse(string(text))
	require.NoError(tb, err)
	return n
}

// spell writes arguments as a model would that keeps to the offered schema. ok
// is false if a strict one has no way to.
func spell(v, given, offered *jsontree.Node, fillNulls bool) (ok bool) {
	if alternatives := offered.Get("anyOf").Elements(); alternatives != nil {
		offered = alternatives[0]
	}
	ok = true
	for _, item := range v.Items {
		ok = spell(item, given.Get("items"), offered.Get("items"), fillNulls) && ok
	}
	if !v.Is(jsontree.Object) {
		return ok
	}
	declared, shown := given.Get("properties").Fields(), offered.Get("properties").Fields()
	for i, m := range v.Members {
		at := slices.IndexFunc(declared, func(d jsontree.Member) bool { return d.Name == m.Name })
		if at < 0 {
			ok = ok && (!offered.Get("additionalProperties").Is(jsontree.Bool) || offered.Get("additionalProperties").IsTrue())
			continue
		}
		v.Members[i].Name = shown[at].Name
		ok = spell(m.Value, declared[at].Value, shown[at].Value, fillNulls) && ok
	}
	for _, m := range shown {
		if fillNulls && v.Get(m.Name) == nil {
			v.Set(m.Name, jsontree.NewNull())
		}
	}
	return ok
}

// The suite has every keyword, with values on both sides of it. An export that
// is not strict may accept more than its schema only under a warning, and never less.
func TestExportsKeepTheMeaningOfTheJSONSchemaSuite(t *testing.T) {
	testkit.Sweep(t)
	var exact, loosened int
	for _, g := range testkit.Suite(t) {
		r := toolreg.New(toolreg.WithExactArgs())
		if _, err := r.Register(testkit.Echo("t", g.Schema)); err != nil {
			continue // TestJSONSchemaSuite accounts for these
		}
		var values []string
		for _, c := range g.Tests {
			values = append(values, `{"v":`+string(c.Data)+`}`)
		}
		if keepsMeaning(t, r, values, g.Draft+" "+g.Name) {
			exact++
		} else {
			loosened++
		}
	}
	t.Logf("%d schemas are exported exactly, and %d with a warning", exact, loosened)
	assert.Greater(t, exact, 5*loosened)
}

// keepsMeaning checks the tool "t" in every format, compares its export for
// OpenAI with it on some arguments, and reports whether that export is exact.
func keepsMeaning(t *testing.T, r *toolreg.Registry, values []string, about string) (exact bool) {
	for _, f := range wireFormats {
		require.Len(t, f.offered(t, r), 1, about)
		require.NotContains(t, f.warned(r), "too large", about)
	}
	schema := chatFormat.offered(t, r)[0].Schema
	exported := testkit.Holding(t, testkit.Echo("t", schema), toolreg.WithExactArgs())
	exact = chatFormat.warned(r) == ""
	for _, args := range values {
		if valid := testkit.Send(r, args).Ran; valid || exact {
			assert.Equal(t, valid, testkit.Send(exported, args).Ran, "%s\nexport: %s\narguments: %s", about, schema, args)
		}
	}
	return exact
}
