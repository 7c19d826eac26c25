package toolreg

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// Once makes a tool run at most once for each value of these properties, in any turn.
// In a tag it is written once=order_id. The tool's name and those values are the call's
// business key. A later call with that key gets the first one's outcome, or
// [ErrInvalidArgs] if its other arguments differ.
//
// The handler must wrap [ErrNoEffect] when nothing happened. That frees the key, as do
// ErrInvalidArgs and [ErrDenied]. Any other failure leaves the write in doubt until
// [Registry.Settle] ends it. The key of an MCP tool is freed if its call was turned
// away or never sent.
//
// Those errors free the key only if they are the handler's own. An error that it passes
// on from another tool speaks of that call alone, and is in doubt if another of its
// calls has written. This holds for calls through a registry and for tools from [Func]
// and [Raw]. The errors of a [Tool] of your own type look like the handler's. A wrapper
// that keeps its tool's name stands for that tool, so the tool's errors are its own.
//
// Equal JSON values give equal keys, in every process and release. For a tool with Go
// types, so do values that decode alike, such as a UUID in either letter case or one
// instant in two zones. A struct type that cannot write what it has read is taken as it
// is spelled.
//
// The schema must require each property, or [Inject] must supply it. The tool needs a
// registry with a journal, and cannot be [ReadOnly]. Two different tools that would
// share business keys through nested registries or wrappers cannot be registered together.
func Once(properties ...string) ToolOption {
	properties = slices.Compact(slices.Sorted(slices.Values(properties)))
	return extraOption(func(x *extras) { x.once = append(slices.Clip(x.once), properties) })
}

// checkOnce returns why the tool cannot have the business key that it is given, if any.
func (e *entry) checkOnce(r *Registry) error {
	if e.once == nil {
		return nil
	}
	rt := r.route(e, r.OutputFloor())
	e.onceRoute = rt
	alwaysThere := slices.Clone(e.injected)
	for _, stop := range rt.stops {
		schema, _ := jsontree.Parse(string(stop.tool.raw.InputSchema)) // It has compiled.
		for _, name := range schema.Get("required").Elements() {
			alwaysThere = append(alwaysThere, name.Text)
		}
	}
	for _, properties := range e.once {
		if missing := without(properties, alwaysThere); missing != nil {
			return fmt.Errorf("its Once names %q, which its schema does not require; name a required property", missing[0])
		}
		switch {
		case !slices.Equal(properties, e.once[0]):
			return fmt.Errorf("it has Once with both %q and %q; keep one", e.once[0], properties)
		case len(properties) == 0:
			return errors.New("its Once names no property, so it would run once and never again; name those that tell one write from another")
		case rt.journal == nil:
			return errors.New("it has Once, and the registry has no journal; give it one with WithJournal")
		case !rt.writes():
			return errors.New("it has Once and is read-only, so it would have no key; drop one of them")
		case e.injected != nil && !slices.ContainsFunc(properties, e.injects) && rt.scopes == nil:
			return errors.New("it has Once beside Inject, so one user could get another's outcome; give WithJournal a scope, or name an injected property in Once")
		}
	}
	return nil
}

// hasInjectedKey reports whether the tool's business key needs an injected value.
func (e *entry) hasInjectedKey() bool {
	return e != nil && e.once != nil && slices.ContainsFunc(e.once[0], e.injects)
}

// checkOwnKeys refuses a tool that would share its business keys with another of a
// registry's tools. A key has the name that its tool has beside the journal, so a
// prefix further out does not tell two tools apart.
func (e *entry) checkOwnKeys(others map[string]*entry) error {
	if e.onceRoute == nil {
		return nil
	}
	for name, other := range others {
		if other.onceRoute != nil && name != e.raw.Name && shareKeys(e, other) {
			return fmt.Errorf("it would share its business keys with %q, since both are named %q on one journal; "+
				"rename one in the registry that has the journal", name, e.onceRoute.journalTool().raw.Name)
		}
	}
	return nil
}

// shareKeys reports whether two different tools with Once have the same keys for the same values.
func shareKeys(a, b *entry) bool {
	x := a.onceRoute
	y := b.onceRoute
	if x.journalTool().raw.Name != y.journalTool().raw.Name || !slices.Equal(x.tool().once[0], y.tool().once[0]) || !areSame(x.journal, y.journal) {
		return false
	}
	sameTool := x.last().tool.input == y.last().tool.input || areSame(x.last().tool.tool, y.last().tool.tool)
	sameCode := func(f, g *scopeFunc) bool { return reflect.ValueOf(*f).Pointer() == reflect.ValueOf(*g).Pointer() }
	return !sameTool && slices.EqualFunc(slices.Concat(x.scopes...), slices.Concat(y.scopes...), sameCode)
}

// journalTool returns the tool as the registry whose journal serves the route has it.
func (rt *route) journalTool() *entry { return rt.stops[rt.journalStop].tool }
