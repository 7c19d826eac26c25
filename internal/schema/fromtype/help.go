package fromtype

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// help holds the decoding of the types that the decoder lacks, or would read
// otherwise than their schemas say.
var help = map[reflect.Type]*jsonv2.Unmarshalers{
	durationType: fromText(func(s string) (time.Duration, error) {
		d, err := time.ParseDuration(s)
		return d, expected(`a duration such as "90s", of at most 290 years`, s, err)
	}),
	timeType: fromText(parseInstant),
	urlType: fromText(func(s string) (url.URL, error) {
		u, err := url.Parse(s)
		if err != nil {
			return url.URL{}, expected("a URL", s, err)
		}
		return *u, nil
	}),
	numberType:                 fromNumber(func(literal string) (json.Number, error) { return json.Number(literal), nil }),
	reflect.TypeFor[float64](): fromNumber(func(literal string) (float64, error) { return parseFloat(literal, 64) }),
	reflect.TypeFor[any]():     fromNumber(looseNumber),
}

// helpByKind serves the types that help cannot list. It is asked about every
// value, so only a type that needs it gets it.
var helpByKind = jsonv2.UnmarshalFromFunc(func(dec *jsontext.Decoder, into any) error {
	v := reflect.ValueOf(into).Elem()
	switch t := v.Type(); {
	case help[t] != nil || !needsHelp(t):
	case t.Kind() == reflect.Struct:
		return dec.SkipValue()
	case dec.PeekKind() == '0':
		literal, err := dec.ReadValue()
		if err != nil {
			return err
		}
		var n any
		if isFloat(t) {
			n, err = parseFloat(string(literal), t.Bits())
		} else {
			n, err = looseNumber(string(literal))
		}
		v.Set(reflect.ValueOf(n).Convert(t))
		return err
	}
	return errors.ErrUnsupported
})

func needsHelp(t reflect.Type) bool {
	plainFloat := isFloat(t) && !decodesItself(t) && !implements[encoding.TextUnmarshaler](t)
	return help[t] != nil || plainFloat || isEmptyStruct(t) || t.Kind() == reflect.Interface && t.NumMethod() == 0
}

func helpFor(types []reflect.Type) *jsonv2.Unmarshalers {
	var list []*jsonv2.Unmarshalers
	for _, t := range types {
		if t.Kind() == reflect.Interface {
			t = reflect.TypeFor[any]() // what it holds has elements of that type
		}
		if help[t] != nil {
			list = append(list, help[t])
		}
	}
	if slices.ContainsFunc(types, func(t reflect.Type) bool { return help[t] == nil }) {
		list = append(list, helpByKind)
	}
	return jsonv2.JoinUnmarshalers(list...)
}

func fromText[T any](parse func(string) (T, error)) *jsonv2.Unmarshalers {
	return fromKind('"', parse)
}

func fromNumber[T any](parse func(string) (T, error)) *jsonv2.Unmarshalers {
	return fromKind('0', parse)
}

func fromKind[T any](kind jsontext.Kind, parse func(string) (T, error)) *jsonv2.Unmarshalers {
	return jsonv2.UnmarshalFromFunc(func(dec *jsontext.Decoder, into *T) error {
		if dec.PeekKind() != kind {
			return errors.ErrUnsupported
		}
		tok, err := dec.ReadToken()
		if err == nil {
			*into, err = parse(tok.String())
		}
		return err
	})
}

func expected(what, got string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("expected %s, got the string %s", what, jsontree.AppendQuote(nil, got))
}

// parseInstant reads a time of RFC 3339, whose T and Z may be in lower case.
func parseInstant(s string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339Nano, strings.ToUpper(s))
	return t, expected(`a time such as "2024-05-17T09:30:00Z", without a leap second`, s, err)
}

// parseFloat rounds a fraction or a magnitude to the nearest float, as everyone
// expects. It refuses to round an integer, or anything to zero or to infinity.
func parseFloat(literal string, bits int) (float64, error) {
	f, err := strconv.ParseFloat(literal, bits)
	exact := jsontree.ParseDecimal(literal)
	integer := exact.IsInteger() && (math.Abs(f) <= math.MaxUint64 || !strings.ContainsAny(literal, "eE"))
	if err != nil || f == 0 && exact != (jsontree.Decimal{}) || integer && !spells(f, exact, -1, bits) && !spells(f, exact, 310, bits) {
		return 0, fmt.Errorf("expected a number that a %d-bit float can hold, got %s", bits, literal)
	}
	return f, nil
}

// spells reports whether f, written with that many digits, has the value d.
func spells(f float64, d jsontree.Decimal, digits, bits int) bool {
	return jsontree.ParseDecimal(strconv.FormatFloat(f, 'e', digits, bits)) == d
}

// looseNumber returns the float64 that an "any" usually holds, unless that would
// not be written back as the same number.
func looseNumber(literal string) (any, error) {
	const exactIntegers = 1 << 53
	f, err := strconv.ParseFloat(literal, 64)
	if err == nil && -exactIntegers <= f && f <= exactIntegers && spells(f, jsontree.ParseDecimal(literal), -1, 64) {
		return f, nil
	}
	return json.Number(literal), nil
}
