package fromtype

import (
	"encoding"
	"errors"
	"reflect"
	"slices"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JSON sees an embedded struct of an unexported type if a tag gives it a name. The
// decoder panics when it hands such a field to a function, so the struct that has
// the field is read through a stand-in, in which every field is exported.

var inputStandIns cache[*standIn]

// newInputStandIn returns nil for a struct that can be read as it is.
func newInputStandIn(t reflect.Type) *standIn {
	fields, rest, _ := fieldsOf(t, input) // The schema was derived from them.
	isUnexported := func(f field) bool { return !f.IsExported() }
	if !slices.ContainsFunc(fields, isUnexported) || decodesItself(t) || implements[encoding.TextUnmarshaler](t) {
		return nil
	}
	if rest != nil {
		unnamed := *rest
		unnamed.name = "" // The decoder refuses a name beside the option "embed".
		fields = append(fields, unnamed)
	}
	var copies []reflect.StructField
	for i, f := range fields {
		copies = append(copies, standInField(f, "F"+strconv.Itoa(i)))
	}
	return &standIn{typ: reflect.StructOf(copies), fields: fields}
}

// readStandIn reads a struct that has a stand-in, and leaves any other value to the decoder.
func readStandIn(dec *jsontext.Decoder, into any) error {
	v := reflect.ValueOf(into).Elem()
	if v.Kind() != reflect.Struct {
		return errors.ErrUnsupported
	}
	s, _ := inputStandIns.get(v.Type(), func() (*standIn, error) { return newInputStandIn(v.Type()), nil })
	if s == nil {
		return errors.ErrUnsupported
	}
	pointer := reflect.New(s.typ)
	if err := jsonv2.UnmarshalDecode(dec, pointer.Interface()); err != nil {
		return err
	}
	s.copyBack(pointer.Elem(), v)
	return nil
}

// copyBack gives v, which is addressable, the fields of a stand-in that has been read.
func (s *standIn) copyBack(read, v reflect.Value) {
	for i, f := range s.fields {
		from := read.Field(i)
		if f.indirect && from.IsNil() {
			continue // The key was absent, so an embedded pointer may stay nil.
		}
		if f.indirect {
			from = from.Elem().Field(0)
		}
		asExported(allocatedField(v, f.path)).Set(from)
	}
}

// allocatedField is FieldByIndex, except that it allocates each nil pointer on the way.
func allocatedField(v reflect.Value, path []int) reflect.Value {
	for _, index := range path {
		if v.Kind() == reflect.Pointer && v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = reflect.Indirect(v).Field(index)
	}
	return v
}

// asExported returns an addressable field so that Set accepts it, even if it is unexported.
func asExported(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}
