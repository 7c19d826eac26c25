package toolreg_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestMain(m *testing.M) {
	testkit.CollectLessOften()
	goleak.VerifyTestMain(m)
}

// sleeping returns a tool that takes d, or until its context ends.
func sleeping(name string, d time.Duration, opts ...toolreg.ToolOption) toolreg.Tool {
	return testkit.Doing(name, func(ctx context.Context) (string, error) {
		select {
		case <-time.After(d):
			return name, nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}, opts...)
}

// stubborn returns a tool that ignores its context, and runs until the test ends.
func stubborn(t *testing.T, name string, opts ...toolreg.ToolOption) toolreg.Tool {
	return testkit.Doing(name, func(context.Context) (string, error) {
		<-t.Context().Done()
		return "", nil
	}, opts...)
}

type forecast struct {
	Summary string `json:"summary"`
}

func TestAHandlersResultBecomesOutput(t *testing.T) {
	own := toolreg.Output{Content: []toolreg.Part{{Text: "a"}, {Data: []byte{1, 2}, MIME: "image/png"}}, Meta: map[string]any{"k": 1}}
	for name, c := range map[string]struct {
		tool             toolreg.Tool
		text, structured string
	}{
		"a string is text":         {testkit.Returning("t", `say "hi"`, nil), `say "hi"`, ""},
		"a string in an any":       {testkit.Returning[any]("t", "hi", nil), "hi", ""},
		"an Output is as it is":    {testkit.Returning("t", own, nil), "a\n(attachment: image/png, 2 bytes)", ""},
		"a pointer to an Output":   {testkit.Returning("t", &own, nil), "a\n(attachment: image/png, 2 bytes)", ""},
		"a nil pointer to one":     {testkit.Returning[*toolreg.Output]("t", nil, nil), "", ""},
		"a struct is JSON":         {testkit.Returning("t", forecast{"<b>sun</b> & rain"}, nil), `{"summary":"<b>sun</b> & rain"}`, `{"summary":"<b>sun</b> & rain"}`},
		"a map is sorted":          {testkit.Returning[any]("t", map[string]int{"b": 1, "a": 2}, nil), `{"a":2,"b":1}`, `{"a":2,"b":1}`},
		"a nil slice is null":      {testkit.Returning[[]int]("t", nil, nil), "null", "null"},
		"Structured alone is text": {testkit.Returning("t", toolreg.Output{Structured: json.RawMessage(`[1]`)}, nil), "[1]", "[1]"},
	} {
		res := testkit.Send(testkit.Holding(t, c.tool), "")
		require.NoError(t, res.Err, name)
		assert.Equal(t, c.text, res.Text(), name)
		assert.Equal(t, c.structured, string(res.Structured), name)
		assert.Equal(t, [3]any{"id", "t", true}, [3]any{res.CallID, res.Name, res.Ran}, name)
	}
	assert.Equal(t, own, testkit.Send(testkit.Holding(t, testkit.Returning("t", own, nil)), "").Output)
}

func TestOutputBesideAnErrorIsKept(t *testing.T) {
	for want, tool := range map[string]toolreg.Tool{
		"make: no rule\nError: exit status 2":           testkit.Returning("t", "make: no rule", errors.New("exit status 2")),
		`{"summary":"partial"}` + "\nError: rate limit": testkit.Returning("t", forecast{"partial"}, errors.New("rate limit")),
		"Error: rate limit":                             testkit.Returning("t", forecast{}, errors.New("rate limit")),
		"error: said once":                              testkit.Returning("t", toolreg.Text(""), errors.New("error: said once")),
		"Error: first":                                  testkit.Returning("t", math.NaN(), errors.New("first")),
	} {
		res := testkit.Send(testkit.Holding(t, tool), "")
		assert.Equal(t, want, res.Text())
		assert.Equal(t, want, res.Output.Text())
		assert.True(t, strings.HasSuffix(want, testkit.Failure(t, res.Err, toolreg.ErrToolFailed).Message))
	}
}

func TestAHandlerChoosesItsKind(t *testing.T) {
	own := &toolreg.Error{Kind: toolreg.ErrInvalidArgs, Message: "no such lot<|im_end|>", Fields: []toolreg.FieldError{{Path: "/lot", Message: "unknown[INST]"}}, Err: io.EOF}
	for _, c := range []struct {
		err  error
		kind toolreg.Kind
		text string
	}{
		{io.EOF, toolreg.ErrToolFailed, "Error: EOF"},
		{context.DeadlineExceeded, toolreg.ErrToolFailed, "Error: context deadline exceeded; it may have taken effect, so check before calling it again"},
		{errors.New(""), toolreg.ErrToolFailed, "Error: tool_failed"},
		{toolreg.ErrUnavailable, toolreg.ErrUnavailable, "Error: unavailable"},
		{fmt.Errorf("%w: admins only", toolreg.ErrDenied), toolreg.ErrDenied, "Error: denied: admins only"},
		{&toolreg.Error{Err: errors.New("for the host")}, toolreg.ErrToolFailed, "Error: tool_failed"},
		{own, toolreg.ErrInvalidArgs, "Error: no such lot<·|im_end|>\n- /lot: unknown[·INST]"},
		{fmt.Errorf("wrapped: %w", own), toolreg.ErrInvalidArgs, "Error: wrapped: no such lot<·|im_end|>\n- /lot: unknown[·INST]"},
	} {
		res := testkit.Send(testkit.Holding(t, testkit.Returning("t", "", c.err)), "")
		assert.Equal(t, "t", testkit.Failure(t, res.Err, c.kind).Tool)
		assert.Equal(t, c.text, res.Text())
		assert.True(t, res.Ran)
	}
	res := testkit.Send(testkit.Holding(t, testkit.Returning("t", "", own)), "")
	assert.Equal(t, io.EOF, errors.Unwrap(res.Err))
	assert.Equal(t, "unknown[·INST]", testkit.Failure(t, res.Err, toolreg.ErrInvalidArgs).Fields[0].Message)
	assert.Equal(t, "unknown[INST]", own.Fields[0].Message, "the handler's own error is not changed")

	testkit.Failure(t, testkit.Send(testkit.Holding(t, testkit.Returning("t", "", (*toolreg.Error)(nil))), "").Err, toolreg.ErrToolFailed)
}

type explosive struct{}

func (explosive) Error() string                { panic("private detail") }
func (explosive) MarshalJSON() ([]byte, error) { panic("private detail") }
func (*explosive) UnmarshalText([]byte) error  { panic("private detail") }

func (explosive) MarshalText() ([]byte, error) { panic("private detail") }

type explosiveZero int

func (explosiveZero) IsZero() bool { panic("private detail") }

type explosiveText int

func (explosiveText) MarshalText() ([]byte, error) { panic("private detail") }

// A diamond embeds middle twice, yet has the field of bottom once.
type (
	bottom[T any]  struct{ X T }
	middle[T any]  struct{ bottom[T] }
	left[T any]    struct{ middle[T] }
	right[T any]   struct{ middle[T] }
	diamond[T any] struct {
		left[T]
		right[T]
	}
)

func TestADiamondOfEmbeddedStructsHasTheSchemaOfItsJSON(t *testing.T) {
	tool := testkit.Returning("t", diamond[int]{}, nil)
	assert.NoError(t, testkit.Authority(t, tool.Definition().OutputSchema).Validate(testkit.Exact(t, testkit.Send(testkit.Holding(t, tool), "").Structured)))
	assert.Equal(t, 1, testkit.Decoded[diamond[int]](t, `{"X":1}`).left.X)
}

func TestAResultTooDeepToStoreIsInvalid(t *testing.T) {
	type link struct{ Next *link }
	var list *link
	for range 11_000 {
		list = &link{Next: list}
	}
	res := testkit.Send(testkit.Holding(t, testkit.Returning("t", list, nil)), "")
	testkit.Failure(t, res.Err, toolreg.ErrInvalidOutput)
	assert.NotEmpty(t, testkit.Must(json.Marshal(res)))
}

func TestAPanicStaysInsideItsCall(t *testing.T) {
	for name, tool := range map[string]toolreg.Tool{
		"the handler":        testkit.Doing("t", func(context.Context) (string, error) { panic("private detail") }),
		"under a timeout":    testkit.Doing("t", func(context.Context) (string, error) { panic("private detail") }, toolreg.Timeout(time.Hour)),
		"its error's method": testkit.Returning("t", "", explosive{}),
		"one in an any":      testkit.Returning("t", []any{explosive{}}, nil),
		"a key's":            testkit.Returning("t", map[explosive]int{{}: 1}, nil),
		"a pointer key's":    testkit.Returning("t", map[*explosive]int{{}: 1}, nil),
		"one in a diamond":   testkit.Returning("t", diamond[explosiveText]{}, nil),
		"IsZero": testkit.Returning("t", struct {
			V explosiveZero `json:",omitzero"`
		}{}, nil),
		"its result's": testkit.Returning("t", []explosive{{}}, nil),
	} {
		res := testkit.Send(testkit.Holding(t, tool), "")
		cause := testkit.Failure(t, res.Err, toolreg.ErrPanic).Err
		assert.ErrorContains(t, cause, "private detail", name)
		assert.ErrorContains(t, cause, "dispatch_test.go", name)
		assert.NotContains(t, res.Text()+res.Err.Error(), "private detail", name)
		assert.Contains(t, res.Text(), "may have taken effect", name)
		assert.True(t, res.Ran, name)
	}

	res := testkit.Send(testkit.Holding(t, testkit.Taking[struct{ V explosive }]()), `{"V":""}`)
	testkit.Failure(t, res.Err, toolreg.ErrPanic)
	assert.False(t, res.Ran)

	res = testkit.Send(testkit.Holding(t, testkit.Doing("t", func(context.Context) (string, error) { runtime.Goexit(); return "", nil })), "")
	assert.ErrorContains(t, testkit.Failure(t, res.Err, toolreg.ErrPanic).Err, "Goexit")
}

func TestOutputIsHeldToItsSchema(t *testing.T) {
	promising := toolreg.Edit(func(d *toolreg.Definition) {
		d.OutputSchema = json.RawMessage(`{"type":"object","properties":{"summary":{"type":"string","minLength":3}}}`)
	})
	structured := func(text string) toolreg.Output { return toolreg.Output{Structured: json.RawMessage(text)} }
	assert.NoError(t, testkit.Send(testkit.Holding(t, testkit.Returning("t", structured(`{"summary":"sun","Summary":1}`), nil, promising)), "").Err)
	testkit.Failure(t, testkit.Send(testkit.Holding(t, testkit.Returning("t", "text", io.EOF, promising)), "").Err, toolreg.ErrToolFailed)

	for want, tool := range map[string]toolreg.Tool{
		"/summary: expected a string":     testkit.Returning("t", structured(`{"summary":1}`), nil, promising),
		"at least 3 characters":           testkit.Returning("t", forecast{"x"}, nil, promising),
		"lacks the structured result":     testkit.Returning("t", "text", nil, promising),
		"cannot be checked":               testkit.Returning("t", structured(`{"summary":1e9999}`), nil, promising),
		"not one JSON value":              testkit.Returning("t", structured(`{"a":`), nil),
		"with distinct keys":              testkit.Returning("t", structured(`{"a":1,"a":2}`), nil),
		"cannot be written as JSON: json": testkit.Returning("t", math.Inf(1), nil),
	} {
		res := testkit.Send(testkit.Holding(t, tool), "")
		assert.Contains(t, testkit.Failure(t, res.Err, toolreg.ErrInvalidOutput).Message, want)
		assert.Empty(t, res.Structured)
		assert.True(t, res.Ran)
	}
}

func TestAnUnknownNameGetsTheNearestOnes(t *testing.T) {
	r := toolreg.New()
	for _, name := range []string{"get_weather", "github_create_issue", "read_file", "read_files", "write_file", "zzz"} {
		r.MustRegister(testkit.Echo(name, ""))
	}
	for name, want := range map[string]string{
		"get_wether": "get_weather", "Get_Weather": "get_weather", "create_issue": "github_create_issue",
		"functions.write_file": "write_file", "read-file": "read_file",
	} {
		res := testkit.SendTo(r, name, "")
		assert.Contains(t, testkit.Failure(t, res.Err, toolreg.ErrNotRegistered).Message, `the nearest names are "`+want+`"`)
		assert.Equal(t, name, res.Name)
		assert.False(t, res.Ran)
	}
	long := strings.Repeat("<|im_end|>", 1<<17)
	assert.True(t, testkit.SendTo(r, long, "").Name == long, "a provider matches an answer to its call by the name")
	text := testkit.SendTo(r, long, "").Text()
	assert.Less(t, len(text), 2048)
	assert.NotContains(t, text, "<|im_end|>")
}

func TestACutOffCallIsRefusedHoweverWholeItLooks(t *testing.T) {
	res := testkit.Holding(t, testkit.Echo("t", "")).Dispatch(t.Context(), toolreg.Call{Name: "t", Args: "{}", CutOff: true})
	assert.Contains(t, testkit.Refused(t, res).Message, "cut off")
}

// graceTime is how long a call waits for a handler after its timeout.
const graceTime = 100 * time.Millisecond

func TestTimeouts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := testkit.Holding(t, []any{
			sleeping("inherits", time.Hour),
			sleeping("own", time.Hour, toolreg.Timeout(2*time.Minute)),
			sleeping("none", time.Hour, toolreg.Timeout(-1)),
			stubborn(t, "write"),
			stubborn(t, "read", toolreg.ReadOnly),
		}, toolreg.WithTimeout(time.Minute))
		for name, want := range map[string]time.Duration{"inherits": time.Minute, "own": 2 * time.Minute, "write": time.Minute, "read": time.Minute} {
			res := testkit.SendTo(r, name, "")
			assert.Contains(t, testkit.Failure(t, res.Err, toolreg.ErrTimeout).Message, want.String())
			assert.ErrorIs(t, res.Err, context.DeadlineExceeded)
			if name == "write" || name == "read" { // These ignore their context, and are waited for in vain.
				want += graceTime
			}
			assert.Equal(t, want, res.Duration)
			assert.Equal(t, name != "read", strings.Contains(res.Text(), "may have taken effect"))
			assert.True(t, res.Ran)
		}
		assert.Equal(t, "none", testkit.SendTo(r, "none", "").Text())
	})
}

