package toolreg

import (
	"context"
	"encoding/json"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

func (e *entry) policy(floor Sanitization) Sanitization {
	policy := e.raw.Sanitization
	if e.origin != nil {
		policy = policy.AtLeast(e.origin.entry.policy(e.origin.registry.OutputFloor()))
	}
	return policy.AtLeast(floor)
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

// A registeredTool is an entry as a Tool: it runs under its registry's pipeline.
type registeredTool struct {
	registry *Registry
	entry    *entry
}

func (t *registeredTool) shown() *Definition { return t.entry.shown(t.registry.OutputFloor()) }

func (t *registeredTool) Definition() Definition { return t.shown().clone() }

func (t *registeredTool) Call(ctx context.Context, args json.RawMessage) (Output, error) {
	return t.call(ctx, Call{Args: string(args)}, nil)
}

// call runs the tool, for outer if that is the dispatch of a registry that took it.
func (t *registeredTool) call(ctx context.Context, call Call, outer *dispatch) (Output, error) {
	call.Name = t.entry.raw.Name
	d := t.registry.newDispatch(call, t.entry, t.registry.OutputFloor())
	if outer != nil {
		d.outer, d.turn = outer, outer.turn
	}
	r := d.run(ctx)
	return r.marked(), r.Err
}
