// Package outline finds the items and members of a JSON text without decoding it.
//
// One pass over the text notes where the entries of each large array and object
// begin. After that, any value is reached in a time that does not depend on the size
// of those around it.
package outline

import (
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// largeBytes is the size from which the entries of an array or an object are kept.
	// A smaller one is scanned again when it is asked for.
	largeBytes = 1024

	// minOwnBytes is how much of a large one must lie outside those that are kept already.
	// Without it, each level of deep nesting would add a container to the index for two bytes of text.
	minOwnBytes = 128

	// maxDepth is one level less than decoders read, so that a value can be put in an object.
	maxDepth = 9999

	whitespace = " \t\r\n"
)

// An outline is a valid JSON text and its index. It does not change.
type outline struct {
	text  string
	index map[int32]container // by where each begins
	size  int                 // about how many bytes the index takes
}

// A container is what the index has of an array or an object.
type container struct {
	to      int32
	entries Offsets // where each begins
}

// containerBytes is about what the index needs for a container, besides its entries: a
// slot in a map that may be half empty, and what rounding adds to two small allocations.
const containerBytes = 144

// Parse returns the value of a text that is a JSON array, object or string, and
// reports false for any other. Like encoding/json, it allows repeated keys and
// bytes that are not UTF-8.
func Parse(text string) (Value, bool) {
	text = strings.Trim(text, whitespace)
	if !MayBeJSON(text) || len(text) > math.MaxInt32 {
		return Value{}, false
	}
	if !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return Value{}, false
	}
	o := &outline{text: text, index: map[int32]container{}}
	builder := indexer{outline: o}
	depth := scan(text, 0, len(text), nil, builder.add)
	if depth > maxDepth {
		return Value{}, false
	}
	return Value{outline: o, to: len(text)}, true
}

// An indexer builds the index of an outline.
type indexer struct {
	outline *outline
	spans   []span // the large containers that have ended inside those that are open
}

// A span is a large container, and how many of its bytes the index lets a scan skip.
type span struct{ from, skipped int }

// add is told of each container when it ends.
func (x *indexer) add(from, to int, entries []int32) {
	if to-from < largeBytes {
		return
	}
	skipped := 0
	for len(x.spans) > 0 && x.spans[len(x.spans)-1].from > from {
		skipped += x.spans[len(x.spans)-1].skipped
		x.spans = x.spans[:len(x.spans)-1]
	}
	if to-from-skipped >= minOwnBytes {
		c := container{to: int32(to), entries: offsetsOf(entries)}
		x.outline.index[int32(from)] = c
		x.outline.size += containerBytes + c.entries.Size()
		skipped = to - from
	}
	x.spans = append(x.spans, span{from, skipped})
}

// MayBeJSON reports whether a text begins and ends as an array, an object or a string does.
func MayBeJSON(text string) bool {
	text = strings.Trim(text, whitespace)
	if len(text) < 2 {
		return false
	}
	ends := text[:1] + text[len(text)-1:]
	return ends == "[]" || ends == "{}" || ends == `""`
}

// scan reads the valid JSON in text[from:to], and returns how deep it is nested. It calls
// closed at the end of each array and object, with a list that closed must not keep.
// An entry begins just after its bracket or comma. It passes over the containers in skip.
func scan(text string, from, to int, skip map[int32]container, closed func(from, to int, entries []int32)) (depth int) {
	var starts []int32 // of the entries of all that is open
	var open []int     // for each of those, the index in starts of its first entry
	for i := from; i < to; i++ {
		switch text[i] {
		case '"':
			i = endOfString(text, i) - 1
		case ',':
			starts = append(starts, int32(i+1))
		case '[', '{':
			if c, ok := skip[int32(i)]; ok {
				i = int(c.to) - 1
				continue
			}
			open = append(open, len(starts))
			starts = append(starts, int32(i+1))
			depth = max(depth, len(open))
		case ']', '}':
			first := open[len(open)-1]
			inside := int(starts[first])
			entries := starts[first:]
			if len(entries) == 1 && strings.TrimLeft(text[inside:i], whitespace) == "" {
				entries = nil
			}
			closed(inside-1, i+1, entries)
			starts = starts[:first]
			open = open[:len(open)-1]
		}
	}
	return depth
}

// endOfString returns the offset just past the valid string that begins at from.
func endOfString(text string, from int) int {
	end := from + 1
	for {
		end += strings.IndexByte(text[end:], '"')
		backslashes := 0
		for text[end-1-backslashes] == '\\' {
			backslashes++
		}
		end++
		if backslashes%2 == 0 {
			return end
		}
	}
}
