// Package testkit holds the data, tools and assertions that tests share. Only tests import it.
package testkit

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root returns the folder of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Data returns the path of a file in testdata.
func Data(elem ...string) string { return filepath.Join(Root(), "testdata", filepath.Join(elem...)) }

// Case returns the path of a file in testdata/cases.
func Case(name string) string { return Data("cases", name) }

// Corpus returns the path of a file of public data, which is kept outside the
// repository. It skips the test if the data is not there.
func Corpus(tb testing.TB, name string) string {
	tb.Helper()
	dir := os.Getenv("TOOLREG_CORPUS")
	if dir == "" {
		dir = filepath.Join(Root(), "..", "shared", "corpus")
	}
	if _, err := os.Stat(dir); err != nil {
		tb.Skipf("the public corpus is not at %s; set TOOLREG_CORPUS to its folder", dir)
	}
	return filepath.Join(dir, name)
}

// Lines decodes a file that has one JSON value on each line.
func Lines[T any](tb testing.TB, path string) []T {
	tb.Helper()
	data, err := os.ReadFile(path)
	require.NoError(tb, err)
	var values []T
	for line := range bytes.Lines(data) {
		var v T
		require.NoError(tb, json.Unmarshal(line, &v))
		values = append(values, v)
	}
	require.NotEmpty(tb, values)
	return values
}

// An MCPTool is a line of the corpus's mcp-tools.jsonl.
type MCPTool struct {
	Server, Name, Description              string
	InputSchema, OutputSchema, Annotations json.RawMessage
	Compiles                               bool
}

// MCPTools returns the corpus's published MCP tools.
func MCPTools(tb testing.TB) []MCPTool {
	tb.Helper()
	return Lines[MCPTool](tb, Corpus(tb, "mcp-tools.jsonl"))
}

// A Turn is a line of the corpus's bfcl.jsonl.
type Turn struct {
	ID    string
	Tools []struct {
		Name, Description string
		InputSchema       json.RawMessage `json:"input_schema"`
	}
	Calls []struct {
		Name      string
		Arguments json.RawMessage
		Valid     bool
	}
}

// Turns returns the corpus's turns from the Berkeley Function Calling Leaderboard.
func Turns(tb testing.TB) []Turn {
	tb.Helper()
	return Lines[Turn](tb, Corpus(tb, "bfcl.jsonl"))
}

// A SchemaCase is a line of testdata/cases/schemas.jsonl.
type SchemaCase struct {
	ID, Note string
	Schema   json.RawMessage
}

// SchemaCases returns the schemas that have broken a client or a provider.
func SchemaCases(tb testing.TB) []SchemaCase {
	tb.Helper()
	return Lines[SchemaCase](tb, Case("schemas.jsonl"))
}

// A Workload is a line of testdata/cases/workloads.jsonl.
type Workload struct {
	ID, Args       string
	Schema, Result json.RawMessage
}

// Workloads returns the calls that speed is measured on.
func Workloads(tb testing.TB) []Workload {
	tb.Helper()
	return Lines[Workload](tb, Case("workloads.jsonl"))
}

// Exact decodes JSON with its numbers as they are written, for comparing.
func Exact[T ~string | ~[]byte](tb testing.TB, text T) any {
	tb.Helper()
	dec := json.NewDecoder(bytes.NewReader([]byte(text)))
	dec.UseNumber()
	var v any
	require.NoError(tb, dec.Decode(&v), "%s", text)
	return v
}
