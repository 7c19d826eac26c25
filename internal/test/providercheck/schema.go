package providercheck

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

type object = map[string]any

// A schemaCheck goes over the schema of one tool.
type schemaCheck struct {
	api    API
	strict bool
	root   object
	faults []error
	cycles map[string]bool // says of each reference that has been followed whether it leads back to itself

	optional, unions, properties, enumValues, characters int
}

func checkSchema(api API, f Function) *schemaCheck {
	c := &schemaCheck{api: api, strict: f.Strict, cycles: map[string]bool{}}
	if err := decodeKnown(f.Schema, &c.root); err != nil || c.root == nil {
		c.require(false, "", "the schema is not an object")
		return c
	}
	c.require(c.root["type"] == "object", "", `the root's type is not "object"`)
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "enum", "const", "not", "$ref"} {
		c.requireOfName(!has(c.root, keyword), "", "%s at the root", keyword)
	}
	c.visit(c.root, "", 0)
	if c.openAI() && c.strict {
		c.require(c.properties <= 5000, "", "more than 5000 properties")
		c.require(c.enumValues <= 1000, "", "more than 1000 enum values")
		c.require(c.characters <= 120_000, "", "more than 120000 characters of names and values")
	}
	return c
}

func (c *schemaCheck) openAI() bool { return c.api == Chat || c.api == Responses }

func (c *schemaCheck) require(ok bool, at, fault string) {
	if !ok {
		c.faults = append(c.faults, fmt.Errorf("#%s: %s", at, fault))
	}
}

// requireOfName is require for a fault that names something. It writes the fault only if there is one.
func (c *schemaCheck) requireOfName(ok bool, at, format, name string) {
	if !ok {
		c.require(false, at, fmt.Sprintf(format, name))
	}
}

func (c *schemaCheck) visit(v any, at string, objects int) {
	s, ok := v.(object)
	c.require(ok, at, "a schema must be an object")
	if !ok {
		return
	}
	if slices.Contains(types(s), "object") {
		objects++
	}
	c.everywhere(s, at)
	switch {
	case c.api.isGoogles():
		c.gemini(s, at)
	case c.api == Ollama:
		c.ollama(s, at)
	case c.strict && c.openAI():
		c.strictly(s, at)
		c.openAIStrict(s, at, objects)
	case c.strict:
		c.strictly(s, at)
		c.anthropicStrict(s, at)
	}
	for path, sub := range subschemas(s) {
		if strings.HasPrefix(path, "/$defs/") {
			c.visit(sub, at+path, 0)
		} else {
			c.visit(sub, at+path, objects)
		}
	}
}

// subschemas returns what stands where a schema belongs, by its path from s.
func subschemas(s object) map[string]any {
	found := map[string]any{}
	for keyword, v := range s {
		switch keyword {
		case "properties", "patternProperties", "dependentSchemas", "$defs":
			for name, sub := range members(v) {
				found["/"+keyword+"/"+name] = sub
			}
		case "anyOf", "oneOf", "allOf", "prefixItems":
			for i, sub := range list(v) {
				found[fmt.Sprint("/", keyword, "/", i)] = sub
			}
		case "additionalProperties":
			if _, isFlag := v.(bool); !isFlag {
				found["/"+keyword] = v
			}
		case "items", "contains", "propertyNames", "not", "if", "then", "else":
			found["/"+keyword] = v
		}
	}
	return found
}

var (
	anthropicKey  = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	lookaround    = regexp.MustCompile(`(^|[^\\])\(\?<?[=!]`)
	backreference = regexp.MustCompile(`(^|[^\\])\\[1-9k]`)
	wordBoundary  = regexp.MustCompile(`(^|[^\\])\\[bB]`)
	ownSyntax     = regexp.MustCompile(`^(?:[^\\]|\\.)*\\(?:0|[pP]|u\{)`)
	nestedClass   = regexp.MustCompile(`^(?:[^\\]|\\.)*\[(?:[^\\\]]|\\.)*\[`)
	typeNames     = strings.Fields("string number integer boolean null object array")
)

