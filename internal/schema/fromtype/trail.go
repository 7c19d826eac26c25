package fromtype

import (
	"encoding/json"
	"reflect"
	"slices"
)

// A trail leads through a type to where a value may have to be converted. It is
// nil for a type that has no such place.
type trail struct {
	converted bool // the value is written in another form
	withholds bool // the value is a struct that is written without some fields
	sqlNull   bool // the value is written as what it holds, or as null
	duration  bool // the value is a duration in a result, or may be written with one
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
	tr = &trail{converted: w.converts(t), withholds: w.dir == output && withholds(t)}
	tr.sqlNull = t.Kind() == reflect.Struct && w.rules.sqlNull(t) != nil
	tr.duration = w.dir == output && (isTimed(t) || w.rules.maps(t) && w.mayConvert(w.rules.wire(t), map[reflect.Type]bool{}))
	made[t] = tr
	if tr.converted {
		return tr
	}
	for _, f := range w.contentsOf(t) {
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
	return w.dir == input && isTimed(t) || t == urlType || isBareError(t) || w.rules.maps(t)
}

// isTimed reports whether t is a duration, or has durations for keys.
func isTimed(t reflect.Type) bool {
	return t == durationType || t.Kind() == reflect.Map && t.Key() == durationType
}

func (w *writer) mayConvert(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	if t.Kind() == reflect.Interface || w.converts(t) || w.rules.sqlNull(t) != nil || w.dir == output && (isTimed(t) || withholds(t)) {
		return true
	}
	for _, f := range w.contentsOf(t) {
		if w.mayConvert(f.Type, seen) {
			return true
		}
	}
	return false
}

// contentsOf returns what encoding/json goes on to write within t: its fields, or
// its elements as one field without a path.
func (w *writer) contentsOf(t reflect.Type) []field {
	switch kind := t.Kind(); {
	case kind != reflect.Pointer && (t.Implements(marshalerType) || t.Implements(textMarshalerType)):
		return nil
	case kind == reflect.Pointer && encodesItself(t.Elem()) && !withholds(t.Elem()) && w.rules.sqlNull(t) == nil:
		return nil
	case kind == reflect.Struct:
		fields, _, _ := fieldsOf(t, output) // only arguments have faults
		return slices.DeleteFunc(fields, func(f field) bool { return f.withheld && w.dir == output })
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
		return []field{{StructField: reflect.StructField{Type: t.Elem()}}}
	default:
		return nil
	}
}

// maxSearchDepth is where encoding/json, too, starts to look for a cycle.
const maxSearchDepth = 1000

// findings are what a search has found in a result.
type findings struct {
	converted bool // encoding/json cannot write it alone
	duration  bool // a model needs another text than a program
	tooDeep   bool
}

// search searches a result along the trail of its type.
func (w *writer) search(tr *trail, result any) findings {
	s := search{writer: w}
	s.value(tr, reflect.ValueOf(result), 0)
	return s.findings
}

// A search looks through a result for a value to convert. It goes on past the
// first, so that no cycle reaches the encoder that converts.
type search struct {
	*writer
	findings

	// The values in a list are mostly of one type.
	lastType  reflect.Type
	lastTrail *trail
}

func (s *search) value(tr *trail, v reflect.Value, depth int) {
	s.tooDeep = s.tooDeep || depth > maxSearchDepth
	if tr == nil || s.tooDeep {
		return
	}
	s.converted = s.converted || tr.converted || tr.withholds || tr.sqlNull
	s.duration = s.duration || tr.duration
	switch kind := v.Kind(); {
	case tr.converted, v.Type() == durationType:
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
	s.tooDeep = s.tooDeep || depth > maxSearchDepth
	if v == nil || s.tooDeep {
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
		s.converted = true
		return
	}
	if t := reflect.TypeOf(v); t != s.lastType {
		s.lastType = t
		s.lastTrail = s.trail(t)
	}
	s.value(s.lastTrail, reflect.ValueOf(v), depth+1)
}
