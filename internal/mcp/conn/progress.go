package conn

import (
	"context"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
)

const (
	lingerTime  = 10 * time.Millisecond // for progress that its result has overtaken
	catchUpTime = time.Second           // for a watcher that is behind when the result comes
)

// relay hands progress to its call, if that is still in flight. A watcher that
// is very far behind misses the oldest, and holds up no other call.
func (c *Conn) relay(l *link, p *mcp.ProgressNotificationParams) {
	if p == nil {
		return
	}
	token, _ := p.ProgressToken.(string)
	c.mu.Lock()
	defer c.mu.Unlock()
	for k := range l.calls {
		if k.progress == nil || k.progressToken() != token {
			continue
		}
		l.heard = time.Now()
		for room := min(maxWaiting, 1+maxWaitingBytes/(1+len(p.Message))); len(k.progress) >= room; {
			select {
			case <-k.progress:
			default:
			}
		}
		k.progress <- &mcp.ProgressNotificationParams{Progress: p.Progress, Total: p.Total, Message: p.Message}
	}
}

func (k *call) progressToken() string { return "toolreg-" + strconv.FormatUint(k.serial, 10) }

// send sends the call, and passes its progress on from this goroutine if anyone watches.
func (k *call) send() (res *mcp.CallToolResult, err error) {
	params := k.request.Params
	watch := k.request.OnProgress
	if watch == nil {
		return k.link.session.CallTool(k.ctx, params)
	}
	params.SetProgressToken(k.progressToken())
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		res, err = guard.Run(context.Background(), func() (*mcp.CallToolResult, error) { return k.link.session.CallTool(k.ctx, params) })
	}()

	complete := false
	pass := func(p *mcp.ProgressNotificationParams) {
		watch(p)
		complete = p.Total > 0 && p.Progress >= p.Total
	}
	for waiting := true; waiting; {
		select {
		case p := <-k.progress:
			pass(p)
		case <-answered:
			waiting = false
		}
	}
	for over := time.After(sparing(k.ctx, lingerTime)); err == nil && !complete; {
		select {
		case p := <-k.progress:
			pass(p)
		case <-over:
			complete = true
		}
	}
	until := time.Now().Add(sparing(k.ctx, catchUpTime))
	for left := len(k.progress); left > 0 && k.ctx.Err() == nil; left-- {
		select {
		case p := <-k.progress:
			if left == 1 || time.Now().Before(until) {
				watch(p)
			}
		default:
		}
	}
	return res, err
}
