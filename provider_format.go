package toolreg

import (
	"fmt"

	"github.com/toolreg/toolreg/internal/provider"
	"github.com/toolreg/toolreg/internal/provider/export"
	"github.com/toolreg/toolreg/internal/provider/message"
)

// A Format names a provider's API, and says whether its tools are strict. For a strict
// tool, the provider itself holds the model's arguments to the schema. A tool that
// cannot be strict is still sent, and [Binding.Warnings] says why it is not.
type Format uint8

// The formats. The zero Format is none of them.
const (
	OpenAIChat            Format = iota + 1 // Chat Completions, and the servers that imitate it
	OpenAIChatStrict                        // with each tool strict that can be
	OpenAIResponses                         // the Responses API
	OpenAIResponsesStrict                   // with each tool strict that can be
	Anthropic                               // the Messages API
	AnthropicStrict                         // with each tool strict that can be, as far as one request allows
	Gemini                                  // generateContent
	Bedrock                                 // Amazon Bedrock's Converse API
	Ollama                                  // Ollama's own /api/chat
	GeminiInteractions                      // Gemini's Interactions API
)

var providers = [...]provider.Format{
	OpenAIChat:            {Name: "OpenAIChat", API: message.OpenAIChat, Dialect: export.Compatible},
	OpenAIChatStrict:      {Name: "OpenAIChatStrict", API: message.OpenAIChat, Dialect: export.OpenAIStrict},
	OpenAIResponses:       {Name: "OpenAIResponses", API: message.OpenAIResponses, Dialect: export.OpenAI},
	OpenAIResponsesStrict: {Name: "OpenAIResponsesStrict", API: message.OpenAIResponses, Dialect: export.OpenAIStrict},
	Anthropic:             {Name: "Anthropic", API: message.Anthropic, Dialect: export.Anthropic},
	AnthropicStrict:       {Name: "AnthropicStrict", API: message.Anthropic, Dialect: export.AnthropicStrict},
	Gemini:                {Name: "Gemini", API: message.Gemini, Dialect: export.Gemini},
	Bedrock:               {Name: "Bedrock", API: message.Bedrock, Dialect: export.Anthropic}, // Bedrock serves Claude.
	Ollama:                {Name: "Ollama", API: message.Ollama, Dialect: export.Ollama},
	GeminiInteractions:    {Name: "GeminiInteractions", API: message.GeminiInteractions, Dialect: export.Gemini},
}

// provider returns what f stands for, or an error if it is unknown.
func (f Format) provider() (*provider.Format, error) {
	if f == 0 || int(f) >= len(providers) {
		return nil, fmt.Errorf("toolreg: Format(%d) is not a format; give For one of the constants, such as OpenAIChat", uint8(f))
	}
	return &providers[f], nil
}

// String returns the name of the format's constant.
func (f Format) String() string {
	if p, err := f.provider(); err == nil {
		return p.Name
	}
	return fmt.Sprintf("Format(%d)", uint8(f))
}
