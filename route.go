package toolreg

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A route is the way of a call to its handler, and all that the call inherits
// from the registries on that way. There are several registries where one has
// taken the tool from another. Calls share a route, so it does not change.
type route struct {
	stops     []stop // the outermost registry first
	pipelines [arrivals]lazy[stage]

	policy        Sanitization
	args          args.Rules // their filter is the policy's, with every registry's secrets
	maxOutput     int
	maxData       int
	maxBatch      int
	timeout       time.Duration // of each run of the handler; zero or less for none
	needsApproval bool          // of each call, by the permissions of a stop
	ruleSets      []ruleSet
	repeats       repeatLimit

	journal     Journal // the innermost, if any
	journalStop int     // the index of the stop that has it
	scopes      scopeSources
}

// A stop is one registry on a route.
type stop struct {
	settings   *settings
	tool       *entry      // nil for an unknown name
	definition *Definition // the tool's, as it is shown under the route's policy

	// These are nil if there are none. They leave out what an earlier stop runs, as
	// when a subset is registered in its origin.
	middleware []*Middleware
	observers  []*Observer

	// These are what is safe to assume, since an earlier stop may have raised the effect.
	effect     Effect
	idempotent bool
}

// shownDefinition returns the definition that callbacks are given, which is zero for an unknown name.
func (s *stop) shownDefinition() Definition {
	if s.tool == nil {
		return Definition{}
	}
	def := *s.definition
	def.Effect = s.effect
	def.Idempotent = s.idempotent
	return def
}

// route returns the route to a tool of r, or to none if tool is nil. The tool
// keeps its route until a floor changes, or another registry asks.
func (r *Registry) route(tool *entry, floor Sanitization) *route {
	s := r.settings()
	if tool == nil {
		return routeToNoTool(s, floor)
	}
	policy := tool.policy(floor)
	rt := tool.lastRoute.Load()
	if rt == nil || rt.stops[0].settings != s || rt.tool() != tool || rt.policy != policy {
		rt = newRoute(s, tool, policy)
		tool.lastRoute.Store(rt)
	}
	return rt
}

func newRoute(s *settings, tool *entry, policy Sanitization) *route {
	rt := &route{policy: policy, args: args.Rules{Filter: policy.filter(tool.rules), Reserved: tool.injected}}
	rt.addStop(s, tool)
	for origin := range tool.origins {
		rt.addStop(origin.registry.settings(), origin.entry)
	}
	rt.timeout = cmp.Or(tool.raw.Timeout, rt.timeout, rt.last().tool.fallbackTimeout)
	if tool.builtIn { // Permissions are about registered tools.
		rt.needsApproval = false
	}
	return rt
}

// routeToNoTool returns the route of a call that will be refused for its name.
func routeToNoTool(s *settings, floor Sanitization) *route {
	policy := Sanitization{}.AtLeast(floor)
	rt := &route{
		stops:     []stop{{settings: s, observers: s.observers, effect: ReadOnly}},
		policy:    policy,
		args:      args.Rules{MaxBytes: s.maxArgsBytes, Exact: s.exactArgs, Filter: policy.filter(s.rules)},
		maxOutput: s.maxOutputBytes,
		maxData:   s.maxDataBytes,
		maxBatch:  s.maxBatchBytes,
		timeout:   s.timeout,
		journal:   s.journal,
		scopes:    scopeSources(nil).with(s.scopes),
	}
	rt.limitRepeatsBy(s)
	return rt
}

// addStop extends the route by a registry, whose rules can only tighten it.
func (rt *route) addStop(s *settings, tool *entry) {
	next := stop{
		settings:   s,
		tool:       tool,
		definition: tool.shown(rt.policy),
		middleware: slices.Concat(s.middleware, tool.middleware),
		observers:  s.observers,
		effect:     tool.raw.Effect,
		idempotent: tool.raw.Idempotent,
	}
	for _, earlier := range rt.stops {
		next.middleware = without(next.middleware, earlier.middleware)
		next.observers = without(next.observers, earlier.observers)
		next.effect = max(next.effect, earlier.effect)
		next.idempotent = next.idempotent && earlier.idempotent
	}
	if s.journal != nil {
		rt.journal = s.journal
		rt.journalStop = len(rt.stops)
	}
	rt.stops = append(rt.stops, next)
	rt.scopes = rt.scopes.with(s.scopes)

	rt.addRules()
	rt.limitRepeatsBy(s)
	if tool.fromGet != nil && tool.fromGet.needsApproval || s.permissions.ask(tool, next.effect) {
		rt.needsApproval = true
	}
	rt.args.MaxBytes = tighter(rt.args.MaxBytes, s.maxArgsBytes)
	rt.args.Exact = rt.args.Exact || s.exactArgs
	rt.maxOutput = tighter(rt.maxOutput, s.maxOutputBytes)
	rt.maxData = tighter(rt.maxData, s.maxDataBytes)
	rt.maxBatch = tighter(rt.maxBatch, s.maxBatchBytes)
	rt.timeout = cmp.Or(tighter(rt.timeout, s.timeout), rt.timeout, s.timeout)
}

// tool returns the tool as the first registry has it, or nil for an unknown name.
func (rt *route) tool() *entry { return rt.stops[0].tool }

// last returns the stop whose tool has the handler.
func (rt *route) last() *stop { return &rt.stops[len(rt.stops)-1] }

// writes reports whether the handler may change anything.
func (rt *route) writes() bool { return rt.last().effect != ReadOnly }

// injects reports whether the host adds values to the arguments.
func (rt *route) injects() bool { return rt.tool() != nil && rt.tool().injected != nil }

// withTimeout returns ctx under the route's timeout, if it has one.
func (rt *route) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if rt.timeout <= 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, rt.timeout, timedOut(rt.timeout))
}

// redact takes the route's secrets out of text that is for the host.
func (rt *route) redact(text string) string {
	return scrub.Filter{Rules: rt.args.Filter.Rules, Raw: true}.Clean(text)
}

// without returns a new list of what is in list and not in others, or nil if that is nothing.
func without[T comparable](list, others []T) []T {
	var rest []T
	for _, v := range list {
		if !slices.Contains(others, v) {
			rest = append(rest, v)
		}
	}
	return rest
}
