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

func TestLegibleFindsWhatFollowsPlainText(t *testing.T) {
	assert.Equal(t, `{"a": "!~"}`, args.Legible(`{"a": "!~"}`))
	assert.Equal(t, `{"a":"~\u007f"}`, args.Legible("{\"a\": \"~\x7f\"}"))
	assert.Equal(t, `{"a":"é\u200b"}`, args.Legible("{\"a\": \"é\u200b\"}"))
}

func BenchmarkLegible(b *testing.B) {
	for name, text := range map[string]string{
		"ASCII":  `{"order_id": "A-1042", "amount": 19.99, "reason": "too small"}`,
		"accent": `{"é_der_id": "A-1042", "amount": 19.99, "reason": "too small"}`,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				args.Legible(text)
			}
		})
	}
}
