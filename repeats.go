package toolreg

import (
	"cmp"
	"context"
	"fmt"

	"github.com/toolreg/toolreg/internal/conversation"
	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// WithMaxRepeats stops a model that is stuck. Once the same name and arguments have had
// the same result n times running, the next such call is [ErrRepeated] and does not
// run. Invalid and unknown calls count too, and other reads may come between.
//
// The refusal clears the count, so polling can go on. Any other write that succeeds
// clears it too, if that write is also under a limit. Of several limits the lowest
// holds, and zero or less means no limit.
//
// Every call then needs [InConversation]. The counts of the last 64 different calls are
// kept in the journal, or in this process if the registry has none.
func WithMaxRepeats(n int) Option {
	return option(func(s *settings) { s.maxRepeats = tighter(s.maxRepeats, n) })
}

// A repeatLimit is the lowest limit of WithMaxRepeats on a route.
type repeatLimit struct {
	times int // zero for none
	shelf shelf
}

// limitRepeatsBy adds the limit of the route's last stop. The outermost registry that has one keeps the counts.
func (rt *route) limitRepeatsBy(s *settings) {
	if s.maxRepeats > 0 && rt.repeats.times == 0 {
		rt.repeats.shelf = shelf{cmp.Or(s.journal, s.ownJournal), rt.scopes}
	}
	rt.repeats.times = max(tighter(rt.repeats.times, s.maxRepeats), 0)
}

// limitRepeats is the stage of WithMaxRepeats.
func limitRepeats(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		countedByWrapper := req.isInsideItsWrapper() && req.sent.parent.route.repeats.times > 0
		isSkipped := req.sent.refusal != nil && req.sent.refusal.Kind == ErrSkipped
		if countedByWrapper || isSkipped || ctx.Err() != nil {
			return next(ctx, req)
		}
		if req.sent.conversation == "" && !req.isAnsweredByHand() {
			return Output{}, noConversation()
		}
		if req.mayBeRepeat() {
			if failure := req.refuseRepeat(ctx); failure != nil {
				return Output{}, failure
			}
		}

		out, failure := next(ctx, req)
		if ctx.Err() != nil || failure != nil && failure.Kind == ErrPending {
			return out, failure
		}
		f := req.history.read()
		changedTheWorld := failure == nil && req.route.writes() && !f.isReplay()
		call := req.repeatKey()
		result := resultDigest(out, failure)
		add := func(m *conversation.Memory, _ string) { m.AddResult(call, req.repeatID(ctx), result, changedTheWorld) }
		if req.changeMemory(ctx, req.route.repeats.shelf, add) != nil {
			req.history.note("the result could not be counted towards the limit on repeats")
		}
		return out, failure
	}
}

// isAnsweredByHand reports whether Deny or Complete has given the call its outcome.
func (req *request) isAnsweredByHand() bool {
	p := req.resumed()
	return p != nil && p.state.hasOutcome()
}

// mayBeRepeat reports whether it is the model's own doing that the call runs now. It is
// not for one that a person has answered, and not yet for one that waits for its turn.
func (req *request) mayBeRepeat() bool {
	p := req.resumed()
	return req.sent.heldBy == "" && (req.sent.earlier == nil || p != nil && p.state.Waits == forTurn && !p.state.hasOutcome())
}

// refuseRepeat returns the error of a call that has reached the limit, and clears its count.
func (req *request) refuseRepeat(ctx context.Context) *Error {
	limit := req.route.repeats
	check := func(ctx context.Context, book conversation.Book, _ string) (reached bool, _ error) {
		call := req.repeatKey()
		err := book.Update(ctx, func(m *conversation.Memory) {
			if m.Streak(call, req.repeatID(ctx)) >= limit.times {
				reached = true
				m.EndStreak(call)
			}
		})
		return reached, err
	}
	reached, failure := inBook(ctx, req, limit.shelf, check)
	if failure != nil || !reached {
		return failure
	}
	return &Error{Kind: ErrRepeated, Message: fmt.Sprintf(
		"this call was not run: with these arguments it has had the same result %d times running; try something else, or say what is in the way", limit.times)}
}

// repeatKey returns what stands for the name and the arguments that the model sent.
func (req *request) repeatKey() string {
	if p := req.resumed(); p != nil && p.state.Repeat != "" {
		return p.state.Repeat
	}
	return conversation.ID("call", req.sent.call.Name, journal.CanonicalText(req.sent.call.Args))
}

// repeatID returns what names this delivery of the call, both before and after its check.
func (req *request) repeatID(ctx context.Context) string {
	scope, _ := req.sent.scope.id(ctx) // The book could not have been opened without it.
	return req.callID(scope.digest, journal.CanonicalText(req.sent.call.Args))
}

// resultDigest returns what stands for all that a model would read of a result.
func resultDigest(out Output, failure *Error) string {
	texts := []string{"result", parts.Text(out.Content), string(out.Structured)}
	for _, part := range out.Content {
		texts = append(texts, string(part.Data))
	}
	if failure != nil {
		texts = append(texts, failure.text())
	}
	return conversation.ID(texts...)
}
