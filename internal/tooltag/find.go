package tooltag

import (
	"context"
	"fmt"
	"reflect"
	"runtime"
	"strings"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/schema/fromtype"
)

// A Found is a tagged function or method, bound to its receiver.
type Found struct {
	*Func
	Place string // for errors
	Err   error  // why it cannot be a tool

	// Doc returns its doc comment, if the rules have its source.
	Doc func(*fromtype.Rules) string

	fn reflect.Value
}

// InFunc reads a function or a method value. It returns an error if that has no tag.
func InFunc(fn reflect.Value) (*Found, error) {
	name := strings.TrimSuffix(runtime.FuncForPC(fn.Pointer()).Name(), "-fm")
	place := name[strings.LastIndexByte(name, '/')+1:]
	f, err := Read(fn.Type())
	if f == nil {
		return nil, fmt.Errorf("%s, a %s, takes no tagged struct; wrap it with toolreg.Func, or add this field to its argument struct: %s",
			place, fn.Type(), Example(name[strings.LastIndexByte(name, '.')+1:]))
	}
	return &Found{f, place, err, func(rules *fromtype.Rules) string { return rules.FuncDoc(name, f.In) }, fn}, nil
}

// InMethods returns the tagged methods of v. It returns an error if only a
// pointer to v would have one of them, or the methods of the interface tool.
func InMethods(v reflect.Value, tool reflect.Type) (found []*Found, err error) {
	t := v.Type()
	if t.Kind() != reflect.Pointer {
		for m, fn := range reflect.New(t).Methods() {
			_, byValue := t.MethodByName(m.Name)
			if f, _ := Read(fn.Type()); !byValue && (f != nil || reflect.PointerTo(t).Implements(tool)) {
				return nil, fmt.Errorf("%s was passed by value, but its method %s has a pointer receiver; pass a pointer: &%s{…}", t, m.Name, t.Name())
			}
		}
	}
	for m, fn := range v.Methods() {
		if f, err := Read(fn.Type()); f != nil {
			doc := func(rules *fromtype.Rules) string { return rules.MethodDoc(t, m.Name) }
			found = append(found, &Found{f, fmt.Sprintf("(%s).%s", t, m.Name), err, doc, fn})
		}
	}
	return found, nil
}

// NoneIn returns the error for a type that has no tagged methods.
func NoneIn(t reflect.Type) error {
	all := t
	if t.Kind() != reflect.Pointer {
		all = reflect.PointerTo(t)
	}
	var names []string
	for m := range all.Methods() {
		names = append(names, m.Name)
	}
	if names == nil {
		return fmt.Errorf("%s is not a Tool and has no exported methods; a tool is an exported method whose argument struct has a field such as: %s",
			t, Example("MyTool"))
	}
	return fmt.Errorf("%s has no tools among its methods (%s); to expose %s, wrap it with toolreg.Func, or add this field to its argument struct: %s",
		t, strings.Join(names, ", "), names[0], Example(names[0]))
}

// New returns a pointer to a zero value of t, or of what t points to, once its
// Init method has run, if it has one.
func New(t reflect.Type) (reflect.Value, error) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Interface {
		return reflect.Value{}, fmt.Errorf("%s is an interface, so no value of it can be made; use a concrete type", t)
	}
	v := reflect.New(t)
	if initer, ok := v.Interface().(interface{ Init() error }); ok {
		var err error
		if caught := guard.Catch(func() { err = initer.Init() }); caught != nil {
			err = caught
		}
		if err != nil {
			return reflect.Value{}, fmt.Errorf("%s.Init: %w", t, err)
		}
	}
	return v, nil
}

// Call calls the function with in. The result is not valid if Out is nil.
func (f *Found) Call(ctx context.Context, in reflect.Value) (result reflect.Value, err error) {
	args := []reflect.Value{reflect.ValueOf(&ctx).Elem(), in} // of the interface type, which spares Call a search of its methods
	if !f.HasContext {
		args = args[1:]
	}
	results := f.fn.Call(args)
	if f.HasError {
		err, _ = reflect.TypeAssert[error](results[len(results)-1])
	}
	if f.Out != nil {
		result = results[0]
	}
	return result, err
}
