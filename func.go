package toolreg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/schema/fromtype"
)

// Func returns a tool whose schemas come from the types of fn. In is a struct,
// a map, or a pointer to one; the package documentation describes its tags.
//
// A string result is the output's text, an [Output] is used as it is, and
// anything else is written as JSON. Beside an error, a zero result is no output.
// Nor is any result beside [ErrDenied], or one that is written as JSON beside the
// error of a [ReadOnly] tool.
//
// If In has a tool tag, what that tightens holds unless an option says otherwise:
// destructive, quarantine, once=, tag= and a timeout. The rest of it is not used.
//
// A type that cannot be used is reported when the tool is registered or called.
// Called directly, the tool repairs and validates its arguments and fills in
// their defaults, as a registry would.
//
// # Arguments
//
// What follows holds for tagged functions too. The schema is inline, except where
// recursion needs $ref.
//   - Embedded fields and json:",embed" resolve as in encoding/json/v2, which ignores
//     ",inline". A struct that gets an unmarshal method by embedding one of several
//     fields is refused, since the others would stay unset.
//   - A json.Unmarshaler takes anything. It takes its fields if it is In itself, or
//     if they have description or jsonschema tags.
//   - A number in an any is a float64, or a json.Number where a float would round it.
//   - A fraction becomes the nearest float, which may be an exclusive bound itself.
//   - A type may give its own schema through invopop/jsonschema's methods JSONSchema,
//     JSONSchemaAlias and JSONSchemaExtend. A struct may give its fields' types and
//     descriptions through JSONSchemaProperty and GetFieldDocString. The tags
//     jsonschema_description and jsonschema_extras work too.
//   - A jsonschema tag that is plainly prose is the description, as in the MCP go-sdk.
//     A single word is not prose, nor are words with an option among their commas, so
//     "requird" and "the size,minimun=1" are errors.
//   - The default of a list is JSON, or is repeated, as in default=1,default=2.
//
// The decoder keeps some limits that the schema does not show. Each gives
// [ErrInvalidArgs] with the field's path:
//   - the range of int, of the 64-bit integers, of integers sent as strings or keys,
//     and of time.Duration;
//   - a number that a float would turn into zero or infinity, or an integer that it would round;
//   - a leap second, and whatever a type's own UnmarshalText or UnmarshalJSON refuses.
//
// # JSON results
//
// A result is written as encoding/json writes a pointer to it, without HTML escaping.
// These differ, at any depth and inside maps and interfaces too:
//   - A field tagged jsonschema:"-" or writeOnly is in neither the result nor its schema.
//     If its struct has a MarshalJSON method, its key is taken out of what that writes.
//   - A time.Duration has its unit for the model, as in arguments. [Output.Structured]
//     has its nanoseconds, so that it decodes into Out.
//   - An error is its text without credentials, unless it has a MarshalJSON or
//     MarshalText method. Where the declared type is neither error nor any, one that is
//     no struct or has json tags keeps its form too.
//   - A url.URL that is not embedded is its Redacted form.
func Func[In, Out any](name, description string, fn func(context.Context, In) (Out, error), opts ...ToolOption) Tool {
	f := &goFunc{base: Definition{Name: name, Description: description}, in: reflect.TypeFor[In](), out: reflect.TypeFor[Out](), opts: slices.Clone(opts)}
	f.heedTag()
	if fn == nil {
		f.fault = errNilHandler
	}
	f.newHandler = func(tool *typedTool) (handler, any) {
		h := &funcHandler[In, Out]{fn: fn, tool: tool}
		return h, &h.in
	}
	return f.withTypes(nil)
}

// A funcHandler calls a function that was given to Func.
type funcHandler[In, Out any] struct {
	fn   func(context.Context, In) (Out, error)
	tool *typedTool
	in   In
	out  Out
}

func (h *funcHandler[In, Out]) run(ctx context.Context) (_ Output, err error) {
	h.out, err = h.fn(ctx, h.in)
	return h.tool.outputOf(ctx, &h.out, err)
}

