package search

import (
	"slices"
	"strings"
	"unicode"
)

// A model that knows which tools it wants asks for them in one query, in forms such as
// "select:read_file,send_mail", "`read_file` and `ping`" or a JSON list.

// maxListingBytes bounds the part of a query in which names are looked for.
const maxListingBytes = 32 << 10

// A Listing is the tools that a query names exactly, if it names several.
type Listing struct {
	// Named has their positions, in the query's order.
	Named []int
	// Wanted leaves out those that may be there as mere words, as "time" is in a sentence.
	Wanted []int
}

// Listed returns the tools that a query names.
func (x *Index) Listed(query string) Listing {
	r := listReader{index: x}
	for item := range strings.FieldsFuncSeq(query[:min(len(query), maxListingBytes)], separatesItems) {
		r.read(item, 0)
	}
	if len(r.named) < 2 {
		return Listing{}
	}
	if len(r.named) >= r.otherWords {
		return Listing{Named: r.named, Wanted: r.named}
	}
	return Listing{Named: r.named, Wanted: r.identifiers}
}

// A listReader takes a query apart, no further than to where its pieces are names.
type listReader struct {
	index       *Index
	named       []int
	identifiers []int // those of named that no one would write as a word
	otherWords  int
}

// splitters take an item apart, the coarsest first, since a name may hold any character.
var splitters = []func(string) []string{
	strings.Fields,
	func(text string) []string { return strings.SplitN(text, ":", 2) },
	func(text string) []string { return strings.FieldsFunc(text, isRareInNames) },
}

func separatesItems(r rune) bool { return strings.ContainsRune(",;|\n，、", r) }

func isRareInNames(r rune) bool { return classOf(r) == separator && !strings.ContainsRune("_-.", r) }

func (r *listReader) read(piece string, level int) {
	bare := strings.TrimFunc(piece, func(c rune) bool { return classOf(c) == separator && c != '_' })
	switch {
	case r.addName(strings.TrimSpace(piece)), r.addName(bare), bare == "":
	case level < len(splitters):
		for _, part := range splitters[level](piece) {
			r.read(part, level+1)
		}
	case !fillers[strings.ToLower(bare)]:
		r.otherWords++
	}
}

// addName reports whether a text is a tool's name, and adds that tool once.
func (r *listReader) addName(text string) bool {
	position, ok := r.index.positionOf(text)
	if !ok || slices.Contains(r.named, position) {
		return ok
	}
	r.named = append(r.named, position)
	if len(appendWords(nil, text)) > 1 || strings.ContainsFunc(text, unicode.IsPunct) {
		r.identifiers = append(r.identifiers, position)
	}
	return true
}

// positionOf finds the tool that has exactly this name.
func (x *Index) positionOf(name string) (position int, ok bool) {
	t := newTerm(exact, name)
	for _, v := range x.views {
		for _, p := range v.postings[t] {
			if i := v.tools[p.at]; i >= 0 {
				return int(i), true
			}
		}
	}
	return 0, false
}
