package test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

func TestWithDefaults(t *testing.T) {
	const deep = `{"type":"object","properties":{"deep":{"default":true}}}`
	for _, c := range []struct{ schema, args, want string }{
		{deep, `{"a": 1}`, `{"a":1,"deep":true}`},
		{deep, `{"deep": false}`, `{"deep": false}`},
		{`{"properties":{"n":{"default":9007199254740993}}}`, `{}`, `{"n":9007199254740993}`},
		{`{"properties":{"l":{"items":` + deep + `},"o":` + deep + `}}`, `{"l":[{},{"deep":1}]}`, `{"l":[{"deep":true},{"deep":1}]}`},
		{`{"properties":{"o":{"anyOf":[{"type":"null"},{"$ref":"#/$defs/D"}]}},"$defs":{"D":` + deep + `}}`, `{"o":{}}`, `{"o":{"deep":true}}`},
		{`{"allOf":[` + deep + `,` + deep + `]}`, `{}`, `{"deep":true}`},
		{`{"oneOf":[{"required":["a"],"properties":{"x":{"default":1}}},{"required":["b"],"properties":{"y":{"default":2}}}]}`, `{"b":0}`, `{"b":0,"y":2}`},
		{`{"properties":{"a":{"default":null},"b":{"type":"integer","default":"ten"},"c":{"default":0}}}`, `{}`, `{"c":0}`},
		{`{"properties":{"self":{"$ref":"#"}},"default":{}}`, `{}`, `{"self":{}}`},
		{`{"properties":{"a":{"default":1}},"maxProperties":1}`, `{"b":1}`, `{"b":1}`},
	} {
		doc, err := document.Read([]byte(c.schema))
		require.NoError(t, err)
		s, err := validate.Compile(doc, false)
		require.NoError(t, err)
		assert.Equal(t, c.want, s.WithDefaults(c.args), c.schema)
	}
}
