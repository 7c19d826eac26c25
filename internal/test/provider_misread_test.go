package test

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestArgumentsThatAStreamRepeatsAreReadOnce(t *testing.T) {
	const args = `{"a":{"a":1}}`
	for name, fragments := range map[string][]string{
		"ordinary":          {`{"a":`, `{"a":1}`, `}`},
		"twice":             {args, args},
		"twice, in pieces":  {`{"a":`, `{"a":1}`, `}{"a"`, `: {"a":1}}`},
		"all so far":        {`{"a`, `{"a":{`, args},
		"all so far, twice": {`{"a`, args, args},
	} {
		events := []string{`{"index":0,"id":"x","function":{"name":"t"}}`}
		for _, fragment := range fragments {
			events = append(events, `{"index":0,"id":"null","function":{"arguments":`+quoteJSON(fragment)+`}}`)
		}
		assert.Equal(t, []toolreg.Call{{ID: "x", Name: "t", Args: args}}, testkit.Must(chatFormat.read(chatEvents(events...))), name)
	}

	differing := chatEvents(`{"id":"x","function":{"name":"t","arguments":"{\"a\":1}"}}`, `{"function":{"arguments":"{\"a\":2}"}}`)
	assert.Equal(t, `{"a":1}{"a":2}`, testkit.Must(chatFormat.read(differing))[0].Args, "neither is chosen")
}

