package writeback

import (
	"strings"

	cuts "github.com/toolreg/toolreg/internal/sanitize/cut"
)

// A coverage is how many bytes of a text there are before its gap, inside it and after it.
// It counts only lines that belong to one of the three, since any text has blank lines and braces.
type coverage struct{ before, inside, after int }

// bothSidesBytes is how much a string must quote on each side of a gap to be taken for the whole.
const bothSidesBytes = 256

// coverageBy returns how much of v, which has a gap, the lines of s have.
func (v *view) coverageBy(s string) (c coverage) {
	for shown := range strings.SplitSeq(s, "\n") {
		same := v.linesLike(shown)
		if same == nil {
			continue
		}
		first := v.lines()[same.numbers[0]].start
		last := v.lines()[same.numbers[len(same.numbers)-1]].start
		switch {
		case last+len(shown) <= v.Gap.From:
			c.before += len(shown) + 1
		case first >= v.Gap.To:
			c.after += len(shown) + 1
		case first+len(shown) > v.Gap.From && last < v.Gap.To:
			c.inside += len(shown) + 1
		}
	}
	return c
}

// isLostBy reports whether s stands for the whole of v, which has a gap, but lacks what the gap held.
// It stands for the whole if it has most of one side, or something of both.
func (v *view) isLostBy(s string) bool {
	head := v.Shown[:v.Gap.From]
	tail := v.Shown[v.Gap.To:]
	c := v.coverageBy(s)
	c.before = max(c.before, commonPrefix(s, head))
	c.after = max(c.after, commonSuffix(s, tail))

	hasMost := func(quoted int, side string) bool { return quoted >= bothSidesBytes && 2*quoted >= len(side) }
	hasSome := func(quoted int, side string) bool { return quoted >= max(min(len(side)/2, bothSidesBytes), telling) }
	isWhole := hasMost(c.before, head) || hasMost(c.after, tail) || hasSome(c.before, head) && hasSome(c.after, tail)
	if !isWhole {
		return false
	}
	if v.Gap.Unkept > 0 {
		return true
	}
	// The model may have read the middle elsewhere, as in the structured result, and may have changed a little of it.
	hasMiddle := c.inside > 0 && 10*c.inside >= 9*v.insideBytes()
	return !hasMiddle && !strings.Contains(s, v.Shown[v.Gap.From:v.Gap.To])
}

// insideBytes returns how much of v stands only inside its gap.
func (v *view) insideBytes() int {
	if v.inside == 0 {
		v.inside = v.coverageBy(v.Shown).inside
	}
	return v.inside
}

// lacksNoticeIn reports whether s has the notice of a cut that the source of v does not hold.
// Shortened JSON has several, and a model that writes it back may lay them out anew.
func (v *view) lacksNoticeIn(s string) bool {
	marks := cuts.Marks(s)
	return len(marks) > 0 && !strings.Contains(v.Shown, marks[0])
}

// losesCut reports whether writing s would lose what the model was not shown of a source.
// views are in the order of their readings, so that a later, whole one can vouch for s.
func losesCut(s string, views []*view) bool {
	for i, v := range views {
		if v.Gap == nil {
			continue
		}
		notice := v.reading.notice
		if len(notice) >= telling && strings.Contains(s, notice) && !strings.Contains(v.Shown, notice) {
			return true
		}
		if v.lacksNoticeIn(s) {
			return true
		}
		if v.isLostBy(s) && !isCopyOfWhole(s, views[:i], v.reading) {
			return true
		}
	}
	return false
}

// isCopyOfWhole reports whether nearly all of s is in one of views that has no gap, and is not of the reading.
func isCopyOfWhole(s string, views []*view, reading *Reading) bool {
	for _, v := range views {
		if v.Gap != nil || v.reading == reading {
			continue
		}
		shared := 0
		for shown := range strings.SplitSeq(s, "\n") {
			if v.linesLike(shown) != nil {
				shared += len(shown) + 1
			}
		}
		if 10*shared >= 9*len(s) {
			return true
		}
	}
	return false
}
