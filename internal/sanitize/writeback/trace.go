package writeback

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// The bounds of one text of a reading. Of a larger one only the two ends are kept.
const (
	maxTextBytes     = 1 << 20
	maxMarks         = 1 << 15
	maxOriginalBytes = 4 << 10 // of one mark
)

func hasSecret(s string, rules *scrub.Rules) bool {
	_, changes := scrub.Filter{Rules: rules, Raw: true}.Text(s)
	return changes != 0
}

// traceParts returns the one text that a model reads for the texts of a result's parts.
func traceParts(parts []string, f scrub.Filter) text {
	if len(parts) == 1 && len(parts[0]) <= maxTextBytes {
		return trace(parts[0], f)
	}

	// A secret may span two parts, or the place where a long text is shortened, so it goes first.
	redacted := slices.Clone(parts)
	hadSecret := scrub.Filter{Rules: f.Rules, Raw: true}.Texts(redacted) != 0
	whole := strings.Join(redacted, "\n")
	var t text
	if len(whole) <= maxTextBytes {
		t = trace(whole, f)
	} else {
		head := scrub.Head(whole, maxTextBytes/2)
		tail := scrub.Tail(whole, maxTextBytes/2-1)
		t = joinEnds(trace(head, f), trace(tail, f), len(whole)-len(head)-len(tail))
	}
	if hadSecret {
		t.loseRedactions(f.Rules)
	}
	return t
}

func trace(s string, f scrub.Filter) text {
	shown, alterations := f.Trace(s)
	return text{Shown: shown, Marks: marksOf(alterations)}
}

func traceStructured(doc []byte, f scrub.Filter) text {
	if len(doc) <= maxTextBytes {
		if shown, alterations, err := f.TraceJSON(doc); err == nil {
			return text{Shown: shown, Marks: marksOf(alterations), Structured: true}
		}
	}
	return traceParts([]string{string(doc)}, f)
}

// loseRedactions marks each redaction in t as a secret, since it was made before t was traced.
func (t *text) loseRedactions(rules *scrub.Rules) {
	redactions := func(s string) []mark {
		return slices.DeleteFunc(marksOf(rules.Lookalikes(s)), func(m mark) bool { return m.Cause != secret })
	}
	for i, m := range t.Marks {
		if len(redactions(m.Original)) > 0 {
			t.Marks[i] = mark{From: m.From, To: m.To, Cause: secret}
		}
	}
	t.Marks = withMore(t.Marks, redactions(t.Shown))
}

// beyondASCII marks each character of s that another charset spells in its own way.
func beyondASCII(s string) (marks []mark) {
	for i, r := range s {
		if r >= utf8.RuneSelf {
			_, n := utf8.DecodeRuneInString(s[i:])
			marks = append(marks, mark{From: i, To: i + n, Cause: notUTF8})
		}
	}
	return marks
}

// joinEnds returns the text of a source that has unkeptBytes between head and tail.
func joinEnds(head, tail text, unkeptBytes int) text {
	tailStart := len(head.Shown) + len("\n")
	return text{
		Shown: head.Shown + "\n" + tail.Shown,
		Marks: appendMoved(slices.Clip(head.Marks), tail.Marks, tailStart),
		Gap:   &gap{From: len(head.Shown), To: tailStart, Unkept: max(unkeptBytes, 1)},
	}
}

// bounded returns t within the bounds of a text. It shares no memory with the result,
// of which it could otherwise keep alive much more than its size says.
func (t text) bounded() text {
	if len(t.Marks) > maxMarks || len(t.Shown) > maxTextBytes {
		t = t.ends()
	}
	t.Shown = strings.Clone(t.Shown)
	t.Marks = slices.Clone(t.Marks)
	room := maxTextBytes
	for i, m := range t.Marks {
		if len(m.Original) > min(maxOriginalBytes, room) {
			t.Marks[i] = mark{From: m.From, To: m.To, Cause: tooLong}
		} else {
			t.Marks[i].Original = strings.Clone(m.Original)
			room -= len(m.Original)
		}
	}
	return t
}

// ends returns as much of the start and of the end of t as the bounds allow.
func (t text) ends() text {
	headEnd := len(scrub.Head(t.Shown, maxTextBytes/2))
	tailStart := len(t.Shown) - len(scrub.Tail(t.Shown, maxTextBytes/2-1))
	if len(t.Marks) > maxMarks {
		headEnd = min(headEnd, t.Marks[maxMarks/2].From)
		tailStart = max(tailStart, t.Marks[len(t.Marks)-maxMarks/2].To)
	}
	unkeptBytes := 0
	if t.Gap != nil {
		headEnd = min(headEnd, t.Gap.From)
		tailStart = max(tailStart, t.Gap.To)
		unkeptBytes = t.Gap.Unkept
	}

	head := text{Shown: t.Shown[:headEnd]}
	tail := text{Shown: t.Shown[tailStart:]}
	for _, m := range t.Marks {
		if m.To <= headEnd {
			head.Marks = append(head.Marks, m)
		} else if m.From >= tailStart {
			tail.Marks = append(tail.Marks, m.moved(-tailStart))
		}
	}
	ends := joinEnds(head, tail, unkeptBytes+tailStart-headEnd)
	ends.Structured = t.Structured
	return ends
}
