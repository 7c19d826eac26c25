package writeback

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"slices"
	"sort"
)

// digests are a set of strings, each known by a digest, in order. This is the stored form too.
type digests []byte

const digestBytes = 8

func digestOf(s string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(s)) // It never fails.
	return h.Sum64()
}

func (d digests) has(s string) bool {
	sought := digestOf(s)
	at := func(i int) uint64 { return binary.BigEndian.Uint64(d[i*digestBytes:]) }
	count := len(d) / digestBytes
	i := sort.Search(count, func(i int) bool { return at(i) >= sought })
	return i < count && at(i) == sought
}

// A digestSet is digests while they are collected.
type digestSet map[uint64]struct{}

// add adds s, and reports false if the set has reached a limit.
func (set digestSet) add(s string, limit int) bool {
	if len(set) == limit {
		return false
	}
	set[digestOf(s)] = struct{}{}
	return true
}

func (set digestSet) sorted() digests {
	d := make(digests, 0, digestBytes*len(set))
	for _, digest := range slices.Sorted(maps.Keys(set)) {
		d = binary.BigEndian.AppendUint64(d, digest)
	}
	return d
}
