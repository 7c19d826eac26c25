package toolreg

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A route is the way of a call to its handler, and all that the call inherits
// from the registries on that way. There are several registries where one has
// taken the tool from another. Calls share a route, so it does not change.
type route struct {
	stops []stop // the outermost registry first

	policy    Sanitization
	args      args.Rules // their filter is the policy's, with every registry's secrets
	maxOutput int
	maxData   int
	timeout   time.Duration // of each run of the handler; zero or less for none
	asks      bool          // the permissions of a stop want the call approved

	journal     Journal // the innermost, if any
	journalStop int
	scopes      []*scopeFunc

	// A route to no tool is one call's own, and has one of these.
	known  []string  // the names to suggest
	within *snapshot // whose names are suggested, under WithSearch
}

// A stop is one registry on a route.
type stop struct {
	*settings
	tool       *entry      // nil for an unknown name
	definition *Definition // the tool's, as it is shown under the route's policy

	// These leave out what an earlier stop runs, as when a subset is registered in its origin.
	middleware []*Middleware
	observers  []*Observer

	// These are what is safe to assume, since an earlier stop may have raised the effect.
	effect     Effect
	idempotent bool
}

func (s *stop) hasCallbacks() bool { return len(s.middleware)+len(s.observers) > 0 }

// route returns the route to a tool of r, or to none if tool is nil. It is kept
// with the tool until a floor changes, or another registry asks.
func (r *Registry) route(tool *entry, floor Sanitization) *route {
	s := r.settings()
	if tool == nil {
		rt := &route{stops: []stop{{settings: s, observers: s.observers, effect: ReadOnly}}, policy: Sanitization{}.AtLeast(floor)}
		rt.args = args.Rules{MaxBytes: s.maxArgsBytes, Exact: s.exactArgs, Filter: rt.policy.filter(s.rules)}
		rt.maxOutput, rt.maxData = s.maxOutputBytes, s.maxDataBytes
		return rt
	}
	policy := tool.policy(floor)
	if rt := tool.lastRoute.Load(); rt != nil && rt.stops[0].settings == s && rt.stops[0].tool == tool && rt.policy == policy {
		return rt
	}
	rt := &route{policy: policy, args: args.Rules{Filter: policy.filter(tool.rules), Reserved: tool.hidden}}
	rt.add(s, tool)
	for origin := range tool.origins {
		rt.add(origin.registry.settings(), origin.entry)
	}
	rt.timeout = cmp.Or(tool.raw.Timeout, rt.timeout, rt.last().tool.fallbackTimeout)
	rt.asks = rt.asks && tool.within == nil // permissions are about registered tools, which search_tools is not
	tool.lastRoute.Store(rt)
	return rt
}

// ownRoute gives the call a copy of its route, and returns that to be changed.
func (d *dispatch) ownRoute() *route {
	d.route = new(*d.route)
	return d.route
}

// add extends the route by a registry, whose rules can only tighten it.
func (rt *route) add(s *settings, tool *entry) {
	next, scopes := stop{s, tool, tool.shown(rt.policy), s.middleware, s.observers, tool.raw.Effect, tool.raw.Idempotent}, s.scopes
	if tool.middleware != nil {
		next.middleware = slices.Concat(s.middleware, tool.middleware)
	}
	for _, earlier := range rt.stops {
		next.middleware, next.observers = without(next.middleware, earlier.middleware), without(next.observers, earlier.observers)
		next.effect, next.idempotent = max(next.effect, earlier.effect), next.idempotent && earlier.idempotent
		scopes = slices.Concat(rt.scopes, without(s.scopes, rt.scopes))
	}
	if rt.scopes = scopes; s.journal != nil {
		rt.journal, rt.journalStop = s.journal, len(rt.stops)
	}
	rt.stops = append(rt.stops, next)
	rt.asks = rt.asks || tool.asksWithin != nil || s.permissions.ask(&tool.raw, next.effect)
	rt.args.MaxBytes, rt.args.Exact = tighter(rt.args.MaxBytes, s.maxArgsBytes), rt.args.Exact || s.exactArgs
	rt.maxOutput, rt.maxData = tighter(rt.maxOutput, s.maxOutputBytes), tighter(rt.maxData, s.maxDataBytes)
	rt.timeout = cmp.Or(tighter(rt.timeout, s.timeout), rt.timeout, s.timeout)
}

// filled returns valid arguments with the defaults that their handler will get.
func (e *entry) filled(args string) string {
	decoder := e.decoder
	for origin := range e.origins {
		decoder = cmp.Or(decoder, origin.entry.decoder)
	}
	if decoder == nil || !decoder.HasDefaults() {
		return args
	}
	// The defaults of an absent struct may lack a field that it requires when it is there.
	filled := decoder.Filled(args)
	if faults, err := e.input.Value(filled); faults != nil || err != nil {
		return args
	}
	return filled
}

func without[T comparable](list, others []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(v T) bool { return slices.Contains(others, v) })
}

// last returns the stop whose tool has the handler.
func (rt *route) last() *stop { return &rt.stops[len(rt.stops)-1] }

