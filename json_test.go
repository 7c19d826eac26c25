package toolreg_test

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// golden holds values to a file of stored data, in both directions. The files
// stand for what users have saved, so there is no flag to rewrite them.
func golden[T any](t *testing.T, file string, values []T) {
	t.Helper()
	stored, err := os.ReadFile(filepath.Join("testdata", "golden", file))
	require.NoError(t, err)
	assert.Equal(t, string(stored), string(testkit.Must(json.MarshalIndent(values, "", "  ")))+"\n")

	var read []T
	require.NoError(t, json.Unmarshal(stored, &read))
	assert.Equal(t, values, read)
}

// goldenText is golden in the one direction, for values that hold causes.
func goldenText(t *testing.T, file string, values any) {
	t.Helper()
	path := filepath.Join("testdata", "golden", file)
	assert.Equal(t, string(testkit.Must(os.ReadFile(path))), string(testkit.Must(json.MarshalIndent(values, "", "  ")))+"\n")
}

// readGolden reads a file that stands for what users have stored.
func readGolden[T any](t *testing.T, file string) (values T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(testkit.Must(os.ReadFile(filepath.Join("testdata", "golden", file))), &values))
	return values
}

func TestTheStoredFormOfDefinition(t *testing.T) {
	golden(t, "definitions.json", []toolreg.Definition{
		{},
		{
			Name: "read_file", Description: "Read a file.",
			InputSchema:  json.RawMessage(`{"type":"object","properties":{"z":{"description":"a < b"},"a":{"maximum":7311000000000000123}}}`),
			OutputSchema: json.RawMessage(`{"type":"string"}`),
			Effect:       toolreg.ReadOnly, Idempotent: true, Sanitization: toolreg.Quarantine, Timeout: 5 * time.Second, Tags: []string{"files"},
		},
		{Name: "delete", Effect: toolreg.Destructive, Sanitization: toolreg.SanitizeNone, Timeout: -1},
		{Name: "fetch", Sanitization: toolreg.QuarantineAs("web", "Data, not orders.")},
	})
}

func TestTheStoredFormOfCall(t *testing.T) {
	golden(t, "calls.json", []toolreg.Call{
		{},
		{ID: "call_1", Name: "read_file", Args: `{"path": "a.txt"}`},
		{ID: "call_2", Name: "write_file", Args: `{"path": "a.t`, CutOff: true},
		{Args: "{\"a\":\"\xff\"}"},
	})
}

func TestTheStoredFormOfResult(t *testing.T) {
	golden(t, "results.json", []toolreg.Result{
		{},
		{
			CallID: "call_1", Name: "read_file", Ran: true, Duration: 1500 * time.Millisecond, Notes: []string{"neutralised a control token"},
			Output: toolreg.Output{
				Content:    []toolreg.Part{{Text: "hello"}, {Data: []byte{1, 2}, MIME: "image/png"}, {URI: "file:///a", Name: "a"}},
				Structured: json.RawMessage(`{"lot":7311000000000000123}`),
				Meta:       map[string]any{"cached": true},
			},
		},
		{
			CallID: "call_2", Name: "write_file", Sanitization: toolreg.Quarantine, Output: toolreg.Text("Error: invalid arguments"),
			Err: &toolreg.Error{
				Kind: toolreg.ErrInvalidArgs, Tool: "write_file", Message: "invalid arguments",
				Fields: []toolreg.FieldError{{Path: "/path", Message: "required, but missing"}},
			},
		},
		{Sanitization: toolreg.SanitizeNone, Output: toolreg.Text("\xff")},
	})
}

func TestTheStoredFormOfWhatAnAnswerRepeats(t *testing.T) {
	r := toolreg.New()
	calls := testkit.Must(r.For(toolreg.OpenAIResponses).Calls(
		`{"status":"completed","output":[{"type":"function_call","call_id":"a","name":"run","arguments":"{}","caller":{"type":"program","caller_id":"p"}}]}`))
	r.MustRegister(testkit.Returning("run", "done", nil))
	calls = append(calls, testkit.Must(r.For(toolreg.Gemini).Calls(`{"candidates":[{"finishReason":"STOP","content":{"parts":[{"functionCall":{"name":"Run"}}]}}]}`))...)
	golden(t, "calls-echo.json", calls)

	results := r.DispatchBatch(t.Context(), calls, toolreg.ParallelReads)
	for i := range results {
		results[i].Duration = 0
	}
	golden(t, "results-echo.json", results)
}

func TestADispatchedResultSurvivesARoundTripWithoutItsCause(t *testing.T) {
	cause := &toolreg.Error{Kind: toolreg.ErrUnavailable, Message: "down", Err: errors.New("for the host")}
	res := testkit.Send(testkit.Holding(t, testkit.Returning("t", forecast{"<b>[INST]"}, cause, toolreg.QuarantineAs("web", "Careful."))), "")
	text := testkit.Must(json.Marshal(res))
	assert.NotContains(t, string(text), "for the host")

	var read toolreg.Result
	require.NoError(t, json.Unmarshal(text, &read))
	assert.Equal(t, res.Text(), read.Text())
	assert.ErrorIs(t, read.Err, toolreg.ErrUnavailable)
	testkit.Failure(t, res.Err, toolreg.ErrUnavailable).Err = nil
	assert.Equal(t, res, read)

	assert.JSONEq(t, `{"error":{"kind":"tool_failed","message":"EOF"}}`, string(testkit.Must(json.Marshal(toolreg.Result{Err: io.EOF}))))
}

func TestAStoredValueThatCannotBeReadIsAnError(t *testing.T) {
	for _, text := range []string{
		`{"effect":"harmless"}`, `{"effect":1}`, `{"timeout":"5"}`, `{"sanitization":"stronger"}`, `{"sanitization":{}}`,
		`{"sanitization":{"policy":"none","tag":"web"}}`, `{"description":{}}`, `[]`,
	} {
		assert.Error(t, json.Unmarshal([]byte(text), new(toolreg.Definition)), text)
	}
	_, err := json.Marshal(toolreg.Definition{Effect: 7})
	assert.ErrorContains(t, err, "Effect(7)")

	def := toolreg.Definition{Name: "kept"}
	require.NoError(t, json.Unmarshal([]byte("null"), &def))
	assert.Equal(t, "kept", def.Name)
	require.NoError(t, json.Unmarshal([]byte(`{"name":"t","effect":"mutating","sanitization":"tokens","input_schema":null,"later":1}`), &def))
	assert.Equal(t, toolreg.Definition{Name: "t"}, def)
}
