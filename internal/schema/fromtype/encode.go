package fromtype

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// An encoder writes a value of a plain type byte for byte as encoding/json does,
// without that package's cost for each call. Like the fast path it can only
// succeed: it leaves to encoding/json whatever that spells in a special way.
type encoder struct {
	elem   *encoder
	fields []fieldEncoder
}

type fieldEncoder struct {
	*encoder
	key                 string // as a JSON string, with its colon
	index               int
	omitEmpty, omitZero bool
}

// newEncoder returns the encoder of a type that isPlainOutput accepts, or nil.
func newEncoder(t reflect.Type) *encoder {
	e := new(encoder)
	switch kind := t.Kind(); {
	case t == timeType, t == numberType, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return nil
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array:
		if e.elem = newEncoder(t.Elem()); e.elem == nil {
			return nil
		}
	case kind == reflect.Struct:
		fields, _, _ := fieldsOf(t, output) // only an argument's can fail
		for _, f := range fields {
			field := fieldEncoder{newEncoder(f.Type), strconv.Quote(f.name) + ":", f.path[0], f.has("omitempty"), f.has("omitzero")}
			special := slices.ContainsFunc(f.options, func(o string) bool { return o != "" && o != "omitempty" && o != "omitzero" })
			if e.fields = append(e.fields, field); field.encoder == nil || special || len(f.path) > 1 || f.Anonymous || len(field.key) != len(f.name)+3 {
				return nil
			}
		}
	}
	return e
}

// append returns dst with v, or nil if it gives up.
func (e *encoder) append(dst []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		if s := v.String(); utf8.ValidString(s) && !strings.Contains(s, "\u2028") && !strings.Contains(s, "\u2029") {
			return jsontree.AppendQuote(dst, s)
		}
	case kind == reflect.Bool:
		return strconv.AppendBool(dst, v.Bool())
	case v.CanInt():
		return strconv.AppendInt(dst, v.Int(), 10)
	case v.CanUint():
		return strconv.AppendUint(dst, v.Uint(), 10)
	case v.CanFloat():
		if size := math.Abs(v.Float()); size == 0 || 1e-5 <= size && size < 1e20 { // well within where there is no exponent
			return strconv.AppendFloat(dst, v.Float(), 'f', -1, v.Type().Bits())
		}
	case kind == reflect.Struct:
		return e.object(dst, v)
	case kind != reflect.Array && v.IsNil():
		return append(dst, "null"...)
	case kind == reflect.Pointer:
		return e.elem.append(dst, v.Elem())
	default:
		return e.array(dst, v)
	}
	return nil
}

func (e *encoder) array(dst []byte, v reflect.Value) []byte {
	dst = append(dst, '[')
	for i := range v.Len() {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst = e.elem.append(dst, v.Index(i)); dst == nil {
			return nil
		}
	}
	return append(dst, ']')
}

func (e *encoder) object(dst []byte, v reflect.Value) []byte {
	dst = append(dst, '{')
	for i, empty := 0, len(dst); i < len(e.fields); i++ {
		f := &e.fields[i]
		value := v.Field(f.index)
		if f.omitZero && value.IsZero() || f.omitEmpty && isEmpty(value) {
			continue
		}
		if len(dst) > empty {
			dst = append(dst, ',')
		}
		if dst = f.append(append(dst, f.key...), value); dst == nil {
			return nil
		}
	}
	return append(dst, '}')
}

func isEmpty(v reflect.Value) bool {
	if kind := v.Kind(); kind == reflect.Slice || kind == reflect.Array {
		return v.Len() == 0
	}
	return v.Kind() != reflect.Struct && v.IsZero()
}
