package args_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg/internal/args"
)

func TestLegibleArgumentsHideNothing(t *testing.T) {
	for text, want := range map[string]string{
		`{"to": "café 東京", "n": 1.50}`:             `{"to": "café 東京", "n": 1.50}`,
		"{\"a\":1,\r\"b\":\n\n\t2}":                `{"a":1,"b":2}`,
		`{"a":"x  y",          "b":2}`:             `{"a":"x  y","b":2}`,
		"{\"a\u200b\":\"\u202e21\u009b\x7f\"}":     `{"a\u200b":"\u202e21\u009b\u007f"}`,
		"{\"a\":\"\U000E0041\ufe0f\u3164\u2028\"}": `{"a":"\udb40\udc41\ufe0f\u3164\u2028"}`,
	} {
		assert.Equal(t, want, args.Legible(text))
		assert.JSONEq(t, text, want)
	}
}
