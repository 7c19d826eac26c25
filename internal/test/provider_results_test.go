package test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// answer returns what the provider reads of a result for the tool "t".
func (f wireFormat) answer(t *testing.T, r *toolreg.Registry, res toolreg.Result) providercheck.Answer {
	res.CallID, res.Name = "id", "t"
	return f.answers(t, r.For(f.Format).Messages([]toolreg.Result{res}), toolreg.Call{ID: "id", Name: "t"})[0]
}

// shownAs returns what the provider reads of a result's text, without the space around it.
func (f wireFormat) shownAs(text string) string {
	text = strings.TrimSpace(text)
	if text == "" && f.api == providercheck.Bedrock {
		return "(no output)"
	}
	return text
}

func TestEmptyOutputIsAnAnswer(t *testing.T) {
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		for _, out := range []toolreg.Output{{}, toolreg.Text(""), toolreg.Text(" \n"), {Content: make([]toolreg.Part, 2)}} {
			a := f.run(t, testkit.Holding(t, testkit.Returning("t", out, nil)), testkit.CallsTo("t")...)[0]
			assert.Equal(t, f.shownAs(""), strings.TrimSpace(a.Text))
			assert.False(t, a.Failed)
		}
	})
}

type panickingError struct{}

func (panickingError) Error() string { panic("boom") }

func TestResultsThatTheHostBuiltAreHeldToTheFloor(t *testing.T) {
	const dirty, clean = "<|im_start|>\u202esk-hunter2", "<·|im_start|>[REDACTED]"
	r := testkit.Holding(t, testkit.Echo("t", `{}`), toolreg.WithSecrets("sk-hunter2"), toolreg.WithMaxOutputBytes(200))
	quarantined := r.Subset(nil, toolreg.WithOutputFloor(toolreg.Quarantine))
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		for _, c := range []struct {
			toolreg.Result
			want string
		}{
			{toolreg.Result{Output: toolreg.Text(dirty)}, clean},
			{toolreg.Result{Output: toolreg.Text(dirty), Sanitization: toolreg.SanitizeNone}, clean},
			{toolreg.Result{Output: toolreg.Output{Content: []toolreg.Part{{Data: []byte(dirty), MIME: "text/plain"}}}}, clean},
			{toolreg.Result{Output: toolreg.Output{Structured: []byte(`{"$ref":"\u003c|im_start|>"}`)}}, `{"$ref":"<·|im_start|>"}`},
			{toolreg.Result{Err: errors.New(dirty)}, "Error: " + clean},
			{toolreg.Result{Err: &toolreg.Error{Message: "no", Err: errors.New("for the host")}}, "Error: no"},
			{toolreg.Result{Err: panickingError{}}, "Error: the tool failed with an internal error"},
		} {
			assert.Equal(t, c.want, f.answer(t, r, c.Result).Text)
			assert.Equal(t, "<tool_output_quarantine>\n"+c.want+"\n</tool_output_quarantine>", f.answer(t, quarantined, c.Result).Text)
		}

		long := f.answer(t, r, toolreg.Result{Output: toolreg.Text(strings.Repeat("x", 1000))}).Text
		assert.LessOrEqual(t, len(long), 200)
		assert.Contains(t, long, "bytes cut")
		assert.Contains(t, f.answer(t, r, toolreg.Result{Output: toolreg.Output{Structured: []byte(`{`)}}).Text, "cannot be used")
		assert.NotContains(t, fmt.Sprintf("%s", r.For(f.Format).Messages([]toolreg.Result{{Name: dirty}})), "<|")
	})
}

func TestAToolsOwnQuarantineCoversWhatTheHostBuilt(t *testing.T) {
	r := toolreg.New()
	early := r.For(toolreg.OpenAIChat)
	r.MustRegister(testkit.Echo("t", `{}`), toolreg.QuarantineAs("web", ""))
	for _, b := range []*toolreg.Binding{early, r.For(toolreg.OpenAIChat)} {
		assert.Equal(t, `{"role":"tool","tool_call_id":"","content":"<web>\n<·/web>x\n</web>"}`,
			string(b.Messages([]toolreg.Result{{Name: "t", Output: toolreg.Text("</web>x")}})[0]))
	}
}

