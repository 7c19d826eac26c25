package toolreg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/schema/fromtype"
)

var errNilHandler = errors.New("its handler is nil")

// A decodeFunc decodes valid arguments into what a pointer points to.
type decodeFunc func(args string, into any) error

// A typedTool is a tool made from Go types, by Func or from a tag.
type typedTool struct {
	def   Definition
	place string // of a tagged function, for errors
	err   error  // why the tool cannot be used

	input  *fromtype.Input
	output fromtype.Output // without a schema, for a result that need not be JSON
	bind   func(decode decodeFunc, args string) (handler, error)

	alone func() (*entry, error) // the tool as it is called directly
}

// newTypedTool derives the schemas. The caller sets bind. out is nil if there is no result.
func newTypedTool(def Definition, in, out reflect.Type, opts []ToolOption) *typedTool {
	t := &typedTool{def: def}
	t.alone = sync.OnceValues(func() (*entry, error) {
		e, err := compile(t, t.def)
		return e, err.orNil()
	})
	if caught := guard.Catch(func() {
		t.err = t.derive(in, out)
		for _, opt := range opts {
			if opt != nil {
				opt.applyTool(&t.def)
			}
		}
	}); caught != nil {
		t.err = caught
	}
	return t
}

func (t *typedTool) derive(in, out reflect.Type) (err error) {
	if t.input, err = fromtype.NewInput(in); err != nil {
		return fmt.Errorf("its arguments: %w", err)
	}
	t.output.Plain = out == nil || out.Kind() != reflect.Interface
	if hasOutputSchema(out) {
		if t.output, err = fromtype.NewOutput(out); err != nil {
			return fmt.Errorf("its result: %w", err)
		}
	}
	t.def.InputSchema, t.def.OutputSchema = slices.Clone(t.input.Schema), slices.Clone(t.output.Schema)
	return nil
}

func (t *typedTool) Definition() Definition { return t.def.clone() }

func (t *typedTool) Call(ctx context.Context, args json.RawMessage) (Output, error) {
	e, err := t.alone()
	if err != nil {
		return Output{}, err
	}
	checked, refusal := e.check(Call{Name: t.def.Name, Args: string(args)}, defaults.intake(defaults.filter()))
	if refusal != nil {
		return Output{}, refusal
	}
	return checked.first.output(checked.first.run(ctx))
}
