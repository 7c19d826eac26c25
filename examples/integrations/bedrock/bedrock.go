// Package bedrock runs a registry's tools in a loop with the AWS SDK's Converse API.
package bedrock

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/toolreg/toolreg"
)

const maxTurns = 20

// A Model takes one turn of a conversation. It returns its reply for the binding
// to read, and its message for the history.
type Model func(context.Context, []types.Message, *types.ToolConfiguration) (reply any, said types.Message, err error)

// Converse lets the model call tools until it stops, and returns the whole
// conversation. The binding is for [toolreg.Bedrock].
func Converse(ctx context.Context, model Model, binding *toolreg.Binding, messages []types.Message) ([]types.Message, error) {
	config, err := ToolConfig(binding.Tools(), nil)
	if err != nil {
		return nil, err
	}
	for range maxTurns {
		reply, said, err := model(ctx, messages, config)
		if err != nil {
			return nil, err
		}
		answers, err := binding.Run(ctx, reply, toolreg.ParallelReads)
		if err != nil {
			return nil, err
		}
		if messages = append(messages, said); len(answers) == 0 {
			return messages, nil
		}
		answer, err := Message(answers[0])
		if err != nil {
			return nil, err
		}
		messages = append(messages, answer)
	}
	return nil, errors.New("the model is still calling tools after its last turn")
}

// Whole asks for each reply in one piece.
func Whole(client *bedrockruntime.Client, id string) Model {
	return func(ctx context.Context, messages []types.Message, config *types.ToolConfiguration) (any, types.Message, error) {
		reply, err := client.Converse(ctx, &bedrockruntime.ConverseInput{ModelId: &id, Messages: messages, ToolConfig: config})
		if err != nil {
			return nil, types.Message{}, err
		}
		said, ok := reply.Output.(*types.ConverseOutputMemberMessage)
		if !ok {
			return nil, types.Message{}, errors.New("the reply holds no message")
		}
		return reply, said.Value, nil
	}
}

// Streamed collects the events of each reply.
func Streamed(client *bedrockruntime.Client, id string) Model {
	return func(ctx context.Context, messages []types.Message, config *types.ToolConfiguration) (any, types.Message, error) {
		reply, err := client.ConverseStream(ctx, &bedrockruntime.ConverseStreamInput{ModelId: &id, Messages: messages, ToolConfig: config})
		if err != nil {
			return nil, types.Message{}, err
		}
		stream := reply.GetStream()
		var events []types.ConverseStreamOutput
		for event := range stream.Events() {
			events = append(events, event)
		}
		return events, messageOf(events), errors.Join(stream.Err(), stream.Close())
	}
}

// A block is text, reasoning or a call, as a stream brings it.
type block struct {
	use             *types.ToolUseBlockStart
	reasoning       bool
	text, signature []byte
	redacted        []byte
}

// messageOf joins the model's own message, for which the SDK has no accumulator.
func messageOf(events []types.ConverseStreamOutput) types.Message {
	var blocks []*block
	byIndex := map[int32]*block{}
	at := func(index *int32) *block {
		i := aws.ToInt32(index)
		if byIndex[i] == nil {
			byIndex[i] = new(block)
			blocks = append(blocks, byIndex[i])
		}
		return byIndex[i]
	}
	for _, event := range events {
		switch e := event.(type) {
		case *types.ConverseStreamOutputMemberContentBlockStart:
			if start, ok := e.Value.Start.(*types.ContentBlockStartMemberToolUse); ok {
				at(e.Value.ContentBlockIndex).use = &start.Value
			}
		case *types.ConverseStreamOutputMemberContentBlockDelta:
			at(e.Value.ContentBlockIndex).add(e.Value.Delta)
		}
	}
	message := types.Message{Role: types.ConversationRoleAssistant}
	for _, b := range blocks {
		if content := b.content(); content != nil {
			message.Content = append(message.Content, content)
		}
	}
	return message
}

func (b *block) add(delta types.ContentBlockDelta) {
	switch d := delta.(type) {
	case *types.ContentBlockDeltaMemberText:
		b.text = append(b.text, d.Value...)
	case *types.ContentBlockDeltaMemberToolUse:
		b.text = append(b.text, aws.ToString(d.Value.Input)...)
	case *types.ContentBlockDeltaMemberReasoningContent:
		switch b.reasoning = true; r := d.Value.(type) {
		case *types.ReasoningContentBlockDeltaMemberText:
			b.text = append(b.text, r.Value...)
		case *types.ReasoningContentBlockDeltaMemberSignature:
			b.signature = append(b.signature, r.Value...)
		case *types.ReasoningContentBlockDeltaMemberRedactedContent:
			b.redacted = append(b.redacted, r.Value...)
		}
	}
}

func (b *block) content() types.ContentBlock {
	switch {
	case b.use != nil:
		input, err := Document(b.text)
		if err != nil { // there are no arguments, or they were cut off and the answer says so
			input = document.NewLazyDocument(map[string]any{})
		}
		return &types.ContentBlockMemberToolUse{Value: types.ToolUseBlock{ToolUseId: b.use.ToolUseId, Name: b.use.Name, Type: b.use.Type, Input: input}}
	case b.redacted != nil:
		return &types.ContentBlockMemberReasoningContent{Value: &types.ReasoningContentBlockMemberRedactedContent{Value: b.redacted}}
	case b.reasoning:
		text := types.ReasoningTextBlock{Text: new(string(b.text))}
		if b.signature != nil {
			text.Signature = new(string(b.signature))
		}
		return &types.ContentBlockMemberReasoningContent{Value: &types.ReasoningContentBlockMemberReasoningText{Value: text}}
	case len(b.text) > 0:
		return &types.ContentBlockMemberText{Value: string(b.text)}
	default:
		return nil
	}
}
