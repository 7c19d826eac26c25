package toolreg

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolreg/toolreg/internal/search"
)

// A snapshot is one state of a registry, in order. It is built when first asked
// for, so that registering tools one by one sorts nothing.
type snapshot struct {
	entries []*entry // by name
	floor   Sanitization
	whole   *snapshot // of which this is what a model is shown, if that differs; otherwise nil

	// Each of these is built when it is first asked for.
	index    lazy[*search.Index]
	names    lazy[*search.Names]
	builtIns lazy[map[string]*entry]
	bindings [len(providers)]lazy[*Binding] // by Format
	shown    atomic.Pointer[snapshot]       // not a lazy, since no lock is held around a callback
}

// A lazy is a value that is built once, by whoever first needs it.
type lazy[T any] struct {
	once  sync.Once
	value T
}

func (l *lazy[T]) get(build func() T) T {
	l.once.Do(func() { l.value = build() })
	return l.value
}

// state returns the current state, with every tool.
func (r *Registry) state() *snapshot {
	r.conns.Freshen(context.Background())
	return r.lastState()
}

// lastState is state, without the wait for MCP lists that have expired.
func (r *Registry) lastState() *snapshot {
	r.mu.RLock()
	s := r.current
	r.mu.RUnlock()
	if s != nil {
		return s
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == nil {
		entries := slices.AppendSeq(make([]*entry, 0, len(r.entries)), maps.Values(r.entries))
		slices.SortFunc(entries, compareNames)
		r.current = &snapshot{entries: entries, floor: r.OutputFloor()}
	}
	return r.current
}

// shownState returns the current state as a model is shown it.
func (r *Registry) shownState() *snapshot {
	s := r.state()
	if !r.settings().hasBuiltIns() {
		return s
	}
	show := r.settings().shown
	if s.shown.Load() == nil {
		entries := slices.Collect(maps.Values(r.builtIns(s)))
		for _, e := range s.entries {
			if show == nil || accepts(show, *e.shown(s.floor)) {
				entries = append(entries, e)
			}
		}
		slices.SortFunc(entries, compareNames)
		s.shown.CompareAndSwap(nil, &snapshot{entries: entries, floor: s.floor, whole: s})
	}
	return s.shown.Load()
}

// named returns the tool that has a name, or nil.
func (s *snapshot) named(name string) *entry {
	i, found := slices.BinarySearchFunc(s.entries, name, func(e *entry, name string) int { return strings.Compare(e.raw.Name, name) })
	if !found {
		return nil
	}
	return s.entries[i]
}

func compareNames(a, b *entry) int { return strings.Compare(a.raw.Name, b.raw.Name) }
