package toolreg

import (
	"cmp"
	"context"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A request is a call on its way to a handler, with what the stages so far have
// learnt about it. It does not change once it has entered the pipeline: a stage
// that learns more passes a copy inward.
type request struct {
	route   *route
	sent    *delivery
	history *history

	stopIndex int     // of the registry on the route that the call has reached
	call      Call    // as that registry knows it
	checked   bool    // call.Args need no check in that registry
	decoded   handler // has the checked arguments, for the first run; may be nil
	run       *run    // nil outside the attempt stage
}

// A delivery is how a call came in. The way in and the batch fill it in before
// the call enters the pipeline, and all copies of the request share it.
type delivery struct {
	call         Call
	parent       *request // whose handler, middleware or observer made the call; may be nil
	conversation string   // the id given to InConversation
	scope        *scope   // nil if no registry has one

	turn    *turn
	place   int    // in the turn's batch
	refusal *Error // why the call may not run, if that is known already
	heldBy  string // the ID of the pending call that this one waits for

	earlier  *Result   // that the call is resumed from; may be nil
	approval *approval // of the wrapper that makes the call; may be nil
	inputs   []input   // what a person has answered to the handler's questions

	spelling spelling
	known    *knownNames // the names to suggest in place of an unknown one
	way      wayIn

	outgoing *outgoing // which conclude leaves for a batch that may cut the result again
}

// A wayIn is how a call reaches the pipeline.
type wayIn uint8

const (
	byName     wayIn = iota // through a registry or a binding
	byGetTool               // the Call of a tool from Get, whose output another registry may take
	byFuncTool              // the Call of a tool from Func, which is a part of any call that makes it
)

// newRequest returns the request of a call that has been resolved. The request
// that ctx is serving, if any, becomes its parent.
func newRequest(ctx context.Context, t target, in *turn) *request {
	parent := requestFrom(ctx)
	scopes := t.route.scopes
	if t.way != byName && parent != nil && parent.sent.scope != nil {
		scopes = parent.sent.scope.sources
		for _, registry := range t.route.scopes {
			scopes = scopes.with(registry)
		}
	}

	all := new(struct { // One allocation holds all three.
		request  request
		delivery delivery
		history  history
	})
	all.request = request{route: t.route, sent: &all.delivery, history: &all.history, call: t.call}
	all.delivery = delivery{call: t.call, parent: parent, turn: in, refusal: t.refusal, spelling: t.spelling, known: t.known, way: t.way}
	all.delivery.conversation = conversationOf(ctx)
	if parent != nil {
		all.history.parent = parent.history
	}
	if scopes != nil {
		all.delivery.scope = &scope{sources: scopes, caller: all.request.carry(ctx)}
	}
	return &all.request
}

// stop returns the registry that the call has reached.
func (req *request) stop() *stop { return &req.route.stops[req.stopIndex] }

// outerCall returns the call as the first registry knows it, with the arguments
// that will run if it has accepted them.
func (req *request) outerCall(f facts) Call {
	call := req.sent.call
	call.Args = cmp.Or(f.restoredArgs, f.checkedArgs, call.Args)
	return call
}

// arrival returns how the call has come.
func (req *request) arrival() arrival {
	switch {
	case req.sent.earlier != nil:
		return resumed
	case req.sent.turn.id != nil:
		return inTurn
	default:
		return unkeyed
	}
}

// resumed returns the Pending that the call is resumed from, or nil.
func (req *request) resumed() *Pending {
	if req.sent.earlier == nil {
		return nil
	}
	return req.sent.earlier.Pending
}

// whole returns the request that req is a part of. That is req itself, unless
// it is the direct call of a tool from Func within another call.
func (req *request) whole() *request {
	for req.sent.way == byFuncTool && req.sent.parent != nil {
		req = req.sent.parent
	}
	return req
}

// andCallers yields req, and then each request whose output that of req may become: those
// of the wrappers around it, out to one that was dispatched by name. req may be nil.
func (req *request) andCallers(yield func(*request) bool) {
	for req != nil && yield(req) && req.sent.way != byName {
		req = req.sent.parent
	}
}

// policy returns the policy of the call's result. An output from another registry, or from a
// kept result, may have raised it; raised is nil otherwise. Of two quarantines, the tool's
// own wins and the floor's loses.
func (req *request) policy(raised *Sanitization) Sanitization {
	policy := req.route.policy
	if raised == nil {
		return policy
	}
	if tool := req.route.tool(); tool != nil && tool.raw.Sanitization.wraps() {
		return policy
	}
	return raised.AtLeast(policy)
}

// argsRules returns the rules by which the call's arguments are checked.
func (req *request) argsRules() args.Rules {
	rules := req.route.args
	rules.Spell = req.sent.spelling.property
	rules.Filter = withSecretsOf(req.sent.parent, rules.Filter)
	return rules
}

// withSecretsOf returns f with the secrets of req and its ancestors too. An error
// shortens what it quotes, and they could no longer redact half of a secret.
func withSecretsOf(req *request, f scrub.Filter) scrub.Filter {
	for ; req != nil; req = req.sent.parent {
		f.Rules = f.Join(req.route.args.Filter.Rules)
	}
	return f
}

// shownName returns the name of the call, which may be any text, fit to quote.
func (req *request) shownName() string {
	return scrub.Clip(req.route.args.Filter.Clean(req.call.Name), maxNameBytes)
}

// invocation returns what middleware is told of the call.
func (req *request) invocation() Invocation {
	return Invocation{Call: req.call, Definition: req.stop().shownDefinition()}
}

// A requestContext is the context that handlers and callbacks get. It carries
// their request, and hides the caller's AllowDestructive and InTurn.
type requestContext struct {
	context.Context
	request *request
}

type requestKey struct{}

func (c *requestContext) Value(key any) any {
	switch key.(type) {
	case requestKey:
		return c.request
	case allowDestructiveKey, turnIDKey:
		return nil
	default:
		return c.Context.Value(key)
	}
}

// carry returns a context that carries req.
func (req *request) carry(ctx context.Context) context.Context {
	if c, ok := ctx.(*requestContext); ok && c.request == req {
		return ctx
	}
	return &requestContext{ctx, req}
}

// requestFrom returns the request that ctx carries, or nil.
func requestFrom(ctx context.Context) *request {
	req, _ := ctx.Value(requestKey{}).(*request)
	return req
}
