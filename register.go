package toolreg

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/names"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/fromtype"
)

// Register adds the tools of src and returns how many it added. src is one of:
//   - a [Tool];
//   - a tagged function or method value;
//   - a value with tagged methods, such as &MyTools{};
//   - a [reflect.Type], as for [RegisterType];
//   - another *Registry, whose tools stay under its floor and middleware;
//   - a slice of any of these, in which nil and nameless tools are passed over.
//
// Registration is all or nothing. The error is an [*Error] of the kind
// [ErrInvalidTool], [ErrInvalidSchema] or [ErrDuplicate].
func (r *Registry) Register(src any, opts ...RegisterOption) (int, error) {
	reg := r.newRegistration(opts)
	if err := reg.prepare(src); err != nil {
		return 0, err
	}
	return r.commit(reg)
}

// MustRegister is [Registry.Register] for tools that are known to be valid.
// It panics on an error, and returns r so that calls can be chained.
func (r *Registry) MustRegister(src any, opts ...RegisterOption) *Registry {
	if _, err := r.Register(src, opts...); err != nil {
		panic(err)
	}
	return r
}

// RegisterType registers the tools of a new zero T. If *T has a method
// Init() error, that is called first, and its error or panic fails the registration.
func RegisterType[T any](r *Registry, opts ...RegisterOption) (int, error) {
	return r.Register(reflect.TypeFor[T](), opts...)
}

// A registration is one call of Register. All that can fail or run other
// people's code is done in prepare, before the registry is locked.
type registration struct {
	overwrite   bool
	prefix      string
	filters     []func(Definition) bool
	edits       []ToolOption
	types       []*fromtype.Option
	skipInvalid bool
	report      func(error)
	trustHints  bool

	registry *Registry
	injects  map[string]bool                 // whether a tool has each property that an Inject names
	rules    func(*scrub.Rules) *scrub.Rules // joins the registry's to others
	entries  []*entry
	skipped  []*Error
}

func (r *Registry) newRegistration(opts []RegisterOption) *registration {
	reg := &registration{registry: r, injects: map[string]bool{}, rules: joiner(r.settings().rules)}
	for _, opt := range opts {
		if opt != nil {
			opt.applyRegister(reg)
		}
	}
	return reg
}

// fail returns err, unless invalid tools are being skipped.
func (reg *registration) fail(err *Error) *Error {
	if !reg.skipInvalid {
		return err
	}
	reg.skipped = append(reg.skipped, err)
	return nil
}

func (reg *registration) reportSkipped() {
	for _, err := range reg.skipped {
		if reg.report != nil {
			_ = guard.Catch(func() { reg.report(err) }) // The tools are in, and there is no one else to tell.
		}
	}
}

// prepare makes an entry for each tool of src.
func (reg *registration) prepare(src any) *Error {
	if err := reg.registry.settings().permissions.err(); err != nil {
		return invalid(ErrInvalidTool, "", err)
	}
	for _, f := range findTools(src) {
		var err *Error
		if f.err != nil {
			err = invalid(ErrInvalidTool, "", f.err)
		} else if caught := guard.Catch(func() { err = reg.add(f) }); caught != nil {
			err = invalid(ErrInvalidTool, "", caught)
		}
		if err == nil {
			continue
		}
		if t, ok := f.tool.(*typedTool); ok && t.fn.place != "" {
			err.Message = t.fn.place + ": " + err.Message
		}
		if err := reg.fail(err); err != nil {
			return err
		}
	}
	if err := reg.checkInjections(); err != nil {
		reg.entries = nil // not even SkipInvalid lets them in
		return invalid(ErrInvalidTool, "", err)
	}
	return nil
}

// add makes the entry of one tool, unless the tool is to be left out.
func (reg *registration) add(f found) *Error {
	def := givenDefinition(f.tool)
	givenName := def.Name
	switch {
	case isBlank(def.Name) && f.listed:
		return nil
	case isBlank(def.Name):
		return invalid(ErrInvalidTool, "", checkName(def.Name, scrub.Builtin))
	case !reg.keeps(def):
		return nil
	case f.twin != "":
		return invalid(ErrDuplicate, def.Name, fmt.Errorf("%s has the same name; give each its own argument struct and tag", f.twin))
	}

	tool, def := reg.retype(f.tool, def)
	var ownMiddleware []*Middleware
	if def.extras != nil {
		ownMiddleware = def.extras.middleware
	}
	if err := reg.edit(&def); err != nil {
		return err
	}
	reg.noteInjections(&def)
	aliases := reg.aliasesOf(tool, &def, givenName)
	if !reg.registry.settings().permissions.admit(&def, aliases) {
		reg.registry.noteTurnedAway(candidate{&def, aliases, def.Effect})
		return nil
	}

	e, err := compile(tool, def.clone())
	if err != nil {
		return err
	}
	e.givenName = givenName
	e.aliases = aliases
	// The registration's middleware goes around the tool's own.
	e.middleware = slices.Concat(e.middleware[len(ownMiddleware):], ownMiddleware)
	inherited := scrub.Builtin
	if e.origin != nil {
		inherited = e.origin.entry.rules
	}
	if err := e.sanitize(reg.rules(inherited)); err != nil {
		return err
	}
	if err := e.checkNotLeftToModel(def.extras); err != nil {
		return invalid(ErrInvalidTool, def.Name, err)
	}
	if err := e.checkOnce(reg.registry); err != nil {
		return invalid(ErrInvalidTool, def.Name, err)
	}
	if err := reg.registry.settings().checkRules(e); err != nil {
		return invalid(ErrInvalidTool, def.Name, err)
	}
	reg.entries = append(reg.entries, e)
	return nil
}

