package message

import (
	"encoding/json"
	"math"
	"reflect"
)

// MinRounded is the least magnitude at which a float64 stands for more than one integer.
const MinRounded = 1 << 53

// IsMarshaled reports whether the reply was a Go value, whose numbers may be floats.
func (r *Reply) IsMarshaled() bool { return r.body.marshaled }

// LargeFloats returns each float of at least MinRounded in the data of the reply's Go value.
func (r *Reply) LargeFloats() map[float64]bool {
	type reference struct {
		kind    reflect.Type
		address uintptr
	}
	found := map[float64]bool{}
	seen := map[reference]bool{} // An ordered map is a list with links both ways.
	for next := []datum{{value: reflect.ValueOf(r.value)}}; len(next) > 0; {
		d := next[len(next)-1]
		next = next[:len(next)-1]
		v := d.value
		kind := v.Kind()
		if kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice {
			ref := reference{v.Type(), v.Pointer()}
			if seen[ref] || isBytes(v) {
				continue
			}
			seen[ref] = true
		}
		if kind == reflect.Float64 && math.Abs(v.Float()) >= MinRounded {
			found[v.Float()] = true
		}
		next = d.appendInner(next)
	}
	return found
}

// A datum is a value within a reply. Private fields count only where a type writes them
// out. Others may lead to a connection or a context, which goroutines are still changing.
type datum struct {
	value reflect.Value
	// private says that the value is kept in a private field of a type that writes itself.
	private bool
}

// appendInner appends the data that d holds or points to.
func (d datum) appendInner(data []datum) []datum {
	switch v := d.value; v.Kind() {
	case reflect.Pointer, reflect.Interface:
		data = append(data, datum{v.Elem(), d.private})
	case reflect.Struct:
		for field, value := range v.Fields() {
			switch {
			case field.Tag.Get("json") == "-":
			case field.IsExported() || field.Anonymous:
				data = append(data, datum{value, d.private})
			case d.private || writesItself(v.Type()):
				data = append(data, datum{value, true})
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			data = append(data, datum{v.Index(i), d.private})
		}
	case reflect.Map:
		for entry := v.MapRange(); entry.Next(); {
			data = append(data, datum{entry.Value(), d.private})
		}
	}
	return data
}

// writesItself reports whether a struct has a method by which a reply is read as JSON.
func writesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Marshaler]()) ||
		pointer.Implements(reflect.TypeFor[interface{ MarshalSmithyDocument() ([]byte, error) }]())
}
