// Package test holds the tests that cross the whole library: corpus runs, fuzzing,
// the soak, real servers, benchmarks and the check of the docs.
package test

import (
	"flag"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestMain(m *testing.M) {
	flag.Parse()
	testkit.CollectLessOften()

	// Many parallel tests wait on a process or a clock, so one for each core would leave the cores idle.
	if !testkit.FlagIsGiven("test.parallel") && !testkit.FlagIsGiven("test.fuzz") {
		if err := flag.Set("test.parallel", strconv.Itoa(4*runtime.GOMAXPROCS(0))); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}

// echoed returns the arguments that an echo tool got.
func echoed(tb testing.TB, res toolreg.Result) string {
	tb.Helper()
	require.NoError(tb, res.Err)
	return res.Meta["args"].(string)
}
