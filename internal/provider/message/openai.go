package message

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// OpenAIChat is Chat Completions, as OpenAI and the servers that imitate it speak it.
var OpenAIChat = &API{
	Name:     "OpenAI Chat Completions",
	MaxTools: 128,
	Tools: func(tools []Tool) []json.RawMessage {
		return encode(each(tools, func(t Tool) *node {
			// Some compatible servers refuse the key, and here its absence means false.
			function := object(text("name", t.Name), textIfAny("description", t.Description), member("parameters", t.Schema), flagIfSet("strict", t.Strict))
			return object(text("type", "function"), member("function", function))
		})...)
	},
	Messages: func(results []Result) []json.RawMessage {
		return encode(each(results, func(r Result) *node {
			return object(text("role", "tool"), text("tool_call_id", r.ID), text("content", parts.Text(r.Parts)))
		})...)
	},
	calls: chatCalls,
}

// The reasons for finishing that mean early, in lower case. All but "length" and
// "content_filter" are those of compatible servers.
var (
	chatCuts   = []string{"length", "content_filter", "max_tokens", "model_length", "model_context_window_exceeded", "sensitive"}
	chatFaults = []string{"error", "abort", "network_error", "insufficient_system_resource"}
)

type chatFunction struct {
	Name      string
	Arguments json.RawMessage
}

func chatCalls(b body) ([]Call, error) {
	var reply struct {
		Choices []struct {
			FinishReason scalar `json:"finish_reason"`
			Error        json.RawMessage
			Delta        firstByte
			Message      *struct {
				FunctionCall chatFunction `json:"function_call"`
				ToolCalls    []struct {
					ID       scalar
					Type     string
					Function chatFunction
				} `json:"tool_calls"`
			}
		}
	}
	if err := decode(b.json, &reply); err != nil {
		return nil, err
	}
	if len(reply.Choices) == 0 {
		return nil, errors.New("it has no choices")
	}
	choice := reply.Choices[0]
	switch said := complaint(choice.Error); {
	case said != "":
		return nil, providerError(said)
	case choice.Message == nil && choice.Delta != 0:
		return nil, errStream
	case choice.Message == nil:
		return nil, errors.New("its first choice has no message")
	case len(choice.Message.ToolCalls) == 0 && choice.Message.FunctionCall.Name != "":
		return nil, errors.New(`it has a deprecated "function_call"; send the tools as "tools", not as "functions"`)
	}

	reason := strings.ToLower(choice.FinishReason.text)
	fault := slices.Contains(chatFaults, reason) || strings.HasSuffix(reason, "malformed_function_call")
	if fault && len(choice.Message.ToolCalls) == 0 {
		return nil, lostTurn(choice.FinishReason.text)
	}

	var calls []Call
	for _, c := range choice.Message.ToolCalls {
		if c.Type != "" && c.Type != "function" {
			continue
		}
		args := arguments(c.Function.Arguments)
		// Some servers never give a reason, so there the text has to show that it is whole.
		cut := fault || slices.Contains(chatCuts, reason) || choice.FinishReason.undecided() && !json.Valid([]byte(args))
		calls = append(calls, Call{ID: c.ID.text, Name: c.Function.Name, Args: args, CutOff: cut})
	}
	return calls, nil
}

// OpenAIResponses is the Responses API.
var OpenAIResponses = &API{
	Name: "OpenAI Responses",
	Tools: func(tools []Tool) []json.RawMessage {
		return encode(each(tools, func(t Tool) *node {
			// Without "strict" this API turns strict by itself.
			return object(text("type", "function"), text("name", t.Name), textIfAny("description", t.Description),
				member("parameters", t.Schema), member("strict", jsontree.NewBool(t.Strict)))
		})...)
	},
	Messages: func(results []Result) []json.RawMessage {
		return encode(each(results, func(r Result) *node {
			caller, _ := jsontree.Parse(r.Caller)
			return object(text("type", "function_call_output"), text("call_id", r.ID), member("output", responsesOutput(r.Parts)), member("caller", caller))
		})...)
	},
	calls: responsesCalls,
}

func responsesOutput(list []Part) *node {
	all, hasMedia := blocks(list, allMedia)
	if !hasMedia {
		return jsontree.NewString(parts.Text(list))
	}
	return jsontree.NewArray(each(all, func(b block) *node {
		switch b.mime {
		case "":
			return object(text("type", "input_text"), text("text", b.text))
		case pdf:
			return object(text("type", "input_file"), text("filename", cmp.Or(b.name, "output.pdf")), text("file_data", b.dataURL()))
		default:
			return object(text("type", "input_image"), text("image_url", b.dataURL()))
		}
	})...)
}

func responsesCalls(b body) ([]Call, error) {
	var reply struct {
		Status string
		Output []struct {
			Type, Name, Status scalar
			CallID             scalar `json:"call_id"`
			Arguments, Caller  json.RawMessage
		}
	}
	if err := decode(b.json, &reply); err != nil {
		return nil, err
	}
	early := func(status string) bool { return status != "" && status != "completed" }
	var calls []Call
	for _, item := range reply.Output {
		if item.Type.text != "function_call" {
			continue
		}
		// openai-go marshals the arguments as the struct of their union.
		var union struct{ OfString json.RawMessage }
		if b.marshaled && json.Unmarshal(item.Arguments, &union) == nil && union.OfString != nil {
			item.Arguments = union.OfString
		}
		var caller string
		if n, err := jsontree.Parse(string(item.Caller)); err == nil && n.Get("type").Str() != "" {
			caller = n.String()
		}
		calls = append(calls, Call{item.CallID.text, item.Name.text, arguments(item.Arguments), early(reply.Status) || early(item.Status.text), caller})
	}
	if calls == nil && early(reply.Status) && reply.Status != "incomplete" {
		return nil, fmt.Errorf("its status is %q, so the model has not had its turn", reply.Status)
	}
	return calls, nil
}
