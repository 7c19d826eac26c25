package testkit

import (
	"flag"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Property checks a property, with a fixed seed unless -rapid.seed gives another.
func Property(t *testing.T, check func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, check)
}

// Authority compiles a schema with the validator alone, which may load nothing.
func Authority[T ~string | ~[]byte](tb testing.TB, schema T) *jsonschema.Schema {
	tb.Helper()
	c := jsonschema.NewCompiler()
	c.UseLoader(nil)
	require.NoError(tb, c.AddResource("mem:///s", Exact(tb, schema)))
	s, err := c.Compile("mem:///s")
	require.NoError(tb, err)
	return s
}
