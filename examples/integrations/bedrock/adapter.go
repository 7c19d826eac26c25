package bedrock

import (
	"bytes"
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	smithy "github.com/aws/smithy-go/document"
)

// The SDK's unions cannot be unmarshalled, so these functions read a binding's
// JSON into plain structs and build the unions by hand.

// ToolConfig turns a binding's Tools, and its Choice or nil, into the SDK's
// value. It returns nil for no tools, since Bedrock refuses an empty list.
func ToolConfig(tools []json.RawMessage, choice json.RawMessage) (*types.ToolConfiguration, error) {
	if len(tools) == 0 {
		return nil, nil
	}
	config := new(types.ToolConfiguration)
	for _, raw := range tools {
		var tool struct {
			CachePoint *types.CachePointBlock
			ToolSpec   struct {
				Name, Description *string
				InputSchema       struct{ JSON json.RawMessage }
			}
		}
		if err := json.Unmarshal(raw, &tool); err != nil {
			return nil, err
		}
		if tool.CachePoint != nil {
			config.Tools = append(config.Tools, &types.ToolMemberCachePoint{Value: *tool.CachePoint})
			continue
		}
		schema, err := Document(tool.ToolSpec.InputSchema.JSON)
		if err != nil {
			return nil, err
		}
		config.Tools = append(config.Tools, &types.ToolMemberToolSpec{Value: types.ToolSpecification{
			Name: tool.ToolSpec.Name, Description: tool.ToolSpec.Description, InputSchema: &types.ToolInputSchemaMemberJson{Value: schema},
		}})
	}
	if choice == nil {
		return config, nil
	}
	var chosen struct{ Tool *types.SpecificToolChoice }
	if err := json.Unmarshal(choice, &chosen); err != nil {
		return nil, err
	}
	if config.ToolChoice = new(types.ToolChoiceMemberAny); chosen.Tool != nil {
		config.ToolChoice = &types.ToolChoiceMemberTool{Value: *chosen.Tool}
	}
	return config, nil
}

// Message turns a binding's one message of answers into the SDK's.
func Message(raw json.RawMessage) (types.Message, error) {
	var answers struct {
		Content []struct {
			ToolResult struct {
				ToolUseID *string
				Status    types.ToolResultStatus
				Content   []struct {
					Text  string
					Image *struct {
						Format types.ImageFormat
						Source struct{ Bytes []byte }
					}
				}
			}
		}
	}
	err := json.Unmarshal(raw, &answers)
	message := types.Message{Role: types.ConversationRoleUser}
	for _, answer := range answers.Content {
		result := types.ToolResultBlock{ToolUseId: answer.ToolResult.ToolUseID, Status: answer.ToolResult.Status, Content: []types.ToolResultContentBlock{}}
		for _, part := range answer.ToolResult.Content {
			var block types.ToolResultContentBlock = &types.ToolResultContentBlockMemberText{Value: part.Text}
			if image := part.Image; image != nil {
				block = &types.ToolResultContentBlockMemberImage{Value: types.ImageBlock{Format: image.Format, Source: &types.ImageSourceMemberBytes{Value: image.Source.Bytes}}}
			}
			result.Content = append(result.Content, block)
		}
		message.Content = append(message.Content, &types.ContentBlockMemberToolResult{Value: result})
	}
	return message, err
}

// Document returns JSON as a document whose numbers keep their digits. The SDK
// would send a json.RawMessage as a list of bytes, and a json.Number in quotes.
func Document(raw json.RawMessage) (document.Interface, error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var v any
	err := decoder.Decode(&v)
	return document.NewLazyDocument(exact(v)), err
}

func exact(v any) any {
	switch v := v.(type) {
	case json.Number:
		return smithy.Number(v)
	case []any:
		for i, item := range v {
			v[i] = exact(item)
		}
	case map[string]any:
		for key, value := range v {
			v[key] = exact(value)
		}
	}
	return v
}
