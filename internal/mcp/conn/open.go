package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
	"github.com/toolreg/toolreg/internal/mcp/process"
)

// An older server may ignore server/discover, hang on it, or exit. Both waits
// and a second start fit in eight seconds. Tests shorten them.
var (
	discoverTime   = 3 * time.Second // before initialize is sent too
	initializeTime = 2 * time.Second // after that, before the server is started again
)

// errGreeting marks the failure of a greeting, where the next one may work.
var errGreeting = errors.New("the server did not take the greeting")

var errStalled = mark(errors.New("the server answered neither server/discover nor initialize"), errGreeting)

// A greeting is a way to open a session. They are tried in this order, each on a new link.
type greeting int8

const (
	briefly     greeting = iota // server/discover, and then initialize if that takes long
	theOldWay                   // initialize alone
	withoutRush                 // server/discover, however long it takes
)

// dial returns a link that has listed its tools, or leaves nothing behind.
func (c *Conn) dial(ctx context.Context) (*link, convert.Listing, error) {
	if err := cmp.Or(c.check(), ctx.Err()); err != nil {
		return nil, convert.Listing{}, err
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = c.withSetupTime(ctx)
		defer cancel()
	}
	how := briefly
	// What has just worked spares an older or a slow server a second start.
	if last := c.latest.Load(); last.link != nil && last.began.IsZero() {
		how = last.link.greeting
	}
	for ; ; how++ {
		l := c.newLink(how)
		listing, err := l.open(ctx)
		if err == nil {
			return l, listing, nil
		}
		explained := l.drop(err)
		if !errors.Is(err, errGreeting) || how == withoutRush || ctx.Err() != nil {
			return nil, listing, explained
		}
	}
}

// open starts the link's process if it has one, opens the session, and lists the tools.
func (l *link) open(ctx context.Context) (convert.Listing, error) {
	if err := l.startProcess(); err != nil {
		close(l.ended)
		return convert.Listing{}, err
	}
	greeted := make(chan struct{})
	go func() {
		defer close(l.ended)
		_, l.err = guard.Run(context.Background(), func() (struct{}, error) { return struct{}{}, l.converse(greeted) })
		l.retire(cmp.Or(l.err, errors.New("the server ended it")))
	}()
	select {
	case <-greeted:
		return l.list(ctx)
	case <-l.inUse.Done():
		return convert.Listing{}, context.Cause(l.inUse)
	case <-ctx.Done():
		return convert.Listing{}, fmt.Errorf("the server did not answer: %w", endOf(ctx))
	}
}

func (l *link) startProcess() (err error) {
	if l.conn.Server.Command == "" {
		return nil
	}
	l.stdio, err = startStdio(l.conn.Server, &l.log)
	if err != nil && !process.IsBusy(err) {
		return l.conn.cannotStart(err)
	}
	return err
}

// transport returns the way to reach the server.
func (l *link) transport() (mcp.Transport, error) {
	c := l.conn
	switch {
	case l.stdio != nil:
		return l.stdio, nil
	case c.Server.SSE:
		return &mcp.SSEClientTransport{Endpoint: c.Server.URL, HTTPClient: c.HTTPClient, MaxEventSize: maxMessage}, nil
	case c.Server.URL != "":
		return &mcp.StreamableClientTransport{Endpoint: c.Server.URL, HTTPClient: c.HTTPClient, MaxEventSize: maxMessage, OAuthHandler: c.OAuth}, nil
	}
	t, err := c.Transport(l.life)
	if t == nil && err == nil {
		err = c.cannotStart(errors.New("its Transport function returned nil; return a transport or an error"))
	}
	return t, err
}

// converse opens the session, closes greeted, and returns when the session has ended.
func (l *link) converse(greeted chan<- struct{}) error {
	t, err := l.transport()
	if err != nil {
		return err
	}
	if err := l.greet(t); err != nil {
		return err
	}
	defer func() { _ = l.session.Close() }() // Wait has returned the error.
	close(greeted)
	return l.session.Wait()
}

// greet opens the session.
func (l *link) greet(t mcp.Transport) (err error) {
	ctx, cancel := context.WithCancel(l.life)
	defer cancel()
	var options mcp.ClientSessionOptions
	if l.greeting == theOldWay {
		options.ProtocolVersion = "2025-11-25"
	}
	l.session, err = l.newClient().Connect(ctx, l.tap(t), &options)
	if err != nil && (l.isHurried() || l.greeting == theOldWay && isRefusal(err)) {
		return mark(err, errGreeting)
	}
	return err
}

// isHurried reports whether server/discover may be what ends or hangs the server.
func (l *link) isHurried() bool { return l.greeting == briefly && l.carrier == oneStream }

// discover sends the server/discover of a hurried greeting, which ctx ends with. The SDK follows any
// failure of it with initialize.
func (l *link) discover(ctx context.Context, send func(context.Context) (mcp.Result, error)) (mcp.Result, error) {
	brief, giveUp := context.WithCancel(ctx)
	defer giveUp()
	go func() {
		// A process that has not read the request is still starting, as npx is while it downloads.
		for starting := true; starting; {
			starting = sleep(brief, silencePoll) && l.stdio != nil && l.stdio.process.IsBehind()
		}
		if sleep(brief, discoverTime) {
			giveUp()
			if sleep(ctx, initializeTime) {
				l.retire(errStalled)
			}
		}
	}()
	return send(brief)
}