// givenDefinition returns a copy of a tool's definition. It passes over the method
// of the library's own tools, which adds what only a wrapper would hide.
func givenDefinition(tool Tool) Definition {
	switch t := tool.(type) {
	case *typedTool:
		return t.def.clone()
	case *registeredTool:
		return t.shown().clone()
	default:
		return t.Definition().clone()
	}
}

// aliasesOf returns the names that a tool had before it got this registration's
// prefix, or that of a registry which it comes from.
func (reg *registration) aliasesOf(tool Tool, def *Definition, givenName string) []names.Alias {
	var aliases []names.Alias
	if def.extras != nil {
		aliases = def.extras.aliases
	}
	switch t := tool.(type) {
	case serverTool:
		return []names.Alias{{Server: t.server, Name: givenName}}
	case *registeredTool:
		aliases = t.entry.aliases
	}
	if reg.prefix == "" {
		return aliases
	}
	return append(slices.Clip(aliases), names.Alias{Name: strings.TrimPrefix(def.Name, reg.prefix)})
}

// keeps reports whether a tool passes every filter.
func (reg *registration) keeps(def Definition) bool {
	for _, keep := range reg.filters {
		if !keep(def) {
			return false
		}
	}
	return true
}

// edit applies the tool options and the prefix to a definition.
func (reg *registration) edit(def *Definition) *Error {
	for _, edit := range reg.edits {
		policy := def.Sanitization
		edit.applyTool(def)
		def.Sanitization = def.Sanitization.AtLeast(policy)
	}
	if !isBlank(def.Name) {
		def.Name = reg.prefix + def.Name
	}
	if reg.registry.settings().reserves(def.Name) {
		return invalid(ErrDuplicate, def.Name, errReserved(def.Name))
	}
	if effectNames[def.Effect] == "" {
		return invalid(ErrInvalidTool, def.Name, fmt.Errorf("it has the unknown %v; use ReadOnly, Mutating or Destructive", def.Effect))
	}
	return nil
}

// commit adds the prepared tools, and reports the skipped ones once the lock is free.
func (r *Registry) commit(reg *registration) (int, error) {
	r.mu.Lock()
	n, err := r.commitLocked(reg)
	r.mu.Unlock()
	if err != nil {
		return 0, err
	}
	reg.reportSkipped()
	return n, nil
}

// commitLocked adds the prepared tools, or none of them. The registry is locked.
func (r *Registry) commitLocked(reg *registration) (int, *Error) {
	added := make(map[string]*entry, len(reg.entries))
	for _, e := range reg.entries {
		name := e.raw.Name
		clash := errTaken
		if reg.overwrite || added[name] == nil && r.entries[name] == nil {
			clash = cmp.Or(e.checkOwnKeys(added), e.checkOwnKeys(r.entries))
		}
		if clash == nil {
			added[name] = e
		} else if err := reg.fail(invalid(ErrDuplicate, name, clash)); err != nil {
			return 0, err
		}
	}
	if len(added) == 0 {
		return 0, nil
	}
	if r.entries == nil {
		r.entries = added
	} else {
		maps.Copy(r.entries, added)
	}
	r.changed()
	return len(added), nil
}

var errTaken = errors.New("the name is taken; rename the tool, or register it with Prefix or Overwrite")

// joiner returns a function that joins own to the rules of other registries,
// once for each of them.
func joiner(own *scrub.Rules) func(*scrub.Rules) *scrub.Rules {
	joined := map[*scrub.Rules]*scrub.Rules{}
	return func(other *scrub.Rules) *scrub.Rules {
		if joined[other] == nil {
			joined[other] = own.Join(other)
		}
		return joined[other]
	}
}