// outputOf turns the result of a typed handler, given by pointer, into an Output.
func (t *typedTool) outputOf(ctx context.Context, result any, err error) (Output, error) {
	v := reflect.ValueOf(result).Elem()
	if err != nil && (v.IsZero() || errors.Is(err, ErrDenied)) {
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

	// In Go a value beside an error is not used, as in "return payslip, authorize(user)".
	// That of a write is kept, since it tells what has been done.
	if err != nil && t.onlyReads(ctx) {
		return Output{}, err
	}
	structured, text, jsonErr := t.output.Marshal(result)
	switch {
	case jsonErr == nil:
		return Output{Content: []Part{{Text: string(text)}}, Structured: structured}, err
	case err != nil:
		return Output{}, err
	default:
		return Output{}, invalidOutput("cannot be written as JSON", jsonErr)
	}
}

// onlyReads reports whether the tool is ReadOnly, by its own word or by that of the
// registry whose call ctx is serving.
func (t *typedTool) onlyReads(ctx context.Context) bool {
	req := requestFrom(ctx)
	return t.def.Effect == ReadOnly || req != nil && !req.whole().route.writes()
}

// isJSON reports whether a result of type t may be written as JSON.
func isJSON(t reflect.Type) bool {
	return t != nil && t != reflect.TypeFor[string]() && t != reflect.TypeFor[Output]() && t != reflect.TypeFor[*Output]()
}

var errNilHandler = errors.New("its handler is nil")

// A goFunc is what a typed tool is made from: a function that was given to Func, or has a tag.
type goFunc struct {
	base  Definition
	opts  []ToolOption
	fault error

	in, out    reflect.Type                         // out is nil if there is no result
	newHandler func(*typedTool) (h handler, in any) // in points to where the arguments go

	// These are set for a tagged function.
	place string // for errors
	doc   func(*fromtype.Rules) string
}

// A typedTool is a goFunc with its schemas.
type typedTool struct {
	fn    *goFunc
	added []*fromtype.Option // by a registration
	def   Definition

	input  *fromtype.Input
	output *fromtype.Output // nil if the schemas cannot be derived

	compiled func() (*entry, *Error) // for calls that come through no registry, or through a wrapper
}

// withTypes derives the schemas, under f's type options and those added, and then applies f's other options.
func (f *goFunc) withTypes(added []*fromtype.Option) *typedTool {
	t := &typedTool{fn: f, added: added, def: f.base}
	t.compiled = sync.OnceValues(func() (*entry, *Error) { return compile(t, t.def) })
	var err error
	caught := guard.Catch(func() {
		err = t.derive()
		for _, opt := range f.opts {
			if opt != nil {
				opt.applyTool(&t.def)
			}
		}
	})
	if caught != nil && err == nil {
		err = caught
	}
	if fault := cmp.Or(f.fault, err); fault != nil {
		t.def.unusable = underivable(f.base.Name, fault)
	}
	return t
}

// derive sets the tool's schemas from its Go types.
func (t *typedTool) derive() error {
	rules, err := fromtype.NewRules(typesAmong(t.fn.opts, t.added))
	if err != nil {
		return err
	}
	if t.def.Description == "" && t.fn.doc != nil {
		t.def.Description = t.fn.doc(rules)
	}
	t.input, err = fromtype.NewInput(t.fn.in, rules)
	if err != nil {
		return fmt.Errorf("its arguments: %w", err)
	}
	t.output = new(fromtype.Output)
	if isJSON(t.fn.out) {
		t.output, err = fromtype.NewOutput(t.fn.out, rules)
	}
	if err != nil {
		return fmt.Errorf("its result: %w", err)
	}
	t.def.InputSchema = slices.Clone(t.input.Schema)
	t.def.OutputSchema = slices.Clone(t.output.Schema)
	return nil
}

// newHandler returns a handler, and a pointer to where its arguments go.
func (t *typedTool) newHandler() (h handler, in any) { return t.fn.newHandler(t) }

// Definition tells of every fault of the tool, since a wrapper hides the tool itself.
func (t *typedTool) Definition() Definition {
	def := t.def.clone()
	e, failure := t.compiled()
	def.unusable = failure
	if failure == nil && def.extras != nil {
		def.extras = new(*def.extras)
		def.extras.wrapped = e
		def.InputSchema = slices.Clone(e.raw.InputSchema)
	}
	return def
}
