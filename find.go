package toolreg

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/toolreg/toolreg/internal/tooltag"
)

// maxSliceDepth stops a slice that holds itself.
const maxSliceDepth = 32

// found is a tool in the source of a registration, or why something there is none.
type found struct {
	tool   Tool
	listed bool   // in a slice, where a nameless tool is passed over
	twin   string // a method of the same value that has this name, which no option excuses
	err    error
}

// findTools returns the tools in the source of a registration.
func findTools(src any) []found { return findIn(reflect.ValueOf(src), 0) }

func findIn(v reflect.Value, depth int) []found {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Func) && v.IsNil() {
		if depth > 0 {
			return nil
		}
		return []found{{err: errors.New("the source is nil; pass a Tool, or a pointer to a value with tagged methods")}}
	}

	switch src := v.Interface().(type) {
	case *Registry:
		return findIn(reflect.ValueOf(src.Tools()), depth)
	case Tool:
		return []found{{tool: src, listed: depth > 0}}
	case reflect.Type:
		zero, err := tooltag.New(src)
		if err != nil {
			return []found{{err: err}}
		}
		return findIn(zero, depth)
	}
	if v.Kind() == reflect.Func && v.NumMethod() == 0 {
		f, err := tooltag.InFunc(v)
		if err != nil {
			return []found{{err: err}}
		}
		return []found{taggedTool(f)}
	}
	if tools := findInMethods(v); tools != nil {
		return tools
	}
	if kind := v.Kind(); kind != reflect.Slice && kind != reflect.Array {
		return []found{{err: tooltag.NoneIn(v.Type())}}
	}

	var tools []found
	for i := range v.Len() {
		if depth == maxSliceDepth {
			return []found{{err: errSliceDepth}}
		}
		tools = append(tools, findIn(v.Index(i), depth+1)...)
		if n := len(tools); n > 0 && errors.Is(tools[n-1].err, errSliceDepth) {
			break
		}
	}
	return tools
}

var errSliceDepth = fmt.Errorf("slices are nested more than %d deep; one may hold itself", maxSliceDepth)

// findInMethods returns the tools among the methods of v, or nil if none has a tag.
func findInMethods(v reflect.Value) (tools []found) {
	methods, err := tooltag.InMethods(v, reflect.TypeFor[Tool]())
	if err != nil {
		return []found{{err: err}}
	}
	places := map[string]string{}
	for _, m := range methods {
		f := taggedTool(m)
		if f.tool != nil {
			f.twin = places[m.Name]
			places[m.Name] = m.Place
		}
		tools = append(tools, f)
	}
	return tools
}
