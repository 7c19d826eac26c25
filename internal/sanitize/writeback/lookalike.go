package writeback

import "github.com/toolreg/toolreg/internal/sanitize/scrub"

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

// meaningsIn returns what each kind of mark means, by the first reading that has one.
func meaningsIn(views []*view, rules *scrub.Rules) map[kind]meaning {
	meanings := map[kind]meaning{}
	deciders := map[kind]*Reading{}
	for _, v := range views {
		marks := v.Marks
		for _, lookalike := range marksOf(rules.Lookalikes(v.Shown)) {
			for len(marks) > 1 && marks[0].To <= lookalike.From {
				marks = marks[1:]
			}
			k := kindOf(lookalike)
			if decider := deciders[k]; decider != nil && decider != v.reading {
				continue
			}
			deciders[k] = v.reading
			m := meanings[k]
			m.genuine = m.genuine || marks[0].Cause == genuine
			m.altered = m.altered || marks[0].Cause != genuine
			meanings[k] = m
		}
	}
	return meanings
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