// everywhere holds the rules of every provider and mode.
func (c *schemaCheck) everywhere(s object, at string) {
	for keyword, v := range s {
		if v == nil {
			c.require(keyword == "default" || keyword == "const", at, keyword+" is null")
		}
		switch keyword {
		case "$schema", "definitions", "dependencies", "additionalItems":
			c.require(false, at, keyword+" belongs to another draft or document")
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems":
			_, isNumber := v.(json.Number)
			c.require(isNumber, at, keyword+" is not a number")
		case "anyOf", "oneOf", "allOf", "prefixItems", "enum":
			c.require(len(list(v)) > 0, at, keyword+" is not a list with members")
		case "required":
			_, isList := v.([]any)
			c.require(isList && distinct(list(v)), at, "required is not a list of distinct names")
		case "type":
			c.require(len(types(s)) > 0 && distinct(list(v)) &&
				!slices.ContainsFunc(types(s), func(t string) bool { return !slices.Contains(typeNames, t) }), at, "an unknown or repeated type")
		case "$ref":
			c.require(c.target(s) != nil, at, "a dangling reference")
		}
	}
	c.require(!slices.Contains(types(s), "array") || has(s, "items"), at, "an array without items")
	c.require(!slices.Contains(types(s), "object") || members(s["properties"]) != nil, at, "an object without properties")
	if c.openAI() && has(s, "pattern") {
		c.require(!lookaround.MatchString(str(s["pattern"])), at, "a pattern with a lookaround")
		c.require(!ownSyntax.MatchString(str(s["pattern"])), at, `a pattern with \0, \p or \u{`)
		c.require(!nestedClass.MatchString(str(s["pattern"])), at, "a pattern with a bare [ in a class")
	}
	if c.api == Anthropic || c.api == Bedrock {
		for name := range members(s["properties"]) {
			c.requireOfName(anthropicKey.MatchString(name), at, "the property name %q is not allowed", name)
		}
	}
}

// These are the keywords that each mode supports.
var (
	openAIStrictKeywords = strings.Fields(`type title description enum const anyOf $ref $defs properties required additionalProperties items
		pattern format multipleOf minimum maximum exclusiveMinimum exclusiveMaximum minItems maxItems`)
	anthropicStrictKeywords = strings.Fields(`type title description default enum const anyOf $ref $defs properties required
		additionalProperties items pattern format minItems`)
	geminiKeywords = strings.Fields(`$id $defs $ref $anchor type format title description enum items prefixItems minItems maxItems
		minimum maximum anyOf oneOf properties additionalProperties required propertyOrdering`)
	ollamaRootKeywords = strings.Fields("type properties required items $defs")
	ollamaKeywords     = strings.Fields("type description enum anyOf properties required items")
)

func (c *schemaCheck) only(s object, at string, keywords []string) {
	for keyword := range s {
		c.requireOfName(slices.Contains(keywords, keyword), at, "%s is not supported", keyword)
	}
}

// strictly holds the rules that both strict modes have.
func (c *schemaCheck) strictly(s object, at string) {
	c.require(has(s, "type") || has(s, "anyOf") || has(s, "$ref"), at, "a schema without a type")
	c.require(!slices.Contains(types(s), "object") || s["additionalProperties"] == false, at, "an object that is not closed")
	c.require(!has(s, "$ref") || len(s) == 1, at, "keywords beside $ref")
	c.require(!backreference.MatchString(str(s["pattern"])), at, "a pattern with a backreference")
	c.declaresRequired(s, at)
	for _, v := range list(s["enum"]) {
		kind := typeOf(v)
		c.require(kind != "object" && kind != "array", at, "an enum of complex values")
		c.require(slices.Contains(types(s), kind) || kind == "number" && slices.Contains(types(s), "integer"), at, "an enum value of another type")
	}
}

func (c *schemaCheck) declaresRequired(s object, at string) {
	for _, name := range list(s["required"]) {
		c.requireOfName(has(members(s["properties"]), str(name)), at, "%q is required and not declared", str(name))
	}
}

const strictFormats = "date-time time date duration email hostname ipv4 ipv6 uuid"

func (c *schemaCheck) format(s object, at, formats string) {
	c.require(!has(s, "format") || slices.Contains(strings.Fields(formats), str(s["format"])), at, "the format is not supported")
}

