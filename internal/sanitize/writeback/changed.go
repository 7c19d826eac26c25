package writeback

import (
	"maps"
	"slices"
	"strings"
)

// maxCandidates bounds how many lines with a given word a changed line is compared with.
const maxCandidates = 4

// maxHeadingLines is how many lines a tool, or the JSON around a file, may put before its first.
const maxHeadingLines = 3

// An origin is a line of the view that a changed line of the draft may come from.
type origin struct {
	*revision
	number   int  // in the view
	inPlace  bool // the changed line stands where this one stood
	replaces bool // and so does each changed line around it
	rivalled bool // another line fits as well, and would give other marks
}

func (o origin) isBetterThan(other origin) bool {
	if o.sharedBytes != other.sharedBytes {
		return o.sharedBytes > other.sharedBytes
	}
	return o.inPlace && !other.inPlace
}

// settleChanged settles the lines of the draft that are lines of the view with changes.
// A line of the view is the origin of one line only, except in a patch, which has it twice.
func (c *comparison) settleChanged() {
	isPatch := isPatch(c.draft.shown)
	origins := map[int]origin{} // by line of the draft
	heirs := map[int]int{}      // by line of the view
	for _, h := range c.hunks() {
		for i := h.from.after; i < h.to.after; i++ {
			o, found := c.originOf(i, h, isPatch)
			if !found {
				continue
			}
			heir, taken := heirs[o.number]
			switch {
			case isPatch || !taken:
			case o.isBetterThan(origins[heir]):
				delete(origins, heir)
			case origins[heir].isBetterThan(o):
				continue
			default:
				o.rivalled = slices.ContainsFunc(c.view.lines()[o.number].marks, mark.isRemoval)
			}
			origins[i] = o
			heirs[o.number] = i
		}
	}
	for _, i := range slices.Sorted(maps.Keys(origins)) {
		c.settleAsRevision(&c.draft.lines[i], origins[i])
	}
}

// isPatch reports whether s is a diff, or has blocks to search for and replace.
func isPatch(s string) bool {
	for l := range strings.Lines(s) {
		if strings.HasPrefix(l, "@@") || strings.HasPrefix(l, "<<<<<<< SEARCH") || strings.HasPrefix(l, "------- SEARCH") {
			return true
		}
	}
	return false
}

func (c *comparison) settleAsRevision(l *draftLine, o origin) {
	marks, dropped := o.marks(c.view.lines()[o.number].marks)
	inDoubt := slices.ContainsFunc(marks, func(m mark) bool { return m.Cause == doubtful })
	if !o.isQuote(c.isCopy) && (inDoubt || len(dropped) > 0) {
		return // The line only stands in the other's place, and is the model's own.
	}
	if o.rivalled {
		marks = []mark{doubt}
	}
	l.settle(marks, o.inserted())
	c.shared += o.sharedBytes
	c.quoted[o.number] = true
	c.dropped[o.number] = dropped
}

// A hunk is the lines of the view, and of the draft, between two that are unchanged.
type hunk struct{ from, to pair }

func (c *comparison) hunks() (hunks []hunk) {
	if c.partners == nil {
		return []hunk{{to: pair{0, len(c.draft.lines)}}}
	}
	var from pair
	for i, partner := range c.partners {
		if partner != none && c.quoted[partner] {
			hunks = append(hunks, hunk{from, pair{partner, i}})
			from = pair{partner + 1, i + 1}
		}
	}
	return append(hunks, hunk{from, pair{len(c.view.lines()), len(c.draft.lines)}})
}

