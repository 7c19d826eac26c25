package writeback

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// maxMemoryBytes bounds a Memory. Past it, the scope that has gone longest
// without a reading loses its oldest.
const maxMemoryBytes = 64 << 20

// A Memory keeps the readings of each scope. The zero Memory is empty, and ready for concurrent use.
type Memory struct {
	used atomic.Bool

	mu     sync.Mutex // guards the fields below
	scopes map[string]*list.Element
	order  list.List // of *scope, the one with the newest reading first
	size   int
}

type scope struct {
	name  string
	index *index
}

// A Place says whose readings are meant.
type Place struct {
	Scope  string
	Shared *Shared // where replicas share them too; it may be nil
}

// IsEmpty reports whether this process has remembered nothing.
func (m *Memory) IsEmpty() bool { return !m.used.Load() }

// Find returns the readings whose source a call names, the most likely first.
// If the journal fails, it returns those of this process beside the error.
func (m *Memory) Find(ctx context.Context, place Place, args string) (readings []*Reading, err error) {
	x, err := m.indexAt(ctx, place)
	if x == nil {
		return nil, err
	}
	for _, e := range x.find(args) {
		if e.reading == nil && err == nil {
			e.reading, err = place.Shared.load(ctx, e)
		}
		if e.reading != nil {
			readings = append(readings, e.reading)
		}
	}
	return readings, err
}

// indexAt returns the index of a place, or nil if it has no readings.
// If the journal fails, it returns that of this process beside the error.
func (m *Memory) indexAt(ctx context.Context, place Place) (*index, error) {
	x := m.index(place.Scope)
	if place.Shared == nil {
		return x, nil
	}
	_, shared, err := place.Shared.entries(ctx)
	if len(shared) > 0 {
		x = newIndex(x.behind(shared))
	}
	return x, err
}

// behind returns the entries of a journal, and behind them those of x, which may be nil,
// that it lacks. One that both have need not be loaded.
func (x *index) behind(shared []entry) []entry {
	if x == nil {
		return shared
	}
	places := map[string]int{}
	for i, e := range shared {
		places[e.Call] = i
	}
	for _, own := range x.entries {
		i, found := places[own.Call]
		switch {
		case !found:
			shared = append(shared, own)
		case shared[i].Key == own.Key:
			shared[i] = own
		}
	}
	return shared
}

func (m *Memory) index(name string) *index {
	m.mu.Lock()
	defer m.mu.Unlock()
	if element := m.scopes[name]; element != nil {
		return element.Value.(*scope).index
	}
	return nil
}

// Remember keeps a reading for the scope with a name.
func (m *Memory) Remember(name string, r *Reading) {
	e := entryOf(r)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.scopes == nil {
		m.scopes = map[string]*list.Element{}
		m.used.Store(true)
	}
	if m.scopes[name] == nil {
		m.scopes[name] = m.order.PushFront(&scope{name, newIndex(nil)})
	}
	m.order.MoveToFront(m.scopes[name])

	s := m.scopes[name].Value.(*scope)
	kept, dropped := withEntry(s.index.entries, e)
	s.index = newIndex(kept)
	m.size += e.Size
	for _, old := range dropped {
		m.size -= old.Size
	}
	for m.size > maxMemoryBytes {
		m.dropOldest()
	}
}

// dropOldest drops one reading. The caller holds the lock.
func (m *Memory) dropOldest() {
	s := m.order.Back().Value.(*scope)
	last := len(s.index.entries) - 1
	m.size -= s.index.entries[last].Size
	s.index = newIndex(slices.Clone(s.index.entries[:last]))
	if last == 0 {
		m.order.Remove(m.order.Back())
		delete(m.scopes, s.name)
	}
}
