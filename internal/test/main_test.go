// Package test holds the tests that cross the whole library: corpus runs, fuzzing,
// the soak, real servers, benchmarks and the check of the docs.
package test

import (
	"flag"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/toolreg/toolreg"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if !flagIsGiven("test.bench") && !flagIsGiven("test.fuzz") {
		tuneForTests()
	}
	goleak.VerifyTestMain(m)
}

// tuneForTests trades memory for time. Benchmarks and fuzzing keep Go's defaults.
func tuneForTests() {
	debug.SetGCPercent(400)

	// Many parallel tests wait on a process or a clock, so one for each core would leave the cores idle.
	if !flagIsGiven("test.parallel") {
		if err := flag.Set("test.parallel", strconv.Itoa(4*runtime.GOMAXPROCS(0))); err != nil {
			panic(err)
		}
	}
}

func flagIsGiven(name string) (given bool) {
	flag.Visit(func(f *flag.Flag) {
		if f.Name == name {
			given = true
		}
	})
	return given
}

// echoed returns the arguments that an echo tool got.
func echoed(tb testing.TB, res toolreg.Result) string {
	tb.Helper()
	require.NoError(tb, res.Err)
	return res.Meta["args"].(string)
}
