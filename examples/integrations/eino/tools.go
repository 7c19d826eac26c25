// Package tooleino hands a registry's tools to eino.
//
// [Tools] and [Answer] are all that a chain or a graph needs. [Config] is for
// eino's agents, which run tools through a ToolsNode.
package tooleino

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"
	"github.com/eino-contrib/jsonschema"

	"github.com/toolreg/toolreg"
)

// Config returns the configuration of a ToolsNode with the tools that the registry
// shows now, sorted by name. It uses the registry's own schemas, and fails if eino's
// schema type cannot hold one, such as one with draft-07's tuple items.
//
// The node sends unknown names to the registry too, and returns a failure as text, so
// that the turn goes on. It runs calls one by one, because eino knows nothing of
// effects. Unlike a batch, it skips nothing after a write that failed, was denied or is
// still running.
func Config(registry *toolreg.Registry) (*compose.ToolsNodeConfig, error) {
	config := &compose.ToolsNodeConfig{
		// eino knows nothing of effects, and would run writes side by side.
		ExecuteSequentially: true,
		// Without this, one invented name fails the whole turn.
		UnknownToolsHandler: func(ctx context.Context, name, args string) (string, error) {
			return dispatch(ctx, registry, name, args)
		},
	}
	for _, def := range registry.Definitions() {
		params, err := parameters(def.InputSchema)
		if err != nil {
			return nil, fmt.Errorf("eino cannot hold the schema of %q: %w", def.Name, err)
		}
		config.Tools = append(config.Tools, registryTool{registry, &schema.ToolInfo{Name: def.Name, Desc: def.Description, ParamsOneOf: params}})
	}
	return config, nil
}

// dispatch gives a failure as text, for the model to read. An error would make
// eino drop the results of the turn's other calls.
func dispatch(ctx context.Context, registry *toolreg.Registry, name, args string) (string, error) {
	call := toolreg.Call{ID: compose.GetToolCallID(ctx), Name: name, Args: args}
	return registry.Dispatch(ctx, call).Text(), nil
}

func parameters(input json.RawMessage) (*schema.ParamsOneOf, error) {
	var s jsonschema.Schema
	if err := json.Unmarshal(input, &s); err != nil {
		return nil, err
	}
	// eino's type knows only $defs, and would leave the references of older drafts dangling.
	var keywords map[string]json.RawMessage
	if err := json.Unmarshal(input, &keywords); err != nil {
		return nil, err
	}
	if definitions, ok := keywords["definitions"]; ok {
		s.Extras = map[string]any{"definitions": definitions}
	}
	return schema.NewParamsOneOfByJSONSchema(&s), nil
}

type registryTool struct {
	registry *toolreg.Registry
	info     *schema.ToolInfo
}

func (t registryTool) Info(context.Context) (*schema.ToolInfo, error) { return t.info, nil }

func (t registryTool) InvokableRun(ctx context.Context, args string, _ ...tool.Option) (string, error) {
	return dispatch(ctx, t.registry, t.info.Name, args)
}
