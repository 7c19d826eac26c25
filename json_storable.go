package toolreg

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/jsontree"
)

// A paused turn must be storable whatever its tools returned, or one odd result
// would lose the calls that wait beside it.

// maxStoredDepth is how deep a value may be nested inside a stored form. Decoders stop
// at 10,000 levels and some databases sooner, and a host adds levels of its own.
const maxStoredDepth = 200

// isStorable reports whether text is JSON that can stand inside a stored form.
func isStorable(text []byte) bool {
	dec := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		if _, err := dec.ReadToken(); err != nil || dec.StackDepth() > maxStoredDepth {
			return false
		}
		if dec.StackDepth() == 0 {
			return len(bytes.TrimSpace(text[dec.InputOffset():])) == 0
		}
	}
}

// A storedMeta is an output's Meta, with each value written as JSON.
type storedMeta map[string]any

// storableMeta returns those values of meta that can be written as JSON and read
// back, and a note for each that cannot, such as a NaN.
func storableMeta(meta map[string]any) (kept storedMeta, notes []string) {
	for _, key := range slices.Sorted(maps.Keys(meta)) {
		var text []byte
		var err error
		panicked := guard.Catch(func() { text, err = jsontree.Marshal(meta[key]) })
		if panicked != nil || err != nil || !isStorable(text) || json.Unmarshal(text, new(any)) != nil {
			notes = append(notes, fmt.Sprintf("left %q out of the stored Meta, since it cannot be written as JSON and read back", key))
			continue
		}
		if kept == nil {
			kept = storedMeta{}
		}
		kept[key] = json.RawMessage(text)
	}
	return kept, notes
}

// size returns about how many bytes the values of storableMeta take, with their keys.
func (m storedMeta) size() (size int) {
	for key, value := range m {
		text, _ := value.(json.RawMessage)
		size += len(`"":,`) + len(key) + len(text)
	}
	return size
}
