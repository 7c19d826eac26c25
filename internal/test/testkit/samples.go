package testkit

import (
	"context"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
)

// Modes holds every batch mode.
var Modes = []toolreg.BatchMode{toolreg.ParallelReads, toolreg.Parallel, toolreg.ParallelAllowDestructive, toolreg.SequentialStopOnError}

// TokenCases is the form of testdata/cases/control-tokens.json.
type TokenCases struct{ Neutralise, Keep, Either []string }

// ControlTokens reads that file.
func ControlTokens(tb testing.TB) (cases TokenCases) {
	tb.Helper()
	data, err := os.ReadFile(Case("control-tokens.json"))
	require.NoError(tb, err)
	require.NoError(tb, json.Unmarshal(data, &cases))
	return cases
}

// TaggedWith returns a function whose argument struct has a blank field with the tag.
func TaggedWith(tag string) any {
	args := reflect.StructOf([]reflect.StructField{{Name: "_", PkgPath: "test", Type: reflect.TypeFor[struct{}](), Tag: reflect.StructTag(tag)}})
	return reflect.MakeFunc(reflect.FuncOf([]reflect.Type{args}, nil, false), func([]reflect.Value) []reflect.Value { return nil }).Interface()
}

// Quarantined returns text inside the default envelope.
func Quarantined(text string) string {
	return "<tool_output_quarantine>\n" + text + "\n</tool_output_quarantine>"
}

// TagCharacters spells ASCII text in invisible tag characters.
func TagCharacters(text string) string {
	return strings.Map(func(r rune) rune { return r + 0xE0000 }, text)
}

// Scotland is a flag that is spelled with tag characters.
var Scotland = "🏴" + TagCharacters("gbsct\x7f")

// RequireClean fails the test if text holds a token or a hidden character.
func RequireClean(t require.TestingT, tokens []string, text string) {
	require.True(t, utf8.ValidString(text))
	require.False(t, strings.ContainsAny(text, "\x00\x1b\a\u009b\u202e"), "%q", text)
	for _, token := range tokens {
		if strings.Contains(text, token) {
			require.Failf(t, "a token survived", "%q in %q", token, text)
		}
	}
}

// Verdicts checks which of some values a tool takes as its argument v.
func Verdicts(t *testing.T, r *toolreg.Registry, accepted, refusals []string) {
	t.Helper()
	for _, v := range accepted {
		assert.NoError(t, Send(r, `{"v":`+v+`}`).Err, v)
	}
	for _, v := range refusals {
		assert.ErrorIs(t, Send(r, `{"v":`+v+`}`).Err, toolreg.ErrInvalidArgs, v)
	}
}

// WithV returns a schema whose argument v has the given schema.
func WithV(schema string, root ...string) string {
	return `{"type":"object",` + strings.Join(append(root, `"properties":{"v":`+schema+`}`), ",") + `}`
}

// Must returns v, and panics on an error.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Taking returns a tool named "t" that hands its decoded arguments to the host.
func Taking[In any](opts ...toolreg.ToolOption) toolreg.Tool {
	return toolreg.Func("t", "", func(_ context.Context, in In) (toolreg.Output, error) {
		return toolreg.Output{Meta: map[string]any{"in": in}}, nil
	}, opts...)
}

// Decoded returns what a handler gets for arguments that must be valid as they are.
func Decoded[In any](t *testing.T, args string, opts ...toolreg.ToolOption) In {
	t.Helper()
	res := Send(Holding(t, Taking[In](opts...), toolreg.WithExactArgs()), args)
	require.NoError(t, res.Err)
	return res.Meta["in"].(In)
}
