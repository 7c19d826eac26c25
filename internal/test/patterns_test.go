package test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestAConditionalOrBalancingGroupFailsTheRegistration(t *testing.T) {
	for _, source := range []string{`(a)?(?(1)b|c)`, `(?<o>a)(?<-o>b)`} {
		_, err := toolreg.New().Register(testkit.Echo("t", testkit.WithV(`{"pattern":"`+source+`"}`)))
		assert.ErrorIs(t, err, toolreg.ErrInvalidSchema)
		assert.ErrorContains(t, err, "/properties/v/pattern: expected a valid regex")
	}
}