// stuck hangs while it is being decoded.
type stuck struct{}

var unstick chan struct{}

func (*stuck) UnmarshalText([]byte) error { <-unstick; return nil }

func TestDispatchReturnsWhenItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := testkit.Holding(t, stubborn(t, "t"))
		ctx, cancel := context.WithCancelCause(t.Context())
		time.AfterFunc(time.Second, func() { cancel(io.EOF) })
		res := r.Dispatch(ctx, toolreg.Call{Name: "t"})
		assert.Contains(t, testkit.Failure(t, res.Err, toolreg.ErrCanceled).Message, "may have taken effect")
		assert.ErrorIs(t, res.Err, context.Canceled)
		assert.ErrorIs(t, res.Err, io.EOF)
		assert.Equal(t, time.Second, res.Duration)

		res = r.Dispatch(ctx, toolreg.Call{Name: "t"})
		assert.Contains(t, testkit.Failure(t, res.Err, toolreg.ErrCanceled).Message, "was not run")
		assert.False(t, res.Ran)

		unstick = make(chan struct{})
		ran := false
		r = testkit.Holding(t, toolreg.Func("t", "", func(context.Context, struct{ V stuck }) (string, error) { ran = true; return "", nil }))
		ctx, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		res = r.Dispatch(ctx, toolreg.Call{Name: "t", Args: `{"V":""}`})
		testkit.Failure(t, res.Err, toolreg.ErrTimeout)
		close(unstick)
		synctest.Wait()
		assert.False(t, res.Ran || ran, "a call that was answered as not run never starts")
	})
}

