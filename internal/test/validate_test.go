// The tests of the package validate are here to save linking a test binary.

package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/validate"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// In a keyword, each # stands for a subschema.
var drawnKeywords = strings.Fields(`
	"type":"integer" "type":"number" "type":["string","null"] "type":"array" "type":"object" "type":["object","array"]
	"const":1.0 "const":"a" "const":{"a":1,"b":null} "enum":["a",2,true,null,[1]] "enum":["b","ab"]
	"minimum":1 "maximum":1.5 "exclusiveMinimum":-1 "exclusiveMaximum":2 "multipleOf":2 "multipleOf":1.5 "multipleOf":0.25
	"minLength":2 "maxLength":1 "pattern":"^a" "format":"email"
	"minItems":2 "maxItems":1 "uniqueItems":true "items":# "prefixItems":[#] "items":[#,#] "additionalItems":#
	"contains":# "contains":# "minContains":0 "minContains":2 "maxContains":1 "unevaluatedItems":# "unevaluatedItems":false
	"minProperties":2 "maxProperties":1 "required":["a"] "properties":{"a":#} "properties":{"b":#,"c":#}
	"properties":{"a":{"const":"a"}} "properties":{"a":{"const":"b"}} "patternProperties":{"^[ab]":#} "additionalProperties":#
	"propertyNames":# "unevaluatedProperties":# "unevaluatedProperties":false
	"dependencies":{"a":["b"],"b":#} "dependentRequired":{"a":["c"]} "dependentSchemas":{"a":#}
	"not":# "allOf":[#,#] "anyOf":[#,#] "anyOf":[#,#,#] "oneOf":[#,#] "if":# "if":# "then":# "else":#
	"oneOf":[{"const":1},{"const":"a"},{"const":null},{"enum":["b",2]},#]
	"$ref":"@" "$ref":"@/definitions/d" "$ref":"@/definitions/d" "$recursiveRef":"@" "$dynamicRef":"@/definitions/d"`)

func drawSchema(t *rapid.T, depth int, members ...string) string {
	if members == nil && rapid.IntRange(0, 7).Draw(t, "boolean") == 7 {
		return fmt.Sprint(rapid.Bool().Draw(t, "takes"))
	}
	for _, keyword := range rapid.Permutation(drawnKeywords).Draw(t, "keywords")[:rapid.IntRange(1, 2+2*depth).Draw(t, "n")] {
		name, _, _ := strings.Cut(keyword, ":")
		if depth == 0 && strings.Contains(keyword, "#") || slices.ContainsFunc(members, func(m string) bool { return strings.HasPrefix(m, name) }) {
			continue
		}
		for strings.Contains(keyword, "#") {
			keyword = strings.Replace(keyword, "#", drawSchema(t, depth-1), 1)
		}
		members = append(members, keyword)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func drawValue(t *rapid.T, depth int) string {
	kind := rapid.IntRange(0, 2*min(depth, 1)).Draw(t, "kind")
	if kind == 0 {
		return rapid.SampledFrom(strings.Fields(`1 1.0 2 -1 1.5 3 2e1 -0 "a" "b" "ab" "é" "a@b.c" true false null`)).Draw(t, "scalar")
	}
	var parts []string
	for _, key := range rapid.Permutation([]string{`"a":`, `"b":`, `"c":`}).Draw(t, "keys")[:rapid.IntRange(0, 3).Draw(t, "n")] {
		parts = append(parts, key[:len(key)*(kind-1)]+drawValue(t, depth-1))
	}
	return "[{"[kind-1:kind] + strings.Join(parts, ",") + "]}"[kind-1:kind]
}

func TestVerdictsAreThoseOfTheCompilersOwnValidator(t *testing.T) {
	drafts := []string{"draft/2020-12", "draft/2019-09", "draft-07", "draft-06", "draft-04"}
	testkit.Property(t, func(t *rapid.T) {
		// The unknown keyword keeps the schema off the fast path.
		schema := strings.ReplaceAll(drawSchema(t, 2, `"unknown":1`, `"definitions":{"d":`+drawSchema(t, 1)+`}`,
			`"$schema":"https://json-schema.org/`+rapid.SampledFrom(drafts).Draw(t, "draft")+`/schema"`), `"@`, `"#`)
		doc := testkit.Must(jsontree.Parse(schema))
		c := jsonschema.NewCompiler()
		require.NoError(t, c.AddResource("mem:///s", doc.Value()))
		peer, peerErr := c.Compile("mem:///s")
		s, err := validate.Compile(doc, false)
		if require.Equal(t, peerErr == nil, err == nil, schema); err != nil {
			return
		}
		for range 30 {
			value := drawValue(t, 2)
			faults, err := s.Value(value)
			require.NoError(t, err)
			require.Equal(t, peer.Validate(testkit.Must(jsontree.Parse(value)).Value()) == nil, faults == nil, "%s on %s", schema, value)
			require.Equal(t, faults == nil, validate.Explain(faults, strings.Clone).String() == "")
		}
	})
}
