package conn

import "time"

// A real process cannot run on a fake clock, so this package's tests wait less than a program
// does. The tests in internal/test hold the real figures, with servers in memory.
func init() {
	discoverTime = 500 * time.Millisecond
	initializeTime = time.Second
	busySilence = 500 * time.Millisecond
	writeGrace = time.Second
	quoteTime = 500 * time.Millisecond
}
