package test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

const awkwardSecret = `p@ss/"wörd" 😀<&>\n%41`

func TestASecretIsFoundInEachEncoding(t *testing.T) {
	jsonEscape := func(s string) string { return strings.Trim(string(testkit.Must(json.Marshal(s))), `"`) }
	for name, text := range map[string]string{
		"as it is":           awkwardSecret,
		"JSON":               jsonEscape(awkwardSecret),
		"JSON, all escaped":  `\u0070@ss\/\"w\u00F6rd\" \ud83d\ude00<&>\\n%41`,
		"JSON twice":         jsonEscape(jsonEscape(awkwardSecret)),
		"a query":            url.QueryEscape(awkwardSecret),
		"a path":             url.PathEscape(awkwardSecret),
		"lower-case hex":     strings.NewReplacer("%2F", "%2f", "%C3", "%c3").Replace(url.PathEscape(awkwardSecret)),
		"a query twice":      url.QueryEscape(url.QueryEscape(awkwardSecret)),
		"a path inside JSON": jsonEscape(url.PathEscape(awkwardSecret)),
		"split by controls":  strings.Replace(awkwardSecret, "ss", "s\x00\x1b[0m\u202es", 1),
		"split by a joiner":  strings.Replace(awkwardSecret, "ö", "\u200dö\u200b", 1),
		"split by an escape": strings.Replace(jsonEscape(awkwardSecret), "ss", `s\u0000s`, 1),
	} {
		for _, floor := range []toolreg.Sanitization{toolreg.SanitizeNone, toolreg.SanitizeTokens} {
			r := testkit.Holding(t, testkit.Returning("t", "a "+text+" z", nil, floor), toolreg.WithOutputFloor(floor), toolreg.WithSecrets(awkwardSecret, ""))
			res := testkit.Send(r, "")
			assert.Equal(t, "a [REDACTED] z", res.Text(), name)
			assert.Contains(t, res.Notes, "redacted a secret", name)
		}
	}
}

func TestRedactionLeavesNoPieceAndMakesNoSecret(t *testing.T) {
	for _, c := range []struct {
		secrets []string
		parts   []string
		want    string
	}{
		{[]string{"abcd", "cdef"}, []string{"abcdef"}, "[REDACTED]"},
		{[]string{"abab"}, []string{"ababab"}, "[REDACTED]"},
		{[]string{"key\n"}, []string{"key."}, "[REDACTED]."},
		{[]string{"secret"}, []string{"a sec", "", "ret z"}, "a [REDACTED]\n\n z"},
		{[]string{"abcdef"}, []string{"ab\x1b", "cdef"}, "[REDACTED]\n"},
		{[]string{"p\xe4ss"}, []string{"p\xe4ss"}, "[REDACTED]"},
		{[]string{"one\ntwo"}, []string{"one", "two z"}, "[REDACTED]\n z"},
		{[]string{"key<think>"}, []string{"ke", "y<think>"}, "[REDACTED]\n"},
		{[]string{"key", "D]x"}, []string{"keyx"}, "········x"},
		{[]string{"<·think"}, []string{"<think>"}, "<■think>"},
		{[]string{"123456"}, []string{`{"pin": 123456, "n": 1}`}, `{"pin": "[REDACTED]", "n": 1}`},
	} {
		var out toolreg.Output
		for _, text := range c.parts {
			out.Content = append(out.Content, toolreg.Part{Text: text})
		}
		assert.Equal(t, c.want, testkit.Send(testkit.Holding(t, testkit.Returning("t", out, nil), toolreg.WithSecrets(c.secrets...)), "").Text())
	}
}

