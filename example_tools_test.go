package toolreg_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/toolreg/toolreg"
)

// A pointer to a nullable type tells an absent field from a null one.
func ExampleSQLNulls() {
	registry := toolreg.New().MustRegister(updateIssue, toolreg.SQLNulls())

	for _, args := range []string{`{}`, `{"assignee": null}`, `{"assignee": "Kim"}`} {
		fmt.Println(registry.Dispatch(context.Background(), toolreg.Call{Name: "update_issue", Args: args}).Text())
	}
	// Output:
	// kept
	// unassigned
	// assigned to Kim
}

type Triage struct {
	Severity string `json:"severity" jsonschema:"enum=low,enum=high"`
}

var finalAnswer = toolreg.Func("final_answer", "Give your answer.", func(_ context.Context, a Triage) (toolreg.Output, error) {
	out := toolreg.Text("Recorded.")
	out.Meta = map[string]any{"answer": a}
	return out, nil
}, toolreg.ReadOnly)

// The arguments of a tool can be an agent's structured answer.
func Example_finalAnswer() {
	registry := toolreg.New().MustRegister(finalAnswer)

	for _, args := range []string{`{"severity": "urgent"}`, `{"severity": "high"}`} {
		res := registry.Dispatch(context.Background(), toolreg.Call{Name: "final_answer", Args: args})
		answer, done := res.Meta["answer"].(Triage)
		fmt.Printf("%q %v\n", answer.Severity, done)
	}
	// Output:
	// "" false
	// "high" true
}

func TestDefinitionsHaveNotChanged(t *testing.T) {
	registry := toolreg.New().MustRegister(finalAnswer).MustRegister(updateIssue, toolreg.SQLNulls())

	got, err := json.Marshal(registry.For(toolreg.Anthropic).Tools())
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile("testdata/tools.json")
	if err != nil || string(got) != strings.TrimSpace(string(want)) {
		t.Errorf("if this change is meant, write it to testdata/tools.json:\n%s", got)
	}
}
