//go:build race

package explore

// raceDetector says that each step is many times slower, so the search leaves out its faults.
const raceDetector = true
