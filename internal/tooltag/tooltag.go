// Package tooltag reads the tool tag of a function's argument struct, and checks
// that the function can be called as a tool.
package tooltag

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/toolreg/toolreg/internal/schema/fromtype"
)

// A Tag is what a tool tag, and the description beside it, say.
type Tag struct {
	Name, Description string

	ReadOnly, Destructive, Idempotent bool
	Quarantine, NoSanitize            bool
	Timeout                           time.Duration
	Tags                              []string
	Once                              []string // the properties of the business key
}

// A Func is the signature of a tagged function.
type Func struct {
	Tag
	In, Out    reflect.Type // Out is nil if there is no result
	HasContext bool
	HasError   bool
}

var (
	contextType = reflect.TypeFor[context.Context]()
	errorType   = reflect.TypeFor[error]()
)

// Read returns nil if none of the parameters of fn is tagged. Otherwise it
// returns what it could read, with an error if fn cannot be a tool.
func Read(fn reflect.Type) (*Func, error) {
	for i := range fn.NumIn() {
		param := fn.In(i)
		if fn.IsVariadic() && i == fn.NumIn()-1 {
			param = param.Elem()
		}
		tag, found, err := ReadStruct(param)
		if found {
			f := &Func{Tag: tag, In: param}
			return f, errors.Join(err, f.readSignature(fn))
		}
	}
	return nil, nil
}

func (f *Func) readSignature(fn reflect.Type) error {
	f.HasContext = fn.In(0) == contextType
	params, results := fn.NumIn(), fn.NumOut()
	if f.HasContext {
		params--
	}
	f.HasError = results > 0 && fn.Out(results-1) == errorType
	if f.HasError {
		results--
	}
	if results == 1 {
		f.Out = fn.Out(0)
	}
	switch {
	case params != 1 || fn.IsVariadic() || results > 1:
		return fmt.Errorf("its signature, %s, is not supported; take an optional context.Context and the argument struct, "+
			"and return (T, error), T, error or nothing", fn)
	case f.Out != nil && f.Out.Implements(errorType) && (!f.HasError || f.Out == errorType):
		return fmt.Errorf("its signature has the error type %s as its result; return it as a plain error, last", f.Out)
	default:
		return nil
	}
}

// ReadStruct reads the tool tag of an argument struct, or of a pointer to one.
func ReadStruct(t reflect.Type) (tag Tag, found bool, err error) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return Tag{}, false, nil
	}
	for field := range t.Fields() {
		text, ok, err := fromtype.Lookup(field.Tag, "tool")
		switch {
		case err != nil:
			return tag, true, fmt.Errorf("field %s of %s: %w", field.Name, t, err)
		case !ok:
			continue
		case found:
			return tag, true, fmt.Errorf("%s has two tool tags; keep one", t)
		}
		found = true
		if tag, err = Parse(text); err != nil {
			return tag, true, fmt.Errorf("the tool tag of %s: %w", t, err)
		}
		if field.Name != "_" {
			return tag, true, fmt.Errorf("the tool tag of %s is on the field %s; move it to a blank field, _ struct{}", t, field.Name)
		}
		if field.Tag.Get("jsonschema") != "" {
			return tag, true, fmt.Errorf(`the blank field of %s has a jsonschema tag, which does nothing there; describe the tool with description:"…"`, t)
		}
		tag.Description, _, err = fromtype.Lookup(field.Tag, "description")
		if err != nil {
			return tag, true, fmt.Errorf("the blank field of %s: %w", t, err)
		}
	}
	return tag, found, nil
}

// Parse reads the text of a tool tag. The name is set even beside an error.
func Parse(text string) (Tag, error) {
	items := strings.Split(text, ",")
	tag := Tag{Name: strings.TrimSpace(items[0])}
	flags := map[string]*bool{
		"readonly": &tag.ReadOnly, "destructive": &tag.Destructive, "idempotent": &tag.Idempotent,
		"quarantine": &tag.Quarantine, "nosanitize": &tag.NoSanitize,
	}
	for _, item := range items[1:] {
		item = strings.TrimSpace(item)
		key, value, _ := strings.Cut(item, "=")
		switch {
		case flags[item] != nil:
			*flags[item] = true
		case key == "tag" && value != "":
			tag.Tags = append(tag.Tags, value)
		case key == "once" && value != "":
			tag.Once = append(tag.Once, value)
		case key == "timeout":
			var err error
			tag.Timeout, err = time.ParseDuration(value)
			if err != nil {
				return tag, fmt.Errorf("the timeout %q is not a duration; write one such as timeout=5s", value)
			}
		default:
			return tag, fmt.Errorf("the option %q is unknown; the options are "+
				"readonly, destructive, idempotent, quarantine, nosanitize, timeout=5s, tag=x and once=order_id", item)
		}
	}
	switch {
	case tag.Name == "" || flags[tag.Name] != nil:
		return tag, errors.New(`it has no name; write that first, as in tool:"get_weather,readonly"`)
	case tag.ReadOnly && tag.Destructive:
		return tag, errors.New("it has both readonly and destructive; keep one")
	case tag.Quarantine && tag.NoSanitize:
		return tag, errors.New("it has both quarantine and nosanitize; keep one")
	default:
		return tag, nil
	}
}

// Example returns a field to paste into the argument struct of the named function.
func Example(goName string) string {
	var name []rune
	for i, r := range goName {
		if 'A' <= r && r <= 'Z' && i > 0 && 'a' <= goName[i-1] && goName[i-1] <= 'z' {
			name = append(name, '_')
		}
		name = append(name, r)
	}
	return fmt.Sprintf("_ struct{} `tool:%q description:\"What it does.\"`", strings.ToLower(string(name)))
}
