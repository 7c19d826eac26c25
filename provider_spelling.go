package toolreg

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider"
)

// A provider is shown tools and properties under names that it accepts, and a strict
// one sends null for what is absent. The methods here undo that. resolve calls
// them on a nil offer for a call that came through no binding.

// plain returns a call in the tool's own spelling. One that is plain already, or is
// to no tool, stays as it is.
func (o *offer) plain(call Call) Call {
	t := target{call: call}
	o.readName(&t)
	if inner, ok := o.behindRelay(t.call); ok {
		return inner
	}
	if offered := o.tools.Named(t.call.Name); needsRestoring(offered, call) {
		return restoreArgs(offered, o.routeTo(offered), t.call)
	}
	return t.call
}

// behindRelay returns the call that one of call_tool stands for. It reports false for any
// other call, and for one that dispatch will refuse.
func (o *offer) behindRelay(call Call) (inner Call, ok bool) {
	if call.Name != callToolName || !o.registry.settings().reserves(callToolName) {
		return Call{}, false
	}
	ctx := context.Background() // The work is bounded by the size of the arguments.
	t := target{call: call}
	o.registry.openRelay(ctx, &t, o.registry.OutputFloor())
	if t.refusal != nil {
		return Call{}, false
	}
	o.readName(&t)
	offered := o.tools.Named(t.call.Name)
	if offered == nil {
		return Call{}, false
	}
	t.route = o.routeTo(offered)
	t.relay.passOn(ctx, &t)
	return t.call, t.refusal == nil
}

func (o *offer) routeTo(t *offeredTool) *route {
	return o.registry.route(t.Handle, o.registry.OutputFloor())
}

// readName gives a call the name of the tool that it is meant for, if there is one.
func (o *offer) readName(t *target) {
	if o == nil {
		return
	}
	call := &t.call
	if offered := o.tools.Find(call.Name); offered != nil {
		call.Name = offered.Name
		return
	}
	offered := o.tools.Match(call.Name, o.registry.settings().rules)
	if offered == nil || t.relay != nil && offered.Role == provider.Relay {
		return
	}
	rt := o.routeTo(offered)
	if rt.args.Exact {
		return
	}
	if o.api.ByName {
		e := call.echo.get()
		e.Name = cmp.Or(e.Name, jsontree.Text(call.Name))
		call.echo = newEcho(e)
	}
	call.echo = call.echo.noting(fmt.Sprintf("repaired the name: read %q as %q", rt.args.Filter.Clean(call.Name), offered.Name))
	call.Name = offered.Name
}

// readArgs gives a call that has a tool its arguments in the tool's own spelling,
// unless ctx ends first. It notes the provider's spelling, for the call's errors.
func (o *offer) readArgs(ctx context.Context, t *target) {
	if o == nil {
		return
	}
	offered := o.tools.Named(t.call.Name)
	t.spelling.tool = offered.Shown
	if !needsRestoring(offered, t.call) {
		return
	}
	t.spelling.property = offered.Plan().Alias
	call := t.call
	rt := t.route
	restored, failure := contained(ctx, rt, func() (Call, *Error) { return restoreArgs(offered, rt, call), nil })
	if failure != nil {
		t.refusal = failure
		return
	}
	t.call = restored
}

func needsRestoring(t *offeredTool, call Call) bool {
	return t != nil && t.Plan() != nil && !call.CutOff
}

// restoreArgs returns a call with its arguments in the tool's own spelling.
func restoreArgs(t *offeredTool, rt *route, call Call) Call {
	args, repairs := rt.args.Restore(t.Handle.input, call.Args, t.Plan().Undo)
	call.Args = args
	call.echo = call.echo.noting(repairs...)
	return call
}

// A shownBy names the binding that a paused call came through. It is the stored form too.
type shownBy struct {
	Format       string `json:"format"`
	NativeSearch bool   `json:"native_search,omitempty"`
}

// shownBy returns the binding's name, or nil for a call that came through none.
func (o *offer) shownBy() *shownBy {
	if o == nil {
		return nil
	}
	return o.binding
}

// respell has the errors of resumed calls use the names that the model was shown, if the
// turn came through a binding. Their names and arguments are plain already.
func (r *Registry) respell(requests []*request, results []Result) {
	o := r.offerOfPause(results)
	if o == nil {
		return
	}
	for _, req := range requests {
		sent := req.sent
		sent.spelling.by = o.shownBy()
		if sent.known != nil {
			sent.known.shown = o
		}
		if offered := o.tools.Named(sent.call.Name); offered != nil {
			sent.spelling.tool = offered.Shown
			sent.spelling.property = offered.Plan().Alias
		}
	}
}

// offerOfPause returns the registry's tools in the format of a paused turn, or nil if it has none.
func (r *Registry) offerOfPause(results []Result) *offer {
	for _, res := range results {
		if res.Pending == nil || res.Pending.state.ShownBy == nil {
			continue
		}
		by := res.Pending.state.ShownBy
		format := slices.IndexFunc(providers[:], func(p provider.Format) bool { return p.Name == by.Format })
		if format <= 0 {
			continue
		}
		b := r.For(Format(format))
		if by.NativeSearch {
			b = b.With(NativeSearch())
		}
		return b.offer()
	}
	return nil
}
