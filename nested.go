package toolreg

import (
	"context"
	"encoding/json"

	"github.com/toolreg/toolreg/internal/journal"
)

// enterRegistry is the stage that takes a call on to the next registry of its
// route, which may know the tool by another name and another schema.
func enterRegistry(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		outerTool := req.stop().tool
		inner := *req
		inner.stopIndex++
		innerTool := inner.stop().tool
		inner.call.Name = innerTool.raw.Name
		inner.decoded = nil
		if outerTool.decoder != nil { // An edit may have changed the defaults.
			inner.call.Args = outerTool.withDefaults(req.call.Args)
		}
		// Arguments that lack what an outer registry injects are checked once they have it.
		inner.checked = len(req.route.tool().injected) > len(innerTool.injected)

		out, failure := next(ctx, &inner)
		if failure != nil {
			failure.Tool = inner.call.Name
			return out, failure
		}
		return outerTool.checkOutput(out, req.route.args.Filter)
	}
}

// A registeredTool is an entry as a Tool: it runs under its registry's pipeline.
// A registry that is given one joins the two routes, and never uses its Call.
type registeredTool struct {
	registry *Registry
	entry    *entry
}

func (t *registeredTool) shown() *Definition { return t.entry.shown(t.registry.OutputFloor()) }
func (t *registeredTool) route() *route      { return t.registry.route(t.entry, t.registry.OutputFloor()) }

// Definition tells of a quarantine that comes from the floor, of permissions that
// ask, of scopes and of business keys, since a wrapper hides the registry that has them.
func (t *registeredTool) Definition() Definition {
	def := t.shown().clone()
	rt := t.route()
	if rt.policy.wraps() {
		def.Sanitization = rt.policy
	}
	x := extras{aliases: t.entry.aliases, onceRoute: t.entry.onceRoute}
	if rt.mayAsk() || rt.scopesOfPages() != nil {
		x.fromGet = rt
	}
	if x.fromGet != nil || x.aliases != nil || x.onceRoute != nil {
		def.extras = &x
	}
	return def
}

func (t *registeredTool) Call(ctx context.Context, args json.RawMessage) (Output, error) {
	serving, _ := CallFrom(ctx)
	call := Call{ID: serving.ID, Name: t.entry.raw.Name, Args: string(args)}
	req := newRequest(ctx, target{call: call, route: t.route(), way: byGetTool}, newTurn(ctx, ParallelReads))
	req.sent.approval = t.approvalOf(req.sent.parent, call)

	res := req.answer(ctx)
	out := res.Output
	if res.Pending == nil {
		return out, res.Err
	}
	res.mark = nil
	failure := asError(res.Err)
	failure.Err = &PausedError{[]Result{res}}
	return out, failure
}

// approvalOf returns the approval of a call of a wrapper around the tool, if that
// passes its arguments on unchanged. wrapper may be nil.
func (t *registeredTool) approvalOf(wrapper *request, call Call) *approval {
	if wrapper == nil || wrapper.stop().tool == nil {
		return nil
	}
	inner := wrapper.stop().tool.fromGet
	if inner == nil || inner.tool() != t.entry || journal.CanonicalText(call.Args) != journal.CanonicalText(wrapper.call.Args) {
		return nil
	}
	return wrapper.history.read().approval
}
