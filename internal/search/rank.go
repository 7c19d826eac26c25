package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// What a match of each kind is worth, where that of a stem is 1.
const (
	pairWorth   = 0.5
	fillerWorth = 0.1
	// This is for each fragment of a word that has one. It falls with the root of
	// their number, or long words would drown short ones.
	fragmentWorth = 0.6
	spellingWorth = 1e9 // more than any words can score
)

// The constants of BM25.
const (
	k1 = 1.2
	b  = 0.7
)

// damping returns the weight at which a term scores half of what it can.
func damping(length int, average float32) float32 {
	return inDescription * k1 * (1 - b + b*float32(length)/max(average, 1))
}

const (
	maxQueryTerms = 4096 // distinct ones, which is some pages of prose; the rest are not read
	maxNameBytes  = 1024 // of a query that may be a name
)

// Rank returns the positions of the n tools that match the query best, the best
// first. Ties go by position.
func (x *Index) Rank(query string, n int) []int {
	r := ranking{Index: x, tallies: make([]tally, x.size), seen: map[term]bool{}}
	tokens := map[*token]bool{}
	for token, pairs := range (lexicon{}).read(query) {
		if r.full() {
			break
		}
		for _, t := range pairs {
			r.add(t, pairWorth, 1)
		}
		if !tokens[token] {
			tokens[token] = true
			r.addToken(token)
		}
	}
	if len(query) <= maxNameBytes {
		if strings.IndexFunc(query, func(r rune) bool { return classOf(r) != separator }) >= 0 {
			r.addName(spellingOf(query))
		}
		r.addName(newTerm(exact, strings.TrimSpace(query)))
		r.addName(newTerm(exact, query))
	}
	return r.bestAfter(x.Listed(query).Wanted, n)
}

// bestAfter returns the tools that a query lists, and then the best of the others.
// A tool whose name is the whole query stays the first.
func (r *ranking) bestAfter(listed []int, n int) []int {
	best := r.best(n)
	if listed == nil {
		return best
	}
	spelled := 0
	for spelled < len(best) && r.tallies[best[spelled]].score >= spellingWorth {
		spelled++
	}
	var all []int
	seen := map[int]bool{}
	for _, i := range slices.Concat(best[:spelled], listed, best[spelled:]) {
		if len(all) < n && !seen[i] {
			all = append(all, i)
			seen[i] = true
		}
	}
	return all
}

// A ranking is the work of one query.
type ranking struct {
	*Index
	tallies []tally
	seen    map[term]bool // a term counts once, however often the query has it
	token   uint16        // counts the query's distinct tokens
}

func (r *ranking) full() bool { return len(r.seen) >= maxQueryTerms }

// A tally is how well one tool matches. It is found once it has a stem of the
// query, or most fragments of one token: a few shared letters are no match.
type tally struct {
	score float32
	token uint16 // whose fragments are being counted
	hits  uint8
	found bool
}

func (r *ranking) addToken(token *token) {
	r.token++
	for _, t := range slices.Concat(token.words, token.whole) {
		if t.kind() == filler {
			r.add(t, fillerWorth, math.MaxInt)
		} else {
			r.add(t, 1, 1)
		}
	}
	r.token++
	for _, t := range token.fragments {
		n := len(token.fragments)
		r.add(t, fragmentWorth/math.Sqrt(float64(n)), n/2+1)
	}
}

// add scores a term for each tool that has it. One is found if that makes enough
// hits for the token.
func (r *ranking) add(t term, worth float64, enough int) {
	if r.seen[t] || r.full() {
		return
	}
	r.seen[t] = true
	have := 0
	for _, v := range r.views {
		have += v.count(t)
	}
	most := float32(worth * math.Log(1+(float64(r.size-have)+0.5)/(float64(have)+0.5)))
	tallies := r.tallies
	damping := r.damping[t.kind()]
	token := r.token
	for _, v := range r.views {
		for _, p := range v.postings[t] {
			i := v.tools[p.at]
			if i < 0 {
				continue
			}
			tally := &tallies[i]
			tally.score += most * p.weight / (p.weight + damping[i])
			hits := tally.hits + 1
			if tally.token != token {
				hits = 1
			}
			tally.token, tally.hits = token, hits
			if int(hits) >= enough {
				tally.found = true
			}
		}
	}
}

// count returns how many tools of the Index have a term in this segment.
func (v view) count(t term) (n int) {
	if v.held == v.size {
		return len(v.postings[t])
	}
	for _, p := range v.postings[t] {
		if v.tools[p.at] >= 0 {
			n++
		}
	}
	return n
}

// addName puts the tools that have a term for a whole name above the others.
func (r *ranking) addName(t term) {
	for _, v := range r.views {
		for _, p := range v.postings[t] {
			if i := v.tools[p.at]; i >= 0 {
				r.tallies[i].score += spellingWorth
				r.tallies[i].found = true
			}
		}
	}
}

// best sorts no more than it must: once it holds n tools, a worse one is passed over.
func (r *ranking) best(n int) []int {
	var best []int
	var bar float32
	trim := func() {
		slices.SortFunc(best, func(i, j int) int { return cmp.Or(cmp.Compare(r.tallies[j].score, r.tallies[i].score), i-j) })
		if len(best) > n {
			bar, best = r.tallies[best[n]].score, best[:n]
		}
	}
	for i, tally := range r.tallies {
		if tally.found && tally.score > bar {
			if best = append(best, i); len(best)/2 > n {
				trim()
			}
		}
	}
	trim()
	return best
}