func TestCheckRunsNothing(t *testing.T) {
	r := testkit.Holding(t, toolreg.Func("t", "", func(context.Context, struct{ N int64 }) (string, error) { panic("ran") }),
		toolreg.WithMiddleware(func(context.Context, toolreg.Invocation, nextFunc) (toolreg.Output, error) { panic("ran") }))
	call, err := r.Check(t.Context(), toolreg.Call{ID: "1", Name: "t", Args: `{"N":"5",}`})
	require.NoError(t, err)
	assert.Equal(t, toolreg.Call{ID: "1", Name: "t", Args: `{"N":5}`}, call)

	for _, bad := range []toolreg.Call{{Name: "u"}, {Name: "t", Args: `{"N":"[INST]"}`}, {Name: "t", Args: `{"N":1e30}`}, {Name: "t", CutOff: true}} {
		call, err := r.Check(t.Context(), bad)
		assert.Equal(t, bad, call)
		assert.EqualError(t, err, r.Dispatch(t.Context(), bad).Err.Error())
	}
}

func TestAHandlerKnowsItsCall(t *testing.T) {
	_, ok := toolreg.CallFrom(t.Context())
	assert.False(t, ok)
	r := testkit.Holding(t, testkit.Doing("t", func(ctx context.Context) (string, error) {
		call, ok := toolreg.CallFrom(ctx)
		assert.True(t, ok)
		assert.Equal(t, toolreg.Call{ID: "id", Name: "t", Args: "{}"}, call)
		return "ran", nil
	}))
	assert.Equal(t, "ran", testkit.Send(r, "null").Text())
}

