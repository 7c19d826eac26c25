package fromtype

import (
	"encoding/json"
	"fmt"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A mapping reads and writes one type as another.
type mapping struct {
	typ, wire reflect.Type
	funcs     [2]reflect.Value // equal only for the same functions over the same variables

	marshalers   *jsonv2.Marshalers
	unmarshalers func(pointerWire bool) *jsonv2.Unmarshalers
}

// A convertError holds the error of a host's function. It does not unwrap, since
// the JSON package takes some errors, such as errors.ErrUnsupported, as signals.
type convertError struct{ err error }

func (e *convertError) Error() string { return e.err.Error() }

func newMapping[T, Wire any](read func(Wire) (T, error), write func(T) (Wire, error)) *mapping {
	m := &mapping{
		typ: reflect.TypeFor[T](), wire: reflect.TypeFor[Wire](),
		funcs: [2]reflect.Value{reflect.ValueOf(read), reflect.ValueOf(write)},
	}
	kind := m.typ.Kind()
	m.marshalers = jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, v *T) error {
		if (kind == reflect.Pointer || kind == reflect.Interface) && reflect.ValueOf(v).Elem().IsNil() {
			return enc.WriteToken(jsontext.Null)
		}
		wire, err := write(*v)
		if err != nil {
			return &convertError{err}
		}
		// Only now can an interface be seen to lead back, and the stack's overflow could not be contained.
		if held := reflect.TypeOf(wire); m.wire.Kind() == reflect.Interface && held != nil && indirect(held) == indirect(m.typ) {
			return &convertError{fmt.Errorf("the write function of MapType[%s] returned a %s, which leads back to it; return another type", m.typ, held)}
		}
		return jsonv2.MarshalEncode(enc, &wire)
	})
	if kind == reflect.Uint8 { // a slice of these would be written as base64
		m.marshalers = jsonv2.JoinMarshalers(m.marshalers, jsonv2.MarshalToFunc(writeEach[T]))
	}

	decode := func(dec *jsontext.Decoder, into *T) error {
		var wire Wire
		err := jsonv2.UnmarshalDecode(dec, &wire)
		if err != nil {
			return err
		}
		if *into, err = read(wire); err != nil {
			return &convertError{err}
		}
		return nil
	}
	holdsNull := kind != reflect.Pointer && (m.wire.Kind() == reflect.Interface || m.wire == reflect.TypeFor[json.RawMessage]())
	m.unmarshalers = func(pointerWire bool) *jsonv2.Unmarshalers {
		value := jsonv2.UnmarshalFromFunc(func(dec *jsontext.Decoder, into *T) error {
			if dec.PeekKind() == 'n' && !pointerWire && !holdsNull {
				return dec.SkipValue() // a tag has allowed it, and it is no value of Wire
			}
			return decode(dec, into)
		})
		if !pointerWire {
			return value
		}
		// Null is a value of T, so a pointer to T is nil only where it is absent.
		return jsonv2.JoinUnmarshalers(value, jsonv2.UnmarshalFromFunc(func(dec *jsontext.Decoder, into **T) error {
			*into = new(T)
			return decode(dec, *into)
		}))
	}
	return m
}

func writeEach[T any](enc *jsontext.Encoder, list *[]T) error {
	var each []*T
	if *list != nil {
		each = make([]*T, len(*list))
	}
	for i := range each {
		each[i] = &(*list)[i]
	}
	return jsonv2.MarshalEncode(enc, each)
}

// looseTypes are those that the decoder makes for an "any", apart from numbers.
var looseTypes = []reflect.Type{reflect.TypeFor[string](), reflect.TypeFor[bool](), reflect.TypeFor[[]any](), reflect.TypeFor[map[string]any]()}

// unmapped keeps the mapping of a loose type out of an "any", whose schema takes every value.
var unmapped = jsonv2.UnmarshalFromFunc(func(dec *jsontext.Decoder, into *any) error {
	return jsonv2.UnmarshalDecode(dec, into, jsonv2.WithUnmarshalers(help[reflect.TypeFor[any]()]))
})
