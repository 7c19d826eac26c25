package test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

type argsCase struct {
	ID, Args, Mention string
	Schema, Want      json.RawMessage
	MayRefuse         bool `json:"may_refuse"`
}

func TestArgumentCases(t *testing.T) {
	for _, c := range slices.Concat(testkit.Lines[argsCase](t, testkit.Case("args.jsonl")), testkit.Lines[argsCase](t, testkit.Case("reported.jsonl"))) {
		t.Run(c.ID, func(t *testing.T) {
			res := testkit.Send(testkit.Holding(t, testkit.Echo("t", c.Schema)), c.Args)
			exact := testkit.Send(testkit.Holding(t, testkit.Echo("t", c.Schema), toolreg.WithExactArgs()), c.Args)
			switch {
			case string(c.Want) == "null":
				for _, res := range []toolreg.Result{res, exact} {
					testkit.Refused(t, res)
					assert.Contains(t, strings.ToLower(res.Text()), strings.ToLower(c.Mention))
				}
			case c.MayRefuse && res.Err != nil:
				testkit.Refused(t, res)
			case exact.Err == nil:
				assert.Equal(t, testkit.Exact(t, c.Want), testkit.Exact(t, echoed(t, res)))
				assert.Equal(t, echoed(t, exact), echoed(t, res))
				assert.Empty(t, res.Notes)
			default:
				assert.NotContains(t, c.ID, "-keep-", "it needs no repair")
				assert.Equal(t, testkit.Exact(t, c.Want), testkit.Exact(t, echoed(t, res)))
				assert.NotEmpty(t, res.Notes, "a repair is reported")
			}
		})
	}
}

func TestControlTokenCases(t *testing.T) {
	cases := testkit.ControlTokens(t)
	for _, token := range cases.Neutralise {
		for _, text := range []string{token, "a" + token + "b", token + token, "<" + token + ">", "\n" + token + "\n"} {
			clean := toolreg.SanitizeTokens.Apply(text)
			assert.NotContains(t, clean, token)
			assert.Equal(t, text, strings.ReplaceAll(clean, "·", ""), "nothing is lost")
			assert.Equal(t, clean, toolreg.SanitizeTokens.Apply(clean))
		}
	}
	for _, text := range cases.Keep {
		assert.Equal(t, text, toolreg.SanitizeTokens.Apply(text))
	}
}
