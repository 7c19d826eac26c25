package search

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// A Memo remembers where a tool's terms are kept. The zero Memo is of a tool
// that has not been read, and a tool whose text changes needs a new one.
type Memo struct {
	reading sync.Mutex
	place   atomic.Pointer[place]
}

type place struct {
	*segment
	at     int32
	length [kinds]int // the weight of its terms of each kind
}

// A segment lists the tools that have each term. It does not change once it is built.
type segment struct {
	postings map[term][]posting
	size     int32
}

type posting struct {
	at     int32
	weight float32
}

// An Index ranks a list of tools. It is safe for concurrent use.
type Index struct {
	size    int
	views   []view
	damping [kinds][]float32 // of each tool's terms, by its length
}

// A view is a segment, with the position in the Index of each of its tools, or -1.
type view struct {
	*segment
	tools []int32
	held  int32 // how many are in the Index
}

// maxSegments bounds the look-ups of a query, where tools arrive between searches.
const maxSegments = 8

// NewIndex returns the index of the tools that have the memos. It asks for the
// text of those that have not been read.
func NewIndex(memos []*Memo, text func(i int) Tool) *Index {
	if i := slices.IndexFunc(memos, (*Memo).unread); i >= 0 {
		// Subsets that are first searched at the same moment wait for one reading.
		memos[i].reading.Lock()
		defer memos[i].reading.Unlock()
		read(memos, text)
	}
	places := make([]*place, len(memos))
	for i, memo := range memos {
		places[i] = memo.place.Load()
	}
	x := &Index{size: len(memos), views: viewsOf(places)}
	if len(x.views) > maxSegments {
		merge(smallest(x.views), places, memos)
		x.views = viewsOf(places)
	}
	for k := range spelling {
		total := 0
		for _, p := range places {
			total += p.length[k]
		}
		x.damping[k] = make([]float32, x.size)
		for i, p := range places {
			x.damping[k][i] = damping(p.length[k], float32(total)/float32(x.size))
		}
	}
	return x
}

func (m *Memo) unread() bool { return m.place.Load() == nil }

// viewsOf returns a view of each segment that places are in, the largest first.
func viewsOf(places []*place) []view {
	views := map[*segment]view{}
	for i, p := range places {
		v, ok := views[p.segment]
		if !ok {
			v = view{p.segment, slices.Repeat([]int32{-1}, int(p.size)), 0}
		}
		v.tools[p.at] = int32(i)
		v.held++
		views[p.segment] = v
	}
	return slices.SortedFunc(maps.Values(views), func(a, b view) int { return cmp.Compare(b.size, a.size) })
}

// smallest returns the views that are worth merging. A segment waits until the
// smaller ones together match it, so a tool is moved only a few times in its life.
func smallest(views []view) []view {
	from, rest := len(views)-1, int32(0)
	for i, v := range slices.Backward(views) {
		if v.size <= rest {
			from = i
		}
		rest += v.size
	}
	return views[min(from, len(views)-2):]
}

// merge moves the tools of views into one new segment.
func merge(views []view, places []*place, memos []*Memo) {
	s := &segment{postings: map[term][]posting{}}
	for _, v := range views {
		for _, i := range v.tools {
			if i >= 0 {
				places[i] = &place{s, s.size, places[i].length}
				s.size++
			}
		}
		for t, postings := range v.postings {
			for _, p := range postings {
				if i := v.tools[p.at]; i >= 0 {
					s.postings[t] = append(s.postings[t], posting{places[i].at, p.weight})
				}
			}
		}
	}
	for i, p := range places {
		if p.segment == s {
			memos[i].place.Store(p)
		}
	}
}
