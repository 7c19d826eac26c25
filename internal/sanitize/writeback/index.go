package writeback

import (
	"cmp"
	"slices"
	"sync"
)

// The bounds of what one scope, or one conversation, remembers. The oldest reading goes first.
const (
	maxReadings   = 256
	maxScopeBytes = 32 << 20
)

// Of more readings than these of one source, a call is compared with the newest and the largest.
const (
	newestFound  = 24
	largestFound = 8
)

// An entry is what must be known of a reading to tell whether a call names its source.
type entry struct {
	Call  string `json:"call"`
	Names []name `json:"names"`
	Size  int    `json:"size"`
	Key   string `json:"key"` // random, so no two readings share it

	reading *Reading // nil if it is only in a journal
}

func entryOf(r *Reading) entry {
	return entry{Call: r.call, Names: r.names, Size: r.size(), Key: r.key, reading: r}
}

// withEntry returns entries, which are the newest first, with e in front. It drops an
// earlier reading by the same call, and the oldest ones that pass the bounds.
func withEntry(entries []entry, e entry) (kept, dropped []entry) {
	kept = []entry{e}
	size := e.Size
	for _, old := range entries {
		if old.Call == e.Call || len(kept) == maxReadings || size+old.Size > maxScopeBytes {
			dropped = append(dropped, old)
			continue
		}
		kept = append(kept, old)
		size += old.Size
	}
	return kept, dropped
}

// An index finds the entries whose source a call names. It is immutable.
type index struct {
	entries []entry // the newest first
	words   func() map[string]bool
}

func newIndex(entries []entry) *index {
	return &index{entries, sync.OnceValue(func() map[string]bool {
		words := map[string]bool{}
		for _, e := range entries {
			for _, n := range e.Names {
				for word := range wordsOf(n.Value) {
					words[word] = true
				}
			}
		}
		return words
	})}
}

// A candidate is an entry that shares a name with a call.
type candidate struct {
	entry
	shared  int  // how many of its names the call has
	differs bool // the call has another value for one of them, as for the path beside a shared repository
}

// find returns the entries whose source a call names. Those that share more names with
// it come first, and otherwise the newer ones.
func (x *index) find(args string) []entry {
	arguments := argumentsOf(args)
	holders := x.holders(arguments)
	if len(holders) == 0 {
		return nil
	}
	properties := map[string]bool{}
	for _, a := range arguments {
		properties[a.property] = true
	}

	var candidates []candidate
	most := 0
	for _, e := range x.entries {
		c := candidate{entry: e}
		for _, n := range e.Names {
			if isNamed(n, holders) || n.sharesFile(holders) {
				c.shared++
			} else if properties[n.Property] {
				c.differs = true
			}
		}
		if c.shared > 0 {
			candidates = append(candidates, c)
			most = max(most, c.shared)
		}
	}
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.differs && c.shared < most })
	slices.SortStableFunc(candidates, func(a, b candidate) int { return b.shared - a.shared })
	return fewest(candidates)
}

// maxHolders bounds how many arguments are tried for each word of a name.
const maxHolders = 16

// holders returns, for each word of a remembered name, the first arguments that have it.
func (x *index) holders(arguments []argument) map[string][]argument {
	known := x.words()
	holders := map[string][]argument{}
	for _, a := range arguments {
		for word := range wordsOf(a.node.Text) {
			if !known[word] {
				continue
			}
			if list := holders[word]; len(list) == 0 || len(list) < maxHolders && list[len(list)-1] != a {
				holders[word] = append(list, a)
			}
		}
	}
	return holders
}

// isNamed reports whether one of the holders of n's words names the same source.
func isNamed(n name, holders map[string][]argument) bool {
	hasAll := true
	for word := range wordsOf(n.Value) {
		hasAll = hasAll && len(holders[word]) > 0
	}
	for word := range wordsOf(n.Value) {
		for _, a := range holders[word] {
			// A longer argument can hold n only if the call has all of its words.
			if (hasAll || len(a.node.Text) < len(n.Value)) && n.isNamedBy(a) {
				return true
			}
		}
	}
	return false
}

// fewest returns the first candidates and the largest of the rest.
// The largest is often the whole file, behind the many edits that followed its reading.
func fewest(candidates []candidate) (entries []entry) {
	first := candidates[:min(newestFound, len(candidates))]
	rest := candidates[len(first):]
	slices.SortStableFunc(rest, func(a, b candidate) int { return cmp.Or(b.shared-a.shared, b.Size-a.Size) })
	for _, c := range candidates[:len(first)+min(largestFound, len(rest))] {
		entries = append(entries, c.entry)
	}
	return entries
}
