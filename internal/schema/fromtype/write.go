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

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A writer writes values as encoding/json does, except for those that it
// converts: errors, URLs and mapped types, and durations in arguments. A value
// that holds none of those is left to encoding/json itself.
type writer struct {
	dir     direction
	rules   *Rules
	options jsonv2.Options
	trails  cache[*trail]
}

func newWriter(rules *Rules, dir direction) *writer {
	w := &writer{dir: dir, rules: rules}
	var list []*jsonv2.Marshalers
	for _, m := range rules.mappings {
		list = append(list, m.marshalers)
	}
	if dir == input {
		list = append(list, asText((*url.URL).String), asText((*time.Duration).String))
	} else {
		list = append(list, asText((*url.URL).Redacted)) // a model reads it, and has no use for the password
	}
	list = append(list,
		jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, n *json.Number) error { return jsonv1.Number(*n).MarshalJSONTo(enc) }), // else a string
		jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, held *error) error { return w.writeHeld(enc, *held) }),
		jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, held *any) error { return w.writeHeld(enc, *held) }),
		jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, err error) error {
			if !isBareError(reflect.TypeOf(err).Elem()) {
				return errors.ErrUnsupported
			}
			return enc.WriteToken(jsontext.String(err.Error()))
		}),
	)
	w.options = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsonv2.WithMarshalers(jsonv2.JoinMarshalers(list...)))
	return w
}

func asText[T any](text func(*T) string) *jsonv2.Marshalers {
	return jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, v *T) error { return enc.WriteToken(jsontext.String(text(v))) })
}

// writeHeld writes what an interface holds, if that is an error with no JSON form of its own.
func (w *writer) writeHeld(enc *jsontext.Encoder, held any) error {
	if !w.isHeldError(held) {
		return errors.ErrUnsupported
	}
	return enc.WriteToken(jsontext.String(held.(error).Error()))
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
	return w.follow(w.trail(reflect.TypeOf(result)), result)
}

// follow is marshal for a caller that has kept the trail of result's type.
func (w *writer) follow(tr *trail, result any) ([]byte, error) {
	if tr == nil {
		return jsontree.Marshal(result)
	}
	s := search{writer: w}
	s.value(tr, reflect.ValueOf(result), 0)
	if !s.found || s.tooDeep {
		// The search gives up on a value that holds itself, which encoding/json reports.
		if text, err := jsontree.Marshal(result); err != nil || !s.tooDeep {
			return text, err
		}
	}
	text, err := jsonv2.Marshal(result, w.options)
	if convert, ok := errors.AsType[*convertError](err); ok {
		return nil, convert.err
	}
	if err != nil && w.dir == output && w.rules.mappings == nil {
		return jsontree.Marshal(result) // which passes over the tag option "format", where its successor refuses it
	}
	return text, err
}

// A trail leads through a type to where a value may have to be converted. It is
// nil for a type that has no such place.
type trail struct {
	converted bool
	elem      *trail
	fields    []fieldTrail
}

type fieldTrail struct {
	*trail
	path []int
}

func (w *writer) trail(t reflect.Type) *trail {
	tr, _ := w.trails.get(t, func() (*trail, error) { return w.newTrail(t, map[reflect.Type]*trail{}), nil })
	return tr
}

func (w *writer) newTrail(t reflect.Type, made map[reflect.Type]*trail) *trail {
	tr, ok := made[t]
	if ok || !w.mayConvert(t, map[reflect.Type]bool{}) {
		made[t] = tr
		return tr
	}
	tr = &trail{converted: w.converts(t)}
	if made[t] = tr; tr.converted {
		return tr
	}
	for _, f := range contentsOf(t) {
		switch within := w.newTrail(f.Type, made); {
		case within == nil:
		case f.path == nil:
			tr.elem = within
		default:
			tr.fields = append(tr.fields, fieldTrail{within, f.path})
		}
	}
	return tr
}

func (w *writer) converts(t reflect.Type) bool {
	if w.dir == input && (t == durationType || t.Kind() == reflect.Map && t.Key() == durationType) {
		return true
	}
	return t == urlType || isBareError(t) || w.rules.maps(t)
}

func (w *writer) mayConvert(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	if seen[t] = true; t.Kind() == reflect.Interface || w.converts(t) {
		return true
	}
	for _, f := range contentsOf(t) {
		if w.mayConvert(f.Type, seen) {
			return true
		}
	}
	return false
}

// contentsOf returns what encoding/json goes on to write within t: its fields, or
// its elements as one field without a path.
func contentsOf(t reflect.Type) []field {
	switch kind := t.Kind(); {
	case t.Implements(marshalerType) || t.Implements(textMarshalerType):
		return nil
	case kind == reflect.Struct:
		fields, _, _ := fieldsOf(t, output) // only arguments have faults
		return fields
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
		return []field{{StructField: reflect.StructField{Type: t.Elem()}}}
	default:
		return nil
	}
}

// maxSearchDepth is where encoding/json, too, starts to look for a cycle.
const maxSearchDepth = 1000

// A search looks through a result for a value to convert. It goes on past the
// first, so that no cycle reaches the encoder that converts.
type search struct {
	*writer
	found, tooDeep bool

	// The values in a list are mostly of one type.
	lastType  reflect.Type
	lastTrail *trail
}

func (s *search) value(tr *trail, v reflect.Value, depth int) {
	if s.tooDeep = s.tooDeep || depth > maxSearchDepth; tr == nil || s.tooDeep {
		return
	}
	switch kind := v.Kind(); {
	case tr.converted:
		s.found = true
	case kind == reflect.Interface:
		if !v.IsNil() {
			s.held(v.Interface(), depth+1)
		}
	case kind == reflect.Struct:
		for _, f := range tr.fields {
			if field, err := v.FieldByIndexErr(f.path); err == nil { // else an embedded pointer is nil
				s.value(f.trail, field, depth+1)
			}
		}
	case kind == reflect.Pointer:
		if !v.IsNil() {
			s.value(tr.elem, v.Elem(), depth+1)
		}
	case kind != reflect.Map:
		for i := range v.Len() {
			s.value(tr.elem, v.Index(i), depth+1)
		}
	case v.Type() == reflect.TypeFor[map[string]any]() && s.rules.mappings == nil:
		s.held(v.Interface(), depth)
	case v.Len() > 0:
		elem := reflect.New(v.Type().Elem()).Elem()
		for entries := v.MapRange(); entries.Next(); {
			elem.SetIterValue(entries)
			s.value(tr.elem, elem, depth+1)
		}
	}
}

// held searches what an interface holds, without reflection for the usual types.
func (s *search) held(v any, depth int) {
	if s.tooDeep = s.tooDeep || depth > maxSearchDepth; v == nil || s.tooDeep {
		return
	}
	if s.rules.mappings == nil {
		switch v := v.(type) {
		case string, float64, bool, int, int64, json.Number, []string, map[string]string:
			return
		case []any:
			for _, item := range v {
				s.held(item, depth+1)
			}
			return
		case map[string]any:
			for _, member := range v {
				s.held(member, depth+1)
			}
			return
		}
	}
	if s.isHeldError(v) {
		s.found = true
		return
	}
	if t := reflect.TypeOf(v); t != s.lastType {
		s.lastType, s.lastTrail = t, s.trail(t)
	}
	s.value(s.lastTrail, reflect.ValueOf(v), depth+1)
}
