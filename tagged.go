package toolreg

import (
	"context"
	"fmt"
	"reflect"

	"github.com/toolreg/toolreg/internal/tooltag"
)

// taggedTool returns the tool of a function whose arguments have a tool tag.
func taggedTool(f *tooltag.Found) found {
	if f.Err != nil && f.Name == "" { // With a name it is a tool, so that a Filter can leave it out.
		return found{err: fmt.Errorf("%s: %w", f.Place, f.Err)}
	}
	fn := &goFunc{base: definitionOf(f.Tag), opts: []ToolOption{Tags(f.Tags...)}, fault: f.Err, in: f.In, out: f.Out, place: f.Place, doc: f.Doc}
	if f.Once != nil {
		fn.opts = append(fn.opts, Once(f.Once...))
	}
	fn.newHandler = func(tool *typedTool) (handler, any) {
		h := &taggedHandler{fn: f, tool: tool, in: reflect.New(f.In)}
		return h, h.in.Interface()
	}
	return found{tool: fn.withTypes(nil)}
}

func definitionOf(tag tooltag.Tag) Definition {
	def := Definition{Name: tag.Name, Description: tag.Description, Idempotent: tag.Idempotent, Timeout: tag.Timeout}
	switch {
	case tag.ReadOnly:
		def.Effect = ReadOnly
	case tag.Destructive:
		def.Effect = Destructive
	}
	switch {
	case tag.Quarantine:
		def.Sanitization.level = levelQuarantine
	case tag.NoSanitize:
		def.Sanitization.level = levelNone
	}
	return def
}

// heedTag applies what the tool tag of a Func's arguments tightens, if they have one.
// What it loosens is left out, since another tool may share the struct.
func (f *goFunc) heedTag() {
	tag, _, err := tooltag.ReadStruct(f.in)
	if err != nil {
		f.fault = err
		return
	}
	tagged := definitionOf(tag)
	f.base.Effect = max(tagged.Effect, Mutating)
	f.base.Timeout = max(tagged.Timeout, 0)
	if tag.Quarantine {
		f.base.Sanitization = tagged.Sanitization
	}
	f.opts = append(f.opts, Tags(tag.Tags...))
	if tag.Once == nil {
		return
	}
	f.opts = append(f.opts, toolOption(func(def *Definition) {
		if def.Effect != ReadOnly { // A preview of a write may take the same arguments.
			Once(tag.Once...).applyTool(def)
		}
	}))
}

// A taggedHandler calls a tagged function by reflection.
type taggedHandler struct {
	fn   *tooltag.Found
	tool *typedTool
	in   reflect.Value // points to the arguments
}

func (h *taggedHandler) run(ctx context.Context) (Output, error) {
	value, err := h.fn.Call(ctx, h.in.Elem())
	if h.fn.Out == nil {
		return Output{}, err
	}
	out := reflect.New(h.fn.Out)
	out.Elem().Set(value)
	return h.tool.outputOf(ctx, out.Interface(), err)
}
