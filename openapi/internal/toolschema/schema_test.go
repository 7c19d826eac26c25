package toolschema

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/openapi/internal/spec"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// written returns the input schema that has the members of a document's "arguments".
func written(t *testing.T, yaml string) string {
	parsed, err := tree.Parse([]byte("openapi: 3.1.0\n" + yaml))
	require.NoError(t, err)
	doc, err := spec.Open(parsed.Root())
	require.NoError(t, err)
	reader := NewReader(doc)
	var arguments []Property
	for name, node := range parsed.Root().Get("arguments").Members() {
		arguments = append(arguments, Property{Name: name, Schema: reader.Read(node)})
	}
	json, err := Write(arguments, AsKeywords, func(text string) string { return text })
	require.NoError(t, err)
	return string(json)
}

func TestOnlyWhatIsSharedAndLargeGoesUnderDefs(t *testing.T) {
	assert.JSONEq(t, `{"type":"object","additionalProperties":false,
		"properties":{
			"from":{"$ref":"#/$defs/Place","description":"The start."},
			"to":{"$ref":"#/$defs/Place"},
			"by":{"properties":{"id":{"type":"integer"}}}},
		"$defs":{"Place":{"properties":{"id":{"type":"integer"}}}}}`,
		written(t, `
arguments:
  from: {allOf: [$ref: '#/Place'], description: The start.}
  to: {$ref: '#/Place'}
  by: {$ref: '#/Driver'}
Place: {properties: {id: {$ref: '#/ID'}}}
Driver: {properties: {id: {$ref: '#/ID'}}}
ID: {type: integer}`))
}

func TestALooserSchemaRefusesNothingMore(t *testing.T) {
	assert.JSONEq(t, `{"type":"object","additionalProperties":false,"properties":{"a":{"type":"string"}}}`,
		written(t, `arguments: {a: {type: string, not: {pattern: '(?(1)a|b)'}}}`))
}

func TestIntersectTypes(t *testing.T) {
	assert.Equal(t, []string{"integer"}, intersectTypes([]string{"number", "null"}, []string{"integer", "string"}))
	assert.Equal(t, []string{"number"}, intersectTypes([]string{"number"}, []string{"number"}))
	assert.Equal(t, []string{"string"}, intersectTypes([]string{"object"}, []string{"string"}))
	assert.Equal(t, []string{"object"}, intersectTypes([]string{"object"}, nil))
}
