package test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestADurationsErrorGivesExamplesAndNoPattern(t *testing.T) {
	type timing struct {
		Wait  time.Duration         `json:"wait"`
		Grace *time.Duration        `json:"grace,omitempty"`
		Steps []time.Duration       `json:"steps,omitempty"`
		Rates map[time.Duration]int `json:"rates,omitempty"`
	}
	r := testkit.Holding(t, testkit.Taking[timing]())
	for _, args := range []string{
		`{}`, `{"wait":"2 days"}`, `{"wait":90}`, `{"wait":"1s","grace":90}`, `{"wait":"1s","grace":"soon"}`,
		`{"wait":"1s","steps":["P1D"]}`, `{"wait":"1s","rates":{"daily":1}}`,
	} {
		text := testkit.Send(r, args).Text()
		assert.Contains(t, text, `expected a duration such as "90s" or "1h30m"`, args)
		assert.NotContains(t, text, "[0-9]", args)
	}
}

func TestABadPatternInASchemaIsToldWithItsPlaceAndCause(t *testing.T) {
	for schema, place := range map[string]string{
		testkit.WithV(`{"pattern":"(a"}`):                 "/properties/v/pattern",
		testkit.WithV(`{"items":{"pattern":"(a"}}`):       "/properties/v/items/pattern",
		testkit.WithV(`{"patternProperties":{"(a":{}}}`):  "/properties/v/patternProperties/(a",
		`{"patternProperties":{"(a":{}},"type":"object"}`: "/patternProperties/(a",
	} {
		failure := testkit.Rejected(t, testkit.Echo("t", schema), toolreg.ErrInvalidSchema)
		assert.Contains(t, failure.Message, "- "+place+`: expected a valid regex, got the string "(a": a ( is not closed`)
	}
}
