package condition

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// FuzzConditions holds any condition to this: it is refused, or it may hold wherever
// it surely does, and its simple test agrees with the validator.
func FuzzConditions(f *testing.F) {
	for _, schema := range []string{
		`{"minimum":50}`, `{"enum":["ls","50",false]}`, `{"pattern":"^5"}`, `{"not":{"maximum":5,"type":"integer"}}`,
		`{"anyOf":[{"const":1},{"items":{"exclusiveMaximum":0}}]}`, `{"properties":{"b":{"format":"email"}},"required":["b"]}`,
		`{"oneOf":[{"minimum":1},{"maxLength":2}]}`, `{"if":{"minimum":1},"then":{"maximum":2},"else":{"minItems":1}}`,
	} {
		f.Add(schema, `"51"`)
		f.Add(schema, `[-1,{"b":"2"}]`)
	}
	f.Fuzz(func(t *testing.T, schema, value string) {
		c, err := New("a", []byte(schema))
		args, parseErr := jsontree.Parse(`{"a":` + value + `}`)
		if err != nil || parseErr != nil {
			return
		}
		before := args.String()
		require.True(t, c.MayHold(args) || !c.SurelyHolds(args))
		require.False(t, c.SurelyHolds(jsontree.NewObject()), "an absent argument lifts no rule")

		full := *c
		full.simple = nil
		require.Equal(t, full.MayHold(args), c.MayHold(args))
		require.Equal(t, full.SurelyHolds(args), c.SurelyHolds(args))
		require.Equal(t, before, args.String(), "the arguments are only read")
	})
}