// originOf returns the line of the view that line i of the draft is most like, if it quotes one.
func (c *comparison) originOf(i int, h hunk, isPatch bool) (best origin, found bool) {
	l := c.draft.lines[i]
	if l.settled || weight(l.shown) == 0 {
		return best, false
	}
	for _, o := range c.candidates(i, h) {
		shown := c.view.lines()[o.number]
		if c.quoted[o.number] && !isPatch || !isInProportion(len(shown.shown), len(l.shown)) {
			continue
		}
		o.revision = revise(shown.shown, l.shown, false)
		switch {
		case !o.isQuote(c.isCopy) && !o.replaces:
		case !found || o.isBetterThan(best):
			best = o
			found = true
		case !best.isBetterThan(o) && !best.rivalled:
			one, _ := best.marks(c.view.lines()[best.number].marks)
			other, _ := o.marks(shown.marks)
			best.rivalled = !slices.Equal(one, other)
		}
	}
	return best, found
}

// candidates returns the lines of the view that stood in the place of line i of the draft,
// counted from either end of its hunk, and some that have its two rarest words.
func (c *comparison) candidates(i int, h hunk) (candidates []origin) {
	add := func(o origin) {
		if !slices.ContainsFunc(candidates, func(other origin) bool { return other.number == o.number }) {
			candidates = append(candidates, o)
		}
	}
	fromStart := h.from.before + i - h.from.after
	fromEnd := h.to.before - (h.to.after - i)
	// Each line replaces another if the hunk has as many as before, but for a tool's heading.
	replaced := none
	if extra := fromEnd - fromStart; extra == 0 || h.from == (pair{}) && 0 < extra && extra <= maxHeadingLines {
		replaced = fromEnd
	}
	for _, number := range []int{fromStart, fromEnd} {
		if h.from.before <= number && number < h.to.before {
			add(origin{number: number, inPlace: true, replaces: c.isCopy && number == replaced})
		}
	}

	var lists [][]int
	for _, piece := range split(c.draft.lines[i].shown) {
		if numbers := c.view.linesWith(piece); len(numbers) > 0 {
			lists = append(lists, numbers)
		}
	}
	slices.SortStableFunc(lists, func(a, b []int) int { return len(a) - len(b) })
	for _, numbers := range lists[:min(len(lists), 2)] {
		// Of many lines, those from the start of the hunk on are the most likely.
		start, _ := slices.BinarySearch(numbers, h.from.before)
		start = max(min(start, len(numbers)-maxCandidates), 0)
		for _, number := range numbers[start:min(start+maxCandidates, len(numbers))] {
			add(origin{number: number})
		}
	}
	return candidates
}

// surroundings are the pieces around a removal, white space aside.
type surroundings [4]string

// doubtWhatIsLeft puts in doubt each line whose fresh text has the surroundings of a removal
// that found no place, as when the model has split a line or joined two.
func (c *comparison) doubtWhatIsLeft() {
	if !c.isCopy || c.partners == nil {
		return
	}
	left := map[surroundings]bool{}
	for number, l := range c.view.lines() {
		if c.quoted[number] {
			l.marks = c.dropped[number]
		}
		addSurroundings(left, l)
	}
	if len(left) == 0 {
		return
	}
	for i, l := range c.draft.lines {
		pieces := withoutSpaces(split(l.fresh))
		for at := 0; at+len(surroundings{}) <= len(pieces); at++ {
			if left[surroundings(pieces[at:])] {
				c.draft.lines[i].settle([]mark{doubt}, "")
			}
		}
	}
}

// addSurroundings adds the surroundings of each removal in l.
func addSurroundings(set map[surroundings]bool, l line) {
	if len(l.marks) == 0 {
		return
	}
	all := split(l.shown)
	pieces := withoutSpaces(all)
	size := len(surroundings{})
	if len(pieces) < size {
		return
	}
	passed := 0 // how many of pieces stand before the mark
	at := 0
	for _, m := range l.marks {
		for at < m.From {
			passed += min(weight(all[0]), 1)
			at += len(all[0])
			all = all[1:]
		}
		for before := 1; before < size && m.isRemoval(); before++ {
			start := max(min(passed-before, len(pieces)-size), 0)
			set[surroundings(pieces[start:])] = true
		}
	}
}
