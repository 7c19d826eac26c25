package testkit

import (
	"flag"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Property checks a property, with a fixed seed unless -rapid.seed gives another.
func Property(t *testing.T, check func(*rapid.T)) {
	t.Helper()
	require.NoError(t, setPropertyFlags())
	rapid.Check(t, check)
}

// setPropertyFlags runs once, since tests that run in parallel read the flags.
var setPropertyFlags = sync.OnceValue(func() error {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			return err
		}
	}
	return flag.Set("rapid.nofailfile", "true")
})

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
