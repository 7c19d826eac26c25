package toolreg

import (
	"context"
	"iter"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/toolreg/toolreg/internal/mcp/conn"
)

// A Registry holds tools and dispatches calls to them. The zero Registry is
// empty and has the default options. It must not be copied after first use.
//
// Every method is safe for concurrent use, from inside a handler too: no lock
// is held while a handler or a callback runs.
type Registry struct {
	options     *settings // nil in the zero Registry
	zeroOptions lazy[*settings]
	floor       atomic.Pointer[Sanitization]

	mu      sync.RWMutex // guards entries, current, turnedAway and watchers
	entries map[string]*entry
	current *snapshot // nil after a change, until it is asked for

	// These are for Warnings.
	turnedAway map[string]candidate // by the permissions
	subsetOf   *Registry            // nil unless it is a subset
	misfits    []error              // why rules have kept tools out of the subset

	// watchers are told of each change. They are weak, so that a server which is
	// dropped without being stopped is not kept alive.
	watchers map[weak.Pointer[exposure]]bool

	conns conn.Group // the MCP connections, whose lists may expire
}

// New returns an empty registry.
func New(opts ...Option) *Registry {
	r := &Registry{options: newSettings(opts)}
	r.floor.Store(r.options.floor)
	return r
}

func (r *Registry) settings() *settings {
	if r.options == nil {
		return r.zeroOptions.get(func() *settings { return newSettings(nil) })
	}
	return r.options
}

// changed is called, with the lock held, after each change to the tools or the floor.
func (r *Registry) changed() {
	r.current = nil
	for watcher := range r.watchers {
		if x := watcher.Value(); x != nil {
			x.wake()
		}
	}
}

// entry returns the named tool, or nil.
func (r *Registry) entry(name string) *entry {
	r.conns.Freshen(context.Background())
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.entries[name]
}

// Get returns the named tool. Its Call goes through the whole pipeline, and
// keeps working if the tool is later removed. Beside an error, its Output holds
// all that the model should read, the error's message included. The error of a
// pending call holds a [*PausedError].
func (r *Registry) Get(name string) (Tool, bool) {
	e := r.entry(name)
	if e == nil {
		return nil, false
	}
	return &registeredTool{r, e}, true
}

// Tools returns each tool as [Registry.Get] does, sorted by name.
func (r *Registry) Tools() []Tool {
	entries := r.state().entries
	tools := make([]Tool, len(entries))
	for i, e := range entries {
		tools[i] = &registeredTool{r, e}
	}
	return tools
}

// Definition returns the named tool's definition, fit to show to a model.
// Its slices are shared and must not be changed.
func (r *Registry) Definition(name string) (Definition, bool) {
	e := r.entry(name)
	if e == nil {
		return Definition{}, false
	}
	return *e.shown(r.OutputFloor()), true
}

// All yields each name and definition, sorted by name, as they were when the
// loop began. The definitions' slices are shared and must not be changed.
func (r *Registry) All() iter.Seq2[string, Definition] {
	return func(yield func(string, Definition) bool) {
		s := r.state()
		for _, e := range s.entries {
			if !yield(e.raw.Name, *e.shown(s.floor)) {
				return
			}
		}
	}
}

// Definitions returns a deep copy of the definitions, sorted by name. They are
// the same bytes from run to run, so a provider's prompt cache can hit. They are those
// that a model is shown, which [WithSearch] and [WithPaging] change.
func (r *Registry) Definitions() []Definition {
	s := r.shownState()
	defs := make([]Definition, len(s.entries))
	for i, e := range s.entries {
		defs[i] = e.shown(s.floor).clone()
	}
	return defs
}

// Contains reports whether a tool has the name.
func (r *Registry) Contains(name string) bool { return r.entry(name) != nil }

// IsDestructive reports whether a tool has the name and is [Destructive].
func (r *Registry) IsDestructive(name string) bool {
	e := r.entry(name)
	return e != nil && e.raw.Effect == Destructive
}

// Len returns the number of tools.
func (r *Registry) Len() int {
	r.conns.Freshen(context.Background())
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.entries)
}

// IsEmpty reports whether there are no tools.
func (r *Registry) IsEmpty() bool { return r.Len() == 0 }

// Remove removes the named tool, and reports whether there was one. Calls and
// batches that have begun are not affected. A [Binding] made earlier still shows
// the tool, but no longer runs it.
func (r *Registry) Remove(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries[name] == nil {
		return false
	}
	delete(r.entries, name)
	r.changed()
	return true
}

// Clear removes every tool. The options and the floor stay.
func (r *Registry) Clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = nil
	r.changed()
}

// String lists the names of the tools, for debugging.
func (r *Registry) String() string {
	var names []string
	for name := range r.All() {
		names = append(names, name)
	}
	return "Registry[" + strings.Join(names, ", ") + "]"
}
