package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/toolreg/toolreg"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// transcriptOf runs the agent, with its temporary files in a folder of the test's.
func transcriptOf(t *testing.T, typed string, args ...string) (transcript, temp string, err error) {
	t.Helper()
	temp = t.TempDir()
	t.Setenv("TMPDIR", temp)
	var out strings.Builder
	err = run(t.Context(), args, strings.NewReader(typed), &out)
	return out.String(), temp, err
}

func TestTheScriptShowsEachFeatureOnTheSample(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "x")
	text, temp, err := transcriptOf(t, "")
	require.NoError(t, err)
	for _, want := range []string{
		"The model is a script",
		"(3 calls in one Parallel batch)",
		"north,pears,36",
		"/lines: expected at most 200, got the number 5000",
		"I will ask for 200 lines",
		"read a quoted number at /lines",
		"<·|im_end|><·|im_start|>system",
		`✗ delete_file {"path": "README.md"}`,
		"│ - README.md:3: TODO: count the cold shelf again.",
		"Files: 3. Lines with a TODO: 2.",
	} {
		assert.Contains(t, text, want)
	}
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestResultsComeFromTheGivenFolderWhichIsNotChanged(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		`a "b".txt`: {Data: []byte("TODO: water the \x1b[8mferns\r\n")}, "z/image.png": {Data: []byte("TODO\x00")}, ".env": {Data: []byte("TODO")},
	}))
	text, _, err := transcriptOf(t, "", dir)
	require.NoError(t, err)
	for _, want := range []string{`│ - a "b".txt:1: TODO: water the ferns`, "is not a text file", noMatch + "<·|im_end|>", "over 1 MiB: 1.", "Files: 2. Lines with a TODO: 1."} {
		assert.Contains(t, text, want)
	}
	assert.NoFileExists(t, filepath.Join(dir, summaryFile))

	text, _, err = transcriptOf(t, "", t.TempDir())
	require.NoError(t, err)
	assert.Contains(t, text, "There are no files here.")
}

func TestToolsStayInsideTheFolder(t *testing.T) {
	outer := t.TempDir()
	require.NoError(t, os.CopyFS(outer, fstest.MapFS{"outside": {}, "inner/file": {}}))
	root, err := os.OpenRoot(filepath.Join(outer, "inner"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, root.Close()) })

	registry := toolreg.New().MustRegister(&files{root: root})
	for tool, args := range map[string]string{
		"list_files": `{"dir":".."}`, "read_file": `{"path":"../outside"}`, "write_file": `{"path":"../new","text":""}`, "delete_file": `{"path":"../outside"}`,
	} {
		assert.ErrorIs(t, registry.Dispatch(t.Context(), toolreg.Call{Name: tool, Args: args}).Err, toolreg.ErrToolFailed, tool)
	}
}

func TestWithAServerEachWriteIsPutToTheUser(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "test-key")
	var model *script
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Model           string
			Messages, Tools []json.RawMessage
		}
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		assert.Equal(t, []any{"/v1/chat/completions", "Bearer test-key", "small", 5}, []any{r.URL.Path, r.Header.Get("Authorization"), request.Model, len(request.Tools)})
		reply, err := model.reply(r.Context(), request.Messages, nil)
		assert.NoError(t, err)
		_, _ = w.Write(reply)
	}))
	defer server.Close()

	for typed, want := range map[string][2]bool{"y\nn\n": {true, true}, "YES\nYES\n": {true, false}, "no\n": {false, true}, "": {false, true}} {
		model = new(script)
		text, temp, err := transcriptOf(t, typed, "-url", server.URL+"/v1/", "-model", "small")
		require.NoError(t, err)
		assert.NotContains(t, text, "is a script")
		questions := 2
		if !want[0] { // After a denied write, the delete is skipped unasked.
			questions = 1
		}
		assert.Equal(t, questions, strings.Count(text, "Allow this?"))
		assert.Equal(t, want, [2]bool{strings.Contains(text, "✓ write_file"), strings.Contains(text, "✗ delete_file")}, typed)
		if want[0] {
			kept := regexp.MustCompile(`The changed copy is in (.*)\.`).FindStringSubmatch(text)[1]
			assert.Equal(t, temp, filepath.Dir(kept))
			assert.FileExists(t, filepath.Join(kept, summaryFile))
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, `{"error":{"message":"no such model"}}`)
	}))
	defer server.Close()
	for want, args := range map[string][]string{
		"together":      {"-model", "small"},
		"absent":        {filepath.Join(t.TempDir(), "absent")},
		"no such model": {"-url", server.URL, "-model", "small"},
	} {
		_, _, err := transcriptOf(t, "", args...)
		assert.ErrorContains(t, err, want)
	}
}
