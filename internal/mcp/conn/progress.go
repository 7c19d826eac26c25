package conn

import (
	"context"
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
func (l *link) relay(p *mcp.ProgressNotificationParams) {
	token, _ := p.ProgressToken.(string)
	l.mu.Lock()
	defer l.mu.Unlock()
	k := l.calls[token]
	if k == nil || k.progress == nil {
		return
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

// send sends the call, and passes its progress on from this goroutine if anyone watches.
func (k *call) send(session *mcp.ClientSession) (res *mcp.CallToolResult, err error) {
	params := k.request.Params
	watch := k.request.OnProgress
	if watch == nil {
		return session.CallTool(k.ctx, params)
	}
	params.SetProgressToken(k.token)
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		res, err = guard.Run(context.Background(), func() (*mcp.CallToolResult, error) { return session.CallTool(k.ctx, params) })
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
