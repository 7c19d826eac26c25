package toolreg

import (
	"context"
	"iter"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"maps"
	"slices"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/conn"
	"github.com/toolreg/toolreg/internal/provider"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/fromtype"
	"github.com/toolreg/toolreg/internal/schema/validate"
	"github.com/toolreg/toolreg/internal/search"
)

// A Registry holds tools and dispatches calls to them. The zero Registry is
// empty and has the default options. It must not be copied after first use.
//
// Every method is safe for concurrent use, from inside a handler too: no lock
// is held while a handler or a callback runs.
type Registry struct {
	options *settings
	floor   atomic.Pointer[Sanitization]

	mu      sync.RWMutex
	entries map[string]*entry
	current *snapshot // nil after a change, until it is asked for

	// watchers are told of each change. They are weak, so that a server which is
	// dropped without being stopped is not kept alive.
	watchers map[weak.Pointer[exposure]]bool

	conns conn.Group // the MCP connections, whose lists may expire
}

// New returns an empty registry.
func New(opts ...Option) *Registry {
	r := &Registry{options: defaults.with(opts)}
	r.floor.Store(r.options.floor)
	return r
}

func (r *Registry) settings() *settings {
	if r.options == nil {
		return defaults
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
// the same bytes from run to run, so a provider's prompt cache can hit. Under
// [WithSearch] they are those that a model is shown.
func (r *Registry) Definitions() []Definition {
	s := r.snapshot()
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
// batches that have begun are not affected.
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

// Subset returns an independent registry of the tools that keep accepts, or of
// all if keep is nil. It compiles nothing, so one can be made per request.
//
// The subset starts from the options of r. Its own add middleware, observers,
// secrets, tokens, permissions and scopes, replace limits, and can only raise the floor. A tool is
// left out if keep panics on it, or if an added secret or token stands in its
// name or in what its schema enforces.
func (r *Registry) Subset(keep func(Definition) bool, opts ...Option) *Registry {
	s := r.state()
	sub := &Registry{options: r.settings().with(opts), entries: map[string]*entry{}}
	floor := s.floor
	if own := sub.options.floor; own != nil {
		floor = own.AtLeast(floor)
	}
	sub.floor.Store(&floor)

	rules := joiner(sub.options.rules)
	for _, e := range s.entries {
		if sub.options.reserves(e.raw.Name) || !sub.options.permissions.admit(&e.raw) || keep != nil && !accepts(keep, *e.shown(s.floor)) {
			continue
		}
		if sub.options.rules != r.settings().rules {
			under := *e
			if under.sanitize(rules(e.rules)) != nil {
				continue
			}
			e = &under
		}
		sub.entries[e.raw.Name] = e
	}
	return sub
}

func accepts(keep func(Definition) bool, def Definition) (ok bool) {
	return guard.Catch(func() { ok = keep(def) }) == nil && ok
}

// String lists the names of the tools, for debugging.
func (r *Registry) String() string {
	var names []string
	for name := range r.All() {
		names = append(names, name)
	}
	return "Registry[" + strings.Join(names, ", ") + "]"
}

// An entry is a tool as a registry holds it. It does not change once it is
// registered, so subsets and running calls share it freely.
type entry struct {
	tool Tool // as it was given

	// The floor can change, so both forms of the definition are kept.
	raw, clean Definition
	rules      *scrub.Rules

	input   *validate.Schema
	output  *validate.Schema  // nil if there is nothing to check
	typed   *typedTool        // nil unless the schemas come from Go types
	decoder *fromtype.Decoder // nil unless this registry compiled such a schema
	onePass *fromtype.Decoder // that, or the origin's, if the fast path can check and decode at once
	bind    func(args string) (handler, error)

	// Plain says that decoding the arguments, or making the output, runs none of
	// the program's own code, and so needs no goroutine to contain it.
	plainArgs, plainOutput bool
	plainJSON              bool        // and that output is always a Go value written as JSON
	stack                  guard.Stack // that a run of its handler needs

	middleware []*Middleware // from Use
	injections []injected    // in the order that their values are put in
	hidden     []string      // the properties that this entry or an origin injects
	once       [][]string    // the properties of each Once, which have to agree
	wrapped    *entry        // the tool from Func inside it, whose extras it has taken over
	asksWithin *entry        // the tool from Get inside it, for which it asks approval

	origin          *registeredTool // that runs it, if it was taken from another registry
	fallbackTimeout time.Duration   // for when neither the tool nor a registry sets one

	lastRoute *atomic.Pointer[route]
	exports   *provider.Exports // for each provider that has been shown it
	memo      *search.Memo      // of its clean text
	within    *snapshot         // that it searches or calls into, if it is one of WithSearch's two
}

// shown returns the definition that may be shown under a floor.
func (e *entry) shown(floor Sanitization) *Definition {
	if e.policy(floor).level == levelNone {
		return &e.raw
	}
	return &e.clean
}

// A snapshot is one state of a registry, in order. It is built when first asked
// for, so that registering tools one by one sorts nothing.
type snapshot struct {
	entries []*entry // by name
	floor   Sanitization
	whole   *snapshot // of which this is what WithSearch shows; otherwise nil
	catalog

	bindings [len(providers)]struct { // by Format, each built when first asked for
		once sync.Once
		*Binding
	}
}

// state returns the current state, with every tool.
func (r *Registry) state() *snapshot {
	r.conns.Freshen(context.Background())
	return r.lastState()
}

// lastState is state, without the wait for MCP lists that have expired.
func (r *Registry) lastState() *snapshot {
	r.mu.RLock()
	s := r.current
	r.mu.RUnlock()
	if s != nil {
		return s
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == nil {
		entries := slices.AppendSeq(make([]*entry, 0, len(r.entries)), maps.Values(r.entries))
		slices.SortFunc(entries, func(a, b *entry) int { return strings.Compare(a.raw.Name, b.raw.Name) })
		r.current = &snapshot{entries: entries, floor: r.OutputFloor()}
	}
	return r.current
}
