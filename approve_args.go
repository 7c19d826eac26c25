package toolreg

import "github.com/toolreg/toolreg/internal/args"

// A person who approves {"path": "data"} has not approved "recursive": true. This
// file completes the arguments that a person is shown.

// forPerson returns valid arguments as a person must see them: with every default
// that will apply, and with no character hidden.
func (e *entry) forPerson(text string) string { return args.Legible(e.withAllDefaults(text)) }

// withAllDefaults is withDefaults, and else adds those that the schema states. The
// library does not fill those in, since the tool or its server applies them.
func (e *entry) withAllDefaults(text string) string {
	filled := e.withDefaults(text)
	if filled != text {
		return filled
	}
	return e.input.WithDefaults(text)
}

// argsToShow returns the arguments for the callback of Approve. req may be nil.
func argsToShow(req *request, text string) string {
	if req == nil || req.route.tool() == nil {
		return args.Legible(text)
	}
	tool := req.stop().tool
	// Only the outer registry's schema describes arguments that lack what it injects.
	if outer := req.route.tool(); len(outer.injected) > len(tool.injected) {
		tool = outer
	}
	return tool.forPerson(text)
}

// pendingArgs returns the arguments of a Pending, which are those that will run. So
// a schema's own defaults are added only where a person is asked about them.
func (e *entry) pendingArgs(text, waits string) string {
	if waits == forApproval {
		return e.forPerson(text)
	}
	return args.Legible(e.withDefaults(text))
}

// defaultsToApprove returns arguments with the defaults that an approval of p must
// have covered. A call that was only held was not shown with all of them.
func (e *entry) defaultsToApprove(text string, p *Pending) string {
	if p.state.Waits == forTurn {
		return e.withAllDefaults(text)
	}
	return e.withDefaults(text)
}
