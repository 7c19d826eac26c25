package toolreg

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// A Tool is something that a model can call. [Func] and [Raw] make one from a
// function; implement the interface where a type is the more natural fit.
type Tool interface {
	// Definition describes the tool. A registry asks once, at registration.
	Definition() Definition

	// Call runs the tool. A registry passes only a JSON object that the input
	// schema accepts, and the bytes are the tool's to keep. Calls may be
	// concurrent. One that ignores ctx is left running when ctx ends.
	//
	// Output that comes with an error other than [ErrDenied] is kept, and the model reads both.
	Call(ctx context.Context, args json.RawMessage) (Output, error)
}

// A Definition is what a model, and a registry, know of a tool.
type Definition struct {
	// Name is one line of at most 256 bytes, not blank, and free of control
	// tokens and hidden characters.
	Name        string
	Description string

	// InputSchema is the JSON Schema of the arguments. Empty means any object.
	InputSchema json.RawMessage
	// OutputSchema, if set, is what [Output.Structured] satisfies on success.
	OutputSchema json.RawMessage

	Effect Effect
	// Idempotent says that running the same call twice does no more than running it once.
	Idempotent bool
	// Sanitization is the tool's own policy, which a registry raises to its floor.
	Sanitization Sanitization
	// Timeout bounds each run of the handler. Zero means the registry's, and
	// a negative one means none.
	Timeout time.Duration
	// Tags are for the host, to group and select tools by. No model sees them.
	Tags []string

	extras   *extras // nil for a tool that has none, and once it is registered
	unusable *Error  // why a tool from Func cannot be used, which holds through any wrapper
}

func (d Definition) clone() Definition {
	d.InputSchema = slices.Clone(d.InputSchema)
	d.OutputSchema = slices.Clone(d.OutputSchema)
	d.Tags = slices.Clone(d.Tags)
	return d
}

// An Effect says what a tool does to the world, and so what may run beside it.
// Greater effects are graver. An Effect is also a [ToolOption].
type Effect int8

// The effects. The zero value is Mutating, so a tool is a write unless it says otherwise.
const (
	ReadOnly    Effect = -1 // changes nothing
	Mutating    Effect = 0  // adds or changes
	Destructive Effect = 1  // deletes or overwrites
)

var effectNames = map[Effect]string{ReadOnly: "read_only", Mutating: "mutating", Destructive: "destructive"}

// String returns "read_only", "mutating" or "destructive".
func (e Effect) String() string {
	if name, ok := effectNames[e]; ok {
		return name
	}
	return fmt.Sprintf("Effect(%d)", int8(e))
}

// Raw returns a tool with the given definition, whose handler takes the
// arguments as JSON. A registry validates them; a direct call does not.
// Defaults are not filled in, unless the call has waited for approval. Valid
// arguments arrive byte for byte, unless an integer was written as 5.0 or 1e2.
//
// # Schemas
//
// What follows holds for every given schema, those of MCP servers too. The root's
// type, if present, must be object, and a registry's definition always shows it.
// A schema that no value can satisfy, such as a boolean with an enum of strings,
// still registers, and a call's error says what it contradicts.
//
// These faults of published schemas are mended:
//   - A keyword that is null is absent, and the type "any" is no type.
//   - The type "STRING", or a language's word such as int, float, str, bool, list,
//     dict or None, becomes JSON Schema's name for it.
//   - [] becomes {} where only an object can stand, as PHP writes "properties": [].
//   - An enum of scalars on an array becomes the enum of its items.
//   - "nullable": true allows null too.
//   - Repeats in enum, type and required are dropped.
//   - A required among the properties that it names, or one that is true on a
//     property, becomes the object's required.
//   - exclusiveMinimum and exclusiveMaximum in another draft's form get this draft's.
//   - A list under items becomes prefixItems in draft 2020-12.
//   - A limit on length that is too large for an int is dropped.
//   - A hidden character in a pattern becomes its escape.
//   - #/definitions/X leads to #/$defs/X if only that is there, and the reverse.
//
// Any other $ref of the form #/… to a missing place is [ErrInvalidSchema], since the
// limit that was meant would not hold. In an MCP server's tool it is no constraint:
// a oneOf around it becomes anyOf, and a not or an if is dropped.
//
// # Patterns
//
// A pattern is read as ECMAScript, by code point. A needless escape such as \-, or
// a brace that starts no count, stands for itself. A \p{…} that names no property
// of ECMAScript or Go is plain text.
//
// Published schemas come from many languages, so these work too:
//   - Go's syntax, such as (?i), (?P<name>…), \A, \z, \Q…\E, [[:alpha:]] and \p{Greek};
//   - atomic groups, possessive quantifiers, (?P=name), (?#comments) and the flag x.
//
// A conditional such as (?(1)a|b), or one of .NET's balancing groups, fails the registration.
func Raw(def Definition, fn func(context.Context, json.RawMessage) (Output, error)) Tool {
	return &rawTool{def: def.clone(), fn: fn}
}

type rawTool struct {
	def Definition
	fn  func(context.Context, json.RawMessage) (Output, error)
}

func (t *rawTool) Definition() Definition { return t.def.clone() }

func (t *rawTool) Call(ctx context.Context, args json.RawMessage) (Output, error) {
	if t.fn == nil {
		return Output{}, invalid(ErrInvalidTool, t.def.Name, errNilHandler)
	}
	out, err := t.fn(ctx, args)
	if err != nil {
		requestFrom(ctx).noteErrorOfCall(err, t.def.Name, byFuncTool)
	}
	return out, err
}

// A toolHandler runs any Tool that takes its arguments as JSON.
type toolHandler struct {
	tool Tool
	args json.RawMessage
}

func (h *toolHandler) run(ctx context.Context) (Output, error) { return h.tool.Call(ctx, h.args) }

// Output is what a tool returns.
type Output struct {
	// Content is what the model reads.
	Content []Part `json:"content,omitempty"`
	// Structured is the same result for programs, where there is one. If it
	// stands alone, a registry gives it to the model as text too.
	Structured json.RawMessage `json:"structured,omitempty"`
	// Meta is for the host. It is not sanitized, and never sent to a model or
	// an MCP client.
	Meta map[string]any `json:"meta,omitempty"`

	mark *mark // set if this has come out of a registry's pipeline
}

// A Part is a piece of an output:
//   - text has Text;
//   - media has Data and MIME;
//   - a resource is either of those with a URI;
//   - a link has a URI, perhaps a Name and MIME, and no contents.
//
// Data with a text MIME type, such as text/csv or application/json, counts as text.
type Part struct {
	Text            string
	Data            []byte
	MIME, URI, Name string
}

// Text returns an output that is the text s.
func Text(s string) Output { return Output{Content: []Part{{Text: s}}} }

// Text returns the text parts joined by newlines, with a short placeholder for
// each other part.
func (o Output) Text() string { return parts.Text(o.Content) }
