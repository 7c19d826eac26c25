package testkit

import "flag"

// ballast is never touched, so it takes no real memory. The collector counts it all the same.
var ballast []byte //nolint:unused // Only the collector reads it.

// CollectLessOften trades memory for time in a test binary. TestMain calls it.
// Benchmarks and fuzzing keep Go's defaults.
//
// A higher GOGC would also spare a small heap its many collections, but the tests
// of large results would then spend that time on fresh pages.
func CollectLessOften() {
	flag.Parse()
	if !FlagIsGiven("test.bench") && !FlagIsGiven("test.fuzz") {
		ballast = make([]byte, 64<<20)
	}
}

// FlagIsGiven reports whether the command line sets a flag.
func FlagIsGiven(name string) (given bool) {
	flag.Visit(func(f *flag.Flag) {
		if f.Name == name {
			given = true
		}
	})
	return given
}
