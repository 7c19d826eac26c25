package jsontree

import "sync"

// An Arena lends the nodes of trees that are soon done with. They take up to 36
// times their text, and one call may be read several times on its way to a tool.
// A nil Arena parses as well, and leaves its trees to the garbage collector.
type Arena struct {
	last *block
	free []Node // the rest of last
}

// A block takes 8 KiB.
type block struct {
	nodes    [113]Node
	previous *block
}

var blocks = sync.Pool{New: func() any { return new(block) }}

// Parse is ParseLean, for a tree that is good until Release.
func (a *Arena) Parse(text string) (*Node, error) { return orError(a.Try(text), text) }

// Try is Parse without the cost of an error: it returns nil.
func (a *Arena) Try(text string) *Node { return build(text, true, a) }

// Release takes back all the nodes. Strings that came from them stay good.
func (a *Arena) Release() {
	for b := a.last; b != nil; b = a.last {
		clear(b.nodes[:len(b.nodes)-len(a.free)])
		a.last, a.free, b.previous = b.previous, nil, nil
		blocks.Put(b)
	}
}

func (a *Arena) node() *Node {
	if len(a.free) == 0 {
		b := blocks.Get().(*block)
		a.last, a.free, b.previous = b, b.nodes[:], a.last
	}
	n := &a.free[0]
	a.free = a.free[1:]
	return n
}
