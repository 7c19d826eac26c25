package scrub

import (
	"cmp"
	"slices"
	"strings"
)

// A stretch is the bytes from..to of a text, or a place where they are equal.
type stretch struct{ from, to int }

// add is append, but always doubles. For the long lists that hostile text gives,
// append's smaller steps copy each stretch five times.
func add(found []stretch, from, to int) []stretch {
	if len(found) == cap(found) {
		found = slices.Grow(found, len(found)+1)
	}
	return append(found, stretch{from, to})
}

// edge returns the i'th of the starts and ends of stretches, which ascend once merged.
func edge(found []stretch, i int) *int {
	if i%2 == 0 {
		return &found[i/2].from
	}
	return &found[i/2].to
}

// merge sorts stretches and unites those that overlap, as replace needs them.
func merge(found []stretch) []stretch {
	slices.SortFunc(found, func(a, b stretch) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	merged := found[:0]
	for _, f := range found {
		if last := len(merged) - 1; last >= 0 && (f.from < merged[last].to || f == merged[last]) {
			merged[last].to = max(merged[last].to, f.to)
		} else {
			merged = append(merged, f)
		}
	}
	return merged
}

// replace returns s with the i'th stretch replaced by with(i).
func replace(s string, found []stretch, with func(i int) string) string {
	size := len(s)
	for i, f := range found {
		size += len(with(i)) - (f.to - f.from)
	}
	var b strings.Builder
	b.Grow(size)
	done := 0
	for i, f := range found {
		b.WriteString(s[done:f.from])
		b.WriteString(with(i))
		done = f.to
	}
	b.WriteString(s[done:])
	return b.String()
}

func replaceAll(s string, found []stretch, with string) string {
	return replace(s, found, func(int) string { return with })
}

// replaceAcross replaces stretches, found in the texts joined with gap bytes
// between them, in the texts themselves. A replacement goes where its stretch starts.
func replaceAcross(texts []string, gap int, found []stretch, with string) {
	start, begun := 0, false // begun: the next stretch started in an earlier text
	for i, s := range texts {
		var own edits
		for len(found) > 0 && found[0].from <= start+len(s) {
			f, text := found[0], with
			if begun {
				text = ""
			}
			own.add(max(f.from-start, 0), min(max(f.to-start, 0), len(s)), text)
			if begun = f.to > start+len(s); begun {
				break
			}
			found = found[1:]
		}
		texts[i] = own.apply(s)
		start += len(s) + gap
	}
}

// edits are stretches in order, each with its own replacement.
type edits struct {
	at   []stretch
	with []string
}

func (e *edits) add(from, to int, with string) {
	e.at, e.with = add(e.at, from, to), append(e.with, with)
}

func (e *edits) apply(s string) string {
	if e.at == nil {
		return s
	}
	return replace(s, e.at, func(i int) string { return e.with[i] })
}
