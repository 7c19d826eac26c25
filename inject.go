package toolreg

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// inject is the stage that adds the host's values to the arguments of one run.
func inject(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		text, doc, failure := req.withInjected(ctx, req.call.Args)
		if failure != nil {
			return Output{}, failure
		}
		decoded, err := req.stop().tool.decode(text)
		if err != nil {
			return Output{}, req.route.tool().unfitValues()
		}
		req.run.args = text
		req.run.injected = doc

		inner := *req
		inner.decoded = decoded
		return next(ctx, &inner)
	}
}

// withInjected returns checked arguments with the values of every stop on the route,
// as text and as a tree. Its error tells nothing of a value, not even what is wrong with it.
func (req *request) withInjected(ctx context.Context, text string) (string, *jsontree.Node, *Error) {
	rt := req.route
	if !rt.injects() {
		return text, nil, nil
	}
	doc, err := jsontree.Parse(text)
	if !doc.Is(jsontree.Object) { // A person may have edited them.
		return "", nil, notInjected(err)
	}
	typed := rt.typedTool()

	added := false
	fits := true
	check := func(schema *validate.Schema) {
		if fits {
			text, fits = checkExactly(schema, doc, rt.args.Filter)
		}
	}
	for _, stop := range rt.stops {
		if added { // A stop behind an injection could not check the call when it arrived.
			check(stop.tool.input)
		}
		for _, in := range stop.tool.injections {
			value, err := in.option.valueFor(ctx, typed)
			if err != nil {
				return "", nil, notInjected(fmt.Errorf("injecting %q: %w", in.option.property, err))
			}
			doc.Set(in.option.property, value)
			added = true
			check(in.whole)
		}
	}
	if !fits {
		return "", nil, rt.tool().unfitValues()
	}
	return text, doc, nil
}

// checkExactly returns the text of arguments, and whether a schema accepts them
// without repair. A nil schema accepts all.
func checkExactly(schema *validate.Schema, doc *jsontree.Node, f scrub.Filter) (string, bool) {
	if schema == nil {
		return doc.String(), true
	}
	rules := args.Rules{Exact: true, Filter: f}
	text, _, refusal := rules.Check(schema, doc.String())
	return text, refusal == nil
}

// valueFor calls the host's function, and returns its value as JSON. typed, which
// may be nil, is the tool that will decode it.
func (in *injection) valueFor(ctx context.Context, typed *typedTool) (node *jsontree.Node, err error) {
	marshal := jsontree.Marshal
	if typed != nil {
		marshal = typed.input.Marshal
	}
	caught := guard.Catch(func() {
		var value any
		value, err = in.value(ctx)
		if err != nil {
			return
		}
		text, _ := marshal(value) // Its error may quote the value, and no text does not parse.
		node, err = jsontree.Parse(string(text))
		if err != nil {
			err = fmt.Errorf("the %T cannot be written as JSON", value)
		}
	})
	if caught != nil {
		return nil, caught
	}
	return node, err
}

// refuseInjected returns the refusal of valid arguments that have an injected property.
func (e *entry) refuseInjected(text string, rules *args.Rules) *args.Refusal {
	if e.injected == nil {
		return nil
	}
	doc, _ := jsontree.Parse(text) // They have been checked.
	for _, m := range doc.Members {
		if e.injects(m.Name) {
			return rules.Refuse(validate.Said([]string{m.Name}, "this field is not yours to set; leave it out"))
		}
	}
	return nil
}

// checkBehindWrapper is check for a tool behind a wrapper whose run has injected
// values. Those hold, whatever the wrapper has made of the arguments.
func (e *entry) checkBehindWrapper(call Call, rules args.Rules, wrapper *run) (checkedArgs, *Error) {
	if wrapper == nil { // The wrapper's middleware has called the tool, before there are any values.
		return checkedArgs{}, e.unfitValues()
	}
	if doc, err := jsontree.Parse(call.Args); err == nil {
		doc.Members = slices.DeleteFunc(doc.Members, func(m jsontree.Member) bool { return e.injects(m.Name) })
		call.Args = doc.String()
	}
	checked, failure := e.check(call, rules)
	if failure != nil {
		return checkedArgs{}, failure
	}

	doc, _ := jsontree.Parse(checked.args) // They have been checked.
	for _, name := range e.injected {
		doc.Set(name, cmp.Or(wrapper.injected.Get(name), jsontree.NewNull()))
	}
	text, fits := checkExactly(e.injections[len(e.injections)-1].whole, doc, rules.Filter)
	if !fits {
		return checkedArgs{}, e.unfitValues()
	}
	decoded, err := e.decode(text)
	if err != nil {
		return checkedArgs{}, e.unfitValues()
	}
	checked.decoded = decoded
	return checked, nil
}

func (e *entry) unfitValues() *Error {
	return notInjected(fmt.Errorf("with the values of %q, the arguments do not fit the tool", e.injected))
}

func notInjected(cause error) *Error {
	return &Error{Kind: ErrToolFailed, Message: "this call was not run: the host could not supply its own arguments", Err: cause}
}
