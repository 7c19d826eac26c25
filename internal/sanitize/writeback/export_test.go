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

// HasDigestOf reports whether r would confirm a guess at a line.
func (r *Reading) HasDigestOf(line string) bool { return r.survey != nil && r.survey.Clean.has(line) }
