package scrub

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// A reading is a way in which a reader takes a text, such as with its escapes undone.
type reading struct {
	leads *byteSet // the bytes at which the two can differ
	// undo appends to buf what the start of s is read as, and returns how many
	// bytes of s that stands for, or 0 if it is read as it is. It never lengthens.
	undo func(s string, buf []byte) ([]byte, int)
}

// edits yields each stretch of s that is read otherwise, and as what.
func (r reading) edits(s string) iter.Seq2[stretch, []byte] {
	return func(yield func(stretch, []byte) bool) {
		var buf []byte
		for i := r.leads.next(s, 0); i < len(s); i = r.leads.next(s, i) {
			with, n := r.undo(s[i:], buf[:0])
			if n == 0 {
				_, n = utf8.DecodeRuneInString(s[i:])
			} else if buf = with; !yield(stretch{i, i + n}, with) {
				return
			}
			i += n
		}
	}
}

// of returns s as it is read, and whether that differs.
func (r reading) of(s string) (string, bool) {
	var b strings.Builder
	done := 0
	for at, with := range r.edits(s) {
		if done == 0 {
			b.Grow(len(s))
		}
		b.WriteString(s[done:at.from])
		b.Write(with)
		done = at.to
	}
	if done == 0 {
		return s, false
	}
	b.WriteString(s[done:])
	return b.String(), true
}

// changed keeps those of the merged stretches of s that are read otherwise, even in part.
func (r reading) changed(s string, found []stretch) []stretch {
	kept := found[:0]
	for at := range r.edits(s) {
		for ; len(found) > 0 && found[0].from < at.to; found = found[1:] {
			if found[0].to > at.from {
				kept = append(kept, found[0])
			}
		}
		if len(found) == 0 {
			break
		}
	}
	return kept
}

// back moves merged stretches from the reading of s to the earliest places in s
// that they can stand for. It reads s again, since a list of the edits would be
// many times the size of the text, and is seldom needed.
func (r reading) back(s string, found []stretch) {
	i, lost := 0, 0 // how much shorter the reading is so far
	for at, with := range r.edits(s) {
		for ; i < 2*len(found) && *edge(found, i)+lost < at.from+max(len(with), 1); i++ {
			*edge(found, i) = min(*edge(found, i)+lost, at.from)
		}
		if i == 2*len(found) {
			return
		}
		lost += at.to - at.from - len(with)
	}
	for ; i < 2*len(found); i++ {
		*edge(found, i) += lost
	}
}
