package toolreg

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A route is the way of a call to its handler, and all that the call inherits
// from the registries on that way. There are several registries where one has
// taken the tool from another.
type route struct {
	stops []stop // the outermost registry first

	policy    Sanitization
	args      args.Rules // their filter is the policy's, with every registry's secrets
	maxOutput int
	timeout   time.Duration // of each run of the handler; zero or less for none
}

// A stop is one registry on a route.
type stop struct {
	*settings
	tool *entry // nil for an unknown name

	// These leave out what an earlier stop runs, as when a subset is registered in its origin.
	middleware []*Middleware
	observers  []*Observer

	// These are what is safe to assume, since an earlier stop may have raised the effect.
	effect     Effect
	idempotent bool
}

// plan works out the route to a tool of r, or to none if tool is nil.
func (rt *route) plan(r *Registry, tool *entry, floor Sanitization) {
	s := r.settings()
	rt.stops = append(rt.stops, stop{s, tool, s.middleware, s.observers, ReadOnly, false})
	rt.policy, rt.maxOutput, rt.timeout = Sanitization{}.AtLeast(floor), s.maxOutputBytes, s.timeout
	rt.args = args.Rules{MaxBytes: s.maxArgsBytes, Exact: s.exactArgs, Filter: rt.policy.filter(s.rules)}
	if tool == nil {
		return
	}
	rt.stops[0].effect, rt.stops[0].idempotent = tool.raw.Effect, tool.raw.Idempotent
	rt.policy = tool.policy(floor)
	rt.args.Filter = rt.policy.filter(tool.rules)

	for origin := range tool.origins {
		s, def, last := origin.registry.settings(), &origin.entry.raw, rt.last()
		next := stop{s, origin.entry, s.middleware, s.observers, max(last.effect, def.Effect), last.idempotent && def.Idempotent}
		for _, earlier := range rt.stops {
			next.middleware, next.observers = without(next.middleware, earlier.middleware), without(next.observers, earlier.observers)
		}
		rt.stops = append(rt.stops, next)
		rt.args.MaxBytes, rt.args.Exact = tighter(rt.args.MaxBytes, s.maxArgsBytes), rt.args.Exact || s.exactArgs
		rt.maxOutput = tighter(rt.maxOutput, s.maxOutputBytes)
		rt.timeout = cmp.Or(tighter(rt.timeout, s.timeout), rt.timeout, s.timeout)
	}
	rt.timeout = cmp.Or(tool.raw.Timeout, rt.timeout, rt.last().tool.fallbackTimeout)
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
		next.call.Args = v.tool.decoder.Filled(next.call.Args) // an edit may have changed the defaults
	}
	ctx, finish := next.observe(next.carry(ctx))
	out, failure := next.serve(ctx)
	if finish != nil {
		finish(next.release(ctx, out, failure).Result)
	}
	if failure != nil {
		return out, failure
	}
	return v.tool.checkOutput(out, v.args.Filter)
}

// A registeredTool is an entry as a Tool: it runs under its registry's pipeline.
// A registry that is given one joins the two routes, and never uses its Call.
type registeredTool struct {
	registry *Registry
	entry    *entry
}

func (t *registeredTool) shown() *Definition { return t.entry.shown(t.registry.OutputFloor()) }

// Definition tells of a quarantine that comes from the floor too, since a wrapper
// hides the registry that has it.
func (t *registeredTool) Definition() Definition {
	def := t.shown().clone()
	if policy := t.entry.policy(t.registry.OutputFloor()); policy.wraps() {
		def.Sanitization = policy
	}
	return def
}

func (t *registeredTool) Call(ctx context.Context, args json.RawMessage) (Output, error) {
	serving, _ := CallFrom(ctx)
	d := t.registry.newDispatch(Call{ID: serving.ID, Name: t.entry.raw.Name, Args: string(args)}, t.entry, t.registry.OutputFloor())
	res := d.run(ctx)
	res.mark.given = res.Content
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

// adopt takes the cap, the envelope and the error's text off an output that has
// come from another registry, and keeps that registry's rules for the way out.
func (d *dispatch) adopt(out *Output, failed bool) {
	if out.mark == nil {
		return
	}
	m := *out.mark
	if parts.Equal(out.Content, m.given) {
		if failed && m.joined {
			m.whole, m.joined = m.whole[:len(m.whole)-1], false
		}
		out.Content, m.given = slices.Clone(m.whole), m.whole
	} else {
		m = mark{policy: m.policy, notes: m.notes, quiet: m.quiet}
	}
	if earlier := d.adopted.Load(); earlier != nil {
		m.policy = m.policy.AtLeast(*earlier)
	}
	out.mark = &m
	d.adopted.Store(&m.policy) // middleware may rebuild the output, and so drop its mark
}
