package toolreg

import (
	"github.com/toolreg/toolreg/internal/provider"
	"github.com/toolreg/toolreg/internal/search"
)

// maxSuggestedCalls is how many calls of one batch get suggestions. Each costs a
// search, which no timeout covers, and a model needs only a few to see its mistake.
const maxSuggestedCalls = 32

// knownNames are the names to suggest for one call of an unknown name. Nil has none.
type knownNames struct {
	registry *Registry
	state    *snapshot
	shown    *offer // nil unless the model knows the tools as a binding has shown them
	relayed  bool   // the call came through call_tool, which cannot call itself
}

// offerSuggestions gives the first calls of unknown names the tools that the registry has now.
func (r *Registry) offerSuggestions(targets []target, shown *offer) {
	left := maxSuggestedCalls
	for i := range targets {
		t := &targets[i]
		if t.tool == nil && t.refusal == nil && left > 0 {
			t.known = &knownNames{registry: r, state: r.lastState(), shown: shown, relayed: t.relay != nil}
			left--
		}
	}
}

// nearest returns the names that are near a wrong one, as the model can call them.
func (k *knownNames) nearest(wrong string) []string {
	switch {
	case k == nil:
		return nil
	case k.shown != nil:
		return k.shown.names.get(k.shown.readNames).Nearest(wrong, k.isCallableAsShown)
	default:
		names := k.state.names.get(func() *search.Names { return search.NewNames(k.registry.callableNames(k.state)) })
		return names.Nearest(wrong, k.isCallable)
	}
}

func (k *knownNames) isCallable(name string) bool { return !k.relayed || name != callToolName }

// isCallableAsShown is false for a tool that has been removed since the binding was made.
func (k *knownNames) isCallableAsShown(shownName string) bool {
	t := k.shown.tools.Find(shownName)
	registered := k.state.named(t.Name) != nil
	return k.isCallable(t.Name) && (registered || t.Handle.builtIn)
}

// readNames reads the names under which the model knows the tools that it can reach.
func (o *offer) readNames() *search.Names {
	var names []string
	for i := range o.tools.Tools {
		if t := &o.tools.Tools[i]; t.Written != nil || t.Role == provider.Hidden {
			names = append(names, t.Shown)
		}
	}
	return search.NewNames(names)
}
