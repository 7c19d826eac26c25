package bedrock

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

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
	config.ToolChoice = new(types.ToolChoiceMemberAny)
	if chosen.Tool != nil {
		config.ToolChoice = &types.ToolChoiceMemberTool{Value: *chosen.Tool}
	}
	return config, nil
}

// Append adds a binding's messages, from WriteTurn or Messages, to a conversation.
func Append(messages []types.Message, written []json.RawMessage) ([]types.Message, error) {
	for _, raw := range written {
		var plain struct {
			Role    types.ConversationRole
			Content []block
		}
		if err := json.Unmarshal(raw, &plain); err != nil {
			return nil, err
		}
		message := types.Message{Role: plain.Role}
		for _, b := range plain.Content {
			content, err := b.content()
			if err != nil {
				return nil, err
			}
			message.Content = append(message.Content, content)
		}
		messages = append(messages, message)
	}
	return messages, nil
}

// A block is one piece of a message or of a result. One of its fields is set.
type block struct {
	Text  *string
	JSON  json.RawMessage
	Image *struct {
		Format types.ImageFormat
		Source struct{ Bytes []byte }
	}
	ReasoningContent struct {
		ReasoningText   *types.ReasoningTextBlock
		RedactedContent []byte
	}
	CitationsContent *struct{ Content []struct{ Text string } }
	ToolUse          *struct {
		ToolUseID, Name *string
		Type            types.ToolUseType
		Input           json.RawMessage
	}
	ToolResult *struct {
		ToolUseID, Type *string
		Status          types.ToolResultStatus
		Content         []block
	}
}

var errUnknownBlock = errors.New("a message has a kind of block that the adapter does not build; add a case for it")

func (b block) content() (types.ContentBlock, error) {
	switch reasoning := b.ReasoningContent; {
	case b.Text != nil:
		return &types.ContentBlockMemberText{Value: *b.Text}, nil
	case b.Image != nil:
		return &types.ContentBlockMemberImage{Value: b.image()}, nil
	case reasoning.ReasoningText != nil:
		return &types.ContentBlockMemberReasoningContent{Value: &types.ReasoningContentBlockMemberReasoningText{Value: *reasoning.ReasoningText}}, nil
	case reasoning.RedactedContent != nil:
		return &types.ContentBlockMemberReasoningContent{Value: &types.ReasoningContentBlockMemberRedactedContent{Value: reasoning.RedactedContent}}, nil
	case b.CitationsContent != nil: // The text goes back without its citations.
		var text strings.Builder
		for _, cited := range b.CitationsContent.Content {
			text.WriteString(cited.Text)
		}
		return &types.ContentBlockMemberText{Value: text.String()}, nil
	case b.ToolUse != nil:
		input, err := Document(b.ToolUse.Input)
		use := types.ToolUseBlock{ToolUseId: b.ToolUse.ToolUseID, Name: b.ToolUse.Name, Type: b.ToolUse.Type, Input: input}
		return &types.ContentBlockMemberToolUse{Value: use}, err
	case b.ToolResult != nil:
		result := types.ToolResultBlock{ToolUseId: b.ToolResult.ToolUseID, Type: b.ToolResult.Type, Status: b.ToolResult.Status}
		for _, part := range b.ToolResult.Content {
			content, err := part.resultContent()
			if err != nil {
				return nil, err
			}
			result.Content = append(result.Content, content)
		}
		return &types.ContentBlockMemberToolResult{Value: result}, nil
	default:
		return nil, errUnknownBlock
	}
}

func (b block) resultContent() (types.ToolResultContentBlock, error) {
	switch {
	case b.Text != nil:
		return &types.ToolResultContentBlockMemberText{Value: *b.Text}, nil
	case b.Image != nil:
		return &types.ToolResultContentBlockMemberImage{Value: b.image()}, nil
	case b.JSON != nil:
		value, err := Document(b.JSON)
		return &types.ToolResultContentBlockMemberJson{Value: value}, err
	default:
		return nil, errUnknownBlock
	}
}

func (b block) image() types.ImageBlock {
	return types.ImageBlock{Format: b.Image.Format, Source: &types.ImageSourceMemberBytes{Value: b.Image.Source.Bytes}}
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
