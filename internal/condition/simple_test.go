package condition

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/jsontree"
)

func TestASimpleTestAgreesWithTheValidator(t *testing.T) {
	values := []string{
		`null`, `true`, `false`, `"true"`, `0`, `-0`, `-50`, `49.99`, `50`, `5e1`, `50.000000000000000001`, `1e400`,
		`"50"`, `"5.0e1"`, `"51"`, `"050"`, `"1e999"`, `""`, `"ls"`, `"\u006cs"`, `"ls\n"`, `[]`, `["ls"]`, `{}`,
	}
	for _, schema := range []string{
		`{"minimum":50}`, `{"exclusiveMinimum":5e1}`, `{"maximum":50.0}`, `{"exclusiveMaximum":0}`,
		`{"const":true}`, `{"const":""}`, `{"enum":["ls","50",false]}`, `{"enum":[]}`, `{"pattern":"^ls$"}`, `{"pattern":"5"}`,
	} {
		simple, err := New("a", []byte(schema))
		require.NoError(t, err)
		require.NotNil(t, simple.simple, schema)
		full := *simple
		full.simple = nil
		for _, value := range values {
			args, err := jsontree.Parse(`{"a":` + value + `}`)
			require.NoError(t, err)
			assert.Equal(t, full.MayHold(args), simple.MayHold(args), "if %s of %s", schema, value)
			assert.Equal(t, full.SurelyHolds(args), simple.SurelyHolds(args), "unless %s of %s", schema, value)
		}
	}
}
