package test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

const awkwardSecret = `p@ss/"wörd" 😀<&>\n%41`

func TestASecretIsFoundInEachEncoding(t *testing.T) {
	jsonEscape := func(s string) string { return strings.Trim(string(testkit.Must(json.Marshal(s))), `"`) }
	for name, text := range map[string]string{
		"as it is":             awkwardSecret,
		"JSON":                 jsonEscape(awkwardSecret),
		"JSON, all escaped":    `\u0070@ss\/\"w\u00F6rd\" \ud83d\ude00<&>\\n%41`,
		"JSON twice":           jsonEscape(jsonEscape(awkwardSecret)),
		"a query":              url.QueryEscape(awkwardSecret),
		"a path":               url.PathEscape(awkwardSecret),
		"lower-case hex":       strings.NewReplacer("%2F", "%2f", "%C3", "%c3").Replace(url.PathEscape(awkwardSecret)),
		"a query twice":        url.QueryEscape(url.QueryEscape(awkwardSecret)),
		"a path inside JSON":   jsonEscape(url.PathEscape(awkwardSecret)),
		"split by controls":    strings.Replace(awkwardSecret, "ss", "s\x00\x1b[0m\u202es", 1),
		"split by a form feed": strings.Replace(awkwardSecret, "ss", "s\f\u0085s", 1),
		"split by a joiner":    strings.Replace(awkwardSecret, "ö", "\u200dö\u200b", 1),
		"split by an escape":   strings.Replace(jsonEscape(awkwardSecret), "ss", `s\u0000s`, 1),
	} {
		for _, floor := range []toolreg.Sanitization{toolreg.SanitizeNone, toolreg.SanitizeTokens} {
			r := testkit.Holding(t, testkit.Returning("t", "a "+text+" z", nil, floor), toolreg.WithOutputFloor(floor), toolreg.WithSecrets(awkwardSecret, ""))
			res := testkit.Send(r, "")
			assert.Equal(t, "a [REDACTED] z", res.Text(), name)
			assert.Contains(t, res.Notes, "redacted a secret", name)
		}
	}
}

func TestASecretOfSeveralLinesIsFoundWithAnyLineEnds(t *testing.T) {
	key := func(end string) string {
		return strings.ReplaceAll("-----BEGIN KEY-----\nMIIE+vQ\n\nAB/CD\n-----END KEY-----", "\n", end)
	}
	ends := []string{"\n", "\r\n", "\r\r\n", "\r"}
	for _, given := range ends {
		for _, printed := range ends {
			text := key(printed)
			for _, form := range []string{text, strings.Trim(fmt.Sprintf("%q", text), `"`), url.QueryEscape(text), strings.Replace(text, printed, "\n", 1)} {
				r := testkit.Holding(t, testkit.Returning("t", "a\r\n"+form+"\r\nz", nil), toolreg.WithSecrets(key(given)+given))
				assert.Equal(t, "a\r\n[REDACTED]\r\nz", testkit.Send(r, "").Text(), "%q", form)
			}
		}
	}
}

func TestASecretIsFoundWhereTheHalvesOfALineEndAreApart(t *testing.T) {
	for _, given := range []string{"one\ntwo", "one\r\ntwo"} {
		for _, end := range []string{"\r\\n", "\r%0A", "\\r\n", "\\r%0A", "%0D%250A", "\r\u200b\n"} {
			r := testkit.Holding(t, testkit.Returning("t", "a\r\none"+end+"two\r\nz", nil), toolreg.WithSecrets(given))
			assert.Equal(t, "a\r\n[REDACTED]\r\nz", testkit.Send(r, "").Text(), "%q", end)
		}
	}
}

func TestASecretThatIsNotTextIsFoundOnceItsBytesAreReplaced(t *testing.T) {
	for _, text := range []string{"one\uFFFDtwo", "one\\f\xfftwo"} {
		r := testkit.Holding(t, testkit.Returning("t", text, nil), toolreg.WithSecrets("one\f\xfftwo"))
		assert.Equal(t, "[REDACTED]", testkit.Send(r, "").Text(), "%q", text)
	}
}

func TestManySecretsAreFoundAsFewAre(t *testing.T) {
	testkit.Property(t, func(rt *rapid.T) {
		shortest := rapid.IntRange(1, 9).Draw(rt, "shortest")
		secrets := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("xyé")), shortest, 12, -1), 9, 30).Draw(rt, "secrets")
		pieces := rapid.OneOf(rapid.SampledFrom(secrets), rapid.SampledFrom([]string{"x", "y", " ", "%78", `\u0079`, "\u200b"}))
		tool := testkit.Returning("t", strings.Join(rapid.SliceOf(pieces).Draw(rt, "text"), ""), nil)
		singly := testkit.Holding(t, tool)
		for _, secret := range secrets {
			singly = singly.Subset(nil, toolreg.WithSecrets(secret))
		}
		require.Equal(rt, testkit.Send(singly, "").Text(), testkit.Send(testkit.Holding(t, tool, toolreg.WithSecrets(secrets...)), "").Text())
	})
}

func allocatedBy(do func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func numberedSecrets(prefix string, n int) (opts []toolreg.Option) {
	for i := range n {
		opts = append(opts, toolreg.WithSecrets(fmt.Sprintf("%s-live-%016x", prefix, i*2654435761)))
	}
	return opts
}

func TestSecretsCostWhatTheirInputDoes(t *testing.T) {
	for _, unit := range []string{`\n`, `%20`, `\u00e9`, `100% o`, `{\"a\":\"b\\n%2520\"},`, "a\u200b"} {
		text := strings.Repeat(unit, 1<<20/len(unit)) + "sk-4242"
		r := testkit.Holding(t, testkit.Returning("t", text, nil), toolreg.WithSecrets("sk-4242"))
		assert.Less(t, allocatedBy(func() { assert.NotContains(t, testkit.Send(r, "").Text(), "sk-4242") }), 10*len(text), unit)
	}

	var inner *toolreg.Registry
	const n = 5000
	opts := numberedSecrets("a", n)
	assert.Less(t, allocatedBy(func() { inner = toolreg.New(opts...) }), 1000*n)
	outer := testkit.Holding(t, testkit.Doing("t", func(ctx context.Context) (string, error) {
		return "", inner.Dispatch(ctx, toolreg.Call{Name: "unknown"}).Err
	}), numberedSecrets("b", n)...)
	assert.Less(t, allocatedBy(func() { testkit.Send(outer, "") }), 10*n, "an error inside another registry's call joins their secrets")
}

func BenchmarkSecrets(b *testing.B) {
	text := strings.Repeat(`{\"path\":\"a%20b\\nsk-live-none\"},`, 10<<20/36)
	for _, n := range []int{1, 100, 10_000, 100_000} {
		opts := numberedSecrets("sk", n)
		b.Run(fmt.Sprint("build/", n), func(b *testing.B) {
			for b.Loop() {
				toolreg.New(opts...)
			}
		})
		b.Run(fmt.Sprint("scan/", n), func(b *testing.B) {
			r := testkit.Holding(b, testkit.Returning("t", text, nil), opts...)
			b.ReportAllocs()
			for b.Loop() {
				testkit.Send(r, "")
			}
		})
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
