package writeback

import (
	"slices"
	"strings"
)

// telling is how many bytes, white space aside, two texts must share for that to be no accident.
const telling = 8

// A draft is a string that the model has written, with what is known of each of its lines.
type draft struct {
	shown string
	lines []draftLine
}

type draftLine struct {
	line
	settled bool   // it is known what the line quotes, and its marks are those of that
	fresh   string // what the line holds that it does not quote
}

func newDraft(shown string) *draft {
	d := &draft{shown: shown}
	for _, l := range linesOf(text{Shown: shown}) {
		d.lines = append(d.lines, draftLine{line: l, fresh: l.shown})
	}
	return d
}

func (l *draftLine) settle(marks []mark, fresh string) {
	l.settled = true
	l.marks = marks
	l.fresh = fresh
}

// marks returns those of all lines.
func (d *draft) marks() (marks []mark) {
	for _, l := range d.lines {
		marks = appendMoved(marks, l.marks, l.start)
	}
	return marks
}

// quote settles the lines of d that quote the views. Unchanged lines go first, and
// the view that has the most of d has the first word.
func (d *draft) quote(views []*view) {
	comparisons := d.compareWith(views)
	for _, c := range comparisons {
		c.settleUnchanged()
		c.settleMoved(d.lines)
	}
	for _, c := range comparisons {
		c.settleChanged()
		if !c.isCopy && c.sharesEnough() { // The changed lines have shown it to be a copy after all.
			c.isCopy = true
			c.settleUnchanged()
			c.settleMoved(d.lines)
			c.settleChanged()
		}
	}
	if len(comparisons) > 0 {
		comparisons[0].doubtWhatIsLeft()
	}
}

// compareWith compares d with the views, and returns first those that have the most of it.
// It leaves out a layout of a text if another fits better, and once d is known
// for a copy of one view, it leaves out any that has none of its lines.
func (d *draft) compareWith(views []*view) (comparisons []*comparison) {
	best := map[*text]int{}
	isCopy := false
	for _, v := range views {
		c := compare(d, v, false)
		comparisons = append(comparisons, c)
		best[v.source] = max(best[v.source], c.shared)
		isCopy = isCopy || c.isCopy
	}
	slices.SortStableFunc(comparisons, func(a, b *comparison) int { return b.shared - a.shared })
	return slices.DeleteFunc(comparisons, func(c *comparison) bool {
		return c.shared < best[c.view.source] || isCopy && c.shared == 0
	})
}

// replace settles the lines of d, which is the new text of an edit, by its old text.
// Whole lines that the edit brings from elsewhere are found in the views.
func (d *draft) replace(old text, views []*view) {
	c := compare(d, &view{text: old}, true)
	c.settleUnchanged()
	c.settleMoved(d.lines)
	if len(d.lines) > 1 {
		whole := d.lines[1 : len(d.lines)-1]
		if strings.HasSuffix(d.shown, "\n") {
			whole = d.lines[:len(d.lines)-1]
		}
		for _, v := range views {
			(&comparison{draft: d, view: v}).settleMoved(whole)
		}
	}
	c.settleChanged()
	c.doubtWhatIsLeft()
}

// A comparison lays a draft beside one view.
type comparison struct {
	draft *draft
	view  *view

	shared int  // how many bytes of the draft are known to come from the view
	isCopy bool // the draft is the view's text, or a part of it, with changes

	// partners holds for each line of the draft its equal in the view, and fromEnd the same
	// as matched from the end. Both are nil if the two were not matched in order.
	partners, fromEnd []int
	quoted            map[int]bool   // the lines of the view that the draft has, changed or not
	dropped           map[int][]mark // what a changed line of the view has lost
}

// maxRatio is how many times as large as a string, or a line, another may be for the two to be
// matched piece by piece. It keeps the work in proportion to the arguments.
const maxRatio = 64

func isInProportion(large, small int) bool { return large <= maxRatio*(small+telling) }

func compare(d *draft, v *view, isCopy bool) *comparison {
	c := &comparison{draft: d, view: v, quoted: map[int]bool{}, dropped: map[int][]mark{}}
	for _, l := range d.lines {
		if v.linesLike(l.shown) != nil {
			c.shared += weight(l.shown)
		}
	}
	c.isCopy = isCopy || c.sharesEnough()
	if !isInProportion(len(v.Shown), len(d.shown)) {
		return c
	}

	var before, after []string
	for _, l := range v.lines() {
		before = append(before, l.shown)
	}
	for _, l := range d.lines {
		after = append(after, l.shown)
	}
	c.partners = match(before, after, false)
	c.fromEnd = match(before, after, true)
	return c
}

// sharesEnough reports whether the draft has so much of the view that it must be a copy.
func (c *comparison) sharesEnough() bool {
	return c.shared >= 2*telling || c.shared > 0 && 3*c.shared >= min(weight(c.draft.shown), len(c.view.Shown))
}

// settleUnchanged settles the lines that stand in the draft as they do in the view.
// Outside a copy, a run of them must be telling, since any text has blank lines and braces.
func (c *comparison) settleUnchanged() {
	for from := 0; from < len(c.partners); {
		if c.partners[from] == none {
			from++
			continue
		}
		to := from
		shared := 0
		for to < len(c.partners) && c.partners[to] == c.partners[from]+to-from {
			shared += weight(c.draft.lines[to].shown)
			to++
		}
		for i := from; i < to && (c.isCopy || shared >= telling); i++ {
			c.settleAsPartner(i)
		}
		from = to
	}
}

func (c *comparison) settleAsPartner(i int) {
	l := &c.draft.lines[i]
	c.quoted[c.partners[i]] = true
	if l.settled {
		return
	}
	marks := c.view.lines()[c.partners[i]].marks
	if other := c.fromEnd[i]; other != none && !slices.Equal(marks, c.view.lines()[other].marks) {
		marks = []mark{doubt}
	}
	l.settle(marks, "")
}

// settleMoved settles those of lines that the view has in another place.
func (c *comparison) settleMoved(lines []draftLine) {
	for i := range lines {
		l := &lines[i]
		same := c.view.linesLike(l.shown)
		if l.settled || same == nil {
			continue
		}
		first := same.numbers[0]
		hasLeftItsPlace := c.isCopy && !c.quoted[first] && weight(l.shown) > 0
		if weight(l.shown) < telling && !hasLeftItsPlace {
			continue
		}
		if same.differ {
			l.settle([]mark{doubt}, "")
		} else {
			l.settle(c.view.lines()[first].marks, "")
		}
		if c.quoted != nil {
			c.quoted[first] = true
		}
	}
}
