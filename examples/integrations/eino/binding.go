package tooleino

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/cloudwego/eino/schema"
	"github.com/eino-contrib/jsonschema"

	"github.com/toolreg/toolreg"
)

// Tools describes the tools for a chat model's WithTools. The binding is for the
// format of that model's provider.
//
// eino's schema type drops keywords that it does not know, and writes {} as true. Calls
// are still validated against the registry's whole schema.
func Tools(binding *toolreg.Binding) (tools []*schema.ToolInfo, err error) {
	for _, def := range binding.Definitions() {
		var params jsonschema.Schema
		err = errors.Join(err, json.Unmarshal(def.InputSchema, &params))
		tools = append(tools, &schema.ToolInfo{Name: def.Name, Desc: def.Description, ParamsOneOf: schema.NewParamsOneOfByJSONSchema(&params)})
	}
	return tools, err
}

// Answer runs the calls in the model's message as one batch, in place of a ToolsNode.
func Answer(ctx context.Context, binding *toolreg.Binding, said *schema.Message) (answers []*schema.Message) {
	calls := make([]toolreg.Call, len(said.ToolCalls))
	for i, c := range said.ToolCalls {
		calls[i] = toolreg.Call{ID: c.ID, Name: c.Function.Name, Args: c.Function.Arguments}
	}
	for i, res := range binding.DispatchBatch(ctx, calls, toolreg.ParallelReads) {
		answers = append(answers, schema.ToolMessage(res.Text(), res.CallID, schema.WithToolName(calls[i].Name)))
	}
	return answers
}
