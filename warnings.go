package toolreg

import (
	"fmt"
	"maps"
	"slices"
)

// Warnings returns an error for each pattern in the registry's permissions and rules
// that matches no tool, as happens when a name is misspelt. Tools that the permissions
// have kept out count as matches. For a subset, it also reports each tool that is left
// out because a rule does not fit it.
//
// Call it once the tools and servers are registered.
func (r *Registry) Warnings() []error {
	offered := r.offered()
	var warnings []error
	check := func(place string, patterns []toolPattern) {
		for _, p := range patterns {
			if !slices.ContainsFunc(offered, p.matches) {
				warnings = append(warnings, fmt.Errorf("toolreg: %s: %q matches no tool", place, p.text))
			}
		}
	}
	for _, p := range r.settings().permissions {
		if p.err != nil {
			warnings = append(warnings, fmt.Errorf("toolreg: %w", p.err))
		}
		check("allow", p.allow)
		check("ask", p.ask)
		check("deny", p.deny)
		for _, rule := range p.rules {
			check(rule.name, slices.Concat(rule.tools, rule.except, rule.after))
		}
	}
	return append(warnings, r.misfits...)
}

// offered returns the tools that the registry has, those that its permissions have
// turned away, and those that were offered to its origin.
func (r *Registry) offered() []candidate {
	var all []candidate
	for ; r != nil; r = r.subsetOf {
		for _, e := range r.lastState().entries {
			all = append(all, e.candidate())
		}
		r.mu.RLock()
		all = slices.AppendSeq(all, maps.Values(r.turnedAway))
		r.mu.RUnlock()
	}
	return all
}

// noteTurnedAway remembers, for Warnings, a tool that the permissions have not admitted.
func (r *Registry) noteTurnedAway(c candidate) {
	c.def = &Definition{Name: c.def.Name, Tags: c.def.Tags} // No pattern reads more.
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turnedAway == nil {
		r.turnedAway = map[string]candidate{}
	}
	r.turnedAway[c.def.Name] = c
}
