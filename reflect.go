package toolreg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/schema/fromtype"
	"github.com/toolreg/toolreg/internal/tooltag"
)

// maxSliceDepth stops a slice that holds itself.
const maxSliceDepth = 32

// found is a tool in the source of a registration, or why something there is none.
type found struct {
	tool   Tool
	listed bool   // in a slice, where a nameless tool is passed over
	twin   string // a method of the same value that has this name, which no option excuses
	err    error
}

func findTools(src any) []found { return findIn(reflect.ValueOf(src), 0) }

func findIn(v reflect.Value, depth int) []found {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Func) && v.IsNil() {
		if depth > 0 {
			return nil
		}
		return []found{{err: errors.New("the source is nil; pass a Tool, or a pointer to a value with tagged methods")}}
	}

	switch src := v.Interface().(type) {
	case *Registry:
		return findIn(reflect.ValueOf(src.Tools()), depth)
	case Tool:
		return []found{{tool: src, listed: depth > 0}}
	case reflect.Type:
		zero, err := tooltag.New(src)
		if err != nil {
			return []found{{err: err}}
		}
		return findIn(zero, depth)
	}
	if v.Kind() == reflect.Func && v.NumMethod() == 0 {
		f, err := tooltag.InFunc(v)
		if err != nil {
			return []found{{err: err}}
		}
		return []found{taggedTool(f)}
	}
	if tools := findInMethods(v); tools != nil {
		return tools
	}
	if kind := v.Kind(); kind != reflect.Slice && kind != reflect.Array {
		return []found{{err: tooltag.NoneIn(v.Type())}}
	}

	var tools []found
	for i := range v.Len() {
		if depth == maxSliceDepth {
			return []found{{err: errSliceDepth}}
		}
		tools = append(tools, findIn(v.Index(i), depth+1)...)
		if n := len(tools); n > 0 && errors.Is(tools[n-1].err, errSliceDepth) {
			break
		}
	}
	return tools
}

var errSliceDepth = fmt.Errorf("slices are nested more than %d deep; one may hold itself", maxSliceDepth)

func findInMethods(v reflect.Value) (tools []found) {
	methods, err := tooltag.InMethods(v, reflect.TypeFor[Tool]())
	if err != nil {
		return []found{{err: err}}
	}
	places := map[string]string{}
	for _, m := range methods {
		f := taggedTool(m)
		if f.tool != nil {
			f.twin, places[m.Name] = places[m.Name], m.Place
		}
		tools = append(tools, f)
	}
	return tools
}

