package jsontree

import "sync/atomic"

// A Set is a set of nodes that takes no memory, since it is a mark on each of them.
// So a node is only in the last set that it was added to, and to add it is to write
// to it. The zero Set is empty, and must stay so.
type Set uint32

var lastSet atomic.Uint32

// NewSet returns an empty set.
func NewSet() Set { return Set(lastSet.Add(2) | 1) } // odd, so never zero

// Add adds n, and reports whether it was missing.
func (s Set) Add(n *Node) bool {
	missing := n.set != s
	n.set = s
	return missing
}

// Has reports whether n is in the set.
func (s Set) Has(n *Node) bool { return s != 0 && n != nil && n.set == s }