func (c *schemaCheck) openAIStrict(s object, at string, objects int) {
	c.only(s, at, openAIStrictKeywords)
	c.format(s, at, strictFormats)
	c.require(objects <= 10, at, "more than 10 levels of nesting")
	c.require(!slices.Contains(types(s), "object") || has(s, "required"), at, "required is absent")
	for name := range members(s["properties"]) {
		c.requireOfName(slices.Contains(list(s["required"]), any(name)), at, "%q is not required", name)
		c.properties, c.characters = c.properties+1, c.characters+len([]rune(name))
	}
	characters := 0
	for _, v := range list(s["enum"]) {
		characters += len([]rune(str(v)))
		c.require(!strings.ContainsAny(str(v), "\"\n"), at, "a quote or a line end in a literal")
	}
	c.require(len(list(s["enum"])) <= 250 || characters <= 15_000, at, "a long enum of more than 15000 characters")
	c.enumValues, c.characters = c.enumValues+len(list(s["enum"])), c.characters+characters
}

func (c *schemaCheck) anthropicStrict(s object, at string) {
	c.only(s, at, anthropicStrictKeywords)
	c.format(s, at, strictFormats+" uri")
	c.require(!has(s, "minItems") || s["minItems"] == json.Number("0") || s["minItems"] == json.Number("1"), at, "minItems is over 1")
	c.require(!has(s, "anyOf") || !has(s, "type") && !has(s, "properties"), at, "keywords beside anyOf")
	c.require(!lookaround.MatchString(str(s["pattern"])), at, "a pattern with a lookaround")
	c.require(!wordBoundary.MatchString(str(s["pattern"])), at, "a pattern with a word boundary")
	c.require(!c.recurs(s), at, "a recursive schema")
	c.optional += len(members(s["properties"])) - len(list(s["required"]))
	if has(s, "anyOf") || len(types(s)) > 1 {
		c.unions++
	}
}

func (c *schemaCheck) gemini(s object, at string) {
	c.only(s, at, geminiKeywords)
	c.require(list(s["type"]) == nil, at, "a list of types")
	c.require(!has(s, "$ref") || len(s) == 1, at, "keywords beside $ref")
	c.require(!c.recurs(s), at, "a cycle through required properties")
	c.declaresRequired(s, at)
	for _, v := range list(s["enum"]) {
		c.require(typeOf(v) == "number" || str(v) != "", at, "an enum value that is empty, or neither a string nor a number")
		c.require(has(s, "type"), at, "an enum without a type")
	}
	if items := members(s["items"]); items != nil {
		c.require(has(items, "type") || has(items, "anyOf") || has(items, "$ref"), at, "items without a type")
	}
}

// ollama holds a schema to what the server keeps of it. It refuses nothing, but drops the rest in silence.
func (c *schemaCheck) ollama(s object, at string) {
	if at == "" {
		c.only(s, at, ollamaRootKeywords)
	} else {
		c.only(s, at, ollamaKeywords)
	}
}

// target returns what the reference in s points to, or nil.
func (c *schemaCheck) target(s object) object {
	path, local := strings.CutPrefix(str(s["$ref"]), "#")
	if !local {
		return nil
	}
	found := c.root
	for _, token := range strings.Split(path, "/")[1:] {
		found = members(found[token])
	}
	return found
}

// recurs reports whether the reference in s, if any, is in a cycle that the API refuses.
// Google refuses only those that go through required properties.
func (c *schemaCheck) recurs(s object) bool {
	if !has(s, "$ref") {
		return false
	}
	ref := str(s["$ref"])
	if _, known := c.cycles[ref]; !known {
		c.cycles[ref] = c.leadsBack(s, c.api.isGoogles())
	}
	return c.cycles[ref]
}

// leadsBack reports whether the reference in s leads back to itself.
func (c *schemaCheck) leadsBack(s object, requiredOnly bool) bool {
	seen := map[any]bool{}
	var leads func(object) bool
	leads = func(from object) bool {
		if ref := from["$ref"]; ref != nil {
			if ref == s["$ref"] || seen[ref] {
				return ref == s["$ref"]
			}
			seen[ref] = true
			return leads(c.target(from))
		}
		next := subschemas(from)
		maps.DeleteFunc(next, func(path string, _ any) bool {
			name, isProperty := strings.CutPrefix(path, "/properties/")
			return strings.HasPrefix(path, "/$defs/") || requiredOnly && isProperty && !slices.Contains(list(from["required"]), any(name))
		})
		return slices.ContainsFunc(slices.Collect(maps.Values(next)), func(sub any) bool { return leads(members(sub)) })
	}
	return leads(c.target(s))
}
