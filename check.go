package toolreg

import (
	"context"
	"errors"
	"strings"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/schema/fromtype"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// check is the stage that parses, repairs, validates and decodes the arguments,
// for the tool as one registry has it.
func check(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		if req.checked {
			return next(ctx, req)
		}
		checked, failure := req.checkArgs(ctx)
		if failure != nil {
			return Output{}, failure
		}
		if checked.notes != nil {
			req.history.note(checked.notes...)
		}
		if req.stopIndex == 0 {
			req.history.acceptArgs(checked.args)
		}

		inner := *req
		inner.call.Args = checked.args
		inner.checked = true
		inner.decoded = checked.decoded
		return next(ctx, &inner)
	}
}

// checkedArgs are arguments that their tool accepts.
type checkedArgs struct {
	args    string
	notes   []string // of the repairs
	decoded handler  // nil if they cannot be decoded without the injected values
}

// maxInlineBytes keeps the fast path well under a millisecond, so that it need
// not be left behind when the context ends.
const maxInlineBytes = 16 << 10

// checkArgs checks the arguments for the registry that the call has reached.
func (req *request) checkArgs(ctx context.Context) (checkedArgs, *Error) {
	tool := req.stop().tool
	if len(req.call.Args) <= maxInlineBytes {
		if checked, ok := tool.checkByFastPath(req.call, &req.route.args); ok {
			return checked, nil
		}
	}
	return contained(ctx, req.route, func() (checkedArgs, *Error) { return tool.check(req.call, req.argsRules()) })
}

// checkByFastPath accepts the usual call: one whose arguments are valid as they
// are, and are decoded by none of the program's own methods. It never refuses.
// If it reports false, check has to decide.
func (e *entry) checkByFastPath(call Call, rules *args.Rules) (checkedArgs, bool) {
	if call.CutOff || e.injected != nil || e.typed != nil && !e.typed.input.Plain() {
		return checkedArgs{}, false
	}
	if e.onePass != nil && strings.HasPrefix(call.Args, "{") {
		if rules.MaxBytes > 0 && len(call.Args) > rules.MaxBytes {
			return checkedArgs{}, false
		}
		decoded, into := e.typed.newHandler()
		ok := e.onePass.DecodeIfValid(e.input.Plan(), call.Args, into)
		return checkedArgs{args: call.Args, decoded: decoded}, ok
	}
	text, ok := rules.Accepts(e.input, call.Args)
	if !ok {
		return checkedArgs{}, false
	}
	decoded, err := e.decode(text)
	return checkedArgs{args: text, decoded: decoded}, err == nil
}

// check repairs, validates and decodes the arguments of a call.
func (e *entry) check(call Call, rules args.Rules) (checkedArgs, *Error) {
	if call.CutOff {
		return checkedArgs{}, &Error{Kind: ErrInvalidArgs, Tool: call.Name,
			Message: "the call was cut off before its arguments were complete, and was not run; send it again, shorter if you can"}
	}
	if len(call.Args) > maxInlineBytes && e.onePass != nil {
		if checked, ok := e.checkByFastPath(call, &rules); ok {
			return checked, nil
		}
	}

	rules.Reserved = e.injected
	text, notes, refusal := rules.Check(e.input, call.Args)
	if refusal == nil {
		refusal = e.refuseInjected(text, &rules)
	}
	if refusal != nil {
		return checkedArgs{}, invalidArgs(call.Name, refusal)
	}

	decoded, err := e.decode(text)
	if err == nil {
		return checkedArgs{args: text, notes: notes, decoded: decoded}, nil
	}
	unfit, _ := errors.AsType[*fromtype.DecodeError](err)
	if e.injected != nil && len(unfit.Path) == 0 {
		// A type that decodes itself may be missing what is injected.
		return checkedArgs{args: text, notes: notes}, nil
	}
	return checkedArgs{}, invalidArgs(call.Name, undecodable(unfit, &rules))
}

// undecodable returns the refusal of valid arguments that their Go type cannot hold.
func undecodable(first *fromtype.DecodeError, rules *args.Rules) *args.Refusal {
	var faults []validate.Fault
	for unfit := first; unfit != nil; unfit = unfit.Next {
		faults = append(faults, validate.Said(unfit.Path, unfit.Message))
	}
	refusal := rules.Refuse(faults...)
	refusal.Cause = first.Err
	return refusal
}