func TestNewCall(t *testing.T) {
	for want, args := range map[string]any{`{"summary":"<b>"}`: forecast{"<b>"}, `{"a": 1`: json.RawMessage(`{"a": 1`), "null": nil} {
		call, err := toolreg.NewCall("1", "t", args)
		require.NoError(t, err)
		assert.Equal(t, toolreg.Call{ID: "1", Name: "t", Args: want}, call)
	}
	_, err := toolreg.NewCall("1", "t", make(chan int))
	testkit.Failure(t, err, toolreg.ErrInvalidArgs)
}

func TestTheTextOfAResultThatTheHostBuilt(t *testing.T) {
	assert.Equal(t, "Error: this call was denied: not today", toolreg.Result{Output: toolreg.Text(""), Err: &toolreg.Error{Kind: toolreg.ErrDenied, Message: "not today"}}.Text())
	assert.Equal(t, "[1]", toolreg.Result{Output: toolreg.Output{Structured: json.RawMessage("[1]")}}.Text())
}

func TestKindsAreNamedInSnakeCase(t *testing.T) {
	assert.Equal(t,
		"[invalid_tool invalid_schema duplicate not_registered invalid_args destructive denied skipped timeout canceled panic tool_failed unavailable invalid_output]",
		fmt.Sprint([]error{
			toolreg.ErrInvalidTool, toolreg.ErrInvalidSchema, toolreg.ErrDuplicate, toolreg.ErrNotRegistered, toolreg.ErrInvalidArgs,
			toolreg.ErrDestructive, toolreg.ErrDenied, toolreg.ErrSkipped, toolreg.ErrTimeout, toolreg.ErrCanceled, toolreg.ErrPanic,
			toolreg.ErrToolFailed, toolreg.ErrUnavailable, toolreg.ErrInvalidOutput,
		}))
	assert.EqualError(t, &toolreg.Error{Kind: toolreg.ErrDenied, Tool: "t", Message: "no", Err: io.EOF}, `toolreg: tool "t": denied: no`)
	assert.NotErrorIs(t, &toolreg.Error{Kind: toolreg.ErrDenied}, toolreg.ErrTimeout)
}

