package parts

import (
	"slices"
	"strings"
)

// Unwrap returns parts without the envelope that Wrap put around them. Text
// that was added outside it stays, and so does any further copy of its lines.
func Unwrap[P Part](parts []P, e Envelope) []P {
	parts = slices.Clone(parts)
	tag, _, _ := strings.Cut(e.Open, "\n") // the notice may have been scrubbed otherwise
	for i := range parts {
		if cutLine(&parts, i, e.Open, strings.Index) || cutLine(&parts, i, tag, strings.Index) {
			break
		}
	}
	for i := range slices.Backward(parts) {
		if cutLine(&parts, i, e.Close, strings.LastIndex) {
			break
		}
	}
	return parts
}

// cutLine takes a line out of part i, or the part itself if that is all of it.
func cutLine[P Part](parts *[]P, i int, line string, find func(s, line string) int) bool {
	p := part((*parts)[i])
	at := find(p.Text, line)
	if at < 0 {
		return false
	}
	if p.Text == line && p.isPlain() {
		*parts = slices.Delete(*parts, i, i+1)
		return true
	}
	before, after := p.Text[:at], p.Text[at+len(line):]
	switch {
	case before == "":
		after = strings.TrimPrefix(after, "\n")
	case after == "" || after[0] == '\n':
		before = strings.TrimSuffix(before, "\n")
	}
	p.Text = before + after
	(*parts)[i] = P(p)
	return true
}
