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
	"github.com/toolreg/toolreg/internal/names"
)

const (
	refreshTime = time.Second           // for which those who use an expired list wait for the next
	listPause   = 20 * time.Millisecond // keeps a server that announces changes without end from taking a core
)

// follow reads the list again whenever it may have changed, until the link is retired.
// Until that has worked, the last list stands.
func (l *link) follow() {
	var retry backoff
	var pause time.Duration
	for sleep(l.inUse, pause) {
		select {
		case <-l.inUse.Done():
			return
		case <-l.changed:
		}
		err := l.relist()
		if err == nil || l.inUse.Err() != nil {
			retry = backoff{}
			pause = listPause
			continue
		}
		// If the link is lost, that is reported, and says more.
		mayBeLost := isUnanswered(err) || convert.Status(err) == http.StatusNotFound
		if !mayBeLost || retry != (backoff{}) {
			l.conn.report(err)
		}
		l.listed(0)
		l.suspect()
		signal(l.changed)
		pause = retry.after(0)
	}
}

// relist reads the list, and gives it to OnTools.
func (l *link) relist() error {
	ctx, cancel := l.conn.withSetupTime(l.inUse)
	defer cancel()
	listing, err := l.list(ctx)
	if err != nil {
		return err
	}
	reportSkipped, err := l.install(l.inUse, listing)
	if err != nil {
		return err
	}
	return contain(l.inUse, reportSkipped)
}

func (l *link) list(ctx context.Context) (convert.Listing, error) {
	listing, err := guard.Run(ctx, func() (convert.Listing, error) { return convert.List(ctx, l.session) })
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("listing the tools: %w", endOf(ctx))
	}
	return listing, err
}

// install gives a list to OnTools, and starts its time to live.
func (l *link) install(ctx context.Context, listing convert.Listing) (reportSkipped func(), err error) {
	defer func() { l.listed(listing.TTL(l.announces.Load())) }()
	report, err := guard.Run(ctx, func() (func(), error) {
		report, err := l.conn.OnTools(ctx, l.conn.selected(listing.Tools))
		return report, mark(err, ErrConfig)
	})
	if err != nil {
		return nil, fmt.Errorf("registering the tools: %w", err)
	}
	return report, nil
}

// selected returns the tools of a list that the configuration includes, and does not exclude.
func (c *Conn) selected(tools []*convert.Tool) []*convert.Tool {
	if include := c.Server.IncludeTools; include != nil && !slices.Contains(include, "*") {
		tools = slices.DeleteFunc(tools, func(t *convert.Tool) bool { return !slices.Contains(include, t.Name) })
	}
	for _, text := range c.Server.ExcludeTools {
		pattern := names.NewPattern(text)
		tools = slices.DeleteFunc(tools, func(t *convert.Tool) bool {
			return pattern.Restricts(c.Prefix+t.Name) || pattern.RestrictsAlias(names.Alias{Server: c.Server.Name, Name: t.Name})
		})
	}
	return tools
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
	l := c.link()
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil && !l.expires.IsZero() && !time.Now().Before(l.expires) {
		ctx, cancel := context.WithTimeout(l.inUse, refreshTime)
		l.expires = time.Time{}
		l.refreshed = ctx.Done()
		l.endRefresh = cancel
		signal(l.changed)
	}
	return l.refreshed
}

// listed ends the wait for a list, and lets it expire after ttl unless that is 0.
func (l *link) listed(ttl time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refreshed != nil {
		l.endRefresh()
	}
	l.refreshed = nil
	l.expires = time.Time{}
	if ttl > 0 {
		l.expires = time.Now().Add(ttl)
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
