package toolreg

import "github.com/toolreg/toolreg/internal/guard"

// Subset returns an independent registry of the tools that keep accepts, or of
// all if keep is nil. It compiles nothing, so one can be made per request.
//
// The subset starts from the options of r. Its own add middleware, observers,
// secrets, tokens, permissions and scopes, replace limits, and can only raise the
// floor. A tool is left out if keep panics on it, if an added rule does not fit it, or if
// an added secret or token stands in its name or in what its schema enforces.
func (r *Registry) Subset(keep func(Definition) bool, opts ...Option) *Registry {
	s := r.state()
	sub := &Registry{options: r.settings().with(opts), entries: map[string]*entry{}, subsetOf: r}
	floor := s.floor
	if own := sub.options.floor; own != nil {
		floor = own.AtLeast(floor)
	}
	sub.floor.Store(&floor)

	added := *sub.options // The origin's own rules have been checked against its tools.
	added.permissions = added.permissions[len(r.settings().permissions):]

	rules := joiner(sub.options.rules)
	for _, e := range s.entries {
		if sub.options.reserves(e.raw.Name) || !sub.options.permissions.admit(&e.raw, e.aliases) {
			continue
		}
		if keep != nil && !accepts(keep, *e.shown(s.floor)) {
			continue
		}
		if err := added.checkRules(e); err != nil {
			sub.misfits = append(sub.misfits, invalid(ErrInvalidTool, e.raw.Name, err))
			continue
		}
		if sub.options.rules != r.settings().rules {
			own := *e
			if own.sanitize(rules(e.rules)) != nil {
				continue
			}
			e = &own
		}
		sub.entries[e.raw.Name] = e
	}
	return sub
}

// accepts calls keep, and takes a panic for a no.
func accepts(keep func(Definition) bool, def Definition) bool {
	kept := false
	caught := guard.Catch(func() { kept = keep(def) })
	return caught == nil && kept
}
