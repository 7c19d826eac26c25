package test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestBFCLVerdictsMatch(t *testing.T) {
	t.Parallel()
	turns, calls, invalid := testkit.Turns(t), 0, 0
	for _, turn := range turns {
		r := toolreg.New(toolreg.WithExactArgs())
		for _, tool := range turn.Tools {
			_, err := r.Register(testkit.Echo(tool.Name, tool.InputSchema), toolreg.Edit(func(d *toolreg.Definition) { d.Description = tool.Description }))
			require.NoError(t, err, turn.ID)
		}
		var batch []toolreg.Call
		for _, c := range turn.Calls {
			batch = append(batch, toolreg.Call{Name: c.Name, Args: string(c.Arguments)})
		}
		for i, res := range r.DispatchBatch(t.Context(), batch, toolreg.ParallelReads) {
			calls++
			if turn.Calls[i].Valid {
				assert.JSONEq(t, batch[i].Args, echoed(t, res), turn.ID)
			} else {
				invalid++
				assert.NotEmpty(t, testkit.Refused(t, res).Fields, turn.ID)
			}
		}
	}
	assert.Equal(t, [3]int{1298, 2099, 52}, [3]int{len(turns), calls, invalid})
}

func TestPublishedMCPToolsRegister(t *testing.T) {
	testkit.Sweep(t)
	tools, registered := testkit.MCPTools(t), 0
	for _, tool := range tools {
		r := toolreg.New()
		_, err := r.Register(testkit.Echo(tool.Name, tool.InputSchema), toolreg.Edit(func(d *toolreg.Definition) {
			d.Description, d.OutputSchema = tool.Description, tool.OutputSchema
		}))
		if err != nil {
			assert.False(t, tool.Compiles, "%s: %v", tool.Name, err)
			assert.Contains(t, testkit.Failure(t, err, toolreg.ErrInvalidSchema).Message, "/properties/type: expected")
			continue
		}
		registered++
		if tool.Compiles {
			assert.JSONEq(t, string(tool.InputSchema), string(testkit.DefinitionOf(t, r, tool.Name).InputSchema), "a sound schema is left as it is")
		}
	}
	assert.Equal(t, [2]int{5731, 5725}, [2]int{len(tools), registered})
}

// suiteRefusals are the groups of the JSON Schema Test Suite that are refused at
// registration by design, each with its reason.
var suiteRefusals = map[string]string{
	"const.json/nul characters in strings": "a const holds a control character",
	"enum.json/nul characters in strings":  "an enum holds a control character",
}

func TestJSONSchemaSuite(t *testing.T) {
	testkit.Sweep(t)
	var passed, remote, byDesign int
	used := map[string]bool{}
	for _, g := range testkit.Suite(t) {
		r := toolreg.New(toolreg.WithExactArgs())
		_, err := r.Register(testkit.Echo("t", g.Schema))
		switch {
		case suiteRefusals[g.Name] != "":
			assert.ErrorContains(t, err, "hidden character", g.Name)
			used[g.Name], byDesign = true, byDesign+len(g.Tests)
		case err != nil && strings.Contains(err.Error(), "http://localhost:1234/"):
			assert.ErrorContains(t, err, "nothing is loaded", g.Name)
			remote += len(g.Tests)
		case assert.NoError(t, err, "%s/%s", g.Draft, g.Name):
			for _, c := range g.Tests {
				res := testkit.Send(r, `{"v":`+string(c.Data)+`}`)
				if assert.Equal(t, c.Valid, res.Ran, "%s/%s/%s: %v", g.Draft, g.Name, c.Description, res.Err) {
					passed++
				}
			}
		}
	}
	assert.Len(t, used, len(suiteRefusals), "a listed refusal is not in the suite")
	assert.Equal(t, [3]int{2229, 72, 8}, [3]int{passed, remote, byDesign})
}

func TestModelsCallsRunIfTheyHaveOneMeaning(t *testing.T) {
	testkit.Sweep(t)
	type modelCall struct {
		ID, Name, Args string
		Tool           struct {
			Name   string
			Schema json.RawMessage
		}
		Offered []string
		Want    json.RawMessage
	}
	calls := testkit.Lines[modelCall](t, testkit.Corpus(t, "model-calls.jsonl"))
	registries := make([]*toolreg.Registry, len(calls))
	for i, c := range calls {
		registries[i] = testkit.Holding(t, testkit.Echo(c.Tool.Name, c.Tool.Schema))
		for _, name := range c.Offered {
			registries[i].MustRegister(testkit.Echo(name, ""))
		}
	}
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		ran := 0
		for i, c := range calls {
			res := registries[i].For(f.Format).DispatchBatch(t.Context(), []toolreg.Call{{Name: c.Name, Args: c.Args}}, toolreg.ParallelReads)[0]
			if string(c.Want) == "null" {
				assert.False(t, res.Ran, c.ID)
			} else if assert.NoError(t, res.Err, "%s %s", c.ID, c.Args) {
				assert.Equal(t, c.Tool.Name, res.Name, c.ID)
				assert.JSONEq(t, string(c.Want), echoed(t, res), c.ID)
				ran++
			}
		}
		assert.Equal(t, [2]int{305, 215}, [2]int{len(calls), ran})
	})
}
