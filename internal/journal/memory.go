package journal

import (
	"bytes"
	"context"
	"sync"
)

// A Memory is a Store in one process. The zero Memory is empty.
type Memory struct {
	mu      sync.Mutex
	records map[string][]byte
}

// Get implements Store.
func (m *Memory) Get(ctx context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return bytes.Clone(m.records[key]), ctx.Err()
}

// Swap implements Store.
func (m *Memory) Swap(ctx context.Context, key string, prev, next []byte) (bool, error) {
	next = bytes.Clone(next)
	m.mu.Lock()
	defer m.mu.Unlock()
	held, present := m.records[key]
	switch err := ctx.Err(); {
	case err != nil || present != (prev != nil) || !bytes.Equal(held, prev):
		return false, err
	case next == nil:
		delete(m.records, key)
	case m.records == nil:
		m.records = map[string][]byte{key: next}
	default:
		m.records[key] = next
	}
	return true, nil
}
