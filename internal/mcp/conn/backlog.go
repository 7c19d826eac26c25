package conn

import (
	"sync"
	"time"
)

// The most that may wait for a listener who is behind.
const (
	maxWaiting      = 1024
	maxWaitingBytes = 4 << 20
)

// A backlog bounds the SDK's queue of notifications, which has no limit of its own.
type backlog struct {
	mu       sync.Mutex
	sizes    []int // of those that wait, in order
	bytes    int
	handling bool
	moved    time.Time
}

func (b *backlog) admit(size int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	// The SDK discards what it cannot decode, and says nothing. A queue that stands still is empty.
	if !b.handling && time.Since(b.moved) > time.Second {
		b.sizes = nil
		b.bytes = 0
		b.moved = time.Now()
	}
	if len(b.sizes) >= maxWaiting || b.bytes >= maxWaitingBytes {
		return false
	}
	b.sizes = append(b.sizes, size)
	b.bytes += size
	return true
}

// handle notes that the SDK has begun on a notification, or has finished it.
func (b *backlog) handle(begun bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.handling = begun
	b.moved = time.Now()
	if begun && len(b.sizes) > 0 {
		b.bytes -= b.sizes[0]
		b.sizes = b.sizes[1:]
	}
}
