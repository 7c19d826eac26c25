package toolreg

import (
	"cmp"
	"context"
	"fmt"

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
	if offered := o.tools.Named(t.call.Name); needsRestoring(offered, call) {
		return restoreArgs(offered, o.routeTo(offered), t.call)
	}
	return t.call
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

// knownAs returns the names under which the model knows the named tools. It leaves
// out those that the model cannot reach.
func (o *offer) knownAs(names []string) []string {
	if o == nil {
		return names
	}
	var known []string
	for _, name := range names {
		if t := o.tools.Named(name); t != nil && (t.Written != nil || t.Role == provider.Hidden) {
			known = append(known, t.Shown)
		}
	}
	return known
}
