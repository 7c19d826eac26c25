package toolschema

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// This file reads single keywords. Published documents often give one a value of
// the wrong type. Where the meaning is plain it is mended, and otherwise the keyword is
// dropped, which leaves the judgement to the server.

// holdings are the keywords that hold schemas, apart from "properties" and "allOf".
var holdings = map[string]holding{
	"items": one, "additionalProperties": one, "propertyNames": one, "contains": one,
	"not": one, "if": one, "then": one, "else": one,
	"anyOf": list, "oneOf": list, "prefixItems": list,
	"patternProperties": byName, "dependentSchemas": byName,
}

var (
	bounds = []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
	counts = []string{"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains"}

	otherDemands = []string{
		"type", "format", "enum", "const", "pattern", "multipleOf", "uniqueItems", "properties", "required",
		"dependentRequired", "unevaluatedProperties", "contentEncoding", "contentMediaType",
	}
)

func isDemand(key string) bool {
	return holdings[key] != 0 || slices.Contains(otherDemands, key) || slices.Contains(bounds, key) || slices.Contains(counts, key)
}

// typeNames has JSON Schema's types, and the words that documents use for them.
var typeNames = map[string]string{
	"null": "null", "boolean": "boolean", "integer": "integer", "number": "number", "string": "string", "array": "array", "object": "object",
	"file": "string", "bool": "boolean", "int": "integer", "long": "integer", "float": "number", "double": "number",
}

// readTypes returns nil if any type will do, or if one of them is unknown.
func readTypes(value tree.Node) []string {
	words := slices.Collect(value.Items())
	if value.Kind() == tree.String {
		words = []tree.Node{value}
	}
	var types []string
	for _, word := range words {
		name := typeNames[strings.ToLower(word.Text())]
		if word.Kind() == tree.Null { // YAML reads [string, null] so.
			name = "null"
		}
		if name == "" {
			return nil
		}
		if !slices.Contains(types, name) {
			types = append(types, name)
		}
	}
	return types
}

// intersectTypes returns the types that both lists allow. If there are none, the later list overrides.
func intersectTypes(earlier, later []string) []string {
	if later == nil {
		return earlier
	}
	var both []string
	for _, name := range []string{"object", "array", "string", "number", "integer", "boolean", "null"} {
		covered := name == "integer" && slices.Contains(both, "number")
		if !covered && allows(earlier, name) && allows(later, name) {
			both = append(both, name)
		}
	}
	if both == nil {
		return later
	}
	return both
}

func allows(types []string, name string) bool {
	return slices.Contains(types, name) || name == "integer" && slices.Contains(types, "number")
}

// asType returns the JSON of a value, as the type that its schema names. A YAML file
// that leaves out the quotes has 1.0 for "1.0", and many generators write "1" for 1.
func asType(value tree.Node, types []string) string {
	isString := value.Kind() == tree.String
	takesString := slices.Contains(types, "string")
	switch {
	case !value.IsScalar() || types == nil || isString && takesString:
	case isString && allows(types, "integer"):
		if number, ok := tree.SpellNumber(value.Text()); ok {
			return number
		}
	case isString && slices.Contains(types, "boolean") && (value.IsTrue() || value.IsFalse()):
		return strconv.FormatBool(value.IsTrue())
	case takesString && len(withoutNull(types)) == 1:
		return tree.Quote(value.Text())
	}
	return value.JSON()
}

// canBeOfType reports whether a value of an enum fits a schema's types. One that does not is a
// label, as "1 (small)" is for an integer. A registry takes the scalars on an array for its items.
func canBeOfType(json string, types []string) bool {
	isString := strings.HasPrefix(json, `"`)
	return !isString || types == nil || slices.Contains(types, "string") || slices.Contains(types, "array")
}

// readNumber returns the JSON of a number that a float64 can hold, or "".
func readNumber(value tree.Node) string {
	number, ok := tree.SpellNumber(value.Text())
	if !ok {
		return ""
	}
	if _, err := strconv.ParseFloat(number, 64); err != nil {
		return ""
	}
	return number
}

// readCount returns the JSON of a length or a count, or "".
func readCount(value tree.Node) string {
	count, err := strconv.ParseFloat(readNumber(value), 64)
	if err != nil || count < 0 || count >= 1<<31-1 {
		return ""
	}
	return strconv.Itoa(int(count))
}

// readBound reads a bound of part, in the form of draft 2020-12. Earlier drafts have a flag beside the bound.
func readBound(key string, value, part tree.Node) keyword {
	flag := map[string]string{"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}[key]
	if flag != "" && part.Get(flag).IsTrue() {
		key = flag
	}
	return keyword{key, readNumber(value)}
}

// canBeShown reports whether a model would read a text as it is. A registry refuses
// a schema that demands a text which it must alter.
func canBeShown(text string) bool { return toolreg.SanitizeTokens.Apply(text) == text }

// literalSlashes matches a pattern that is written as in JavaScript's source. No text could match it.
var literalSlashes = regexp.MustCompile(`^/\^|[^\\]\$/[a-z]*$`)

// javaClass matches a class that only Java has, such as \p{Alnum} or [\w&&[^_]]. A registry
// reads it as ECMAScript does, as those very characters, and would refuse every honest value.
var javaClass = regexp.MustCompile(`\\[pP]\{(Lower|Upper|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space|LD|L1|all|(Is|In|java)[A-Z]\w*|(script|block|blk)=\w+)\}|&&\[`)

// takesPattern reports whether a registry can enforce a pattern. Documents come
// from many languages, and a pattern in a foreign dialect must not cost its operation.
func (r *Reader) takesPattern(pattern string) bool {
	takes, known := r.patterns[pattern]
	if known {
		return takes
	}
	trial := toolreg.Definition{Name: "trial", InputSchema: json.RawMessage(`{"properties":{"text":{"pattern":` + tree.Quote(pattern) + `}}}`)}
	_, err := toolreg.New().Register(toolreg.Raw(trial, func(context.Context, json.RawMessage) (toolreg.Output, error) {
		return toolreg.Output{}, nil
	}))
	takes = err == nil && !literalSlashes.MatchString(pattern) && !javaClass.MatchString(pattern)
	r.patterns[pattern] = takes
	return takes
}
