package conn

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// refreshTime is how long those who use an expired list wait for the next. Then the old one serves.
const refreshTime = time.Second

// A Group is the connections that feed one registry. The zero value has none.
type Group struct {
	mu    sync.Mutex
	conns atomic.Pointer[[]*Conn] // replaced under mu, and never changed
}

// Add adds a connection that is open.
func (g *Group) Add(c *Conn) { g.change(func(all []*Conn) []*Conn { return append(all, c) }) }

// Remove removes a connection, if it is there.
func (g *Group) Remove(c *Conn) {
	g.change(func(all []*Conn) []*Conn { return slices.DeleteFunc(all, func(other *Conn) bool { return other == c }) })
}

func (g *Group) change(edit func([]*Conn) []*Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.conns.Store(new(edit(slices.Clone(g.all()))))
}

func (g *Group) all() []*Conn {
	if all := g.conns.Load(); all != nil {
		return *all
	}
	return nil
}

// Freshen fetches the lists that have expired, together, and waits a little for
// them. The caller must hold no lock that OnTools takes.
func (g *Group) Freshen(ctx context.Context) {
	var awaited []<-chan struct{}
	for _, c := range g.all() {
		if refreshed := c.refresh(); refreshed != nil {
			awaited = append(awaited, refreshed)
		}
	}
	for _, refreshed := range awaited {
		await(ctx, refreshed)
	}
}

// refresh has the list read again if its time to live has passed. It returns a
// channel that is closed when OnTools has the new one, or when there is no
// point in waiting for that, or nil if nothing is awaited.
func (c *Conn) refresh() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link != nil && !c.expires.IsZero() && !time.Now().Before(c.expires) {
		ctx, cancel := context.WithTimeout(c.ctx, refreshTime)
		c.expires, c.refreshed, c.endRefresh = time.Time{}, ctx.Done(), cancel
		signal(c.link.changed)
	}
	return c.refreshed
}

// listed ends the wait for a list, and lets it expire after ttl unless that is 0.
func (c *Conn) listed(ttl time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refreshed != nil {
		c.endRefresh()
	}
	if c.expires, c.refreshed = (time.Time{}), nil; ttl > 0 {
		c.expires = time.Now().Add(ttl)
	}
}

// await waits for what refresh has returned, but leaves most of ctx's time for the work to come.
func await(ctx context.Context, refreshed <-chan struct{}) {
	if refreshed == nil {
		return
	}
	select {
	case <-refreshed:
	case <-ctx.Done():
	case <-time.After(sparing(ctx, refreshTime)):
	}
}

// sparing shortens a wait so that it is not what makes ctx time out.
func sparing(ctx context.Context, wait time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(wait, time.Until(deadline)/4)
	}
	return wait
}