// origins yields each registry that the tool has been taken from, the nearest first.
func (e *entry) origins(yield func(*registeredTool) bool) {
	for e.origin != nil && yield(e.origin) {
		e = e.origin.entry
	}
}

// policy returns the tool's own policy, raised to floor and to the floors that
// its origins have now.
func (e *entry) policy(floor Sanitization) Sanitization {
	policy := e.raw.Sanitization
	if e.origin != nil {
		policy = policy.AtLeast(e.origin.entry.policy(e.origin.registry.OutputFloor()))
	}
	return policy.AtLeast(floor)
}

// forward takes a call on to the next registry of its route.
func (v *visit) forward(ctx context.Context) (Output, error) {
	next := &visit{dispatch: v.dispatch, stop: &v.stops[v.index+1], index: v.index + 1, call: v.current()}
	next.call.Name = next.tool.raw.Name
	if v.tool.decoder != nil {
		next.call.Args = v.tool.filled(next.call.Args) // an edit may have changed the defaults
	}
	if len(v.first.tool.hidden) > len(next.tool.hidden) {
		next.checked.Store(&checkedArgs{args: next.call.Args}) // it is checked once the injected values are in it
	}
	var out Output
	var failure *Error
	if ctx = next.carry(ctx); next.hasCallbacks() {
		p := next.pass(ctx)
		out, failure = p.out, p.failure
	} else {
		out, failure = next.serve(ctx)
	}
	if failure == nil {
		out, failure = v.tool.checkOutput(out, v.args.Filter)
	} else {
		failure.Tool = next.call.Name
	}
	return out, failure.orNil()
}

// A registeredTool is an entry as a Tool: it runs under its registry's pipeline.
// A registry that is given one joins the two routes, and never uses its Call.
type registeredTool struct {
	registry *Registry
	entry    *entry
}

func (t *registeredTool) shown() *Definition { return t.entry.shown(t.registry.OutputFloor()) }

// Definition tells of a quarantine that comes from the floor, and of permissions
// that ask, since a wrapper hides the registry that has them.
func (t *registeredTool) Definition() Definition {
	def := t.shown().clone()
	if policy := t.entry.policy(t.registry.OutputFloor()); policy.wraps() {
		def.Sanitization = policy
	}
	if t.registry.route(t.entry, t.registry.OutputFloor()).asks {
		def.extras = &extras{asksWithin: t.entry}
	}
	return def
}

func (t *registeredTool) Call(ctx context.Context, args json.RawMessage) (Output, error) {
	serving, _ := CallFrom(ctx)
	d := t.registry.newDispatch(Call{ID: serving.ID, Name: t.entry.raw.Name, Args: string(args)}, t.entry, t.registry.OutputFloor())
	if v := visitFrom(ctx); v != nil { // which may be that of a wrapper
		d.ownRoute().scopes = slices.Concat(v.route.scopes, d.scopes)
		d.approved.Store(v.tool != nil && v.tool.asksWithin == t.entry && v.approved.Load() &&
			journal.CanonicalText(string(args)) == journal.CanonicalText(v.current().Args))
	}
	var res outgoing
	d.run(ctx, &res)
	if res.mark.given = res.Content; res.Pending != nil {
		e := asError(res.Err)
		e.Err = &PausedError{[]Result{res.Result}}
		res.Err = e
	}
	return Output{Content: slices.Clone(res.Content), Structured: res.Structured, Meta: res.Meta, mark: &res.mark}, res.Err
}

// quoting returns f with the secrets of the calls that v is within. What an error
// quotes is shortened, and half of a secret could no longer be redacted by them.
func quoting(f scrub.Filter, v *visit) scrub.Filter {
	for ; v != nil; v = v.caller {
		f.Rules = f.Join(v.args.Filter.Rules)
	}
	return f
}

// A mark rides on the Output of a registry's tool, through whatever wraps that
// tool. A second registry starts from it, so that the model gets one cap, one
// envelope and one error. Text alone is never trusted to say that it is wrapped.
type mark struct {
	given  []Part // the Content that was handed out; if that has been changed, it is new text
	whole  []Part // the Content before its cap and its envelope
	joined bool   // whole ends with the text of an error

	policy Sanitization
	limit  int
	ref    string // of the spill
	notes  []string

	// quiet says that Structured is for programs alone, even where there is no text.
	quiet bool
}

// unpack takes the cap, the envelope and the error's text off an output that has
// come from another registry. Its mark then keeps that registry's rules.
func (o *Output) unpack(failed bool) {
	m := *o.mark
	if parts.Equal(o.Content, m.given) {
		if failed && m.joined {
			m.whole, m.joined = m.whole[:len(m.whole)-1], false
		}
		o.Content, m.given = slices.Clone(m.whole), m.whole
	} else {
		m = mark{policy: m.policy, notes: m.notes, quiet: m.quiet}
	}
	o.mark = &m
}

// adopt unpacks an output that has a mark, and holds the call to its policy even
// if middleware rebuilds the output.
func (d *dispatch) adopt(out *Output, failed bool) {
	if out.mark != nil {
		out.unpack(failed)
		d.adopted.Store(new(out.mark.policy.AtLeast(*cmp.Or(d.adopted.Load(), &out.mark.policy))))
	}
}
