package writeback

import (
	"slices"
	"strings"
)

// settleBySurveys settles those lines of d that no view has, where a survey knows of them.
// They would otherwise be taken for changes to whatever lines of the views are like them.
func (r *restorer) settleBySurveys(d *draft, views []*view, isOld bool) {
	if len(r.surveys) == 0 {
		return
	}
	for i := range d.lines {
		l := &d.lines[i]
		isInView := func(v *view) bool {
			return v.linesLike(l.shown) != nil || isOld && l.shown != "" && len(v.occurrences(l.shown)) > 0
		}
		if l.settled || slices.ContainsFunc(views, isInView) {
			continue
		}
		shown := l.withoutReturn()
		isClean := func(s *survey) bool { return s.Clean.has(shown) }
		isAltered := func(s *survey) bool { return s.hasPassageOf(shown) || s.OfJSON && s.hasStringOf(shown, views) }
		switch {
		case slices.ContainsFunc(r.surveys, isClean):
			l.settle(genuineMarks(l.shown, r.rules), "")
		case slices.ContainsFunc(r.surveys, isAltered):
			l.settle([]mark{{Cause: unkept}}, "")
		case isOld: // It is a part of a line, which an edit does not change to look for it.
			l.settle(nil, "")
		default:
			l.settleByExcerpts(views)
		}
	}
}

// hasPassageOf reports whether a line may quote an alteration that the excerpt lacks.
func (s *survey) hasPassageOf(shown string) bool {
	if weight(shown) < telling { // Any text has blank lines and braces.
		return false
	}
	if s.Overflowed {
		return true
	}
	if len(shown) <= passageBytes {
		return s.Passages.has(shown)
	}
	for to := passageBytes; to <= len(shown) && len(s.Passages) > 0; to++ {
		if s.Passages.has(shown[to-passageBytes : to]) {
			return true
		}
	}
	return false
}

// hasStringOf reports whether a line of JSON has a string from which something was removed.
// The originals of an excerpt are not escaped, and so cannot be put back there.
func (s *survey) hasStringOf(shown string, views []*view) bool {
	if !strings.Contains(shown, `":`) && !looksLikeJSON(shown) {
		return false
	}
	hasNoSign := func(m mark) bool { return m.isRemoval() || m.Cause == doubtful }
	for part := range strings.SplitSeq(text{Shown: shown}.unquoted().Shown, "\n") {
		if !s.Clean.has(part) && s.hasPassageOf(part) {
			return true
		}
		for _, v := range views {
			same := v.linesLike(part)
			if v.source.Excerpt && same != nil && slices.ContainsFunc(v.lines()[same.numbers[0]].marks, hasNoSign) {
				return true
			}
		}
	}
	return false
}

// settleByExcerpts lets the excerpts among views explain a changed line before the others,
// if it has a word that only they have.
func (l *draftLine) settleByExcerpts(views []*view) {
	excerpts := slices.DeleteFunc(slices.Clone(views), func(v *view) bool { return !v.source.Excerpt })
	isOnlyInExcerpts := func(word string) bool {
		has := func(v *view) bool { return len(v.linesWith(word)) > 0 }
		hasElsewhere := func(v *view) bool { return !v.source.Excerpt && has(v) }
		return slices.ContainsFunc(excerpts, has) && !slices.ContainsFunc(views, hasElsewhere)
	}
	if !slices.ContainsFunc(split(l.shown), isOnlyInExcerpts) {
		return
	}
	alone := newDraft(l.shown)
	alone.quote(excerpts)
	if quoted := alone.lines[0]; quoted.settled {
		l.settle(quoted.marks, quoted.fresh)
	}
}

// refuseGuesses refuses each changed line of d that has been given what was removed from a line which
// is only like it. Its real origin may be one of the altered lines that a survey had no room for.
func (r *restorer) refuseGuesses(d *draft, views []*view) {
	lacksLines := func(s *survey) bool { return len(s.Passages) > 0 }
	if !slices.ContainsFunc(r.surveys, lacksLines) {
		return
	}
	isPutBackUnseen := func(m mark) bool { return m.isRemoval() && !m.isLost() }
	for i := range d.lines {
		l := &d.lines[i]
		namesOrigin := func(v *view) bool { return v.linesLike(l.shown) != nil || v.hasWordOnce(l.shown) }
		if slices.ContainsFunc(l.marks, isPutBackUnseen) && !slices.ContainsFunc(views, namesOrigin) {
			l.settle([]mark{{Cause: unkept}}, "")
		}
	}
}

// hasWordOnce reports whether some word of s stands in just one line of v.
func (v *view) hasWordOnce(s string) bool {
	return slices.ContainsFunc(split(s), func(word string) bool { return len(v.linesWith(word)) == 1 })
}
