package testkit

import "testing"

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
