package openai

import (
	"encoding/json"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/internal/loopback"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// clientOf builds the services itself, since NewClient reads keys from the environment.
func clientOf(s *loopback.Server) openai.Client {
	opts := []option.RequestOption{option.WithBaseURL(s.URL), option.WithAPIKey(loopback.Key), option.WithHTTPClient(s.Client()), option.WithMaxRetries(0)}
	return openai.Client{Chat: openai.NewChatService(opts...), Responses: responses.NewResponseService(opts...)}
}

func TestChat(t *testing.T) {
	loop := func(t *testing.T, s *loopback.Server, binding *toolreg.Binding, streamed bool) (string, error) {
		model := WholeChat(clientOf(s))
		if streamed {
			model = StreamedChat(clientOf(s))
		}
		return Chat(t.Context(), model, binding, openai.ChatCompletionNewParams{
			Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Tidy the depot.")},
		})
	}
	t.Run("plain", func(t *testing.T) { loopback.Test(t, providercheck.Chat, toolreg.OpenAIChat, loop) })
	t.Run("strict", func(t *testing.T) { loopback.Test(t, providercheck.Chat, toolreg.OpenAIChatStrict, loop) })
}

func TestResponses(t *testing.T) {
	loop := func(t *testing.T, s *loopback.Server, binding *toolreg.Binding, streamed bool) (string, error) {
		model := WholeResponses(clientOf(s))
		if streamed {
			model = StreamedResponses(clientOf(s))
		}
		return Respond(t.Context(), model, binding, responses.ResponseNewParams{
			Model: "m", Input: responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{
				responses.ResponseInputItemParamOfMessage("Tidy the depot.", responses.EasyInputMessageRoleUser),
			}},
		})
	}
	t.Run("plain", func(t *testing.T) { loopback.Test(t, providercheck.Responses, toolreg.OpenAIResponses, loop) })
	t.Run("strict", func(t *testing.T) { loopback.Test(t, providercheck.Responses, toolreg.OpenAIResponsesStrict, loop) })
}

func TestTheServerRefusesAnAnswerWithoutACall(t *testing.T) {
	s := loopback.Start(t, providercheck.Chat, nil)
	_, err := WholeChat(clientOf(s))(t.Context(), openai.ChatCompletionNewParams{
		Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.ToolMessage("done", "call_1")},
	})
	var refusal *openai.Error
	require.ErrorAs(t, err, &refusal)
	_, err = toolreg.New().For(toolreg.OpenAIChat).Calls(refusal)
	assert.ErrorContains(t, err, "an error from the provider: an answer without a call")
}

func TestAResponseWithoutRawJSONIsRead(t *testing.T) {
	var item responses.ResponseOutputItemUnion
	require.NoError(t, json.Unmarshal([]byte(`{"type":"function_call","call_id":"a","name":"t","arguments":"{\"n\":1}"}`), &item))
	calls, err := toolreg.New().For(toolreg.OpenAIResponses).Calls(responses.Response{Status: "completed", Output: []responses.ResponseOutputItemUnion{item}})
	require.NoError(t, err)
	assert.Equal(t, []toolreg.Call{{ID: "a", Name: "t", Args: `{"n":1}`}}, calls)
}

func TestTheEventsOfAResponseAreRead(t *testing.T) {
	s := loopback.Start(t, providercheck.Responses, func(int, []providercheck.Function) loopback.Turn {
		return loopback.Turn{Calls: []loopback.Call{{ID: "a", Name: "t", Args: `{"n":1}`}}}
	})
	client := clientOf(s)
	stream := client.Responses.NewStreaming(t.Context(), responses.ResponseNewParams{Input: responses.ResponseNewParamsInputUnion{
		OfInputItemList: responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage("Go.", responses.EasyInputMessageRoleUser)},
	}})
	var events []responses.ResponseStreamEventUnion
	for stream.Next() {
		events = append(events, stream.Current())
	}
	require.NoError(t, stream.Err())
	for lost := range 2 {
		calls, err := toolreg.New().For(toolreg.OpenAIResponses).Calls(events[:len(events)-lost])
		require.NoError(t, err)
		assert.Equal(t, []toolreg.Call{{ID: "a", Name: "t", Args: `{"n":1}`, CutOff: lost > 0}}, calls)
	}
}

