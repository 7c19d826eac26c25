package journal

import (
	"bytes"
	"container/list"
	"context"
	"strings"
	"sync"
)

// A Memory is a Store in one process. The zero Memory is empty, and forgets nothing.
type Memory struct {
	// MaxBytes, if set, is the size past which the records that were written longest
	// ago are forgotten.
	MaxBytes int

	mu      sync.Mutex // guards the fields below
	records map[string]*list.Element
	order   list.List // of *kept, the oldest first
	size    int
}

// A kept is one record of a Memory. It does not change.
type kept struct {
	key  string
	text []byte
}

// keptOverhead is about what a Memory needs for a record, besides its key and its text.
const keptOverhead = 160

func (k *kept) size() int { return len(k.key) + len(k.text) + keptOverhead }

// Get implements Store.
func (m *Memory) Get(ctx context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return bytes.Clone(m.text(key)), ctx.Err()
}

func (m *Memory) text(key string) []byte {
	if held := m.records[key]; held != nil {
		return held.Value.(*kept).text
	}
	return nil
}

// Swap implements Store.
func (m *Memory) Swap(ctx context.Context, key string, prev, next []byte) (bool, error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	held := m.text(key)
	if (held == nil) != (prev == nil) || !bytes.Equal(held, prev) {
		return false, nil
	}
	if held != nil {
		m.remove(m.records[key])
	}
	if next != nil {
		m.add(&kept{key, bytes.Clone(next)})
	}
	return true, nil
}

func (m *Memory) add(k *kept) {
	if m.records == nil {
		m.records = map[string]*list.Element{}
	}
	m.records[k.key] = m.order.PushBack(k)
	m.size += k.size()
	for m.MaxBytes > 0 && m.size > m.MaxBytes && m.order.Len() > 1 {
		m.remove(m.order.Front())
	}
}

func (m *Memory) remove(held *list.Element) {
	k := m.order.Remove(held).(*kept)
	delete(m.records, k.key)
	m.size -= k.size()
}

// List implements Lister.
func (m *Memory) List(ctx context.Context, prefix string, each func(key string, record []byte) error) error {
	return m.list(ctx, each, func(k *kept) bool { return strings.HasPrefix(k.key, prefix) })
}

func (m *Memory) listUnfinished(ctx context.Context, each func(key string, record []byte) error) error {
	return m.list(ctx, each, func(k *kept) bool {
		isWrite := k.key != "" && strings.Contains(writePrefixes, k.key[:1])
		return isWrite && (!bytes.HasPrefix(k.text, []byte(finishedStart)) || bytes.Contains(k.text, []byte(doubtMark)))
	})
}

// list calls each without the lock, so that it may use the store.
func (m *Memory) list(ctx context.Context, each func(key string, record []byte) error, wanted func(*kept) bool) error {
	var found []*kept
	m.mu.Lock()
	for held := m.order.Front(); held != nil; held = held.Next() {
		if k := held.Value.(*kept); wanted(k) {
			found = append(found, k)
		}
	}
	m.mu.Unlock()

	for _, k := range found {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := each(k.key, bytes.Clone(k.text)); err != nil {
			return err
		}
	}
	return ctx.Err()
}
