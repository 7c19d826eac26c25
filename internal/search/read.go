package search

import (
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// A Tool is what a search reads.
type Tool struct {
	Name, Description string
	Schema            []byte // of its input; may be nil
}

// What a term weighs in each field. Whole numbers add up the same in any order,
// so tools that say the same are sure to tie.
const (
	inName        = 16
	inDescription = 8
	inEnum        = 8
	inParameter   = 3 // its name or its description
)

// read puts the tools that have not been read into a new segment.
func read(memos []*Memo, text func(i int) Tool) {
	s := &segment{postings: map[term][]posting{}}
	r := reader{lexicon{}, map[term]int{}}
	places := map[*Memo]*place{}
	for i, memo := range memos {
		if !memo.unread() {
			continue
		}
		p := &place{segment: s, at: s.size}
		r.tool(text(i))
		for t, weight := range r.weights {
			p.length[t.kind()] += weight
			s.postings[t] = append(s.postings[t], posting{p.at, float32(weight)})
		}
		places[memo] = p
		s.size++
	}
	for memo, p := range places {
		memo.place.Store(p)
	}
}

// A reader adds up the terms of one tool after another.
type reader struct {
	lexicon
	weights map[term]int
}

func (r reader) tool(t Tool) {
	clear(r.weights)
	r.weights[newTerm(exact, t.Name)], r.weights[spellingOf(t.Name)] = inName, inName
	r.text(t.Name, inName)
	r.text(t.Description, inDescription)
	root, err := jsontree.Parse(string(t.Schema))
	if err != nil {
		return
	}
	for p := range document.All(root) {
		schema := p.Node
		if p.Keyword == "properties" {
			r.text(p.Name, inParameter)
		}
		r.text(schema.Get("description").Str(), inParameter)
		r.text(schema.Get("const").Str(), inEnum)
		for _, value := range schema.Get("enum").Elements() {
			r.text(value.Str(), inEnum)
		}
	}
}

func (r reader) text(text string, weight int) {
	for token, pairs := range r.read(text) {
		for _, terms := range [...][]term{token.words, token.whole, token.fragments, pairs} {
			for _, t := range terms {
				if t.kind() != filler || weight == inName {
					r.weights[t] += weight
				}
			}
		}
	}
}
