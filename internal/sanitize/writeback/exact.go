package writeback

import (
	"slices"
	"sort"
)

// exactQuote returns the marks of s where it stands in v as it is, and whether it does.
// If it stands in places whose sources differ, it returns doubt.
//
// What was removed at the very edge of s belongs to it only if s covers that whole line.
// For the old text of an edit, that includes the line's end: the edit then leaves what
// surrounds a word where it is, and takes a deleted line's marks with the line.
func (v *view) exactQuote(s string, isOld bool) (marks []mark, found bool) {
	places := v.occurrences(s)
	if !isOld {
		isPart := func(at int) bool { return !v.startsLine(at) || !v.endsLine(at+len(s)) }
		if whole := slices.DeleteFunc(slices.Clone(places), isPart); len(whole) > 0 {
			places = whole
		}
	}
	for i, at := range places {
		here := v.marksOfQuote(at, at+len(s), isOld)
		if i > 0 && !slices.Equal(here, marks) {
			return []mark{doubt}, true
		}
		marks = here
	}
	return marks, len(places) > 0
}

func (t text) startsLine(at int) bool { return at == 0 || t.Shown[at-1] == '\n' }
func (t text) endsLine(at int) bool   { return at == len(t.Shown) || t.Shown[at] == '\n' }

// marksOfQuote returns the marks of the bytes from..to of t, counted from their start.
func (t text) marksOfQuote(from, to int, isOld bool) (marks []mark) {
	hasLineEnd := hasLineFeed(t.Shown[from:to])
	takesStart := t.startsLine(from) && (hasLineEnd || !isOld && t.endsLine(to))
	takesEnd := !isOld && t.endsLine(to) && (hasLineEnd || t.startsLine(from))

	first := sort.Search(len(t.Marks), func(i int) bool { return t.Marks[i].To >= from })
	for _, m := range t.Marks[first:] {
		switch {
		case m.From > to:
			return marks
		case m.isRemoval() && m.From == from && !takesStart, m.isRemoval() && m.From == to && !takesEnd:
		case from <= m.From && m.To <= to:
			marks = append(marks, m.moved(-from))
		case m.isLost() && from < m.To && m.From < to: // The quote has a part of a redaction.
			marks = append(marks, mark{From: max(m.From, from) - from, To: min(m.To, to) - from, Cause: m.Cause})
		}
	}
	return marks
}
