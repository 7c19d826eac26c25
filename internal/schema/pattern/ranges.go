package pattern

import (
	"cmp"
	"slices"
	"sync"
	"unicode"
)

// merge sorts ranges in place, and joins those that touch.
func merge(ranges []charRange) []charRange {
	slices.SortFunc(ranges, func(a, b charRange) int { return cmp.Compare(a.first, b.first) })
	merged := ranges[:0]
	for _, r := range ranges {
		merged = appendRange(merged, r)
	}
	return merged
}

// appendRange appends r, or extends the last range if r starts in it or right after it.
func appendRange(ranges []charRange, r charRange) []charRange {
	if len(ranges) > 0 {
		previous := &ranges[len(ranges)-1]
		if previous.first <= r.first && r.first <= previous.last+1 {
			previous.last = max(previous.last, r.last)
			return ranges
		}
	}
	return append(ranges, r)
}

// complement returns the characters that merged ranges lack.
func complement(ranges []charRange) (gaps []charRange) {
	next := rune(0)
	for _, r := range ranges {
		if next < r.first {
			gaps = append(gaps, charRange{next, r.first - 1})
		}
		next = r.last + 1
	}
	if next <= unicode.MaxRune {
		gaps = append(gaps, charRange{next, unicode.MaxRune})
	}
	return gaps
}

func countChars(ranges []charRange) (count int) {
	for _, r := range ranges {
		count += int(r.last-r.first) + 1
	}
	return count
}

// withOtherCases returns merged ranges with every other case of their letters.
// It visits only the few thousand characters that have another case.
func withOtherCases(ranges []charRange) []charRange {
	pairs := casePairs()
	all := slices.Clone(ranges)
	for _, r := range ranges {
		start, _ := slices.BinarySearchFunc(pairs, r.first, func(p casePair, c rune) int { return cmp.Compare(p.char, c) })
		for _, pair := range pairs[start:] {
			if pair.char > r.last {
				break
			}
			if pair.other < r.first || pair.other > r.last {
				all = appendRange(all, charRange{pair.other, pair.other})
			}
		}
	}
	return merge(all)
}

// A casePair is a character and one of its other cases.
type casePair struct{ char, other rune }

// casePairs returns every casePair, in the order of char.
var casePairs = sync.OnceValue(func() (pairs []casePair) {
	lastCased := rune(unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi)
	for char := range lastCased + 1 {
		for other := unicode.SimpleFold(char); other != char; other = unicode.SimpleFold(other) {
			pairs = append(pairs, casePair{char, other})
		}
	}
	return pairs
})
