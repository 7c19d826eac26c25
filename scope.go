package toolreg

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/journal"
)

type scopeFunc = func(context.Context) string

// scopeSources are the scopes on a route: a list for each registry that has any.
type scopeSources [][]*scopeFunc

// with returns the sources and those of one more registry, less any that they have.
func (s scopeSources) with(registry []*scopeFunc) scopeSources {
	for _, earlier := range s {
		registry = without(registry, earlier)
	}
	if len(registry) == 0 {
		return s
	}
	return append(slices.Clip(s), registry)
}

// A scope says whose call a call is. It is read from the caller's context, which is
// all that Resume will have, and only when a stage first needs it.
type scope struct {
	sources scopeSources
	caller  context.Context
	known   atomic.Pointer[scopeID]
}

// A scopeID stands for a scope in keys and records. It is zero where there is none.
type scopeID struct {
	digest string
	// former is the digest by which earlier versions knew the scope. They counted a
	// repeated name once, so that (1, 2, 1) and (1, 2, 2) were both (1, 2).
	former  string
	several bool // it has several names
}

// id returns what stands for the scope, which may be nil. It waits for the host's
// functions until ctx ends.
func (s *scope) id(ctx context.Context) (scopeID, *Error) {
	if s == nil {
		return scopeID{}, nil
	}
	if known := s.known.Load(); known != nil {
		return *known, nil
	}
	lists, err := guard.Run(ctx, s.readNames)
	if errors.Is(err, guard.ErrAbandoned) {
		return scopeID{}, interrupted(ctx)
	}
	if err != nil {
		return scopeID{}, &Error{Kind: ErrUnavailable, Message: "this call was stopped: the host has not said whose call it is", Err: err}
	}
	s.known.CompareAndSwap(nil, new(newScopeID(lists)))
	return *s.known.Load(), nil
}

// narrowedTo returns the scope that some of its sources give.
func (s *scope) narrowedTo(sources scopeSources) *scope {
	if slices.EqualFunc(s.sources, sources, slices.Equal) {
		return s
	}
	return &scope{sources: sources, caller: s.caller}
}

// readNames returns the names that each registry's sources give.
func (s *scope) readNames() (lists [][]string, _ error) {
	for _, registry := range s.sources {
		var names []string
		for _, source := range registry {
			names = append(names, (*source)(s.caller))
		}
		if slices.Contains(names, "") {
			return nil, errors.New(`the journal's scope is ""`)
		}
		lists = append(lists, names)
	}
	return lists, nil
}

func newScopeID(lists [][]string) scopeID {
	var distinct []string
	for _, name := range slices.Concat(lists...) {
		if !slices.Contains(distinct, name) {
			distinct = append(distinct, name)
		}
	}
	id := scopeID{former: digestOfNames(distinct), several: len(distinct) > 1}
	if id.several {
		id.digest = digestOfNames(joinNames(lists))
	}
	id.digest = cmp.Or(id.digest, id.former)
	return id
}

// joinNames joins the names of nested registries. The outer ones may repeat the first
// names of the next, as when each gives the tenant, and every route to a tool then has
// the same keys. Any other repeat counts, so that two callers never get the same list.
func joinNames(lists [][]string) []string {
	names := lists[0]
	for i, next := range lists[1:] {
		shared := min(len(names), len(next))
		if !slices.Equal(names[:shared], next[:shared]) {
			return slices.Concat(names, slices.Concat(lists[i+1:]...))
		}
		if len(next) > len(names) {
			names = next
		}
	}
	return names
}

func digestOfNames(names []string) (digest string) {
	for _, name := range names {
		digest = journal.Digest("scope", digest, name)
	}
	return digest
}
