package toolreg

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"

	"encoding/json"
	"slices"
	"sync"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/jsontree"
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

func notFound(format string, args ...any) []found { return []found{{err: fmt.Errorf(format, args...)}} }

func findTools(src any) []found { return findIn(reflect.ValueOf(src), 0) }

func findIn(v reflect.Value, depth int) []found {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Func) && v.IsNil() {
		if depth > 0 {
			return nil
		}
		return notFound("the source is nil; pass a Tool, or a pointer to a value with tagged methods")
	}

	switch src := v.Interface().(type) {
	case *Registry:
		return findIn(reflect.ValueOf(src.Tools()), depth)
	case Tool:
		return []found{{tool: src, listed: depth > 0}}
	case reflect.Type:
		return findInType(src, depth)
	}
	if v.Kind() == reflect.Func && v.NumMethod() == 0 {
		return findInFunc(v)
	}
	if tools := findInMethods(v); tools != nil {
		return tools
	}
	if kind := v.Kind(); kind != reflect.Slice && kind != reflect.Array {
		return []found{{err: noTools(v.Type())}}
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

func findInType(t reflect.Type, depth int) []found {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Interface {
		return notFound("%s is an interface, so no value of it can be made; use a concrete type", t)
	}
	v := reflect.New(t)
	if initer, ok := v.Interface().(interface{ Init() error }); ok {
		var err error
		if caught := guard.Catch(func() { err = initer.Init() }); caught != nil {
			err = caught
		}
		if err != nil {
			return notFound("%s.Init: %w", t, err)
		}
	}
	return findIn(v, depth)
}

func findInFunc(fn reflect.Value) []found {
	name := strings.TrimSuffix(runtime.FuncForPC(fn.Pointer()).Name(), "-fm")
	place := name[strings.LastIndexByte(name, '/')+1:]
	if f, ok := taggedTool(fn, place); ok {
		return []found{f}
	}
	return notFound("%s, a %s, takes no tagged struct; wrap it with toolreg.Func, or add this field to its argument struct: %s",
		place, fn.Type(), tooltag.Example(name[strings.LastIndexByte(name, '.')+1:]))
}

func findInMethods(v reflect.Value) []found {
	t := v.Type()
	if t.Kind() != reflect.Pointer {
		for m, fn := range reflect.New(t).Methods() {
			_, byValue := t.MethodByName(m.Name)
			if f, _ := tooltag.Read(fn.Type()); !byValue && (f != nil || reflect.PointerTo(t).Implements(reflect.TypeFor[Tool]())) {
				return notFound("%s was passed by value, but its method %s has a pointer receiver; pass a pointer: &%s{…}", t, m.Name, t.Name())
			}
		}
	}
	var tools []found
	places := map[string]string{}
	for m, fn := range v.Methods() {
		f, ok := taggedTool(fn, fmt.Sprintf("(%s).%s", t, m.Name))
		if tool, named := f.tool.(*typedTool); named {
			f.twin, places[tool.def.Name] = places[tool.def.Name], tool.place
		}
		if ok {
			tools = append(tools, f)
		}
	}
	return tools
}

func noTools(t reflect.Type) error {
	all := t
	if t.Kind() != reflect.Pointer {
		all = reflect.PointerTo(t)
	}
	var names []string
	for m := range all.Methods() {
		names = append(names, m.Name)
	}
	if names == nil {
		return fmt.Errorf("%s is not a Tool and has no exported methods; a tool is an exported method whose argument struct has a field such as: %s",
			t, tooltag.Example("MyTool"))
	}
	return fmt.Errorf("%s has no tools among its methods (%s); to expose %s, wrap it with toolreg.Func, or add this field to its argument struct: %s",
		t, strings.Join(names, ", "), names[0], tooltag.Example(names[0]))
}

// taggedTool returns the tool that fn is, or false if it has no tag.
func taggedTool(fn reflect.Value, place string) (found, bool) {
	f, err := tooltag.Read(fn.Type())
	switch {
	case f == nil:
		return found{}, false
	case err != nil && f.Name == "":
		return found{err: fmt.Errorf("%s: %w", place, err)}, true
	}

	t := newTypedTool(definitionOf(f.Tag), f.In, f.Out, []ToolOption{Tags(f.Tags...)})
	if t.place = place; err != nil { // it keeps its name, so that a Filter can leave it out
		t.def.unusable = invalid(ErrInvalidTool, f.Name, err)
	}
	t.bind = func(decode decodeFunc, args string) (handler, error) {
		h := &taggedHandler{Func: f, fn: fn, in: reflect.New(f.In)}
		return h, decode(args, h.in.Interface())
	}
	return found{tool: t}, true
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
	*tooltag.Func
	fn, in  reflect.Value
	results []reflect.Value
}

func (h *taggedHandler) run(ctx context.Context) (err error) {
	args := []reflect.Value{reflect.ValueOf(ctx), h.in.Elem()}
	if !h.HasContext {
		args = args[1:]
	}
	guard.Reserve()
	if h.results = h.fn.Call(args); h.HasError {
		err, _ = reflect.TypeAssert[error](h.results[len(h.results)-1])
	}
	return err
}

func (h *taggedHandler) output(err error) (Output, error) {
	if h.Out == nil {
		return Output{}, err
	}
	out := reflect.New(h.Out)
	out.Elem().Set(h.results[0])
	return outputOf(out.Interface(), err)
}

// outputOf turns the result of a typed handler, given by pointer, into an Output.
// The pointer lets encoding/json find methods with pointer receivers.
func outputOf(result any, err error) (Output, error) {
	v := reflect.ValueOf(result).Elem()
	if err != nil && v.IsZero() {
		return Output{}, err
	}
	if v.Kind() == reflect.Interface && !v.IsNil() && !hasOutputSchema(v.Elem().Type()) {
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

	text, jsonErr := jsontree.Marshal(result)
	switch {
	case jsonErr == nil:
		return Output{Content: []Part{{Text: string(text)}}, Structured: text}, err
	case err != nil:
		return Output{}, err
	default:
		return Output{}, invalidOutput("cannot be written as JSON", jsonErr)
	}
}

// hasOutputSchema reports whether every result of type t is written as JSON.
func hasOutputSchema(t reflect.Type) bool {
	return t != nil && t.Kind() != reflect.Interface &&
		t != reflect.TypeFor[string]() && t != reflect.TypeFor[Output]() && t != reflect.TypeFor[*Output]()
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
	t := newTypedTool(Definition{Name: name, Description: description}, reflect.TypeFor[In](), reflect.TypeFor[Out](), opts)
	if fn == nil {
		t.def.unusable = invalid(ErrInvalidTool, name, errNilHandler)
	}
	t.bind = func(decode decodeFunc, args string) (handler, error) {
		h := &funcHandler[In, Out]{fn: fn}
		return h, decode(args, &h.in)
	}
	return t
}

type funcHandler[In, Out any] struct {
	fn  func(context.Context, In) (Out, error)
	in  In
	out Out
}

func (h *funcHandler[In, Out]) run(ctx context.Context) (err error) {
	h.out, err = h.fn(ctx, h.in)
	return err
}

func (h *funcHandler[In, Out]) output(err error) (Output, error) { return outputOf(&h.out, err) }

var errNilHandler = errors.New("its handler is nil")

// A decodeFunc decodes valid arguments into what a pointer points to.
type decodeFunc func(args string, into any) error

// A typedTool is a tool made from Go types, by Func or from a tag.
type typedTool struct {
	def   Definition
	place string // of a tagged function, for errors

	input  *fromtype.Input
	output fromtype.Output // without a schema, for a result that need not be JSON
	bind   func(decode decodeFunc, args string) (handler, error)

	compiled func() (*entry, *Error) // for calls that come through no registry, or through a wrapper
}

// newTypedTool derives the schemas. The caller sets bind. out is nil if there is no result.
func newTypedTool(def Definition, in, out reflect.Type, opts []ToolOption) *typedTool {
	t := &typedTool{def: def}
	t.compiled = sync.OnceValues(func() (*entry, *Error) { return compile(t, t.def) })
	var err error
	if caught := guard.Catch(func() {
		err = t.derive(in, out)
		for _, opt := range opts {
			if opt != nil {
				opt.applyTool(&t.def)
			}
		}
	}); caught != nil {
		err = caught
	}
	if err != nil {
		t.def.unusable = invalid(ErrInvalidTool, def.Name, err)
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

// Definition tells of every fault of the tool, since a wrapper hides the tool itself.
func (t *typedTool) Definition() Definition {
	def := t.def.clone()
	_, def.unusable = t.compiled()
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
	checked, failure := e.check(Call{Name: t.def.Name, Args: string(text)}, rules)
	if failure != nil {
		return Output{}, failure
	}
	return checked.first.output(checked.first.run(ctx))
}
