// Package format holds the checks of "format": the validator's own, with those
// replaced that give a wrong verdict or take memory for each separator in a value.
//
// The validator checks "regex" with the engine of patterns; see pattern.Compile.
package format

import (
	"errors"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// checks has the formats that are not left to the validator alone.
var checks = map[string]func(string) bool{
	"uri":                   isURI,
	"iri":                   isURI,
	"uri-reference":         isURIReference,
	"iri-reference":         isURIReference,
	"uri-template":          isURITemplate,
	"email":                 isEmail,
	"ipv4":                  isIPv4,
	"ipv6":                  isIPv6,
	"date":                  isDate,
	"time":                  isTime,
	"date-time":             isDateTime,
	"duration":              isDuration,
	"period":                isPeriod,
	"uuid":                  isUUID,
	"json-pointer":          isJSONPointer,
	"relative-json-pointer": isRelativeJSONPointer,
	"semver":                isSemver,
}

// errMalformed gives no detail, since a model is told only the format's name and an example.
var errMalformed = errors.New("it breaks the grammar of the format")

// NewCompiler returns a compiler that has these checks.
func NewCompiler() *jsonschema.Compiler {
	c := jsonschema.NewCompiler()
	for _, f := range replacements() {
		c.RegisterFormat(f)
	}
	return c
}

// replacements returns the checks in the validator's form.
var replacements = sync.OnceValue(func() (formats []*jsonschema.Format) {
	for name, check := range checks {
		validate := func(v any) error {
			if s, ok := v.(string); ok && !check(s) {
				return errMalformed
			}
			return nil
		}
		formats = append(formats, &jsonschema.Format{Name: name, Validate: validate})
	}
	return formats
})

// named holds the formats that Named has found, by name.
var named sync.Map

// Named returns the check of a format, or nil if it has none.
func Named(name string) *jsonschema.Format {
	if f, ok := named.Load(name); ok {
		return f.(*jsonschema.Format)
	}
	f := lookUp(NewCompiler(), name)
	if f != nil {
		named.Store(name, f)
	}
	return f
}

// lookUp returns a new compiler's check of a format. The validator exports its
// checks only through a compiled schema.
func lookUp(c *jsonschema.Compiler, name string) *jsonschema.Format {
	const url = "mem:///format"
	c.AssertFormat()
	_ = c.AddResource(url, map[string]any{"format": name}) // The compiler is new, and the schema is valid.
	return c.MustCompile(url).Format
}

// validatorCheck returns the validator's own check of a format.
func validatorCheck(name string) func(string) bool {
	format := sync.OnceValue(func() *jsonschema.Format { return lookUp(jsonschema.NewCompiler(), name) })
	return func(s string) bool { return format().Validate(s) == nil }
}
