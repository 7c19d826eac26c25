package writeback

import (
	"slices"
	"sort"
)

// none stands for the partner of an item that has none.
const none = -1

// maxDepth bounds how often match divides its input, and so keeps it close to linear.
const maxDepth = 6

// match pairs equal items of two lists, in order, and returns for each item of after the
// place of its partner in before. Where items repeat, several pairings are equally good,
// and fromEnd chooses the one that works from the end. What the two disagree on is in doubt.
//
// It is patience diff: items that both lists have equally often are anchors, and what
// lies between two anchors is matched in the same way.
func match(before, after []string, fromEnd bool) []int {
	m := matcher{before: before, after: after, fromEnd: fromEnd, partners: make([]int, len(after))}
	for i := range m.partners {
		m.partners[i] = none
	}
	m.match(pair{0, 0}, pair{len(before), len(after)}, maxDepth)
	return m.partners
}

type matcher struct {
	before, after []string
	fromEnd       bool
	partners      []int
}

// A pair is a place in each of the two lists.
type pair struct{ before, after int }

func (m *matcher) match(from, to pair, depth int) {
	if m.fromEnd {
		to = m.matchEnd(from, to)
		from = m.matchStart(from, to)
	} else {
		from = m.matchStart(from, to)
		to = m.matchEnd(from, to)
	}
	if depth == 0 || from.before == to.before || from.after == to.after {
		return
	}
	anchors := longestInOrder(m.anchors(from, to))
	if len(anchors) == 0 {
		return
	}
	for _, anchor := range anchors {
		m.match(from, anchor, depth-1)
		m.partners[anchor.after] = anchor.before
		from = pair{anchor.before + 1, anchor.after + 1}
	}
	m.match(from, to, depth-1)
}

// matchStart pairs the items that are equal at the start, and returns where they end.
func (m *matcher) matchStart(from, to pair) pair {
	for from.before < to.before && from.after < to.after && m.before[from.before] == m.after[from.after] {
		m.partners[from.after] = from.before
		from = pair{from.before + 1, from.after + 1}
	}
	return from
}

// matchEnd pairs the items that are equal at the end, and returns where they start.
func (m *matcher) matchEnd(from, to pair) pair {
	for from.before < to.before && from.after < to.after && m.before[to.before-1] == m.after[to.after-1] {
		to = pair{to.before - 1, to.after - 1}
		m.partners[to.after] = to.before
	}
	return to
}

// anchors pairs the items that both lists have once. If there are none, it pairs
// those that they have equally often, the first with the first.
func (m *matcher) anchors(from, to pair) []pair {
	places := map[string][]int{}
	for i := from.before; i < to.before; i++ {
		places[m.before[i]] = append(places[m.before[i]], i)
	}
	counts := map[string]int{}
	for _, item := range m.after[from.after:to.after] {
		counts[item]++
	}

	var unique, repeated []pair
	seen := map[string]int{}
	for i := from.after; i < to.after; i++ {
		item := m.after[i]
		switch {
		case counts[item] != len(places[item]):
		case counts[item] == 1:
			unique = append(unique, pair{places[item][0], i})
		default:
			repeated = append(repeated, pair{places[item][seen[item]], i})
			seen[item]++
		}
	}
	if len(unique) > 0 {
		return unique
	}
	return repeated
}

// longestInOrder returns as many of pairs, which ascend in after, as ascend in before too.
func longestInOrder(pairs []pair) []pair {
	var tails []int // for each length, the pair that ends the best sequence of it
	previous := make([]int, len(pairs))
	for i, p := range pairs {
		length := sort.Search(len(tails), func(n int) bool { return pairs[tails[n]].before > p.before })
		previous[i] = none
		if length > 0 {
			previous[i] = tails[length-1]
		}
		if length == len(tails) {
			tails = append(tails, i)
		}
		tails[length] = i
	}
	if len(tails) == 0 {
		return nil
	}
	var longest []pair
	for i := tails[len(tails)-1]; i != none; i = previous[i] {
		longest = append(longest, pairs[i])
	}
	slices.Reverse(longest)
	return longest
}
