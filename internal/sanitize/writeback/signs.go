package writeback

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// signs are what a string must have if it quotes an alteration. They spare most
// calls the work of laying the readings out.
type signs struct {
	anything bool          // something was removed, which leaves no sign, or was altered beyond the texts
	starts   map[rune]bool // of the visible marks
	notices  []string
	length   int // that a string needs to stand for a text with a gap; zero if there is none
}

func signsOf(readings []*Reading) signs {
	s := signs{starts: map[rune]bool{}}
	for _, r := range readings {
		if r.notice != "" {
			s.notices = append(s.notices, r.notice)
		}
		s.anything = s.anything || r.survey != nil || r.usages != nil
		for _, t := range r.texts {
			s.add(t)
		}
	}
	return s
}

func (s *signs) add(t text) {
	for _, m := range t.Marks {
		start, _ := utf8.DecodeRuneInString(t.Shown[m.From:])
		s.starts[start] = true
		s.anything = s.anything || m.isRemoval()
	}
	if t.Gap == nil {
		return
	}
	// A layout without line numbers or escapes is shorter than the text, but not by this much.
	const shrinkage = 8
	length := max(min(t.Gap.From/shrinkage, bothSidesBytes), 1)
	if s.length == 0 || length < s.length {
		s.length = length
	}
}

func (s signs) areIn(c *content) bool {
	return s.anything ||
		s.length > 0 && len(c.Shown) >= s.length ||
		strings.ContainsFunc(c.Shown, func(r rune) bool { return s.starts[r] }) ||
		slices.ContainsFunc(s.notices, func(notice string) bool { return strings.Contains(c.Shown, notice) })
}
