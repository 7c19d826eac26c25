package toolreg

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/toolreg/toolreg/internal/provider/export"
	"github.com/toolreg/toolreg/internal/provider/message"
)

// A Format is a provider's API, and whether its tools are strict: whether the
// provider itself holds the model's arguments to the schema.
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
)

// String returns the name of the format's constant.
func (f Format) String() string {
	if f == 0 || f > Gemini {
		return fmt.Sprintf("Format(%d)", uint8(f))
	}
	return [...]string{"OpenAIChat", "OpenAIChatStrict", "OpenAIResponses", "OpenAIResponsesStrict", "Anthropic", "AnthropicStrict", "Gemini"}[f-1]
}

// A provider is what a Format stands for.
type provider struct {
	api     *message.API
	dialect *export.Dialect
	quota   *export.Quota // of one request, if it has one
}

var providers = [...]provider{
	OpenAIChat:            {api: message.OpenAIChat, dialect: export.OpenAI},
	OpenAIChatStrict:      {api: message.OpenAIChat, dialect: export.OpenAIStrict},
	OpenAIResponses:       {api: message.OpenAIResponses, dialect: export.OpenAI},
	OpenAIResponsesStrict: {api: message.OpenAIResponses, dialect: export.OpenAIStrict},
	Anthropic:             {api: message.Anthropic, dialect: export.Anthropic},
	AnthropicStrict:       {message.Anthropic, export.AnthropicStrict, &export.Quota{Tools: 20, Optional: 24, Unions: 16}},
	Gemini:                {api: message.Gemini, dialect: export.Gemini},
}

// A Binding joins a snapshot of a registry's tools to one provider's format. It
// offers them under names and schemas that the provider accepts, reads the calls
// in a reply, and writes the answers. It keeps nothing of a conversation, and is
// safe for concurrent use. [Registry.For] makes one.
type Binding struct {
	provider // zero for an unknown Format
	format   Format
	registry *Registry
	entries  []*entry // by name
	offered  atomic.Pointer[offer]
}

// For returns the binding of the tools as they are now. It is the same one, and
// builds nothing again, until the registry changes.
//
// For an unknown Format, the binding has no tools, and its Warnings, Calls and
// Run say why.
func (r *Registry) For(f Format) *Binding {
	if f == 0 || int(f) >= len(providers) {
		return &Binding{format: f, registry: r}
	}
	l := r.list()
	cached := &l.bindings[f]
	cached.once.Do(func() {
		cached.Binding = &Binding{provider: providers[f], format: f, registry: r, entries: l.entries}
		cached.offer()
	})
	return cached.Binding
}

func (b *Binding) unknownFormat() error {
	return fmt.Errorf("toolreg: %v is not a format; give For one of the constants, such as OpenAIChat", b.format)
}

// Tools returns the elements of a request's "tools", sorted by the tools' own
// names, or nil if there are none. They are the same bytes from run to run.
// The result is shared and must not be changed, though it may be appended to.
//
// A rule that the provider cannot take is left out of the schema and told in a
// description. Dispatch enforces it all the same.
func (b *Binding) Tools() []json.RawMessage { return b.offer().tools }

// Warnings returns an [*Error] for each tool that was loosened or is not strict
// ([ErrInvalidSchema], with a field for each place), for each that was left out
// ([ErrInvalidTool]), and for more tools than the provider takes (likewise).
// They are for the host's log. The result is shared and must not be changed.
func (b *Binding) Warnings() []error { return b.offer().warnings }

// Run answers a model's turn: it is [Binding.Calls], [Binding.DispatchBatch] and
// [Binding.Messages] in one. It returns no messages if the reply has no function
// calls, and an error only if the reply cannot be read.
//
// Append the model's own turn to the conversation first, and then the messages.
func (b *Binding) Run(ctx context.Context, reply any, mode BatchMode) ([]json.RawMessage, error) {
	calls, err := b.read(reply)
	if err != nil {
		return nil, err
	}
	results := b.DispatchBatch(ctx, calls, mode)
	return b.messages(results, func(i int) string { return calls[i].Name }), nil
}

// As turns JSON into the values of an SDK, given a function that wraps one, such
// as param.Override of the OpenAI and Anthropic SDKs. wrap gets a
// [json.RawMessage]. For no JSON As returns nil, which the SDKs leave out of a
// request, where an empty list would be refused.
func As[T any](raw []json.RawMessage, wrap func(any) T) []T {
	if len(raw) == 0 {
		return nil
	}
	values := make([]T, len(raw))
	for i, r := range raw {
		values[i] = wrap(r)
	}
	return values
}
