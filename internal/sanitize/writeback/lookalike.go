package writeback

import (
	"cmp"
	"maps"
	"slices"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A kind is a sort of visible mark: any broken token, the redaction, U+FFFD, or one symbol.
type kind struct {
	cause    cause
	original string
}

func kindOf(m mark) kind { return kind{m.Cause, m.Original} }

// genuineMarks marks each lookalike in s as the source's own.
func genuineMarks(s string, rules *scrub.Rules) []mark {
	marks := marksOf(rules.Lookalikes(s))
	for i := range marks {
		marks[i].Cause = genuine
		marks[i].Original = ""
	}
	return marks
}

// A meaning says what the visible marks of one kind are in a source.
type meaning struct{ altered, genuine bool }

// A usage is the meaning of one kind of mark in text that a reading does not hold.
type usage struct {
	Cause    cause  `json:"cause"`
	Original string `json:"original,omitempty"`
	Altered  bool   `json:"altered,omitzero"`
	Genuine  bool   `json:"genuine,omitzero"`
}

// redaction is the usage of a source that has a secret.
var redaction = usage{Cause: secret, Altered: true}

func hasRedaction(s string, rules *scrub.Rules) bool {
	return slices.ContainsFunc(marksOf(rules.Lookalikes(s)), func(m mark) bool { return m.Cause == secret })
}

func usagesOf(meanings map[kind]meaning) (usages []usage) {
	for k, m := range meanings {
		usages = append(usages, usage{Cause: k.cause, Original: k.original, Altered: m.altered, Genuine: m.genuine})
	}
	slices.SortFunc(usages, func(a, b usage) int {
		return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Original, b.Original))
	})
	return usages
}

// meaningsIn returns what each kind of mark means, by the first reading that has one.
func meaningsIn(readings []*Reading, views []*view, rules *scrub.Rules) map[kind]meaning {
	meanings := map[kind]meaning{}
	for _, r := range slices.Backward(readings) {
		own := map[kind]meaning{}
		for _, u := range r.usages {
			own[kind{u.Cause, u.Original}] = meaning{altered: u.Altered, genuine: u.Genuine}
		}
		for _, v := range views {
			if v.reading == r {
				addMeanings(own, v.text, rules)
			}
		}
		maps.Copy(meanings, own)
	}
	return meanings
}

// addMeanings adds what the lookalikes of t mean. Each of them has a mark.
func addMeanings(meanings map[kind]meaning, t text, rules *scrub.Rules) {
	marks := t.Marks
	for _, lookalike := range marksOf(rules.Lookalikes(t.Shown)) {
		for len(marks) > 1 && marks[0].To <= lookalike.From {
			marks = marks[1:]
		}
		m := meanings[kindOf(lookalike)]
		m.genuine = m.genuine || marks[0].Cause == genuine
		m.altered = m.altered || marks[0].Cause != genuine
		meanings[kindOf(lookalike)] = m
	}
}

// withLookalikes returns the marks of t, and one for each lookalike that no quote explains.
// The model has then used a mark in text of its own, and means by it what the source did.
func withLookalikes(t text, meanings map[kind]meaning, rules *scrub.Rules) []mark {
	var more []mark
	for _, m := range marksOf(rules.Lookalikes(t.Shown)) {
		meaning := meanings[kindOf(m)]
		if meaning.genuine && !m.isLost() {
			m.Cause = doubtful
		}
		if meaning.altered {
			more = append(more, m)
		}
	}
	return withMore(t.Marks, more)
}
