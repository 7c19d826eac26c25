package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/suggest"
)

// maxLikely is how many names are ranked. They are read anew for each wrong
// name, since a program that never searches keeps no index.
const maxLikely = 128

// Nearest returns the names to suggest for a wrong one: those with the same
// words, one of which it is a slip of the pen, those that share words with it, and
// then those that are spelled most like it.
func Nearest(wrong string, known []string) []string {
	const most = 3
	spelled := suggest.Names(wrong, known, most)
	slips := slices.DeleteFunc(slices.Clone(spelled), func(name string) bool { return !suggest.IsSlip(wrong, name) })
	same, sharing := byWords(wrong, known, most)
	var names []string
	for _, name := range slices.Concat(same, slips[:min(len(slips), 1)], sharing, spelled) {
		if len(names) < most && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// byWords returns the names that have the words of wrong in any order, and up to n
// that share words with it, the best first.
func byWords(wrong string, names []string, n int) (same, best []string) {
	wrong = wrong[:min(len(wrong), maxNameBytes)]
	words := sortedWords(wrong)
	var starts []string
	for _, word := range words {
		letters := []rune(word)
		starts = append(starts, string(letters[:min(len(letters), fragmentRunes)]))
	}
	starts = slices.Compact(starts)

	type candidate struct {
		name   string
		shared int // how many of the starts it holds
	}
	var likely []candidate
	for _, name := range names {
		c, folded := candidate{name: name}, strings.Map(fold, name)
		for _, start := range starts {
			if strings.Contains(folded, start) {
				c.shared++
			}
		}
		if c.shared > 0 {
			likely = append(likely, c)
		}
	}
	slices.SortFunc(likely, func(a, b candidate) int {
		return cmp.Or(b.shared-a.shared, len(a.name)-len(b.name), strings.Compare(a.name, b.name))
	})

	memos := make([]*Memo, min(len(likely), maxLikely))
	for i := range memos {
		memos[i] = new(Memo)
		if slices.Equal(sortedWords(likely[i].name), words) {
			same = append(same, likely[i].name)
		}
	}
	for _, i := range NewIndex(memos, func(i int) Tool { return Tool{Name: likely[i].name} }).Rank(wrong, n) {
		best = append(best, likely[i].name)
	}
	return same, best
}

func sortedWords(name string) (words []string) {
	for run := range runs(name) {
		words = slices.AppendSeq(words, humps([]rune(run)))
	}
	slices.Sort(words)
	return words
}