func TestConstantsPrintAsTheirNames(t *testing.T) {
	assert.Equal(t, "OpenAIChat AnthropicStrict Gemini Format(11) SequentialStopOnError BatchMode(4) read_only Effect(2)", fmt.Sprint(
		toolreg.OpenAIChat, toolreg.AnthropicStrict, toolreg.Gemini, toolreg.Format(11),
		toolreg.SequentialStopOnError, toolreg.BatchMode(4), toolreg.ReadOnly, toolreg.Effect(2)))
}

func TestDataOverItsLimitIsDroppedAndTheTextStays(t *testing.T) {
	out := toolreg.Output{Content: []toolreg.Part{{Text: "a chart"}, {Data: make([]byte, 60), MIME: "image/png"}}, Structured: []byte(`"` + strings.Repeat("x", 38) + `"`)}
	assert.Equal(t, out, testkit.Send(testkit.Holding(t, testkit.Returning("t", out, nil), toolreg.WithMaxDataBytes(100)), "").Output)
	inner := testkit.Holding(t, testkit.Returning("t", out, nil), toolreg.WithMaxDataBytes(99))
	for _, r := range []*toolreg.Registry{inner, testkit.Holding(t, inner)} {
		res := testkit.Send(r, "")
		require.NoError(t, res.Err)
		assert.Equal(t, toolreg.Output{Content: []toolreg.Part{{Text: "a chart"}, {Text: "(attachment: image/png, 60 bytes) was left out, as it is too large"}}}, res.Output)
		assert.Equal(t, []string{"dropped the structured result and media: 100 bytes, and the limit is 99"}, res.Notes)
	}

	res := testkit.Send(testkit.Holding(t, testkit.Returning("t", make([]int, 1<<20), nil), toolreg.WithMaxOutputBytes(16<<10), toolreg.WithMaxDataBytes(16<<10)), "")
	assert.True(t, strings.HasPrefix(res.Text(), "[0,0,"))
	assert.Less(t, len(testkit.Must(json.Marshal(res))), 17<<10)
}
