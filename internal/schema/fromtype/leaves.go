package fromtype

import (
	"encoding"
	"encoding/json"
	"math/big"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/toolreg/toolreg/internal/schema/validate"
)

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
	numberType   = reflect.TypeFor[json.Number]()
	bigIntType   = reflect.TypeFor[big.Int]()
	urlType      = reflect.TypeFor[url.URL]()

	marshalerType     = reflect.TypeFor[json.Marshaler]()
	textMarshalerType = reflect.TypeFor[encoding.TextMarshaler]()
)

const (
	durationPattern = validate.DurationPattern
	numberPattern   = `^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`
)

// plainTypes maps a scalar kind to its type without methods, which is what
// invopop is shown: it would call hooks that this package has dealt with.
var plainTypes = func() map[reflect.Kind]reflect.Type {
	types := map[reflect.Kind]reflect.Type{reflect.Uintptr: reflect.TypeFor[uint]()}
	for _, v := range []any{
		false, "", float32(0), float64(0), 0, int8(0), int16(0), int32(0), int64(0),
		uint(0), uint8(0), uint16(0), uint32(0), uint64(0),
	} {
		types[reflect.TypeOf(v).Kind()] = reflect.TypeOf(v)
	}
	return types
}()

// knownInput returns the schema of a standard type whose kind and methods do
// not tell what it takes, or nil.
func knownInput(t reflect.Type) *jsonschema.Schema {
	switch t {
	case timeType:
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	case durationType:
		return &jsonschema.Schema{Type: "string", Pattern: durationPattern, Examples: []any{"90s", "1h30m"}}
	case numberType:
		return &jsonschema.Schema{Type: "number"}
	case bigIntType:
		return &jsonschema.Schema{Type: "integer"}
	case urlType:
		return &jsonschema.Schema{Type: "string", Format: "uri"}
	default:
		return nil
	}
}

func isSigned(t reflect.Type) bool  { return reflect.Int <= t.Kind() && t.Kind() <= reflect.Int64 }
func isInteger(t reflect.Type) bool { return reflect.Int <= t.Kind() && t.Kind() <= reflect.Uintptr }
func isFloat(t reflect.Type) bool   { return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 }

// integerRange returns the least and the greatest value of an integer type.
func integerRange(t reflect.Type) (least, greatest json.Number) {
	if isSigned(t) {
		low := int64(-1) << (t.Bits() - 1)
		return json.Number(strconv.FormatInt(low, 10)), json.Number(strconv.FormatInt(^low, 10))
	}
	return "0", json.Number(strconv.FormatUint(^uint64(0)>>(64-t.Bits()), 10))
}

// integerBounds returns the bounds that a schema shows for t. Those of int and
// the 64-bit types are left to the decoder: they would be noise on most fields,
// differ between machines, and be rounded by any client written in JavaScript.
func integerBounds(t reflect.Type) (least, greatest json.Number) {
	switch t.Kind() {
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Uint8, reflect.Uint16, reflect.Uint32:
		return integerRange(t)
	case reflect.Uint, reflect.Uint64:
		return "0", ""
	default:
		return "", ""
	}
}

func integerPattern(t reflect.Type) string {
	if isSigned(t) {
		return `^(0|-?[1-9][0-9]*)$`
	}
	return `^(0|[1-9][0-9]*)$`
}

// orNull returns a schema that takes null as well as what s takes.
func orNull(s *jsonschema.Schema) *jsonschema.Schema {
	types, _ := s.Extras["type"].([]string)
	switch {
	case len(s.AnyOf) == 2 && s.AnyOf[1].Type == "null" && s.Type == "" && s.Enum == nil:
		return s
	case s.Ref != "" || s.Const != nil || s.OneOf != nil || s.AnyOf != nil || s.AllOf != nil ||
		slices.ContainsFunc([]string{"const", "oneOf", "anyOf", "allOf", "not", "if"}, func(k string) bool { return s.Extras[k] != nil }):
		union := &jsonschema.Schema{Title: s.Title, Description: s.Description, Default: s.Default}
		s.Title = ""
		s.Description = ""
		s.Default = nil
		union.AnyOf = []*jsonschema.Schema{s, {Type: "null"}}
		return union
	case s.Type != "" && s.Type != "null":
		setExtra(s, "type", []string{s.Type, "null"})
		s.Type = ""
	case types != nil && !slices.Contains(types, "null"):
		s.Extras["type"] = append(slices.Clip(types), "null")
	}
	if s.Enum != nil && !slices.ContainsFunc(s.Enum, func(v any) bool { return sameJSON(v, nil) }) {
		s.Enum = append(s.Enum, nil)
	}
	return s
}

func setExtra(s *jsonschema.Schema, keyword string, v any) {
	if s.Extras == nil {
		s.Extras = map[string]any{}
	}
	s.Extras[keyword] = v
}
