package fastpath

import (
	"math"
	"reflect"
	"strconv"
	"strings"
)

// maxShared is the size of the longest text whose strings are used in place. A
// handler that keeps one keeps the whole text alive.
const maxShared = 4 << 10

// A Shape tells a Decoder how JSON maps onto a Go type, which for a struct is by
// its fields. It returns false for a type that is decoded in any special way.
type Shape func(reflect.Type) (fields []Field, plain bool)

// A Field is the key of a struct's field, and the way to it.
type Field struct {
	Name  string
	Index []int
}

// A Decoder decodes valid JSON into a type made of plain structs, maps, slices,
// pointers and scalars. Like a Plan it can only succeed: whatever it gives up
// on, a null or a number that may not fit, is for the full decoder.
type Decoder struct {
	elem   *Decoder
	keys   keyList
	fields []fieldDecoder // by the numbers of their keys
}

type fieldDecoder struct {
	*Decoder
	index []int
}

// NewDecoder returns the decoder of t, or nil if any type within it is not plain.
func NewDecoder(t reflect.Type, shape Shape) *Decoder {
	return newDecoder(t, shape, map[reflect.Type]*Decoder{})
}

func newDecoder(t reflect.Type, shape Shape, made map[reflect.Type]*Decoder) *Decoder {
	if d := made[t]; d != nil {
		return d
	}
	fields, plain := shape(t)
	if !plain {
		return nil
	}
	d := new(Decoder)
	made[t] = d
	if k := t.Kind(); k == reflect.Pointer || k == reflect.Slice || k == reflect.Map {
		if d.elem = newDecoder(t.Elem(), shape, made); d.elem == nil {
			return nil
		}
	}
	for _, f := range fields {
		within := newDecoder(t.FieldByIndex(f.Index).Type, shape, made)
		if within == nil {
			return nil
		}
		d.keys.add(f.Name)
		d.fields = append(d.fields, fieldDecoder{within, f.Index})
	}
	return d
}

// Decode decodes text, which must be one JSON value without duplicate keys, into
// the zero value that into points to. If it reports false, that is zero again.
func (d *Decoder) Decode(text string, into any) bool {
	v := reflect.ValueOf(into).Elem()
	ok := d.value(&scanner{s: text}, v)
	if !ok {
		v.SetZero()
	}
	return ok
}

func (d *Decoder) value(s *scanner, v reflect.Value) bool {
	switch next, kind := s.peek(), v.Kind(); {
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.elem.value(s, v.Elem())
	case kind == reflect.String && next == '"':
		text, ok := s.text()
		v.SetString(text)
		return ok
	case kind == reflect.Bool:
		v.SetBool(next == 't')
		return s.word("true") || s.word("false")
	case kind == reflect.Slice:
		return s.take('[') && d.slice(s, v)
	case kind == reflect.Struct:
		return s.take('{') && d.structure(s, v)
	case kind == reflect.Map:
		return s.take('{') && d.dictionary(s, v)
	default:
		return decodeNumber(s, v)
	}
}

func (s *scanner) text() (string, bool) {
	q, ok := s.quoted()
	if !ok {
		return "", false
	}
	if q.extra == 0 && len(s.s) > maxShared {
		return strings.Clone(q.contents()), true
	}
	return q.contents(), true
}

func decodeNumber(s *scanner, v reflect.Value) bool {
	switch literal, plain := s.numeral(); {
	case v.CanInt() && plain:
		n, err := strconv.ParseInt(literal, 10, 64)
		v.SetInt(n)
		return err == nil && !v.OverflowInt(n)
	case v.CanUint() && plain:
		n, err := strconv.ParseUint(literal, 10, 64)
		v.SetUint(n)
		return err == nil && !v.OverflowUint(n)
	case v.CanFloat():
		f, err := strconv.ParseFloat(literal, v.Type().Bits())
		v.SetFloat(f)
		// Below 2^24 even a float32 holds every integer. Zero may be an underflow.
		return err == nil && math.Abs(f) < 1<<24 && (f != 0 || strings.Trim(literal, "0.") == "")
	default:
		return false
	}
}

func (d *Decoder) slice(s *scanner, v reflect.Value) bool {
	n := 0
	for ; s.more(n, ']'); n++ {
		if n == v.Cap() {
			v.Grow(max(n, 2))
		}
		v.SetLen(n + 1)
		if !d.elem.value(s, v.Index(n)) {
			return false
		}
	}
	if n == 0 {
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
	return s.take(']')
}

func (d *Decoder) structure(s *scanner, v reflect.Value) bool {
	for n, i := 0, -1; s.more(n, '}'); n++ {
		if i, _, _ = s.key(&d.keys, i); i < 0 || !d.fields[i].value(s, v.FieldByIndex(d.fields[i].index)) {
			return false
		}
	}
	return s.take('}')
}

func (d *Decoder) dictionary(s *scanner, v reflect.Value) bool {
	v.Set(reflect.MakeMap(v.Type()))
	key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for n := 0; s.more(n, '}'); n++ {
		_, name, ok := s.key(&d.keys, -1)
		if elem.SetZero(); !ok || !d.elem.value(s, elem) {
			return false
		}
		key.SetString(strings.Clone(name))
		v.SetMapIndex(key, elem)
	}
	return s.take('}')
}