func taggedTool(f *tooltag.Found) found {
	if f.Err != nil && f.Name == "" { // with a name it is a tool, so that a Filter can leave it out
		return found{err: fmt.Errorf("%s: %w", f.Place, f.Err)}
	}
	fn := &goFunc{base: definitionOf(f.Tag), place: f.Place, doc: f.Doc, stack: guard.ReflectStack, fault: f.Err, in: f.In, out: f.Out}
	if fn.opts = []ToolOption{Tags(f.Tags...)}; f.Once != nil {
		fn.opts = append(fn.opts, Once(f.Once...))
	}
	fn.newHandler = func(result *fromtype.Output) (handler, any) {
		h := &taggedHandler{Found: f, result: result, in: reflect.New(f.In)}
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

type taggedHandler struct {
	runState
	*tooltag.Found
	result  *fromtype.Output
	in, out reflect.Value
}

func (h *taggedHandler) run(ctx context.Context) (err error) {
	h.out, err = h.Call(ctx, h.in.Elem())
	return err
}

func (h *taggedHandler) output(err error) (Output, error) {
	if h.Out == nil {
		return Output{}, err
	}
	out := reflect.New(h.Out)
	out.Elem().Set(h.out)
	return outputOf(h.result, out.Interface(), err)
}

// outputOf turns the result of a typed handler, given by pointer, into an Output.
func outputOf(typ *fromtype.Output, result any, err error) (Output, error) {
	v := reflect.ValueOf(result).Elem()
	if err != nil && v.IsZero() {
		return Output{}, err
	}
	if v.Kind() == reflect.Interface && !v.IsNil() && !isJSON(v.Elem().Type()) {
		result = reflect.New(v.Elem().Type()).Interface()
		reflect.ValueOf(result).Elem().Set(v.Elem())
	}
	switch result := result.(type) {
	case *string:
		return Text(*result), err
	case *Output:
		return *result, err
	case **Output:
		if *result == nil {
			return Output{}, err
		}
		return **result, err
	}

	text, jsonErr := typ.Marshal(result)
	switch {
	case jsonErr == nil:
		return Output{Content: []Part{{Text: string(text)}}, Structured: text}, err
	case err != nil:
		return Output{}, err
	default:
		return Output{}, invalidOutput("cannot be written as JSON", jsonErr)
	}
}

// isJSON reports whether a result of type t may be written as JSON.
func isJSON(t reflect.Type) bool {
	return t != nil && t != reflect.TypeFor[string]() && t != reflect.TypeFor[Output]() && t != reflect.TypeFor[*Output]()
}

// Func returns a tool whose schemas come from the types of fn. In is a struct,
// a map, or a pointer to one; the package documentation describes its tags.
//
// A string result is the output's text, an [Output] is used as it is, and
// anything else is written as JSON. Beside an error, a zero result is no output.
//
// A type that cannot be used is reported when the tool is registered or called.
// Called directly, the tool repairs and validates its arguments and fills in
// their defaults, as a registry would.
func Func[In, Out any](name, description string, fn func(context.Context, In) (Out, error), opts ...ToolOption) Tool {
	f := &goFunc{base: Definition{Name: name, Description: description}, in: reflect.TypeFor[In](), out: reflect.TypeFor[Out](), opts: slices.Clone(opts)}
	if fn == nil {
		f.fault = errNilHandler
	}
	f.newHandler = func(result *fromtype.Output) (handler, any) {
		h := &funcHandler[In, Out]{fn: fn, result: result}
		return h, &h.in
	}
	return f.withTypes(nil)
}

type funcHandler[In, Out any] struct {
	runState
	fn     func(context.Context, In) (Out, error)
	result *fromtype.Output
	in     In
	out    Out
}

func (h *funcHandler[In, Out]) run(ctx context.Context) (err error) {
	h.out, err = h.fn(ctx, h.in)
	return err
}

func (h *funcHandler[In, Out]) output(err error) (Output, error) {
	return outputOf(h.result, &h.out, err)
}

var errNilHandler = errors.New("its handler is nil")

// A goFunc is what a typed tool is made from: a function that was given to Func, or has a tag.
type goFunc struct {
	base  Definition
	opts  []ToolOption
	fault error

	in, out    reflect.Type                                      // out is nil if there is no result
	newHandler func(result *fromtype.Output) (h handler, in any) // in points to where the arguments go

	// These are set for a tagged function.
	place string // for errors
	doc   func(*fromtype.Rules) string
	stack guard.Stack
}

// A typedTool is a goFunc with its schemas.
type typedTool struct {
	*goFunc
	added []*fromtype.Option // by a registration
	def   Definition

	input  *fromtype.Input
	output *fromtype.Output // nil if the schemas cannot be derived

	compiled func() (*entry, *Error) // for calls that come through no registry, or through a wrapper
}

// withTypes derives the schemas, under f's type options and those added, and then applies f's other options.
func (f *goFunc) withTypes(added []*fromtype.Option) *typedTool {
	t := &typedTool{goFunc: f, added: added, def: f.base}
	t.compiled = sync.OnceValues(func() (*entry, *Error) { return compile(t, t.def) })
	var err error
	if caught := guard.Catch(func() {
		err = t.derive()
		for _, opt := range f.opts {
			if opt != nil {
				opt.applyTool(&t.def)
			}
		}
	}); caught != nil && err == nil {
		err = caught
	}
	if err = cmp.Or(f.fault, err); err != nil {
		t.def.unusable = underivable(f.base.Name, err)
	}
	return t
}

func (t *typedTool) derive() error {
	rules, err := fromtype.NewRules(typesAmong(t.opts, t.added))
	if err != nil {
		return err
	}
	if t.def.Description == "" && t.doc != nil {
		t.def.Description = t.doc(rules)
	}
	if t.input, err = fromtype.NewInput(t.in, rules); err != nil {
		return fmt.Errorf("its arguments: %w", err)
	}
	if !isJSON(t.out) {
		t.output = &fromtype.Output{Plain: true}
	} else if t.output, err = fromtype.NewOutput(t.out, rules); err != nil {
		return fmt.Errorf("its result: %w", err)
	}
	t.def.InputSchema, t.def.OutputSchema = slices.Clone(t.input.Schema), slices.Clone(t.output.Schema)
	return nil
}

// bind returns a handler for valid arguments.
func (t *typedTool) bind(decode func(args string, into any) error, args string) (handler, error) {
	h, in := t.newHandler(t.output)
	return h, decode(args, in)
}

// Definition tells of every fault of the tool, since a wrapper hides the tool itself.
func (t *typedTool) Definition() Definition {
	def := t.def.clone()
	e, failure := t.compiled()
	if def.unusable = failure; failure == nil && def.extras != nil {
		def.extras = new(*def.extras)
		def.extras.wrapped, def.InputSchema = e, slices.Clone(e.raw.InputSchema)
	}
	return def
}

func (t *typedTool) Call(ctx context.Context, text json.RawMessage) (Output, error) {
	e, failure := t.compiled()
	if failure != nil {
		return Output{}, failure
	}
	// Behind a wrapper, the registry's secrets hold here too, and so does a higher limit.
	v := visitFrom(ctx)
	rules := args.Rules{MaxBytes: defaults.maxArgsBytes, Filter: quoting(defaults.filter(), v)}
	if v != nil && tighter(rules.MaxBytes, v.args.MaxBytes) == rules.MaxBytes {
		rules.MaxBytes = v.args.MaxBytes
	}
	var checked *checkedArgs
	switch call := (Call{Name: t.def.Name, Args: string(text)}); {
	case t.def.extras != nil && (v == nil || v.tool == nil || v.tool.wrapped != e):
		return e.callWithExtras(ctx, call.Args, rules)
	case e.hidden != nil:
		checked, failure = e.checkInjected(call, rules, v.injected.Load())
	default:
		checked, failure = e.check(call, rules)
	}
	if failure != nil {
		return Output{}, failure
	}
	out, err := checked.first.output(checked.first.run(ctx))
	if err != nil || !t.output.Limited {
		return out, err
	}
	out, failure = e.checkOutput(out, rules.Filter)
	return out, failure.orNil()
}

// callWithExtras runs a tool whose Use and Inject no registry has taken over.
func (e *entry) callWithExtras(ctx context.Context, text string, rules args.Rules) (Output, error) {
	if e.once != nil {
		return Output{}, &Error{Kind: ErrUnavailable, Tool: e.raw.Name, Message: "this call was not run: the tool has Once, and so runs only in a registry with a journal"}
	}
	tool := *e
	tool.clean, tool.rules, tool.raw.Timeout = tool.raw, rules.Filter.Rules, 0
	serving, _ := CallFrom(ctx)
	v := &new(Registry).newDispatch(Call{ID: serving.ID, Name: e.raw.Name, Args: text}, &tool, Sanitization{}).first
	v.ownRoute().args.MaxBytes = rules.MaxBytes
	v.context = callContext{ctx, v}
	out, failure := v.serve(&v.context)
	if failure != nil && failure.Kind == ErrPending && !v.handedOn.Load() {
		failure.paused = true // no one can resume it
	}
	return out, failure.orNil()
}