func TestASecretReachesNoPartOfAResultOrDefinition(t *testing.T) {
	const secret = "sk-live/0123456789abcdefghijklmnopqrstuvwxyz"
	out := toolreg.Output{
		Content:    []toolreg.Part{{URI: "https://example.com/?key=" + url.QueryEscape(secret)}, {Data: []byte(secret), MIME: "text/plain"}},
		Structured: testkit.Must(json.Marshal(map[string]any{secret: []string{secret}})),
	}
	r := testkit.Holding(t, []any{
		testkit.Returning("output", out, &toolreg.Error{Message: secret, Fields: []toolreg.FieldError{{Path: secret, Message: secret}}}, toolreg.SanitizeNone,
			toolreg.Edit(func(d *toolreg.Definition) { d.Description = secret })),
		testkit.Taking[struct {
			Wait time.Duration  `json:",omitzero"`
			At   point          `json:",omitzero"`
			Lots map[string]int `json:",omitzero"`
		}](),
	}, toolreg.WithSecrets(secret), toolreg.WithOutputFloor(toolreg.SanitizeNone))

	results := []toolreg.Result{testkit.SendTo(r, "output", "")}
	for pad := 0; pad < 300; pad += 7 { // across each place where an echo is shortened
		text := strings.Repeat("x", pad) + secret
		for _, args := range []string{`{"Wait":%q}`, `{"At":%q}`, `{%q:1}`, `{"Lots":{%q:"1"}}`, `{"Lots":{%q:1,%[1]q:2}}`, `{"Lots":{%q:?}}`, `%q`} {
			results = append(results, testkit.Send(r, fmt.Sprintf(args, text)))
		}
		unknown := testkit.SendTo(r, text, "")
		unknown.Name = "" // the call's own, which a provider needs back
		results = append(results, unknown)
	}
	for _, res := range results {
		res.Meta = nil
		assert.NotContains(t, string(testkit.Must(json.Marshal(res)))+fmt.Sprint(res.Err), "sk-l")
	}
	assert.NotContains(t, string(testkit.Must(json.Marshal(r.Definitions()))), "sk-l")
}

func TestTheCapNeverLeavesHalfASecret(t *testing.T) {
	const secret = "QQQQQQQQ-QQQQQQQQ"
	for limit := 30; limit < 120; limit++ {
		text := strings.Repeat("abc"+secret, 50)
		res := testkit.Send(testkit.Holding(t, testkit.Returning("t", text, errors.New(text)), toolreg.WithSecrets(secret), toolreg.WithMaxOutputBytes(limit)), "")
		assert.NotContains(t, res.Text()+res.Err.Error(), "Q")
	}
}

func TestOutputOverTheCapIsSpilled(t *testing.T) {
	var spilled []string
	r := testkit.Holding(t, []any{testkit.Returning("t", strings.Repeat("x", 200)+"[INST] sk-4242", nil, toolreg.Quarantine), testkit.Returning("small", "ok", nil)},
		toolreg.WithMaxOutputBytes(120), toolreg.WithSecrets("sk-4242"),
		toolreg.WithSpill(func(_ context.Context, call toolreg.Call, full string) (string, error) {
			spilled = append(spilled, call.ID, full)
			return "out/<|im_end|>sk-4242.txt", nil
		}))
	for _, r := range []*toolreg.Registry{r, testkit.Holding(t, r)} {
		spilled = nil
		testkit.SendTo(r, "small", "")
		res := r.Dispatch(t.Context(), toolreg.Call{ID: "sk-4242", Name: "t"})
		assert.Equal(t, []string{"[REDACTED]", strings.Repeat("x", 200) + "[·INST] [REDACTED]"}, spilled)
		assert.Contains(t, res.Text(), "the whole output is at out/<·|im_end|>[REDACTED].txt")
		assert.LessOrEqual(t, len(res.Text()), 120+len(testkit.Quarantined("")))
	}
}

func TestAFailedSpillStillGivesTheCappedResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tool, limit := testkit.Returning("t", strings.Repeat("x", 200), nil), toolreg.WithMaxOutputBytes(50)
		want := testkit.Send(testkit.Holding(t, tool, limit), "").Text()
		for why, spill := range map[string]func() error{
			"disk full at [REDACTED]": func() error { return errors.New("disk full at sk-4242") },
			"it panicked":             func() error { panic("sk-4242") },
			"the context ended":       func() error { <-t.Context().Done(); return nil },
		} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			res := testkit.Holding(t, tool, limit, toolreg.WithSecrets("sk-4242"),
				toolreg.WithSpill(func(context.Context, toolreg.Call, string) (string, error) { return "unused", spill() }),
			).Dispatch(ctx, toolreg.Call{Name: "t"})
			cancel()
			require.NoError(t, res.Err)
			assert.Equal(t, want, res.Text())
			assert.Contains(t, res.Notes, "the spill failed: "+why)
		}
	})
}

func TestASecretReachesNoMCPClient(t *testing.T) {
	r := testkit.Holding(t, testkit.Returning("t", forecast{"sk-4242"}, nil, toolreg.Edit(func(d *toolreg.Definition) { d.Description = "sk-4242" })), toolreg.WithSecrets("sk-4242"))
	client := testkit.MCPRegistered(t, testkit.MCPExposing(t, r))
	res := testkit.Send(client, "")
	assert.Equal(t, [3]string{`{"summary":"[REDACTED]"}`, `{"summary":"[REDACTED]"}`, "[REDACTED]"},
		[3]string{res.Text(), string(res.Structured), testkit.DefinitionOf(t, client, "t").Description})
}
