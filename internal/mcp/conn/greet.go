package conn

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/mcp/convert"
	"github.com/toolreg/toolreg/internal/mcp/process"
)

// An older server may ignore server/discover, hang on it, or exit. Both waits
// and a second start fit in eight seconds. Tests shorten them.
var (
	discoverTime   = 3 * time.Second // before initialize is sent too
	initializeTime = 2 * time.Second // after that, before the server is started again
)

var errStalled = errors.New("the server answered neither server/discover nor initialize")

// A greeting is a way to open a session.
type greeting int8

const (
	briefly     greeting = iota // server/discover, and then initialize if that takes long
	theOldWay                   // initialize alone
	withoutRush                 // server/discover, however long it takes
)

// A greeter follows the opening of one session.
type greeter struct {
	greeting  greeting
	oneStream bool // all requests share a stream, so a server's trouble with one is trouble with all

	missed  atomic.Bool   // server/discover was sent, and no greeting has succeeded
	late    atomic.Bool   // it was given up for its silence
	refused atomic.Bool   // initialize was answered with an error
	stalled chan struct{} // closed once it is time to start again
}

func (g *greeter) options() *mcp.ClientSessionOptions {
	if g.greeting == theOldWay {
		return &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"}
	}
	return nil
}

// discover sends server/discover. The SDK follows any failure of it with initialize.
func (g *greeter) discover(ctx context.Context, p *process.Process, send func(context.Context) (mcp.Result, error)) (mcp.Result, error) {
	if !g.oneStream || g.greeting != briefly {
		return send(ctx)
	}
	g.missed.Store(true)
	brief, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		// A process that has not read the request is still starting, as npx is while it downloads.
		for starting := true; starting; {
			starting = sleep(brief, silencePoll) && p != nil && p.IsBehind()
		}
		if sleep(brief, discoverTime) && !g.late.Swap(true) {
			cancel()
			if sleep(ctx, initializeTime) && g.missed.Load() {
				close(g.stalled)
			}
		}
	}()
	res, err := send(brief)
	g.missed.Store(err != nil)
	return res, err
}

// initialized notes how initialize has ended.
func (g *greeter) initialized(err error) {
	if err == nil {
		g.missed.Store(false)
	} else if fault, _ := convert.Diagnose(err); fault == convert.Refused {
		g.refused.Store(true)
	}
}

// next returns the greeting to try after this one has failed, if any could help.
func (g *greeter) next() (greeting, bool) {
	switch {
	case g.refused.Load() && (g.late.Load() || g.greeting == theOldWay):
		return withoutRush, true // It is a newer server, and slow.
	case g.missed.Load():
		return theOldWay, true
	default:
		return briefly, false
	}
}
