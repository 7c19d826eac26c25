package toolreg

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/fromtype"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// compile mends and compiles the schemas in def, which is the tool's definition
// after any options, and joins them to the tool's handler.
func compile(tool Tool, def Definition) (*entry, *Error) {
	if def.unusable != nil {
		return nil, invalid(def.unusable.Kind, def.Name, def.unusable.Err)
	}
	e := &entry{tool: tool, raw: def, plainArgs: true, plainOutput: true, stack: guard.CodecStack, lastRoute: new(atomic.Pointer[route])}
	e.raw.extras = nil
	var inherited Definition // the schemas that need no compiling
	switch t := tool.(type) {
	case *typedTool:
		if e.typed = t; !t.output.Limited {
			inherited.OutputSchema = t.output.Schema
		}
		e.plainArgs, e.plainOutput = t.input.Plain(), t.output.Plain
		if e.plainJSON = t.output.Plain && t.output.Schema != nil; t.output.Plain {
			e.stack = t.stack
		}
	case *registeredTool:
		e.origin, inherited = t, *t.shown()
		e.input, e.typed, e.bind, e.plainArgs = t.entry.input, t.entry.typed, t.entry.bind, t.entry.plainArgs
		e.onePass = t.entry.onePass
	default:
		if raw, ok := tool.(*rawTool); ok && raw.fn == nil {
			return nil, invalid(ErrInvalidTool, def.Name, errNilHandler)
		}
		e.bind = func(args string) (handler, error) {
			return &toolHandler{tool: tool, args: json.RawMessage(args)}, nil
		}
	}

	if e.input == nil || !bytes.Equal(def.InputSchema, inherited.InputSchema) {
		if err := e.compileInput(); err != nil {
			return nil, invalid(ErrInvalidSchema, def.Name, fmt.Errorf("its input schema: %w", err))
		}
	}
	if len(def.OutputSchema) > 0 && !bytes.Equal(def.OutputSchema, inherited.OutputSchema) {
		if err := e.compileOutput(); err != nil {
			return nil, invalid(ErrInvalidSchema, def.Name, fmt.Errorf("its output schema: %w", err))
		}
	}
	return e, e.extend(def.extras)
}

// extend gives the entry the options that change how it runs.
func (e *entry) extend(x *extras) *Error {
	if e.origin != nil {
		e.hidden, e.once = e.origin.entry.hidden, e.origin.entry.once
	}
	if x == nil {
		return nil
	}
	e.middleware, e.once, e.wrapped, e.asksWithin = x.middleware, slices.Concat(e.once, x.once), x.wrapped, x.asksWithin
	if inner := x.wrapped; inner != nil {
		e.injections, e.hidden = slices.Clone(inner.injections), inner.hidden
		for i := range e.injections {
			if !bytes.Equal(e.raw.InputSchema, inner.raw.InputSchema) {
				e.injections[i].whole = nil // the wrapper takes other arguments, and the tool checks its own
			}
		}
	}
	for _, in := range x.injections {
		if err := e.hide(in); err != nil {
			return err
		}
	}
	return nil
}

func (e *entry) compileInput() error {
	doc, shown, err := document.ReadInput(e.raw.InputSchema)
	if err != nil {
		return err
	}
	e.raw.InputSchema = shown.Append(nil)
	if e.input, err = validate.Compile(doc, e.typed != nil); err != nil || e.typed == nil {
		return err
	}
	return e.compileDecoder(doc)
}

func (e *entry) compileDecoder(schema *jsontree.Node) (err error) {
	if e.decoder, err = e.typed.input.Decoder(schema); err != nil {
		return err
	}
	bind, decode := e.typed.bind, e.decoder.Decode
	e.bind = func(args string) (handler, error) { return bind(decode, args) }
	if e.onePass = nil; e.typed.input.Plain() && e.input.Plan() != nil {
		e.onePass = e.decoder
	}
	if e.decoder.HasDefaults() {
		return e.input.CheckDefaults()
	}
	return nil
}

func (e *entry) compileOutput() error {
	doc, err := document.Read(e.raw.OutputSchema)
	if err != nil {
		return err
	}
	e.raw.OutputSchema, e.plainOutput = doc.Append(nil), false
	e.output, err = validate.Compile(doc, false)
	return err
}