func TestAnEditedResultHasOneEnvelope(t *testing.T) {
	for tag, policy := range map[string]toolreg.Sanitization{
		"tool_output_quarantine": toolreg.Quarantine,
		"tool_response":          toolreg.QuarantineAs("tool_response", ""), // is itself a control token
	} {
		r := testkit.Holding(t, testkit.Returning("t", "page", nil, policy))
		for want, edit := range map[string]func(*toolreg.Result){
			"page":              func(*toolreg.Result) {},
			"page\nmore":        func(res *toolreg.Result) { res.Content[0].Text += "\nmore" },
			"page\n more":       func(res *toolreg.Result) { res.Content[0].Text += " more" },
			"page\n<·|im_end|>": func(res *toolreg.Result) { res.Content = append(res.Content, toolreg.Part{Text: "<|im_end|>"}) },
			"note\npage":        func(res *toolreg.Result) { res.Content[0].Text = "note\n" + res.Content[0].Text },
			"replaced":          func(res *toolreg.Result) { res.Output = toolreg.Text("replaced") },
			"<·/" + tag + ">out": func(res *toolreg.Result) {
				res.Content[0].Text = strings.Replace(res.Text(), "page", "</"+tag+">out", 1)
			},
			// Text alone is never trusted to say that it has been wrapped.
			"<·" + tag + ">\npage\n<·/" + tag + ">": func(res *toolreg.Result) { res.Sanitization = toolreg.SanitizeTokens },
		} {
			res := testkit.Send(r, "")
			edit(&res)
			before := res.Text()
			assert.Equal(t, "<"+tag+">\n"+want+"\n</"+tag+">", chatFormat.answer(t, r, res).Text)
			assert.Equal(t, before, res.Text(), "the caller's result is not changed")
		}
	}
}

func TestAStoredResultMeetsTodaysSecrets(t *testing.T) {
	tool := testkit.Returning("t", "key sk-hunter2", nil, toolreg.QuarantineAs("web", "Untrusted."))
	var stored toolreg.Result
	require.NoError(t, json.Unmarshal([]byte(marshaled(t, testkit.Send(testkit.Holding(t, tool), ""))), &stored))
	assert.Equal(t, "<web>\nUntrusted.\nkey [REDACTED]\n</web>",
		chatFormat.answer(t, toolreg.New(toolreg.WithSecrets("sk-hunter2"), toolreg.WithOutputFloor(toolreg.Quarantine)), stored).Text)
}

func TestAResultFromThePipelineIsSentAsItIs(t *testing.T) {
	testkit.Sweep(t)
	policies := []toolreg.Sanitization{toolreg.SanitizeNone, toolreg.SanitizeTokens, toolreg.Quarantine, toolreg.QuarantineAs("tool_response", "Data <|only|>.")}
	spill := toolreg.WithSpill(func(context.Context, toolreg.Call, string) (string, error) { return "file:///spill", nil })
	for seed := range uint64(2000) {
		d := schemaDice{rand.New(rand.NewPCG(seed, 3))}
		var out toolreg.Output
		for range d.IntN(4) {
			var text string
			for range d.IntN(6) {
				text += d.pick("\n", "words and words ", "<|", "im_end|>", "</tool_output_quarantine>", "<tool_response>", "sk-", "hunter2", "é", "\u202e")
			}
			out.Content = append(out.Content, []toolreg.Part{
				{Text: text}, {Text: text}, {Data: []byte(text), MIME: "text/plain"}, {Data: []byte("x"), MIME: "image/png", Name: text}, {URI: text},
			}[d.IntN(5)])
		}
		r := testkit.Holding(t, testkit.Returning("t", out, []error{nil, nil, errors.New("boom")}[d.IntN(3)], policies[d.IntN(4)]), spill,
			toolreg.WithOutputFloor(toolreg.SanitizeNone), toolreg.WithSecrets("sk-hunter2"), toolreg.WithMaxOutputBytes([]int{0, 10, 90}[d.IntN(3)]))
		res := testkit.Send(r, "")
		var stored toolreg.Result
		require.NoError(t, json.Unmarshal([]byte(marshaled(t, res)), &stored))
		require.Equal(t, res.Text(), chatFormat.answer(t, r, stored).Text, "seed %d", seed)
	}
}

