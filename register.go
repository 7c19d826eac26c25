package toolreg

import (
	"errors"
	"fmt"
	"maps"
	"reflect"

	"encoding/json"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/provider"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/document"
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
			_ = guard.Catch(func() { reg.report(err) }) // the tools are in; there is no one else to tell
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
		if t, ok := f.tool.(*typedTool); ok && t.place != "" {
			err.Message = t.place + ": " + err.Message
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

func (reg *registration) add(f found) *Error {
	var def Definition
	switch t := f.tool.(type) { // their own method adds what only a wrapper would hide
	case *typedTool:
		def = t.def.clone()
	case *registeredTool:
		def = t.shown().clone()
	default:
		def = t.Definition().clone()
	}
	if isBlank(def.Name) {
		if f.listed {
			return nil
		}
		return invalid(ErrInvalidTool, "", checkName(def.Name, scrub.Builtin))
	}
	for _, keep := range reg.filters {
		if !keep(def) {
			return nil
		}
	}
	if f.twin != "" {
		return invalid(ErrDuplicate, def.Name, fmt.Errorf("%s has the same name; give each its own argument struct and tag", f.twin))
	}
	f.tool, def = reg.retype(f.tool, def)
	var inner []*Middleware
	if def.extras != nil {
		inner = def.extras.middleware
	}
	for _, edit := range reg.edits {
		policy := def.Sanitization
		edit.applyTool(&def)
		def.Sanitization = def.Sanitization.AtLeast(policy)
	}
	if !isBlank(def.Name) {
		def.Name = reg.prefix + def.Name
	}
	if reg.registry.settings().reserves(def.Name) {
		return invalid(ErrDuplicate, def.Name, errReserved)
	}
	if effectNames[def.Effect] == "" {
		return invalid(ErrInvalidTool, def.Name, fmt.Errorf("it has the unknown %v; use ReadOnly, Mutating or Destructive", def.Effect))
	}
	if reg.noteInjections(&def); !reg.registry.settings().permissions.admit(&def) {
		return nil
	}

	e, err := compile(f.tool, def.clone())
	if err != nil {
		return err
	}
	e.middleware = slices.Concat(e.middleware[len(inner):], inner) // the registration's go around the tool's own
	inherited := scrub.Builtin
	if e.origin != nil {
		inherited = e.origin.entry.rules
	}
	if err := e.sanitize(reg.rules(inherited)); err != nil {
		return err
	}
	if e.once != nil {
		if err := e.checkOnce(reg.registry); err != nil {
			return invalid(ErrInvalidTool, def.Name, err)
		}
	}
	reg.entries = append(reg.entries, e)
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

func (r *Registry) commitLocked(reg *registration) (int, *Error) {
	added := make(map[string]*entry, len(reg.entries))
	for _, e := range reg.entries {
		name := e.raw.Name
		if reg.overwrite || added[name] == nil && r.entries[name] == nil {
			added[name] = e
		} else if err := reg.fail(invalid(ErrDuplicate, name, errTaken)); err != nil {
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

const maxNameBytes = 256

// sanitize makes both forms of the definition fit to show under rules.
func (e *entry) sanitize(rules *scrub.Rules) (err *Error) {
	defer e.keepMemo(e.clean)
	e.rules, e.exports = rules, new(provider.Exports)
	if err := checkName(e.raw.Name, rules); err != nil {
		return invalid(ErrInvalidTool, scrub.Clip(scrub.Filter{Rules: rules}.Clean(e.raw.Name), maxNameBytes), err)
	}
	if e.clean, err = scrubbed(e.raw, scrub.Filter{Rules: rules}); err != nil || rules == scrub.Builtin {
		return err
	}
	e.raw, err = scrubbed(e.raw, scrub.Filter{Rules: rules, Raw: true})
	return err
}

func scrubbed(def Definition, f scrub.Filter) (Definition, *Error) {
	def.Description, def.Tags = f.Clean(def.Description), slices.Clip(def.Tags)
	for _, schema := range []*json.RawMessage{&def.InputSchema, &def.OutputSchema} {
		clean, err := document.Scrub(*schema, f)
		if err != nil {
			return def, &Error{Kind: ErrInvalidSchema, Tool: def.Name, Message: "its schema: " + f.Clean(err.Error())}
		}
		*schema = slices.Clip(clean)
	}
	return def, nil
}

func isBlank(name string) bool { return strings.TrimSpace(name) == "" }

func checkName(name string, rules *scrub.Rules) error {
	switch {
	case isBlank(name):
		return errors.New("it has no name; give it one")
	case len(name) > maxNameBytes:
		return fmt.Errorf("its name has %d bytes; shorten it to %d", len(name), maxNameBytes)
	case strings.ContainsAny(name, "\n\r\u2028\u2029"):
		return errors.New("its name holds a line end; keep it to one line")
	case scrub.Filter{Rules: rules}.Clean(name) != name:
		return errors.New("its name holds a control token, a hidden character or a secret; take that out")
	default:
		return nil
	}
}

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