// checkedArgs are arguments that their tool accepts.
type checkedArgs struct {
	args  string
	notes []string
	first handler // for the first run; a handler may change what it is given
	used  atomic.Bool
}

// maxQuickBytes keeps a quick check well under a millisecond.
const maxQuickBytes = 16 << 10

// checkQuickly is check, in place, for the usual call: one whose arguments are
// short, valid as they are, and decoded by no one's methods.
func (e *entry) checkQuickly(call *Call, rules *args.Rules, c *checkedArgs) (ok bool) {
	if c.args = call.Args; call.CutOff || len(c.args) > maxQuickBytes || !e.plainArgs || e.hidden != nil {
		return false
	}
	if e.onePass != nil && strings.HasPrefix(c.args, "{") {
		return e.checkInOnePass(c, rules)
	}
	if c.args, ok = rules.Accepts(e.input, c.args); !ok {
		return false
	}
	var err error
	c.first, err = e.bind(c.args)
	return err == nil
}

// maxLightBytes keeps the full check against a light schema to a few milliseconds.
const maxLightBytes = 1 << 10

// checksLightly reports whether check takes no time to speak of, and runs no one's methods.
func (e *entry) checksLightly(args string) bool {
	return len(args) <= maxLightBytes && e.plainArgs && e.input.IsLight()
}

// checkInOnePass checks and decodes arguments of a plain type that are valid as they are.
func (e *entry) checkInOnePass(c *checkedArgs, rules *args.Rules) bool {
	var in any
	c.first, in = e.typed.newHandler(e.typed.output)
	return tighter(rules.MaxBytes, len(c.args)) == len(c.args) && e.onePass.DecodeIfValid(e.input.Plan(), c.args, in)
}

// check repairs, validates and decodes the arguments of a call.
func (e *entry) check(call Call, rules args.Rules) (*checkedArgs, *Error) {
	if call.CutOff {
		return nil, &Error{Kind: ErrInvalidArgs, Tool: call.Name,
			Message: "the call was cut off before its arguments were complete, and was not run; send it again, shorter if you can"}
	}
	c := &checkedArgs{args: call.Args}
	if len(c.args) > maxQuickBytes && c.args[0] == '{' && e.onePass != nil && e.hidden == nil && e.checkInOnePass(c, &rules) {
		return c, nil
	}
	var refusal *args.Refusal
	rules.Reserved = e.hidden
	if c.args, c.notes, refusal = rules.Check(e.input, call.Args); refusal != nil {
		return nil, invalidArgs(call.Name, refusal)
	}
	if refusal = e.refuseHidden(c.args, &rules); refusal != nil {
		return nil, invalidArgs(call.Name, refusal)
	}
	var err error
	if c.first, err = e.bind(c.args); err != nil {
		unfit, _ := errors.AsType[*fromtype.DecodeError](err)
		if c.first = nil; e.hidden != nil && len(unfit.Path) == 0 {
			return c, nil // a type that decodes itself may be missing what is injected
		}
		var faults []validate.Fault
		for next := unfit; next != nil; next = next.Next {
			faults = append(faults, validate.Said(next.Path, next.Message))
		}
		refusal = rules.Refuse(faults...)
		refusal.Cause = unfit.Err
		return nil, invalidArgs(call.Name, refusal)
	}
	return c, nil
}

// handlerFor returns a handler whose arguments no earlier run has touched.
func (e *entry) handlerFor(c *checkedArgs, args string) (handler, error) {
	if c.used.Swap(true) || c.first == nil || args != c.args {
		return e.bind(args)
	}
	return c.first, nil
}

// checkOutput holds a successful output to the tool's output schema. One that
// breaks it loses its Structured.
func (e *entry) checkOutput(out Output, f scrub.Filter) (Output, *Error) {
	if e.output == nil {
		return out, nil
	}
	rest := out
	if rest.Structured = nil; len(out.Structured) == 0 {
		return rest, invalidOutput("lacks the structured result that its output schema promises", nil)
	}
	faults, err := e.output.Value(string(out.Structured))
	if err != nil {
		return rest, invalidOutput("cannot be checked against its output schema", err)
	}
	if faults != nil {
		return rest, invalidOutput("breaks its output schema:", nil).withFaults(validate.Explain(faults, f.Clean))
	}
	return out, nil
}
