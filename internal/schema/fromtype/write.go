package fromtype

import (
	"encoding/json"
	"errors"
	"net/url"
	"reflect"
	"slices"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/toolreg/toolreg/internal/credential"
	"github.com/toolreg/toolreg/internal/jsontree"
)

// A writer writes values as encoding/json does, except for those that it
// converts: errors, URLs, mapped types, nullable database types, durations in
// arguments, and structs with fields that results leave out. A value that holds
// none of those is left to encoding/json itself.
type writer struct {
	dir       direction
	rules     *Rules
	options   jsonv2.Options
	withUnits jsonv2.Options // the same, with durations as text
	trails    cache[*trail]
}

func newWriter(rules *Rules, dir direction) *writer {
	w := &writer{dir: dir, rules: rules}
	var list []*jsonv2.Marshalers
	for _, m := range rules.mappings {
		list = append(list, m.marshalers)
	}
	if rules.nullsBy != nil {
		list = append(list, rules.sqlNullMarshalers())
	}
	list = append(list,
		jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, n *json.Number) error { return jsonv1.Number(*n).MarshalJSONTo(enc) }), // else a string
		jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, held *error) error { return w.writeHeld(enc, *held) }),
		jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, held *any) error { return w.writeHeld(enc, *held) }),
		jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, err error) error {
			if !isBareError(reflect.TypeOf(err).Elem()) {
				return errors.ErrUnsupported
			}
			return writeError(enc, err)
		}),
	)
	durations := asText((*time.Duration).String)
	if dir == input {
		list = append(list, asText((*url.URL).String), durations)
	} else {
		// A model reads the URL, and has no use for the password.
		list = append(list, asText((*url.URL).Redacted), jsonv2.MarshalToFunc(writeStandIn))
	}
	w.options = optionsWith(list)
	w.withUnits = optionsWith(append(list, durations))
	return w
}

func optionsWith(marshalers []*jsonv2.Marshalers) jsonv2.Options {
	return jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsonv2.WithMarshalers(jsonv2.JoinMarshalers(marshalers...)))
}

func writeError(enc *jsontext.Encoder, err error) error {
	return enc.WriteToken(jsontext.String(credential.Remove(err.Error())))
}

func asText[T any](text func(*T) string) *jsonv2.Marshalers {
	return jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, v *T) error { return enc.WriteToken(jsontext.String(text(v))) })
}

// writeHeld writes what an interface holds, if that is an error with no JSON form of its own.
func (w *writer) writeHeld(enc *jsontext.Encoder, held any) error {
	if !w.isHeldError(held) {
		return errors.ErrUnsupported
	}
	return writeError(enc, held.(error))
}

func (w *writer) isHeldError(held any) bool {
	if _, ok := held.(error); !ok {
		return false
	}
	v := reflect.ValueOf(held)
	return (v.Kind() != reflect.Pointer || !v.IsNil()) && !v.Type().Implements(marshalerType) && !v.Type().Implements(textMarshalerType) &&
		w.rules.of(v.Type()).mapping == nil
}

var bareErrors cache[bool]

// isBareError reports whether t is a struct that is an error and nothing more: no
// method or tag gives it a JSON form, and it does not just embed one beside its data.
func isBareError(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || !implements[error](t) {
		return false
	}
	bare, _ := bareErrors.get(t, func() (bool, error) {
		fields, _, err := fieldsOf(t, output)
		tagged := slices.ContainsFunc(fields, func(f field) bool { return f.Tag.Get("json") != "" })
		return !tagged && !encodesItself(t) && (len(fields) == 0 || declares(t, "Error") || declares(reflect.PointerTo(t), "Error")), err
	})
	return bare
}

// marshal writes what result points to.
func (w *writer) marshal(result any) ([]byte, error) {
	return w.write(result, w.search(w.trail(reflect.TypeOf(result)), result))
}

// write writes a result that has been searched.
func (w *writer) write(result any, found findings) ([]byte, error) {
	if !found.converted || found.tooDeep {
		// The search gives up on a value that holds itself, which encoding/json reports.
		text, err := jsontree.Marshal(result)
		if err != nil || !found.tooDeep {
			return text, err
		}
	}
	return marshalWith(result, w.options)
}

func marshalWith(result any, options jsonv2.Options) ([]byte, error) {
	text, err := jsonv2.Marshal(result, options)
	if convert, ok := errors.AsType[*convertError](err); ok {
		return nil, convert.err
	}
	return text, err
}
