// Package condition tests one argument of a call against a JSON Schema, for a rule
// that restricts the call. Plain JSON Schema passes a value that its keywords do not
// speak of, so each test here is tilted: where there is doubt, the rule applies.
package condition

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/format"
	"github.com/toolreg/toolreg/internal/schema/validate"
	"github.com/toolreg/toolreg/internal/suggest"
)

// A Condition is an argument and a schema.
type Condition struct {
	Key    string // a top-level property, or a JSON Pointer
	path   []string
	schema *jsontree.Node // as it was written

	loose      *validate.Schema // passes what its keywords do not speak of
	strict     *validate.Schema // does not
	whenAbsent bool             // the loose schema passes null, if its type is ignored
	simple     *simpleTest      // stands in for both schemas; may be nil
}

// New reads a condition. Its error names the place of a mistake.
func New(key string, schema []byte) (*Condition, error) {
	c := &Condition{Key: key, path: []string{key}}
	if strings.HasPrefix(key, "/") {
		pointer := jsontext.Pointer(key)
		if !pointer.IsValid() {
			return nil, errors.New(`it is no JSON Pointer; write "~" as "~0", and "/" within a name as "~1"`)
		}
		c.path = slices.Collect(pointer.Tokens())
	}
	var err error
	c.schema, err = jsontree.Parse(string(schema))
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	if !c.schema.Is(jsontree.Object) {
		return nil, fmt.Errorf(`it must be a JSON Schema, which is an object; to compare with a value, write {"const": %s}`, c.schema)
	}
	if err := checkKeywords(c.schema); err != nil {
		return nil, err
	}

	// The edits could hide a mistake, or move it from the place that its error names.
	if _, err := compile(c.schema); err != nil {
		return nil, err
	}
	c.loose, err = compile(c.schema, admitNumbers, requireTypesOfNegations, widenOneOfs)
	if err != nil {
		return nil, err
	}
	if err := checkSlips(c.schema); err != nil {
		return nil, err
	}
	c.strict, err = compile(c.schema, admitNumbers, requireTypes, widenNegatedOneOfs)
	if err != nil {
		return nil, err
	}
	untyped, err := compile(c.schema, dropTypes, widenOneOfs)
	if err != nil {
		return nil, err
	}
	c.whenAbsent, _ = untyped.Admits(jsontree.NewNull()) // A null is never too costly.
	c.simple = simpleTestOf(c.schema)
	return c, nil
}

// compile compiles a copy of a schema after some edits. It mends nothing, since what
// cannot be read would then be left out.
func compile(schema *jsontree.Node, edits ...func(*jsontree.Node)) (*validate.Schema, error) {
	own, _ := jsontree.Parse(schema.String()) // It has been parsed before.
	for _, edit := range edits {
		edit(own)
	}
	compiled, err := validate.Compile(own, true)
	if err == nil {
		_, err = compiled.Admits(jsontree.NewNull()) // This compiles it in full.
	}
	return compiled, err
}

// annotations are the keywords that a condition may have for its readers.
var annotations = []string{"title", "description", "$comment", "examples"}

// checkKeywords refuses a keyword or a format that would be ignored.
func checkKeywords(schema *jsontree.Node) error {
	for p := range document.All(schema) {
		for _, m := range p.Node.Members {
			place := p.Pointer().AppendToken(m.Name)
			switch {
			case strings.HasSuffix(m.Name, "Ref") || m.Name == "$ref":
				return fmt.Errorf("%s: a condition cannot refer to another schema; write it out", place)
			case m.Name == "format" && format.Named(m.Value.Str()) == nil:
				return fmt.Errorf("%s: the format %s is unknown", place, m.Value)
			case !document.Constrains(m.Name) && !slices.Contains(annotations, m.Name):
				return fmt.Errorf("%s: %q is no keyword of JSON Schema; the nearest is %q", place, m.Name, nearestKeyword(m.Name))
			}
		}
	}
	return nil
}

// checkSlips refuses what is valid JSON Schema, but holds of no value that its writer meant.
func checkSlips(schema *jsontree.Node) error {
	for p := range document.All(schema) {
		switch {
		case strings.Contains(p.Node.Get("pattern").Str(), "\b"):
			return fmt.Errorf(`%s: in JSON, \b is a backspace; write \\b for the edge of a word`, p.Pointer().AppendToken("pattern"))
		case hasCrossedBounds(p.Node):
			return errors.New(`a lower bound is above an upper one, so no number meets both; for numbers outside a range, use "anyOf"`)
		}
	}
	return nil
}

func hasCrossedBounds(schema *jsontree.Node) bool {
	lower := cmp.Or(schema.Get("minimum"), schema.Get("exclusiveMinimum"))
	upper := cmp.Or(schema.Get("maximum"), schema.Get("exclusiveMaximum"))
	return lower != nil && upper != nil && jsontree.ParseDecimal(lower.Text).Compare(jsontree.ParseDecimal(upper.Text)) > 0
}

func nearestKeyword(name string) string {
	var known []string
	for keyword := range document.Keywords {
		if document.Constrains(keyword) {
			known = append(known, keyword)
		}
	}
	return suggest.Names(name, known, 1)[0]
}

// IsShallow reports whether the condition tests a top-level argument, and nothing inside it.
func (c *Condition) IsShallow() bool {
	if len(c.path) != 1 {
		return false
	}
	for p := range document.All(c.schema) {
		spoken := kindsOf(p.Node)
		if spoken.has(jsontree.Array) || spoken.has(jsontree.Object) {
			return false
		}
	}
	return true
}

func (c *Condition) argument(args *jsontree.Node) *jsontree.Node {
	for _, token := range c.path {
		args = args.Child(token)
	}
	return args
}

// MayHold is the test of a condition under which a rule applies. An argument that
// is absent is tested as null, with no regard to type.
func (c *Condition) MayHold(args *jsontree.Node) bool {
	value := c.argument(args)
	if value == nil || value.Is(jsontree.Null) {
		return c.whenAbsent
	}
	if c.simple != nil {
		return c.simple.verdict(value, true)
	}
	admitted, err := c.loose.Admits(withNumbers(value, c.schema))
	return admitted || err != nil
}

// SurelyHolds is the test of a condition that lifts a rule. It is never met by an
// argument that is absent, or of a type that its keywords do not speak of.
func (c *Condition) SurelyHolds(args *jsontree.Node) bool {
	value := c.argument(args)
	if value != nil && c.simple != nil {
		return c.simple.verdict(value, false)
	}
	if value == nil || kindsOf(c.schema) == 0 {
		return false
	}
	admitted, err := c.strict.Admits(withNumbers(value, c.schema))
	return admitted && err == nil
}