func TestTheCallerOfAResponseWithoutRawJSONIsRepeated(t *testing.T) {
	var item responses.ResponseOutputItemUnion
	require.NoError(t, json.Unmarshal([]byte(`{"type":"function_call","call_id":"a","name":"t","caller":{"type":"direct"}}`), &item))
	answers, err := toolreg.New().For(toolreg.OpenAIResponses).Run(t.Context(), responses.Response{Status: "completed", Output: []responses.ResponseOutputItemUnion{item}}, toolreg.Parallel)
	require.NoError(t, err)
	assert.Contains(t, string(answers[0]), `"caller":{"type":"direct"}`, "without the zero fields of the SDK's union")
}

func TestAChatTurnIsWrittenAsTheAccumulatorHasIt(t *testing.T) {
	client := clientOf(loopback.Start(t, providercheck.Chat, loopback.Talkative))
	params := openai.ChatCompletionNewParams{Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Go.")}}
	whole := testkit.Must(WholeChat(client)(t.Context(), params))
	chunks := testkit.Must(StreamedChat(client)(t.Context(), params)).([]openai.ChatCompletionChunk)
	var accumulator openai.ChatCompletionAccumulator
	for _, chunk := range chunks {
		require.True(t, accumulator.AddChunk(chunk))
	}
	want := []openai.ChatCompletionMessageParamUnion{accumulator.Choices[0].Message.ToParam()}
	loopback.WritesAs(t, toolreg.OpenAIChat, want, whole, chunks, accumulator.ChatCompletion)
}

func TestAResponseIsWrittenAsItsOutput(t *testing.T) {
	client := clientOf(loopback.Start(t, providercheck.Responses, loopback.Talkative))
	params := responses.ResponseNewParams{Input: responses.ResponseNewParamsInputUnion{
		OfInputItemList: responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage("Go.", responses.EasyInputMessageRoleUser)},
	}}
	whole := testkit.Must(client.Responses.New(t.Context(), params))
	var want []json.RawMessage
	for _, item := range whole.Output {
		want = append(want, json.RawMessage(item.RawJSON()))
	}
	rebuilt := responses.Response{Status: whole.Status, Output: whole.Output} // It has no RawJSON.
	loopback.WritesAs(t, toolreg.OpenAIResponses, want, whole, rebuilt, testkit.Must(StreamedResponses(client)(t.Context(), params)))
}

func TestACallThatWasAccumulatedTwiceIsOneCall(t *testing.T) {
	var accumulator openai.ChatCompletionAccumulator
	for _, index := range []string{"0", "1"} {
		var chunk openai.ChatCompletionChunk
		require.NoError(t, json.Unmarshal([]byte(`{"id":"r","choices":[{"finish_reason":"tool_calls","delta":{"tool_calls":[
			{"index":`+index+`,"id":"a","type":"function","function":{"name":"t","arguments":"{}"}}]}}]}`), &chunk))
		require.True(t, accumulator.AddChunk(chunk))
	}
	binding := toolreg.New().For(toolreg.OpenAIChat)
	turn := testkit.Must(binding.ReadTurn(accumulator.ChatCompletion))
	assert.Equal(t, []toolreg.Call{{ID: "a", Name: "t", Args: `{}`}}, turn.Calls)
	assert.JSONEq(t, `{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"t","arguments":"{}"}}]}`, string(binding.WriteTurn(turn)[0]))
}

func TestAnAccumulatedStreamThatBrokeInMidTextIsNoAnswer(t *testing.T) {
	binding := toolreg.New().For(toolreg.OpenAIChat)
	var accumulator openai.ChatCompletionAccumulator
	add := func(choice string) {
		var chunk openai.ChatCompletionChunk
		require.NoError(t, json.Unmarshal([]byte(`{"id":"r","choices":[`+choice+`]}`), &chunk))
		require.True(t, accumulator.AddChunk(chunk))
	}

	add(`{"delta":{"content":"It is"}}`)
	for _, reply := range []any{accumulator, &accumulator, accumulator.ChatCompletion} {
		_, err := binding.ReadTurn(reply)
		require.ErrorContains(t, err, "broke off")
	}
	add(`{"delta":{"content":" 4."},"finish_reason":"stop"}`)
	require.Equal(t, "It is 4.", testkit.Must(binding.ReadTurn(accumulator.ChatCompletion)).Text)
}

func TestAWholeAnswerNeedsNoReason(t *testing.T) {
	binding := toolreg.New().For(toolreg.OpenAIChat)
	for _, reason := range []string{``, `"finish_reason":null,`, `"finish_reason":"",`} {
		var whole openai.ChatCompletion
		require.NoError(t, json.Unmarshal([]byte(`{"choices":[{`+reason+`"message":{"content":"It is 4."}}]}`), &whole))
		require.Equal(t, "It is 4.", testkit.Must(binding.ReadTurn(whole)).Text)
	}
}
