package scrub

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// A stringSet finds any of its strings in a text, at a cost that hardly depends
// on how many there are.
type stringSet struct {
	sorted []string
	prefix []int // of each string, the position of the longest other that it starts with, or -1

	// starts has a bit set for the hash of each string's first width bytes, and so
	// rules out nearly every place in a text.
	starts []uint64
	width  int
	shift  int // that makes a bit's number of a hash
}

// fewStrings is how many are sought one by one, which is faster up to here.
const fewStrings = 8

// newStringSet takes sorted, distinct strings, of which none is empty.
func newStringSet(sorted []string) *stringSet {
	set := &stringSet{sorted: sorted}
	if len(sorted) <= fewStrings {
		return set
	}
	set.width = 8
	for i, s := range sorted {
		set.width, set.prefix = min(set.width, len(s)), append(set.prefix, set.longest(s, i-1))
	}
	size := bits.Len(uint(len(sorted)))
	set.starts, set.shift = make([]uint64, 1<<size), 64-size-6
	for _, s := range sorted {
		var window uint64
		for i := range set.width {
			window = window<<8 | uint64(s[i])
		}
		bit := set.bit(window)
		set.starts[bit/64] |= 1 << (bit % 64)
	}
	return set
}

// bit hashes the last width bytes that were shifted into window.
func (set *stringSet) bit(window uint64) uint64 {
	const goldenRatio = 0x9E3779B97F4A7C15
	return window << ((64 - 8*set.width) & 63) * goldenRatio >> (set.shift & 63)
}

// longest returns the position of the longest string that s starts with, or -1,
// given that of the last which does not sort after s.
func (set *stringSet) longest(s string, last int) int {
	for last >= 0 && !strings.HasPrefix(s, set.sorted[last]) {
		last = set.prefix[last]
	}
	return last
}

// find appends stretches that cover each place where a string stands in s.
func (set *stringSet) find(found []stretch, s string) []stretch {
	cover := func(from, to int) {
		if last := len(found) - 1; last >= 0 && found[last].from <= from && from < found[last].to {
			found[last].to = max(found[last].to, to)
		} else {
			found = add(found, from, to)
		}
	}
	if set.starts == nil {
		for _, sought := range set.sorted {
			for i := range occurrences(s, sought) {
				cover(i, i+len(sought))
			}
		}
		return found
	}
	var window uint64
	for end := range len(s) {
		window = window<<8 | uint64(s[end])
		from := end + 1 - set.width
		if bit := set.bit(window); set.starts[bit/64]&(1<<(bit%64)) == 0 || from < 0 {
			continue
		}
		at, equal := slices.BinarySearch(set.sorted, s[from:])
		if !equal {
			at = set.longest(s[from:], at-1)
		}
		if at >= 0 {
			cover(from, from+len(set.sorted[at]))
		}
	}
	return found
}

// occurrences yields each offset at which sub stands in s, overlaps included.
func occurrences(s, sub string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; {
			i := strings.Index(s[from:], sub)
			if i < 0 || !yield(from+i) {
				return
			}
			from += i + 1
		}
	}
}
