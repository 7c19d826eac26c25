package writeback

// The bounds, for the tests that pass them.
const (
	MaxTextBytes     = maxTextBytes
	MaxMarks         = maxMarks
	MaxOriginalBytes = maxOriginalBytes
	MaxNameBytes     = maxNameBytes
	MaxReadings      = maxReadings
	MaxMemoryBytes   = maxMemoryBytes
	MaxFound         = newestFound + largestFound
)

// Size returns about how many bytes m holds, and for how many scopes.
func (m *Memory) Size() (bytes, scopes int) { return m.size, len(m.scopes) }
