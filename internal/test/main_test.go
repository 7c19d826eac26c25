// Package test holds the tests that cross the whole library: corpus runs, fuzzing,
// the soak, real servers, benchmarks and the check of the docs.
package test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/toolreg/toolreg"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// echoed returns the arguments that an echo tool got.
func echoed(tb testing.TB, res toolreg.Result) string {
	tb.Helper()
	require.NoError(tb, res.Err)
	return res.Meta["args"].(string)
}
