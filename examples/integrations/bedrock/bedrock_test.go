package bedrock

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/internal/loopback"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

var request = []types.Message{{Role: types.ConversationRoleUser, Content: []types.ContentBlock{&types.ContentBlockMemberText{Value: "Tidy the depot."}}}}

// modelOf builds the client itself, since a loaded config reads keys from the environment.
func modelOf(s *loopback.Server, streamed bool) Model {
	client := bedrockruntime.New(bedrockruntime.Options{
		Region: "local", BaseEndpoint: &s.URL, HTTPClient: s.Client(), Retryer: aws.NopRetryer{},
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: loopback.Key, SecretAccessKey: loopback.Key}, nil
		}),
	})
	if streamed {
		return Streamed(client, "m")
	}
	return Whole(client, "m")
}

func TestConverse(t *testing.T) {
	loopback.Test(t, providercheck.Bedrock, toolreg.Bedrock, func(t *testing.T, s *loopback.Server, binding *toolreg.Binding, streamed bool) (string, error) {
		messages, err := Converse(t.Context(), modelOf(s, streamed), binding, request)
		if err != nil {
			return "", err
		}
		return messages[len(messages)-1].Content[1].(*types.ContentBlockMemberText).Value, nil
	})
}

func TestNoDigitIsLostEitherWay(t *testing.T) {
	const args = `{"lot":9007199254740993}`
	binding := testkit.Holding(t, testkit.Echo("t", `{"properties":{"lot":{"enum":[9007199254740993]}}}`)).For(toolreg.Bedrock).With(toolreg.CacheTools())
	for _, streamed := range []bool{false, true} {
		for _, choice := range []json.RawMessage{testkit.Must(binding.Choice()), testkit.Must(binding.Choice("t"))} {
			s := loopback.Start(t, providercheck.Bedrock, func(int, []providercheck.Function) loopback.Turn {
				return loopback.Turn{Calls: []loopback.Call{{ID: "a", Name: "t", Args: args}}}
			})
			reply, err := modelOf(s, streamed)(t.Context(), request, testkit.Must(ToolConfig(binding.Tools(), choice)))
			require.NoError(t, err)

			body, _ := s.Last()
			var sent struct{ ToolConfig json.RawMessage }
			require.NoError(t, json.Unmarshal(body, &sent))
			want := testkit.Must(json.Marshal(map[string]any{"tools": binding.Tools(), "toolChoice": choice}))
			assert.Equal(t, testkit.Exact(t, want), testkit.Exact(t, sent.ToolConfig))

			assert.Equal(t, []toolreg.Call{{ID: "a", Name: "t", Args: args}}, testkit.Must(binding.Calls(reply)))
			said := testkit.Must(Append(nil, binding.WriteTurn(testkit.Must(binding.ReadTurn(reply)))))[0]
			assert.Equal(t, args, string(testkit.Must(said.Content[1].(*types.ContentBlockMemberToolUse).Value.Input.MarshalSmithyDocument())))

			_, err = binding.Calls(testkit.Must(json.Marshal(reply)))
			assert.ErrorContains(t, err, "loses every argument; pass the *bedrockruntime.ConverseOutput itself")
		}
	}
}

// The SDK has no accumulator, so both replies are held to the message on the wire.
func TestATurnIsWrittenAsTheWholeMessage(t *testing.T) {
	s := loopback.Start(t, providercheck.Bedrock, loopback.Talkative)
	wire, _ := providercheck.Reply(providercheck.Bedrock, loopback.Talkative(0, nil))
	want := []any{wire["output"].(map[string]any)["message"]}
	whole := testkit.Must(modelOf(s, false)(t.Context(), request, nil))
	events := testkit.Must(modelOf(s, true)(t.Context(), request, nil))
	loopback.WritesAs(t, toolreg.Bedrock, want, whole, events)
}
