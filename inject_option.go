package toolreg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/toolreg/toolreg/internal/names"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// Inject makes a top-level property the host's, such as a tenant, a user or a
// token. It is taken out of the schema that a model is shown, and a call that
// sends it, in any spelling, is [ErrInvalidArgs]. The handler gets what value
// returns, written as JSON, and the whole is checked against the original schema.
// If value fails, or gives what that refuses, the call is [ErrToolFailed] and does
// not run.
//
// Middleware, observers, [Registry.Check], [Pending] and errors never hold the
// value, unless the handler returns it. If it is named or looks like a credential,
// it is redacted from the handler's failures too.
//
// A tool without the property is left alone. A registration in which no tool has
// it is [ErrInvalidTool], since a misspelling would hand the field to the model.
// So is a schema from which it cannot be removed safely, and one that spells it
// otherwise, as tenantId for tenant_id, unless another Inject has that spelling.
func Inject(property string, value func(context.Context) (any, error)) ToolOption {
	in := &injection{property, value}
	return extraOption(func(x *extras) { x.injections = append(slices.Clip(x.injections), in) })
}

// An injection is one Inject option.
type injection struct {
	property string
	value    func(context.Context) (any, error)
}

// An ownInjection is an injection as one tool has it.
type ownInjection struct {
	option *injection
	whole  *validate.Schema // the schema before the property was taken out; may be nil
}

// noteInjections records which of the properties that a tool is to have injected it has.
func (reg *registration) noteInjections(def *Definition) {
	if def.extras == nil {
		return
	}
	for _, in := range def.extras.injections {
		has := def.extras.wrapped != nil && slices.Contains(def.extras.wrapped.injected, in.property)
		if doc, _, err := document.ReadInput(def.InputSchema); err == nil && !has {
			has, _ = document.RemoveProperty(doc, in.property)
		}
		reg.injects[in.property] = reg.injects[in.property] || has
	}
}

// checkInjections refuses an Inject whose property no tool of the registration has.
func (reg *registration) checkInjections() error {
	for _, property := range slices.Sorted(maps.Keys(reg.injects)) {
		if !reg.injects[property] {
			return fmt.Errorf("no tool has the top-level property %q that Inject names; mend the name, or drop the option", property)
		}
	}
	return nil
}

// addInjection takes an injected property out of the entry's input schema, if that has it.
// all are the tool's injections, of which in is one.
func (e *entry) addInjection(in *injection, all []*injection) *Error {
	var properties []string
	for _, other := range all {
		properties = append(properties, other.property)
	}
	if err := e.removeProperty(in, properties); err != nil {
		return invalid(ErrInvalidTool, e.raw.Name, fmt.Errorf("its property %q cannot be injected: %w; mend the schema or the option", in.property, err))
	}
	return nil
}

func (e *entry) removeProperty(in *injection, alsoRemoved []string) error {
	if in.value == nil {
		return errors.New("its function is nil")
	}
	for _, other := range e.injections {
		if other.option != in && other.option.property == in.property {
			return errors.New("another Inject has it already")
		}
	}
	doc, _, err := document.ReadInput(e.raw.InputSchema)
	if err != nil {
		return err
	}
	found, err := document.RemoveProperty(doc, in.property, alsoRemoved...)
	if err != nil || !found {
		return err
	}
	e.injections = append([]ownInjection{{in, e.input}}, e.injections...)
	e.injected = append(slices.Clip(e.injected), in.property)
	e.raw.InputSchema = doc.Append(nil)
	return e.compileInput()
}

// injects reports whether a key is an injected property, apart from letter case and separators.
func (e *entry) injects(key string) bool {
	return slices.ContainsFunc(e.injected, func(name string) bool { return names.Same(name, key) })
}
