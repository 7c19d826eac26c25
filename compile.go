package toolreg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// compile mends and compiles the schemas in def, which is the tool's definition
// after any options, and joins them to the tool's handler.
func compile(tool Tool, def Definition) (*entry, *Error) {
	if def.unusable != nil {
		return nil, invalid(def.unusable.Kind, def.Name, def.unusable.Err)
	}
	if raw, ok := tool.(*rawTool); ok && raw.fn == nil {
		return nil, invalid(ErrInvalidTool, def.Name, errNilHandler)
	}
	if err := checkReferences(tool, &def); err != nil {
		return nil, invalid(ErrInvalidSchema, def.Name, err)
	}
	e := &entry{tool: tool, raw: def, lastRoute: new(atomic.Pointer[route])}
	e.raw.extras = nil
	enforced := e.takeHandler(tool)

	if e.input == nil || !bytes.Equal(def.InputSchema, enforced.InputSchema) {
		if err := e.compileInput(); err != nil {
			return nil, invalid(ErrInvalidSchema, def.Name, fmt.Errorf("its input schema: %w", err))
		}
	}
	if len(def.OutputSchema) > 0 && !bytes.Equal(def.OutputSchema, enforced.OutputSchema) {
		if err := e.compileOutput(); err != nil {
			return nil, invalid(ErrInvalidSchema, def.Name, fmt.Errorf("its output schema: %w", err))
		}
	}
	return e, e.takeExtras(def.extras)
}

// checkReferences refuses a $ref that leads nowhere, since the limit that it was
// meant to bring would not hold. A server's is dropped, as the host cannot mend it.
func checkReferences(tool Tool, def *Definition) error {
	if _, ok := tool.(serverTool); ok {
		return nil
	}
	if err := document.CheckReferences(def.InputSchema); err != nil {
		return fmt.Errorf("its input schema: %w", err)
	}
	if err := document.CheckReferences(def.OutputSchema); err != nil {
		return fmt.Errorf("its output schema: %w", err)
	}
	return nil
}

// takeHandler sets what the entry needs to run a tool. It returns the schemas that
// the tool is sure to keep by itself, which need no compiling.
func (e *entry) takeHandler(tool Tool) (enforced Definition) {
	switch t := tool.(type) {
	case *typedTool:
		e.typed = t
		if !t.output.Limited {
			enforced.OutputSchema = t.output.Schema
		}
	case *registeredTool:
		e.origin = t
		e.input = t.entry.input
		e.typed = t.entry.typed
		e.decode = t.entry.decode
		e.onePass = t.entry.onePass
		enforced = *t.shown()
	default:
		e.decode = jsonDecoder(tool)
	}
	return enforced
}

// jsonDecoder returns the decoding of a tool that takes its arguments as JSON.
func jsonDecoder(tool Tool) func(args string) (handler, error) {
	return func(args string) (handler, error) { return &toolHandler{tool, json.RawMessage(args)}, nil }
}

// takeExtras gives the entry the options that change how it runs.
func (e *entry) takeExtras(x *extras) *Error {
	if e.origin != nil {
		e.injected = e.origin.entry.injected
		e.once = e.origin.entry.once
		e.onceRoute = e.origin.entry.onceRoute
	}
	if x == nil {
		return nil
	}
	e.middleware = x.middleware
	e.once = slices.Concat(e.once, x.once)
	e.wrapped = x.wrapped
	e.fromGet = x.fromGet
	e.onceRoute = cmp.Or(x.onceRoute, e.onceRoute)
	if inner := x.wrapped; inner != nil {
		e.injections = slices.Clone(inner.injections)
		e.injected = inner.injected
		// A wrapper that takes other arguments leaves it to the tool to check its own.
		if !bytes.Equal(e.raw.InputSchema, inner.raw.InputSchema) {
			for i := range e.injections {
				e.injections[i].whole = nil
			}
		}
	}
	for _, in := range x.injections {
		if err := e.addInjection(in, x.injections); err != nil {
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
	e.input, err = validate.Compile(doc, e.typed != nil)
	if err != nil || e.typed == nil {
		return err
	}
	return e.compileDecoder(doc)
}

// compileDecoder sets how the arguments of a typed tool are decoded under a schema.
func (e *entry) compileDecoder(schema *jsontree.Node) error {
	typed := e.typed
	decoder, err := typed.input.Decoder(schema)
	if err != nil {
		return err
	}
	e.decoder = decoder
	e.decode = func(args string) (handler, error) {
		h, in := typed.newHandler()
		return h, decoder.Decode(args, in)
	}
	e.onePass = nil
	if typed.input.Plain() && e.input.Plan() != nil {
		e.onePass = decoder
	}
	if decoder.HasDefaults() {
		return e.input.CheckDefaults()
	}
	return nil
}

func (e *entry) compileOutput() error {
	doc, err := document.Read(e.raw.OutputSchema)
	if err != nil {
		return err
	}
	e.raw.OutputSchema = doc.Append(nil)
	e.output, err = validate.Compile(doc, false)
	return err
}