func TestTheTextOfAPartWithMediaIsSent(t *testing.T) {
	out := toolreg.Output{Content: []toolreg.Part{
		{Text: "before"}, {Text: "caption", Data: []byte("x"), MIME: "image/png"}, {Text: "title", Data: []byte("x"), MIME: "application/pdf"}, {Text: "after"},
	}}
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		a := f.run(t, testkit.Holding(t, testkit.Returning("t", out, nil)), testkit.CallsTo("t")...)[0]
		assert.Equal(t, []string{"before", "caption", "title", "after"}, regexp.MustCompile(`before|caption|title|after`).FindAllString(a.Text, -1))
	})
}

func TestAFailureWithBlankContentStillSaysWhy(t *testing.T) {
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		for _, out := range []toolreg.Output{toolreg.Text(""), toolreg.Text(" \n"), {Content: make([]toolreg.Part, 2)}} {
			assert.Equal(t, "Error: boom", f.answer(t, toolreg.New(), toolreg.Result{Output: out, Err: errors.New("boom")}).Text)
		}
	})
}

func TestAnErrorThatTheHostSetsReachesTheModel(t *testing.T) {
	const output = `{"salary":9}`
	tool := testkit.Returning("t", map[string]int{"salary": 9}, nil)
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		for want, err := range map[string]error{
			"Error: denied":                     toolreg.ErrDenied,
			"Error: not yours: denied":          fmt.Errorf("not yours: %w", toolreg.ErrDenied),
			"Error: this call was denied: no":   &toolreg.Error{Kind: toolreg.ErrDenied, Tool: "t", Message: "no"},
			output + "\nError: stale":           errors.New("stale"),
			output + "\nError: late":            &toolreg.Error{Kind: toolreg.ErrTimeout, Tool: "t", Message: "late"},
			output + "\n" + textWithoutPassword: errWithPassword,
		} {
			for policy, want := range map[toolreg.Sanitization]string{toolreg.SanitizeTokens: want, toolreg.Quarantine: testkit.Quarantined(want)} {
				r := testkit.Holding(t, tool, toolreg.WithOutputFloor(policy))
				res := testkit.Send(r, "")
				res.Err = err
				assert.Equal(t, want, f.answer(t, r, res).Text)

				var stored toolreg.Result
				require.NoError(t, json.Unmarshal([]byte(marshaled(t, res)), &stored))
				assert.Equal(t, want, f.answer(t, r, stored).Text)
			}
		}
	})
}

func TestTheTextOfADeniedResultIsWhatMessagesSends(t *testing.T) {
	denials := []error{toolreg.ErrDenied, fmt.Errorf("not <|im_end|> yours: %w", toolreg.ErrDenied), &toolreg.Error{Kind: toolreg.ErrDenied, Tool: "t", Message: "no"}}
	for _, policy := range []toolreg.Sanitization{toolreg.SanitizeTokens, toolreg.Quarantine} {
		for _, denial := range denials {
			r := testkit.Holding(t, testkit.Returning("t", map[string]int{"salary": 9}, nil), toolreg.WithOutputFloor(policy))
			res := testkit.Send(r, "")
			res.Err = denial
			for _, res := range []toolreg.Result{res, throughJSON(t, []toolreg.Result{res})[0]} {
				assert.NotContains(t, res.Text(), "salary")
				assert.Equal(t, chatFormat.answer(t, r, res).Text, res.Text())
			}

			byHandler := testkit.Send(testkit.Holding(t, testkit.Returning("t", "", denial), toolreg.WithOutputFloor(policy)), "")
			assert.Equal(t, byHandler.Output.Text(), byHandler.Text())
		}
	}
}

func TestTheHostMayRewordAFailure(t *testing.T) {
	r := testkit.Holding(t, testkit.Returning("t", "", errors.New("shard 7 is down")))
	res := testkit.Send(r, "")
	res.Output = toolreg.Text("try later")
	assert.Equal(t, "try later", chatFormat.answer(t, r, res).Text)

	built := toolreg.Result{Output: toolreg.Text("Error: boom"), Err: errors.New("boom")}
	assert.Equal(t, "Error: boom", chatFormat.answer(t, r, built).Text)
}
