// Package format holds the checks of "format": the validator's own, with those
// that it gets wrong replaced.
package format

import (
	"errors"
	"regexp"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// NewCompiler returns a compiler that has these checks.
func NewCompiler() *jsonschema.Compiler {
	c := jsonschema.NewCompiler()
	c.RegisterFormat(&jsonschema.Format{Name: "uri-template", Validate: checkURITemplate})
	return c
}

var named sync.Map

// Named returns the check of a format, or nil if it has none. The validator
// exports its own only through a compiled schema.
func Named(name string) *jsonschema.Format {
	if f, ok := named.Load(name); ok {
		return f.(*jsonschema.Format)
	}
	const url = "mem:///format"
	c := NewCompiler()
	c.AssertFormat()
	_ = c.AddResource(url, map[string]any{"format": name}) // the compiler is new, and the schema valid
	f := c.MustCompile(url).Format
	if f != nil {
		named.Store(name, f)
	}
	return f
}

// The grammar of RFC 6570. The validator reads a template as a URL, so it takes
// the ? of {?q} for the start of a query.
const (
	encoded  = `%[[:xdigit:]]{2}`
	literal  = `[^\x00-\x20"%<>\\^\x60{|}\x7F-\x9F]|` + encoded
	letters  = `(?:\w|` + encoded + `)+`
	variable = letters + `(?:\.` + letters + `)*(?::[1-9]\d{0,3}|\*)?`
)

var uriTemplate = regexp.MustCompile(`^(?:` + literal + `|\{[+#./;?&=,!@|]?` + variable + `(?:,` + variable + `)*\})*$`)

func checkURITemplate(v any) error {
	if s, ok := v.(string); ok && !uriTemplate.MatchString(s) {
		return errors.New("it breaks the grammar of RFC 6570")
	}
	return nil
}
