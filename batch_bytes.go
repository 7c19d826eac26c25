package toolreg

import (
	"context"

	"github.com/toolreg/toolreg/internal/sanitize/cut"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// WithMaxBatchBytes caps the text of a batch's results together, envelopes included. Small
// results stay whole, and the large ones share what is left. A call that is dispatched
// alone is a batch of one. The default is no limit, as is zero or less.
//
// The shares are known only when the batch ends, so observers are told a result before it is cut to its share.
func WithMaxBatchBytes(n int) Option { return option(func(s *settings) { s.maxBatchBytes = n }) }

// OutputLimit returns how many bytes of sanitized text the handler that ctx is serving can
// return without their being cut, or zero if there is no limit. A tool that has pages of its
// own can size them by it. Under [WithMaxBatchBytes] it is at most the call's equal share.
func OutputLimit(ctx context.Context) int {
	limit := 0
	policy := SanitizeNone
	for req := range requestFrom(ctx).andCallers {
		policy = req.policy(req.history.read().policy).AtLeast(policy)
		if req.sent.way != byFuncTool { // The output of a direct call is not cut.
			limit = tighter(limit, req.outputLimit(policy))
		}
	}
	return limit
}

// outputLimit is OutputLimit for one request, whose result has a policy.
func (req *request) outputLimit(policy Sanitization) int {
	way := req.exit(policy)
	limit := way.maxOutput
	if way.maxBatch > 0 {
		limit = tighter(limit, way.roomIn(way.maxBatch/max(req.sent.turn.calls, 1)))
	}
	if limit <= 0 {
		return 0
	}
	if notice := req.noticeOfEdit(); notice != "" {
		limit -= len("\n" + way.filter.Clean(notice))
	}
	return max(limit, 1)
}

// sharesBytes reports whether the results of a turn may have to be cut again when it ends.
func (t *turn) sharesBytes() bool { return t.maxBytes > 0 && t.calls > 1 }

// shareBytes cuts the large results of a batch that is over its limit.
func (b *batch) shareBytes(ctx context.Context) {
	if !b.turn.sharesBytes() {
		return
	}
	room := b.turn.maxBytes
	equalShare := room / b.turn.calls
	var sizes []int
	for i, res := range b.results {
		size := parts.Size(res.Content)
		switch {
		case res.Pending != nil: // Its result is yet to come.
			room -= equalShare
		case b.requests[i].sent.outgoing == nil: // It was finished before the turn paused.
			room -= size
		default:
			sizes = append(sizes, size)
		}
	}

	share := max(cut.Share(sizes, room), equalShare)
	for i, req := range b.requests {
		res := &b.results[i]
		if res.Pending == nil && req.sent.outgoing != nil && parts.Size(res.Content) > share {
			req.cutAgain(ctx, res, share)
		}
	}
}
