package message

import (
	"math"
	"reflect"
)

// MinRounded is the least magnitude at which a float64 stands for more than one integer.
const MinRounded = 1 << 53

// IsMarshaled reports whether the reply was a Go value, whose numbers may be floats.
func (r *Reply) IsMarshaled() bool { return r.body.marshaled }

// LargeFloats returns each float of at least MinRounded that the reply's Go value holds.
func (r *Reply) LargeFloats() map[float64]bool {
	type reference struct {
		kind    reflect.Type
		address uintptr
	}
	found := map[float64]bool{}
	seen := map[reference]bool{} // An ordered map is a list with links both ways.
	for next := []reflect.Value{reflect.ValueOf(r.value)}; len(next) > 0; {
		v := next[len(next)-1]
		next = next[:len(next)-1]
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
		next = appendInner(next, v)
	}
	return found
}

// appendInner appends the values that v holds or points to.
func appendInner(values []reflect.Value, v reflect.Value) []reflect.Value {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		values = append(values, v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			values = append(values, v.Field(i))
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			values = append(values, v.Index(i))
		}
	case reflect.Map:
		for entry := v.MapRange(); entry.Next(); {
			values = append(values, entry.Value())
		}
	}
	return values
}
