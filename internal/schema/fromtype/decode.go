package fromtype

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/fastpath"
)

// An Input is a Go type as a tool's arguments.
type Input struct {
	Schema []byte // read-only

	// Mapped counts the places where a mapping holds.
	Mapped int

	typ     reflect.Type
	rules   *Rules
	fast    *fastpath.Decoder // nil if the type is not plain
	options jsonv2.Options
}

var inputs cache[*Input]

// NewInput derives the schema of t. Its error names the field at fault.
func NewInput(t reflect.Type, rules *Rules) (*Input, error) {
	return inputs.under(rules, t, func() (*Input, error) {
		b, schema, err := build(t, input, rules)
		if err != nil {
			return nil, err
		}
		doc, err := jsontree.Parse(string(schema))
		if typ := doc.Get("type"); err != nil || typ != nil && typ.Text != "object" {
			return nil, fmt.Errorf("arguments are a JSON object, which %s is not; make it a field of a struct", t)
		}
		in := &Input{Schema: schema, Mapped: b.mapped, typ: t, rules: rules, options: jsonv2.JoinOptions(
			jsonv1.FormatByteArrayAsArray(true),
			jsonv1.StringifyWithLegacySemantics(true),
			jsonv2.WithUnmarshalers(b.unmarshalers()),
		)}
		in.fast = in.fastDecoder(t, nil, map[fastKey]*fastpath.Decoder{})
		return in, b.checkEnums(in.options)
	})
}

// unmarshalers returns the functions that decode the type that b has built. Some are
// asked about every value, so only a type that needs those gets them.
func (b *builder) unmarshalers() *jsonv2.Unmarshalers {
	list := []*jsonv2.Unmarshalers{b.rules.unmarshalers}
	if b.hasNullPointer {
		list = append(list, jsonv2.UnmarshalFromFunc(b.rules.readSQLNullPointer))
	}
	if b.hasUnexported {
		list = append(list, jsonv2.UnmarshalFromFunc(readStandIn))
	}
	list = append(list, helpFor(b.special))
	return jsonv2.JoinUnmarshalers(list...)
}

// Plain reports whether decoding the type calls no method of the program's own.
func (in *Input) Plain() bool { return in.fast != nil }

// Marshal writes a value that the host gives as an argument, under the mappings that will read it.
func (in *Input) Marshal(value any) ([]byte, error) { return in.rules.writers[input].marshal(&value) }

// A Decoder decodes valid arguments into an Input's type.
type Decoder struct {
	*Input
	defaults *defaults
	fast     *fastpath.Decoder // the Input's, with the defaults
	drops    *dropCheck        // nil if the schema has room for no key that the type lacks
}

// Decoder returns a decoder that fills in the defaults of schema, which is the
// Input's own or an edit of it.
func (in *Input) Decoder(schema *jsontree.Node) (*Decoder, error) {
	d := &Decoder{Input: in, fast: in.fast, drops: newDropCheck(in, schema)}
	var err error
	d.defaults, err = planDefaults(in, schema)
	if d.defaults != nil {
		d.fast = in.fastDecoder(in.typ, d.defaults, map[fastKey]*fastpath.Decoder{})
	}
	return d, err
}

// HasDefaults reports whether the decoder fills anything in.
func (d *Decoder) HasDefaults() bool { return d.defaults != nil }

// Filled returns valid arguments with the defaults filled in.
func (d *Decoder) Filled(args string) string { return d.defaults.filled(args) }

// A DecodeError says which value does not fit its field, though the schema allows it.
type DecodeError struct {
	Path    []string
	Message string
	Err     error
	Next    *DecodeError // of a later value
}

func (e *DecodeError) Error() string { return e.Message }

// Decode decodes args into the value that into points to. Its error is a *DecodeError.
func (d *Decoder) Decode(args string, into any) error {
	if d.DecodeIfValid(nil, args, into) {
		return nil
	}
	if d.drops != nil {
		if dropped := d.drops.find(args); dropped != nil {
			return dropped
		}
	}
	args = d.defaults.filled(args)
	if err := jsonv2.Unmarshal([]byte(args), into, d.options); err != nil {
		return d.explainAll(args, err)
	}
	return nil
}

// maxRereads bounds the text that is decoded again to find further errors.
const maxRereads = 256 << 10

// explainAll finds the errors after the first, at which the decoder stops, by
// putting null for each value that it refuses.
func (d *Decoder) explainAll(args string, err error) *DecodeError {
	first := explain(err)
	doc, _ := jsontree.Parse(args) // nil if defaults have made it too deep
	for last, reread := first, 0; reread < maxRereads; last = last.Next {
		v := doc
		for _, token := range last.Path {
			v = v.Child(token)
		}
		if v == nil || v.Kind == jsontree.Null {
			break
		}
		*v, reread = *jsontree.NewNull(), reread+max(len(args), 4<<10)
		if err = jsonv2.Unmarshal(doc.Append(nil), reflect.New(d.typ).Interface(), d.options); err == nil {
			break
		}
		last.Next = explain(err)
		if slices.Equal(last.Next.Path, last.Path) {
			last.Next = nil // its key is at fault, or it takes no null
			break
		}
	}
	return first
}

func explain(err error) *DecodeError {
	semantic, ok := errors.AsType[*jsonv2.SemanticError](err)
	if !ok {
		return &DecodeError{Message: "two keys stand for the same value; give each once", Path: syntaxPath(err), Err: err}
	}
	e := &DecodeError{Path: slices.Collect(semantic.JSONPointer.Tokens()), Err: err}
	convert, converting := errors.AsType[*convertError](err)
	switch t := semantic.GoType; {
	case converting:
		e.Message, e.Err = convert.Error(), convert.err
	case t != nil && isInteger(t) && (errors.Is(err, strconv.ErrRange) || errors.Is(err, strconv.ErrSyntax)):
		least, greatest := integerRange(t)
		e.Message = fmt.Sprintf("expected an integer from %s to %s, got %s", least, greatest, semantic.JSONValue)
	case semantic.Err != nil:
		e.Message = semantic.Err.Error()
	default:
		e.Message = "this field cannot hold a value of that type"
	}
	return e
}

func syntaxPath(err error) []string {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return slices.Collect(syntax.JSONPointer.Tokens())
	}
	return nil
}
