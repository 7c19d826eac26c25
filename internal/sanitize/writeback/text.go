// Package writeback lets a file survive being read, edited and written back by a
// model that was shown only its sanitized text.
//
// A [Reading] is what sanitizing altered in one result, with the arguments that name
// its source. A [Memory] keeps readings, and finds those whose source a later call
// names. [Restore] finds where that call quotes them, and puts the originals back or
// says why it cannot.
//
// Restore lays each reading out in the ways that a model may have copied it (view.go).
// It looks for a string there as it is (exact.go), or else line by line (lines.go),
// and follows a changed line word by word (words.go). A visible mark in text of the
// model's own is judged alone (lookalike.go). What a model can page to beyond the text
// that is kept is known by a survey (survey.go).
//
// # What comes back
//
// A later call names the same source if it has one of the earlier call's short strings,
// or if one holds the other as a word. The files in a command name its source too, so
// "cat > a.txt <<EOF" follows "cat a.txt". All other calls are untouched, and so is a
// source that really holds the marks.
//
// A write is byte-exact even where the result had line numbers, was wrapped in JSON or
// was read in pieces, and for lines that the model has moved or changed. What was
// hidden in text that the model deletes or rewrites goes with that text. Text that the
// tool itself changed cannot come back, as when server-filesystem's edit_file changes
// CRLF.
//
// A write is refused if it holds a redaction, even of a credential in an error; a cut's
// notice, or the text around a cut without its middle; or new text just where something
// was removed. Of a text past the limits, the ends and the altered lines are kept, and a
// write that quotes a removal from any other line is refused. A shell script gets
// back colours and control characters, and is refused for other hidden text. A
// read-only call is never refused.
package writeback

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A text is a string as the model reads or writes it, with a mark wherever the source differs.
type text struct {
	Shown string `json:"shown"`
	Marks []mark `json:"marks,omitempty"` // in order; none overlaps another or a line feed
	Gap   *gap   `json:"gap,omitempty"`

	// Structured says that the text is a structured result, so that its originals are escaped as in JSON.
	Structured bool `json:"structured,omitzero"`
	// Excerpt says that the text is the altered lines of a survey, without those between them.
	Excerpt bool `json:"excerpt,omitzero"`
}

// A mark says that the source has Original in the place of the bytes From..To.
// Where something was removed, From equals To.
type mark struct {
	From     int    `json:"from"`
	To       int    `json:"to"`
	Original string `json:"original,omitempty"`
	Cause    cause  `json:"cause"`
}

// A gap is the stretch of a text that the model was not shown.
type gap struct {
	From   int `json:"from"`
	To     int `json:"to"`
	Unkept int `json:"unkept,omitzero"` // how many more bytes the source has there
}

// A cause says why a source differs from its text, or why the original cannot be put back.
type cause uint8

// The causes up to token have an original. Their numbers stand in journals.
const (
	genuine  cause = 0 // the source really holds what looks like an alteration
	hidden         = cause(scrub.Hidden)
	token          = cause(scrub.Token)
	notUTF8        = cause(scrub.NotUTF8)
	secret         = cause(scrub.Secret)
	tooLong  cause = 100 // the original was too long to keep
	cut      cause = 101
	doubtful cause = 102 // the original's place is not certain
	runnable cause = 103 // the original could be a command in the script that quotes it
	unkept   cause = 104 // a survey knows of the alteration, but not what it was
)

func (m mark) isRemoval() bool { return m.From == m.To }
func (m mark) isLost() bool    { return m.Cause > token }

// moved returns m at an offset from where it is.
func (m mark) moved(offset int) mark {
	m.From += offset
	m.To += offset
	return m
}

// isBefore reports whether m stands wholly before other. Two removals in one place do not.
func (m mark) isBefore(other mark) bool { return m.To <= other.From && m.From < other.To }

// doubt stands at the start of a line, or a string, in which the place of an original is not certain.
var doubt = mark{Cause: doubtful}

func marksOf(alterations []scrub.Alteration) []mark {
	marks := make([]mark, len(alterations))
	for i, a := range alterations {
		marks[i] = mark{From: a.From, To: a.To, Original: a.Original, Cause: cause(a.Cause)}
	}
	return marks
}

func appendMoved(list, marks []mark, offset int) []mark {
	for _, m := range marks {
		list = append(list, m.moved(offset))
	}
	return list
}

func sortMarks(marks []mark) {
	slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Or(a.From-b.From, a.To-b.To) })
}

// withMore returns marks together with those of more that clash with none of them.
// Two marks clash if they overlap, or are removals in one place. Both lists are in order.
func withMore(marks, more []mark) []mark {
	all := slices.Clone(marks)
	end := 0 // of the last that was added
	for _, m := range more {
		for len(marks) > 0 && marks[0].isBefore(m) {
			marks = marks[1:]
		}
		clashes := len(marks) > 0 && (marks[0].From < m.To || marks[0].To == m.To)
		if !clashes && m.From >= end {
			all = append(all, m)
			end = m.To
		}
	}
	sortMarks(all)
	return all
}

// original returns what the source has for t. None of its marks may be lost.
func (t text) original() string {
	var b strings.Builder
	done := 0
	for _, m := range t.Marks {
		if m.Cause != genuine {
			b.WriteString(t.Shown[done:m.From])
			b.WriteString(m.Original)
			done = m.To
		}
	}
	if b.Len() == 0 {
		return t.Shown[done:]
	}
	b.WriteString(t.Shown[done:])
	return b.String()
}

// isAltered reports whether t differs from its source.
func (t text) isAltered() bool { return t.Gap != nil || hasAlteration(t.Marks) }

func hasAlteration(marks []mark) bool {
	return slices.ContainsFunc(marks, func(m mark) bool { return m.Cause != genuine })
}

// isSound reports whether t, which comes from a journal, has every offset in its place.
func (t text) isSound() bool {
	done := 0
	for _, m := range t.Marks {
		if m.From < done || m.To < m.From || m.To > len(t.Shown) || strings.Contains(t.Shown[m.From:m.To], "\n") {
			return false
		}
		done = m.To
	}
	return t.Gap == nil || 0 <= t.Gap.From && t.Gap.From <= t.Gap.To && t.Gap.To <= len(t.Shown)
}

// commonPrefix returns how many bytes a and b share at their start.
func commonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// commonSuffix returns how many bytes a and b share at their end.
func commonSuffix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
