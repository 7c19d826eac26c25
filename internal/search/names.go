package search

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/toolreg/toolreg/internal/suggest"
)

// Names are the names of tools, read once, so that those near a wrong one are found
// in about the time of a search. They are safe for concurrent use.
type Names struct {
	names      []knownName
	vocabulary []nameWord // each word of the names, once
}

type knownName struct {
	name  string
	plain string  // its words, run together
	words []int32 // their places in the vocabulary
}

// A nameWord is one word of a name, in lower case.
type nameWord struct {
	text    string
	stem    term
	numeric bool
}

// NewNames reads names.
func NewNames(names []string) *Names {
	n := &Names{names: make([]knownName, len(names))}
	places := map[string]int32{}
	var words []string
	for i, name := range names {
		words = appendWords(words[:0], name)
		known := knownName{name: name, plain: strings.Join(words, ""), words: make([]int32, len(words))}
		for j, word := range words {
			place, ok := places[word]
			if !ok {
				place = int32(len(n.vocabulary))
				places[word] = place
				n.vocabulary = append(n.vocabulary, newNameWord(word))
			}
			known.words[j] = place
		}
		n.names[i] = known
	}
	return n
}

func appendWords(words []string, name string) []string {
	for run := range runs(name) {
		if strings.ContainsFunc(run, unicode.IsUpper) {
			words = slices.AppendSeq(words, humps([]rune(run)))
		} else {
			words = append(words, run)
		}
	}
	return words
}

func newNameWord(text string) nameWord {
	if strings.ContainsFunc(text, unicode.IsDigit) {
		return nameWord{text: text, numeric: true}
	}
	return nameWord{text: text, stem: wordTerm(text)}
}

const (
	maxSuggested  = 3
	maxWrongBytes = 512 // which is twice the longest name
)

// Nearest returns the few names that a wrong one may have been meant as, the nearest
// first, or none if none is near. It passes over those that are not callable.
func (n *Names) Nearest(wrong string, callable func(name string) bool) []string {
	type suggestion struct {
		name     string
		nearness float64
	}
	better := func(a, b suggestion) int {
		return cmp.Or(cmp.Compare(b.nearness, a.nearness), len(a.name)-len(b.name), strings.Compare(a.name, b.name))
	}

	w := newWrongName(wrong[:min(len(wrong), maxWrongBytes)], n.vocabulary)
	var best []suggestion
	for i := range n.names {
		next := suggestion{n.names[i].name, w.nearness(&n.names[i])}
		if next.nearness == 0 {
			continue
		}
		place, _ := slices.BinarySearchFunc(best, next, better)
		if place < maxSuggested && callable(next.name) {
			best = slices.Insert(best, place, next)
			best = best[:min(len(best), maxSuggested)]
		}
	}

	var names []string
	for _, s := range best {
		names = append(names, s.name)
	}
	return names
}

// A wrongName is a name that no tool has, prepared for comparing with many.
type wrongName struct {
	plain   string
	words   int
	matches []wordMatch // for each word of the vocabulary
}

// A wordMatch says which word of a wrong name a known word resembles, and how much.
type wordMatch struct{ word, worth uint8 }

// These are what a shared word is worth, in tenths.
const (
	sameWord      = 10 // or the same stem
	misspeltWord  = 9
	shortenedWord = 7 // as dir is of directory
)

// maxWrongWords is the number of bits in which shareOfWords marks the words that it has counted.
const maxWrongWords = 32

func newWrongName(wrong string, vocabulary []nameWord) *wrongName {
	words := appendWords(nil, wrong)
	w := &wrongName{plain: strings.Join(words, ""), words: len(words), matches: make([]wordMatch, len(vocabulary))}
	for i, text := range words[:min(len(words), maxWrongWords)] {
		word := newNameWord(text)
		for j := range vocabulary {
			if worth := word.worthOf(&vocabulary[j]); worth > w.matches[j].worth {
				w.matches[j] = wordMatch{word: uint8(i), worth: worth}
			}
		}
	}
	return w
}

// A shorter word is too easily another one: "get" is no slip for "set".
const (
	minMisspelt  = 5
	minShortened = 3
)

func (w *nameWord) worthOf(other *nameWord) uint8 {
	short, long := byLength(w.text, other.text)
	switch {
	case short == long:
		return sameWord
	case w.numeric || other.numeric:
		return 0
	case w.stem == other.stem:
		return sameWord
	case len(long) >= minMisspelt && suggest.IsWithin(short, long, 1):
		return misspeltWord
	case len(short) >= minShortened && strings.HasPrefix(long, short):
		return shortenedWord
	default:
		return 0
	}
}

func byLength(a, b string) (short, long string) {
	if len(a) > len(b) {
		return b, a
	}
	return a, b
}

// These are the ways to be near, the nearest first. A share of words or letters is below them all.
const (
	sameLetters = 5 - iota
	sameWords
	oneSlip
	twoSlips
)

// These are the lengths from which names can be one slip apart, or two, or one be a part of the other.
const (
	minOneSlip  = 3
	minTwoSlips = 10
	minPart     = 5
)

// nearness returns how near a known name is, or 0 if it is unrelated.
func (w *wrongName) nearness(known *knownName) float64 {
	short, long := byLength(w.plain, known.plain)
	share := w.shareOfWords(known)
	switch {
	case short == "":
		return 0
	case short == long:
		return sameLetters
	case share == 1:
		return sameWords
	case len(long) >= minOneSlip && suggest.IsWithin(short, long, 1):
		return oneSlip
	case len(long) >= minTwoSlips && suggest.IsWithin(short, long, 2):
		return twoSlips
	case share > 0:
		return share
	case len(short) >= max(minPart, len(long)/2) && (strings.HasPrefix(long, short) || strings.HasSuffix(long, short)):
		return float64(len(short)) / float64(len(long)) // The words are run together, as in websearch.
	default:
		return 0
	}
}

// shareOfWords returns how much of their words two names share, or 0 if that is too
// little. It is enough that one has all the words of the other, or that they share
// half. A common start counts for less: get_time has nothing to do with get_weather.
func (w *wrongName) shareOfWords(known *knownName) float64 {
	var counted uint32
	worth := 0
	onlyTheStart := true
	for i, place := range known.words {
		match := w.matches[place]
		bit := uint32(1) << match.word
		if match.worth == 0 || counted&bit != 0 {
			continue
		}
		onlyTheStart = onlyTheStart && int(match.word) == i && counted == bit-1
		counted |= bit
		worth += int(match.worth)
	}
	if worth == 0 {
		return 0
	}
	share := 2 * float64(worth) / float64(sameWord*(w.words+len(known.words)))
	holdsTheOther := worth >= misspeltWord*min(w.words, len(known.words))
	if holdsTheOther || share > 0.5 || share == 0.5 && !onlyTheStart {
		return share
	}
	return 0
}
