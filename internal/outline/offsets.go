package outline

import "sort"

// Offsets is a list of numbers that ascend, such as places in a text. Where they lie close
// together each takes one byte, so the list is never much larger than its text.
// The zero Offsets is empty.
type Offsets struct {
	lowBytes []uint8 // of each number
	runs     []run
}

// A run is the numbers that differ only in their low byte.
type run struct {
	first int32 // the index of the first of them
	base  int32 // what they are without that byte
}

// runBytes is the size of a run.
const runBytes = 8

// offsetsOf returns a list of numbers that ascend.
func offsetsOf(numbers []int32) Offsets {
	list := Offsets{lowBytes: make([]uint8, 0, len(numbers))}
	for _, n := range numbers {
		list.Append(int(n))
	}
	return list
}

// Append adds a number that is no less than the last, and fits an int32.
func (l *Offsets) Append(n int) {
	low := uint8(n)
	base := int32(n) - int32(low)
	if len(l.runs) == 0 || l.runs[len(l.runs)-1].base != base {
		l.runs = append(l.runs, run{first: int32(l.Len()), base: base})
	}
	l.lowBytes = append(l.lowBytes, low)
}

// Len returns how many numbers the list has.
func (l Offsets) Len() int { return len(l.lowBytes) }

// At returns the i'th number.
func (l Offsets) At(i int) int {
	next := sort.Search(len(l.runs), func(r int) bool { return int(l.runs[r].first) > i })
	return int(l.runs[next-1].base) + int(l.lowBytes[i])
}

// Size returns about how many bytes of memory the list takes.
func (l Offsets) Size() int { return cap(l.lowBytes) + runBytes*cap(l.runs) }
