package paging

import (
	"context"
	"slices"
	"sync"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// The bounds of a Cache. It always holds the document that was opened last.
const (
	maxCachedBytes     = 2 * MaxBytes
	maxCachedDocuments = 256
)

// A Cache holds the documents that were read last, so that no page but the first parses one.
type Cache struct {
	// opening lets one document be opened at a time. The pages that a batch asks for
	// together would otherwise each hold a copy of the same result.
	opening chan struct{}

	mu        sync.Mutex // guards documents
	documents []cached   // the one that was read last is last
}

// NewCache returns an empty cache.
func NewCache() *Cache { return &Cache{opening: make(chan struct{}, 1)} }

type cached struct {
	key      cacheKey
	document *Document
}

// A cacheKey has the filter, since a reader with more secrets reads another document.
type cacheKey struct {
	ref    string
	filter scrub.Fingerprint
}

// Open returns the document that has a label, as a reader with the filter f may see it.
func (c *Cache) Open(ctx context.Context, store journal.Store, ref string, label Label, f scrub.Filter) (*Document, error) {
	key := cacheKey{ref, f.Fingerprint()}
	if d := c.get(key); d != nil {
		return d, nil
	}
	select {
	case c.opening <- struct{}{}:
		defer func() { <-c.opening }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if d := c.get(key); d != nil {
		return d, nil
	}

	t, err := readText(ctx, store, ref, label)
	if err != nil {
		return nil, err
	}
	d := Open(t.scrubbed(f), f)
	c.add(key, d)
	return d, nil
}

func (c *Cache) get(key cacheKey) *Document {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.documents, func(held cached) bool { return held.key == key })
	if i < 0 {
		return nil
	}
	held := c.documents[i]
	c.documents = append(slices.Delete(c.documents, i, i+1), held)
	return held.document
}

func (c *Cache) add(key cacheKey, d *Document) {
	c.mu.Lock()
	defer c.mu.Unlock()
	size := len(d.text.Body)
	first := len(c.documents) // of those that stay
	for first > 0 && len(c.documents)-first+1 < maxCachedDocuments {
		size += len(c.documents[first-1].document.text.Body)
		if size > maxCachedBytes {
			break
		}
		first--
	}
	c.documents = append(slices.Delete(c.documents, 0, first), cached{key, d})
}
