package condition

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/jsontree"
)

func TestAnAlternativeThatSaysNothingOfAValueLiftsNoRule(t *testing.T) {
	const mixed = `{"oneOf":[{"minimum":50},{"pattern":"^all$"}]}`
	const ranges = `{"oneOf":[{"minimum":1},{"maximum":5}]}`
	for _, c := range []struct {
		schema, args string
		may, surely  bool
	}{
		{mixed, `{"a":100}`, true, true},
		{mixed, `{"a":"all"}`, true, true},
		{mixed, `{"a":true}`, true, false},
		{mixed, `{}`, true, false},
		{`{"not":` + mixed + `}`, `{"a":100}`, false, false},
		{`{"oneOf":[{"items":{"minimum":50}},{"items":{"maxLength":2}}]}`, `{"a":[100]}`, true, true},
		{ranges, `{"a":3}`, false, false},
		{ranges, `{"a":9}`, true, true},
		{ranges, `{"a":"all"}`, true, false},
		{`{"oneOf":[{"const":"a"},{"const":"b"}]}`, `{"a":1}`, false, false},
	} {
		condition, err := New("a", []byte(c.schema))
		require.NoError(t, err)
		args, err := jsontree.Parse(c.args)
		require.NoError(t, err)
		assert.Equal(t, c.may, condition.MayHold(args), "if %s of %s", c.schema, c.args)
		assert.Equal(t, c.surely, condition.SurelyHolds(args), "unless %s of %s", c.schema, c.args)
	}
}
