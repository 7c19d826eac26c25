package conn

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
)

const (
	refreshTime = time.Second           // for which those who use an expired list wait for the next
	listPause   = 20 * time.Millisecond // keeps a server that announces changes without end from taking a core
)

// follow reads the list again whenever it may have changed. Until that has
// worked, the last list stands.
func (c *Conn) follow(ctx context.Context, l *link) {
	_ = contain(ctx, l.reportSkipped) // It catches the host's panics itself.
	var retry backoff
	var pause time.Duration
	for sleep(ctx, pause) {
		select {
		case <-ctx.Done():
			return
		case <-l.changed:
		}
		err := c.relist(ctx, l)
		if err == nil || ctx.Err() != nil {
			retry = backoff{}
			pause = listPause
			continue
		}
		// If the link is lost, that is reported, and says more.
		mayBeLost := isUnanswered(err) || convert.Status(err) == http.StatusNotFound
		if !mayBeLost || retry != (backoff{}) {
			c.report(err)
		}
		c.listed(0)
		c.suspect(l)
		signal(l.changed)
		pause = retry.after(0)
	}
}

// relist reads the list, and gives it to OnTools.
func (c *Conn) relist(ctx context.Context, l *link) error {
	bounded, cancel := c.signIn.withTimeout(ctx, setupTime)
	defer cancel()
	listing, err := l.list(bounded)
	if err != nil {
		return err
	}
	reportSkipped, err := c.install(ctx, l, listing)
	if err != nil {
		return err
	}
	return contain(ctx, reportSkipped)
}

// install gives a list to OnTools, and starts its time to live.
func (c *Conn) install(ctx context.Context, l *link, listing convert.Listing) (reportSkipped func(), err error) {
	defer func() { c.listed(listing.TTL(l.announces.Load())) }()
	report, err := guard.Run(ctx, func() (func(), error) {
		report, err := c.OnTools(c.Selection.Of(listing.Tools))
		return report, mark(err, ErrConfig)
	})
	if err != nil {
		return nil, fmt.Errorf("registering the tools: %w", err)
	}
	return report, nil
}

// A Group is the connections that feed one registry. The zero value has none.
type Group struct {
	mu    sync.Mutex
	conns atomic.Pointer[[]*Conn] // replaced under mu, and never changed
}

// Add adds a connection.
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
	if c.link != nil && !c.probing && !c.expires.IsZero() && !time.Now().Before(c.expires) {
		ctx, cancel := context.WithTimeout(c.ctx, refreshTime)
		c.expires = time.Time{}
		c.refreshed = ctx.Done()
		c.endRefresh = cancel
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
	c.refreshed = nil
	c.expires = time.Time{}
	if ttl > 0 {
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
