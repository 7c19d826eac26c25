package toolreg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// Inject makes a top-level property the host's, such as a tenant, a user or a
// token. It is taken out of the schema that a model is shown, and a call that
// sends it, in any letter case, is [ErrInvalidArgs]. The handler gets what value
// returns, written as JSON, and the whole is checked against the original schema.
// If value fails, or gives what that refuses, the call is [ErrToolFailed] and does
// not run.
//
// Middleware, observers, [Registry.Check], [Pending] and errors never hold the
// value, unless the handler returns it.
//
// A tool without the property is left alone. A registration in which no tool has
// it is [ErrInvalidTool], since a misspelling would hand the field to the model.
// So is a schema from which it cannot be removed safely.
func Inject(property string, value func(context.Context) (any, error)) ToolOption {
	in := &injection{property, value}
	return extraOption(func(x *extras) { x.injections = append(slices.Clip(x.injections), in) })
}

type injection struct {
	property string
	value    func(context.Context) (any, error)
}

// An injected is an injection as a tool has it.
type injected struct {
	*injection
	whole *validate.Schema // the schema before its property was taken out; may be nil
}

// noteInjections records which of the properties that a tool is to have injected it has.
func (reg *registration) noteInjections(def *Definition) {
	if def.extras == nil {
		return
	}
	for _, in := range def.extras.injections {
		has := def.extras.wrapped != nil && slices.Contains(def.extras.wrapped.hidden, in.property)
		if doc, _, err := document.ReadInput(def.InputSchema); err == nil && !has {
			has, _ = document.RemoveProperty(doc, in.property)
		}
		reg.injects[in.property] = reg.injects[in.property] || has
	}
}

func (reg *registration) checkInjections() error {
	for _, property := range slices.Sorted(maps.Keys(reg.injects)) {
		if !reg.injects[property] {
			return fmt.Errorf("no tool has the top-level property %q that Inject names; mend the name, or drop the option", property)
		}
	}
	return nil
}

// hide takes an injected property out of the entry's input schema, if that has it.
func (e *entry) hide(in *injection) *Error {
	doc, _, err := document.ReadInput(e.raw.InputSchema)
	var found bool
	switch i := slices.IndexFunc(e.injections, func(other injected) bool { return other.property == in.property }); {
	case in.value == nil:
		err = errors.New("its function is nil")
	case i >= 0 && e.injections[i].injection != in:
		err = errors.New("another Inject has it already")
	case err == nil:
		found, err = document.RemoveProperty(doc, in.property)
	}
	if err == nil && found {
		e.injections, e.hidden = append([]injected{{in, e.input}}, e.injections...), append(slices.Clip(e.hidden), in.property)
		e.raw.InputSchema = doc.Append(nil)
		err = e.compileInput()
	}
	if err != nil {
		return invalid(ErrInvalidTool, e.raw.Name, fmt.Errorf("its property %q cannot be injected: %w; mend the schema or the option", in.property, err))
	}
	return nil
}

// injects reports whether a key is an injected property, in any letter case.
func (e *entry) injects(key string) bool {
	return slices.ContainsFunc(e.hidden, func(name string) bool { return strings.EqualFold(name, key) })
}

// refuseHidden returns the refusal of checked arguments that have an injected property.
func (e *entry) refuseHidden(text string, rules *args.Rules) *args.Refusal {
	if e.hidden == nil {
		return nil
	}
	doc, _ := jsontree.Parse(text) // they have been checked
	for _, m := range doc.Members {
		if e.injects(m.Name) {
			return rules.Refuse(validate.Said([]string{m.Name}, "this field is not yours to set; leave it out"))
		}
	}
	return nil
}

// inject returns checked arguments with the values of every stop on the route.
// Its error tells nothing of a value, not even what is wrong with it.
func (v *visit) inject(ctx context.Context, text string) (string, *Error) {
	if v.first.tool.hidden == nil {
		return text, nil
	}
	doc, err := jsontree.Parse(text)
	if !doc.Is(jsontree.Object) { // as a person may have left them
		return "", notInjected(err)
	}
	added, broken := false, false
	check := func(s *validate.Schema) {
		if text = doc.String(); s != nil && !broken {
			var refusal *args.Refusal
			text, _, refusal = (&args.Rules{Exact: true, Filter: v.args.Filter}).Check(s, text)
			broken = refusal != nil
		}
	}
	for _, s := range v.stops {
		if added { // a stop behind an injection could not check the call when it arrived
			check(s.tool.input)
		}
		for _, in := range s.tool.injections {
			value, err := in.get(ctx, cmp.Or(v.last().tool.wrapped, v.last().tool).typed)
			if err != nil {
				return "", notInjected(fmt.Errorf("injecting %q: %w", in.property, err))
			}
			doc.Set(in.property, value)
			check(in.whole)
			added = true
		}
	}
	if broken {
		return "", v.first.tool.unfitValues()
	}
	v.injected.Store(doc)
	return text, nil
}

// checkInjected is check for a tool behind a wrapper whose registry has injected
// values. Those hold, whatever the wrapper has made of the arguments.
func (e *entry) checkInjected(call Call, rules args.Rules, values *jsontree.Node) (*checkedArgs, *Error) {
	if doc, err := jsontree.Parse(call.Args); err == nil {
		doc.Members = slices.DeleteFunc(doc.Members, func(m jsontree.Member) bool { return e.injects(m.Name) })
		call.Args = doc.String()
	}
	checked, failure := e.check(call, rules)
	if failure != nil {
		return nil, failure
	}
	doc, _ := jsontree.Parse(checked.args) // they have been checked
	for _, name := range e.hidden {
		doc.Set(name, cmp.Or(values.Get(name), jsontree.NewNull()))
	}
	if text, _, refusal := (&args.Rules{Exact: true, Filter: rules.Filter}).Check(e.injections[len(e.injections)-1].whole, doc.String()); refusal == nil {
		var err error
		if checked.first, err = e.bind(text); err == nil {
			return checked, nil
		}
	}
	return nil, e.unfitValues()
}

func (in *injection) get(ctx context.Context, typed *typedTool) (node *jsontree.Node, err error) {
	if caught := guard.Catch(func() {
		var value any
		if value, err = in.value(ctx); err != nil {
			return
		}
		marshal := jsontree.Marshal
		if typed != nil {
			marshal = typed.input.Marshal
		}
		text, _ := marshal(value) // nothing, if it fails; that error may quote the value
		if node, err = jsontree.Parse(string(text)); err != nil {
			err = fmt.Errorf("the %T cannot be written as JSON", value)
		}
	}); caught != nil {
		return nil, caught
	}
	return node, err
}

func (e *entry) unfitValues() *Error {
	return notInjected(fmt.Errorf("with the values of %q, the arguments do not fit the tool", e.hidden))
}

func notInjected(cause error) *Error {
	return &Error{Kind: ErrToolFailed, Message: "this call was not run: the host could not supply its own arguments", Err: cause}
}
