package paging

import (
	"container/list"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A Shelf holds results in this process, with the documents that were opened of them, so
// that no page but the first parses one. Past its bound it forgets those that were used
// longest ago, but never the last.
//
// Its methods take the store that has the results. If that is nil, the shelf has the only copy.
type Shelf struct {
	maxBytes int

	// opening lets one document be opened at a time. The pages that a batch asks for
	// together would otherwise each hold a copy of the same result.
	opening chan struct{}

	mu      sync.Mutex // guards the fields below, and each result
	results map[string]*list.Element
	order   list.List // of *result; the one that was used last is last
	size    int
}

// NewShelf returns an empty shelf that takes about maxBytes of memory at most.
func NewShelf(maxBytes int) *Shelf {
	return &Shelf{maxBytes: maxBytes, opening: make(chan struct{}, 1), results: map[string]*list.Element{}}
}

// A result is what a shelf holds under one reference.
type result struct {
	ref      string
	label    Label
	text     Text      // zero if a store has it
	versions []version // the one that was opened last is last
	size     int       // when it was last weighed
}

// A version is a result as readers with one filter see it. One with more secrets sees another.
type version struct {
	filter    scrub.Fingerprint
	document  *Document
	textBytes int // zero if it shares the text of its result
}

const (
	maxVersions = 4
	resultBytes = 1024 // about what a result needs besides its texts and indexes
)

// Keep stores a result under a reference. Where that is taken, it holds the same result already.
func (s *Shelf) Keep(ctx context.Context, store journal.Store, ref string, label Label, t Text) error {
	if store != nil {
		return write(ctx, store, ref, label, t)
	}
	t.Body = strings.Clone(t.Body) // It may be a part of a far larger text.
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.use(ref)
	if r == nil {
		r = s.add(&result{ref: ref, label: label, text: t})
	}
	s.weigh(r)
	return nil
}

// Label returns the label of a reference, or ErrExpired.
func (s *Shelf) Label(ctx context.Context, store journal.Store, ref string) (Label, error) {
	if store != nil {
		return readLabel(ctx, store, ref)
	}
	r, err := s.onlyCopy(ref)
	return r.label, err
}

// Open returns the document that has a label, as a reader with the filter f may see it.
// The caller calls [Shelf.Weigh] when it has read its page.
func (s *Shelf) Open(ctx context.Context, store journal.Store, ref string, label Label, f scrub.Filter) (*Document, error) {
	filter := f.Fingerprint()
	if d := s.opened(ref, filter); d != nil {
		return d, nil
	}
	select {
	case s.opening <- struct{}{}:
		defer func() { <-s.opening }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if d := s.opened(ref, filter); d != nil {
		return d, nil
	}

	t, err := s.text(ctx, store, ref, label)
	if err != nil {
		return nil, err
	}
	d := Open(t.scrubbed(f), f)

	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.use(ref)
	if r == nil && store == nil {
		return d, nil // The result was forgotten meanwhile.
	}
	if r == nil {
		r = s.add(&result{ref: ref})
	}
	v := version{filter: filter, document: d}
	if d.text.Body != r.text.Body {
		v.textBytes = len(d.text.Body)
	}
	r.versions = append(r.versions, v)
	s.weigh(r)
	return d, nil
}

// Weigh counts a result's size again, since a document grows as it is read.
func (s *Shelf) Weigh(ref string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.use(ref); r != nil {
		s.weigh(r)
	}
}

// text returns the text that has a label, or ErrExpired.
func (s *Shelf) text(ctx context.Context, store journal.Store, ref string, label Label) (Text, error) {
	if store != nil {
		return readText(ctx, store, ref, label)
	}
	r, err := s.onlyCopy(ref)
	return r.text, err
}

// onlyCopy returns a result that no store has, or ErrExpired.
func (s *Shelf) onlyCopy(ref string) (result, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.results[ref]
	if held == nil {
		return result{}, ErrExpired
	}
	return *held.Value.(*result), nil
}

// opened returns the document of a result under a filter, or nil if the shelf has none.
func (s *Shelf) opened(ref string, filter scrub.Fingerprint) *Document {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.use(ref)
	if r == nil {
		return nil
	}
	for _, v := range r.versions {
		if v.filter == filter {
			return v.document
		}
	}
	return nil
}

// The methods below need the lock.

// use returns the result of a reference, or nil, and makes it the last to be forgotten.
func (s *Shelf) use(ref string) *result {
	held := s.results[ref]
	if held == nil {
		return nil
	}
	s.order.MoveToBack(held)
	return held.Value.(*result)
}

func (s *Shelf) add(r *result) *result {
	s.results[r.ref] = s.order.PushBack(r)
	return r
}

// weigh counts the result that was used last, and forgets what is then past the bound.
func (s *Shelf) weigh(r *result) {
	for len(r.versions) > maxVersions || len(r.versions) > 1 && r.currentSize() > s.maxBytes {
		r.versions = slices.Delete(r.versions, 0, 1)
	}
	s.size -= r.size
	r.size = r.currentSize()
	s.size += r.size
	for s.size > s.maxBytes && s.order.Len() > 1 {
		oldest := s.order.Remove(s.order.Front()).(*result)
		delete(s.results, oldest.ref)
		s.size -= oldest.size
	}
}

// currentSize returns about how many bytes of memory r takes.
func (r *result) currentSize() int {
	size := resultBytes + len(r.text.Body)
	for _, v := range r.versions {
		size += v.textBytes + int(v.document.keptBytes.Load())
	}
	return size
}
