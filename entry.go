package toolreg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/fromtype"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

const maxNameBytes = 256

// An entry is a tool as a registry holds it. It does not change once it is
// registered, so subsets and running calls share it freely.
type entry struct {
	// The floor can change, so both forms of the definition are kept.
	raw, clean Definition
	rules      *scrub.Rules

	input   *validate.Schema
	output  *validate.Schema  // nil if there is nothing to check
	typed   *typedTool        // nil unless the schemas come from Go types
	decoder *fromtype.Decoder // nil unless this registry compiled such a schema
	bind    func(args string) (handler, error)

	// Plain says that decoding the arguments, or making the output, runs none of
	// the program's own code, and so needs no goroutine to contain it.
	plainArgs, plainOutput bool
	plainJSON              bool // and that output is always a Go value written as JSON

	origin      *registeredTool // that runs it, if it was taken from another registry
	lastTimeout time.Duration   // for when neither the tool nor a registry sets one
}

// A handler is one run of a tool, with its arguments decoded.
type handler interface {
	run(context.Context) error
	// output returns what the run gave, beside the error that it returned.
	output(error) (Output, error)
}

func (e *entry) policy(floor Sanitization) Sanitization {
	policy := e.raw.Sanitization
	if e.origin != nil {
		policy = policy.AtLeast(e.origin.entry.policy(e.origin.registry.OutputFloor()))
	}
	return policy.AtLeast(floor)
}

// shown returns the definition that may be shown under a floor.
func (e *entry) shown(floor Sanitization) *Definition {
	if e.policy(floor).level == levelNone {
		return &e.raw
	}
	return &e.clean
}

// sanitize makes both forms of the definition fit to show under rules.
func (e *entry) sanitize(rules *scrub.Rules) (err *Error) {
	e.rules = rules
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

// A registeredTool is an entry as a Tool: it runs under its registry's pipeline.
type registeredTool struct {
	registry *Registry
	entry    *entry
}

func (t *registeredTool) shown() *Definition     { return t.entry.shown(t.registry.OutputFloor()) }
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
