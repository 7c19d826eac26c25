package toolreg

import (
	"encoding/json"
	"reflect"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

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

	released *release // set if this has come out of a registry's pipeline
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