func TestAnIntegerThatMayHaveBeenRoundedIsRefused(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{"properties":{"int":{"type":"integer"},"ints":{"items":{"type":"integer"}},"number":{"type":"number"},"text":{"type":"string"}}}`),
		toolreg.WithSearch(nil))
	b := r.For(toolreg.Gemini)
	for args, refused := range map[string]bool{
		`{"int":9007199254740991}`:          false,
		`{"int":"1234567890123456789"}`:     false,
		`{"number":5.972e24}`:               false,
		`{"number":6e18}`:                   false,
		`{"int":9007199254740993}`:          true,
		`{"int":-1000000000000000001}`:      true,
		`{"ints":[1,1000000000000000001]}`:  true,
		`{"int":1000000000000000000000001}`: true,
		`{"number":1234567890123456789}`:    true,
		`{"number":1234567890123450001}`:    true,
		`{"number":108234567890123456789}`:  true,
		`{"number":1.2345678901234567e30}`:  false,
		`{"text":1000000000000000001}`:      true,
	} {
		for _, call := range []toolreg.Call{{Name: "t", Args: args}, {Name: "call_tool", Args: `{"name":"t","arguments":` + args + `}`}} {
			var decoded map[string]any
			require.NoError(t, json.Unmarshal([]byte(geminiFormat.reply(call)), &decoded))
			read := throughJSON(t, testkit.Must(b.Calls(decoded)))[0]
			assert.Equal(t, "t", read.Name)
			assert.Equal(t, !refused, r.Dispatch(t.Context(), read).Ran, call.Args)
			answers := testkit.Must(b.Run(t.Context(), decoded, toolreg.Parallel))
			assert.Equal(t, refused, strings.Contains(string(answers[0]), "Error: "), "%s", answers)

			read.Args = `{"int":1}`
			assert.True(t, r.Dispatch(t.Context(), read).Ran, "the host has corrected it")
		}
	}
}

func TestAResumedCallsErrorsUseTheNamesThatTheModelWasShown(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("a.b", `{"properties":{"x y":{"type":"integer"}}}`), toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"*"}}))
	call := toolreg.Call{ID: "1", Name: toolAlias(t, "a.b"), Args: `{}`}
	_, err := r.For(toolreg.Anthropic).Run(t.Context(), anthropicFormat.reply(call, call), toolreg.SequentialStopOnError)
	paused, ok := errors.AsType[*toolreg.PausedError](err)
	require.True(t, ok)

	results := throughJSON(t, r.Resume(t.Context(), throughJSON(t, paused.Results)))
	results[0].Pending.Call.Args = `{"x y":[]}`
	results[0].Pending.Approve()
	results = r.Resume(t.Context(), results)
	assert.Contains(t, results[0].Text(), propertyAlias(t, "x y"))
	assert.Contains(t, results[1].Text(), call.Name)
}

func TestMediaThatAProviderRefusesGoesAsANote(t *testing.T) {
	t.Parallel()
	pdf := func(objects string) toolreg.Part {
		return toolreg.Part{MIME: "application/pdf", Data: []byte("%PDF-1.7\n" + objects + "\n%%EOF")}
	}
	pages := func(n int) string { return fmt.Sprintf("<</Count %d/Resources<</Font<<>>>>/Type /Pages>>", n) }
	pdfOf := func(base64Bytes int) toolreg.Part {
		return pdf("<<>>stream\n" + strings.Repeat("x", base64Bytes/4*3) + "endstream")
	}
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	testkit.Must(w.Write([]byte(pages(601))))
	require.NoError(t, w.Close())
	animated := toolreg.Part{MIME: "image/webp", Data: []byte("RIFF\x16\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00\x00")}
	large := toolreg.Part{MIME: "image/webp", Data: append(bytes.Clone(animated.Data), make([]byte, 15<<20)...)}

	for _, c := range []struct {
		wireFormat
		parts []toolreg.Part
		note  string
	}{
		{anthropicFormat, []toolreg.Part{pdf(pages(600))}, ""},
		{anthropicFormat, []toolreg.Part{pdf(pages(601))}, "it has 601 pages"},
		{anthropicFormat, []toolreg.Part{pdf(pages(601) + pages(3))}, ""},
		{anthropicFormat, []toolreg.Part{pdf(pages(400)), pdf(pages(400))}, "as much media as it may"},
		{anthropicFormat, []toolreg.Part{pdf("<</Type/ObjStm>>stream\n" + packed.String() + "\nendstream")}, "it has 601 pages"},
		{anthropicFormat, []toolreg.Part{pdf("trailer<</Encrypt 5 0 R>>")}, "it is encrypted"},
		{anthropicFormat, []toolreg.Part{pdf("<</Title(/Encrypt 5 0 R)>><<>>stream\n<</Encrypt 5 0 R>>endstream")}, ""},
		{responsesFormat, []toolreg.Part{pdf(pages(601))}, ""},
		{responsesFormat, []toolreg.Part{pdfOf(21 << 20)}, ""},
		{responsesFormat, []toolreg.Part{pdfOf(70 << 20)}, "it is too large"},
		{responsesFormat, []toolreg.Part{large}, "it is too large"},
		{ollamaFormat, []toolreg.Part{animated}, "it is animated"},
		{geminiFormat, []toolreg.Part{animated}, ""},
	} {
		answer := c.answer(t, toolreg.New(), toolreg.Result{Output: toolreg.Output{Content: c.parts}})
		assert.Contains(t, answer.Text, c.note, c.name)
		assert.Equal(t, c.note == "", len(answer.Media) == len(c.parts), "%s: %.200q", c.name, c.parts[0].Data)
	}
}

func TestChatSchemasAreInTheFormThatCompatibleServersTake(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"object"}`: `{"type":"object","properties":{},"additionalProperties":true}`,
		`{"type":"object","patternProperties":{"^a":{"type":"string"}},"additionalProperties":false}`: `{"type":"object","patternProperties":{"^a":{"type":"string"}},"properties":{},"additionalProperties":true}`,
		`{"type":"array"}`: `{"type":"array","items":{"description":"Any value."}}`,
		`{"type":"string","title":"T","anyOf":[{"minLength":2},{"const":"a"}]}`: `{"title":"T","anyOf":[{"type":"string","minLength":2},{"type":"string","const":"a"}]}`,
		`{"type":"string","minLength":5,"maxLength":2}`:                         `{"type":"string","minLength":5,"description":"(length at most 2)"}`,
		`{"type":"integer","minimum":2,"maximum":2}`:                            `{"type":"integer","minimum":2,"maximum":2}`,
		`{"type":"integer","minimum":5,"maximum":2}`:                            `{"type":"integer","minimum":5,"description":"(at most 2)"}`,
		`{"type":"string","maxLength":1000}`:                                    `{"type":"string","maxLength":1000}`,
		`{"type":"string","maxLength":1001}`:                                    `{"type":"string","description":"(length at most 1001)"}`,
	} {
		offered := chatFormat.offered(t, testkit.Holding(t, testkit.Echo("t", withProperty(schema))))[0]
		assert.JSONEq(t, withProperty(want), string(offered.Schema))
	}
}

func TestNoPublishedToolHasATypeBesideAUnionInChat(t *testing.T) {
	t.Parallel()
	for _, tool := range testkit.MCPTools(t) {
		if !bytes.Contains(tool.InputSchema, []byte(`Of"`)) {
			continue
		}
		r := toolreg.New().MustRegister(testkit.Echo("t", tool.InputSchema), toolreg.SkipInvalid(func(error) {}))
		for _, def := range r.For(toolreg.OpenAIChat).Definitions() {
			for place := range document.All(testkit.Must(jsontree.Parse(string(def.InputSchema)))) {
				assert.False(t, place.Node.Get("anyOf") != nil && place.Node.Get("type") != nil, "%s: %s", tool.Name, place.Node)
			}
		}
	}
}
