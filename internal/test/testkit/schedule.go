package testkit

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Sweep marks a test that takes many inputs, or large ones, through the library one
// call at a time. The test runs in parallel with others. It is skipped under the race
// detector, which makes it ten times slower and has nothing to find in it.
func Sweep(t *testing.T) {
	t.Helper()
	if raceDetector {
		t.Skip("this test makes one call at a time, and runs without -race")
	}
	t.Parallel()
}

// headStartVariable is set in the process that HeadStart starts.
const headStartVariable = "TOOLREG_TEST_HEAD_START"

// HeadStart runs the body of a top-level test that waits long on the real clock.
// A parallel test would begin to wait only after the last serial one. This one begins
// at once, in a process of its own, where it disturbs no test that counts allocations
// or goroutines.
func HeadStart(t *testing.T, body func(*testing.T)) {
	t.Helper()
	if os.Getenv(headStartVariable) != "" {
		body(t)
		return
	}
	self, err := os.Executable()
	require.NoError(t, err)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	timeout := flag.Lookup("test.timeout").Value.String()

	child := exec.Command(self, "-test.v", "-test.run=^"+t.Name()+"$", "-test.timeout="+timeout)
	child.Env = append(os.Environ(), headStartVariable+"=1")
	child.Stdout = log
	child.Stderr = log
	require.NoError(t, child.Start())
	require.NoError(t, log.Close())

	t.Parallel()
	failure := child.Wait()
	report, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	require.NoError(t, failure, "%s", report)
	require.Contains(t, string(report), "--- PASS: "+t.Name())
}
