package toolreg

import (
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A ruleSet is what the rules of one registry have to do with the calls of a route.
type ruleSet struct {
	rules []*rule  // that cover the tool
	marks []string // of the patterns of After that the tool matches
	shelf shelf
	stop  stop // whose name and definition When is given

	// defaults is an object of the tool's top-level defaults. It is nil unless those are
	// the same for every call, and the rules read nothing deeper.
	defaults *jsontree.Node

	// borrowed says that the rules are those of a tool inside a wrapper. The wrapper
	// asks for their approvals, and the tool's own call does the counting.
	borrowed bool
}

// addRules adds the rules of the route's last stop.
func (rt *route) addRules() {
	last := rt.last()
	if last.tool.builtIn { // Permissions are about registered tools.
		return
	}
	own := last.tool.candidate()
	raised := own
	raised.effect = last.effect

	set := ruleSet{shelf: shelf{last.settings.journal, rt.scopes}, stop: *last}
	for _, p := range last.settings.permissions {
		for _, r := range p.rules {
			// A subset that is registered in its origin has the origin's rules again.
			if (r.covers(own) || raised.effect != own.effect && r.covers(raised)) && !rt.hasRule(r) {
				set.rules = append(set.rules, r)
			}
			for i, pattern := range r.after {
				if pattern.matches(own) || pattern.matches(raised) {
					set.marks = append(set.marks, r.afterMarks[i])
				}
			}
		}
	}
	if last.tool.decoder != nil && set.rules != nil && !slices.ContainsFunc(set.rules, func(r *rule) bool { return r.deep }) {
		set.defaults, _ = jsontree.Parse(last.tool.decoder.Filled("{}")) // It is JSON.
	}
	if set.rules != nil || set.marks != nil {
		rt.ruleSets = append(rt.ruleSets, set)
	}
	if inner := last.tool.fromGet; inner != nil {
		rt.borrowRules(inner)
	}
}

// borrowRules adds the rules that may ask about the tool inside a wrapper. A call that
// paused in there could not be resumed.
func (rt *route) borrowRules(inner *route) {
	for _, set := range inner.ruleSets {
		asking := slices.DeleteFunc(slices.Clone(set.rules), func(r *rule) bool { return r.refuses })
		if len(asking) > 0 {
			rt.ruleSets = append(rt.ruleSets, ruleSet{rules: asking, shelf: set.shelf, stop: set.stop, borrowed: true})
		}
	}
}

func (rt *route) hasRule(r *rule) bool {
	return rt.anyRule(func(other *rule) bool { return other == r })
}

// anyRule reports whether a rule that covers the route's tool passes a test.
func (rt *route) anyRule(test func(*rule) bool) bool {
	return slices.ContainsFunc(rt.ruleSets, func(set ruleSet) bool { return slices.ContainsFunc(set.rules, test) })
}

// hasRules reports whether any rule covers the route's tool.
func (rt *route) hasRules() bool { return rt.anyRule(func(*rule) bool { return true }) }

// mayAsk reports whether a call on the route may need an approval.
func (rt *route) mayAsk() bool {
	return rt.needsApproval || rt.anyRule(func(r *rule) bool { return !r.refuses })
}

// counts reports whether a call on the route may add to a conversation's memory.
func (rt *route) counts() bool {
	hasMarks := slices.ContainsFunc(rt.ruleSets, func(set ruleSet) bool { return set.marks != nil })
	return hasMarks || rt.anyRule((*rule).counts)
}
