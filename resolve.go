package toolreg

import "context"

// A target is a call and the tool that its name leads to. A way in sets call,
// and resolve sets the rest.
type target struct {
	call     Call
	tool     *entry // nil for an unknown name
	route    *route
	refusal  *Error
	spelling spelling
	known    *knownNames
	relay    *relay // nil unless the call came through call_tool
	way      wayIn
}

// A spelling is how a binding has shown a tool to the model. It is zero for a
// call that came through none.
type spelling struct {
	by       *shownBy
	tool     string
	property func(name string) string // nil if each is shown as it is
}

// resolve finds the route of each call, all from one state of the registry.
// shown is nil unless the calls came through a binding, and are then in its
// provider's spelling.
//
// Any work that grows with a call's arguments ends with ctx.
func (r *Registry) resolve(ctx context.Context, targets []target, shown *offer) {
	floor := r.OutputFloor()
	for i := range targets {
		t := &targets[i]
		shown.readName(t)
		if t.call.Name == callToolName && r.settings().reserves(callToolName) {
			r.openRelay(ctx, t, floor)
			shown.readName(t)
		}
	}

	if !r.lookUp(targets, shown) {
		r.conns.Freshen(ctx) // The name may be in an MCP server's next list.
		r.lookUp(targets, shown)
	}
	r.offerSuggestions(targets, shown)

	for i := range targets {
		t := &targets[i]
		t.route = r.route(t.tool, floor)
		t.spelling.by = shown.shownBy()
		refuseRounded(t)
		switch {
		case t.tool == nil: // The stage refuse answers it.
		case t.relay != nil:
			t.relay.passOn(ctx, t)
		default:
			shown.readArgs(ctx, t)
		}
	}
}

// lookUp sets the tool of each target, and reports whether all have one. A binding
// reaches only the tools that it has shown, as the registry has them now.
func (r *Registry) lookUp(targets []target, shown *offer) (foundAll bool) {
	var searched *snapshot
	switch {
	case shown != nil:
		searched = shown.state
	case r.settings().hasBuiltIns():
		searched = r.lastState()
	}

	r.mu.RLock()
	defer r.mu.RUnlock()
	foundAll = true
	for i := range targets {
		t := &targets[i]
		switch name := t.call.Name; {
		case t.refusal != nil:
		case shown != nil && shown.tools.Named(name) == nil:
		case r.settings().reserves(name):
			t.tool = r.builtIns(searched)[name]
		default:
			t.tool = r.entries[name]
			foundAll = foundAll && t.tool != nil
		}
	}
	return foundAll
}

// callableNames lists the names under which a model can call the tools of one state.
func (r *Registry) callableNames(state *snapshot) []string {
	var names []string
	for _, name := range []string{searchToolName, callToolName, readToolName} {
		if r.settings().reserves(name) {
			names = append(names, name)
		}
	}
	for _, e := range state.entries {
		names = append(names, e.raw.Name)
	}
	return names
}
