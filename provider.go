package toolreg

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolreg/toolreg/internal/provider"
	"github.com/toolreg/toolreg/internal/provider/export"
	"github.com/toolreg/toolreg/internal/provider/message"
	"github.com/toolreg/toolreg/internal/schema/validate"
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
	Bedrock                                 // Amazon Bedrock's Converse API
	Ollama                                  // Ollama's own /api/chat
	GeminiInteractions                      // Gemini's Interactions API
)

var providers = [...]provider.Format{
	OpenAIChat:            {Name: "OpenAIChat", API: message.OpenAIChat, Dialect: export.OpenAI},
	OpenAIChatStrict:      {Name: "OpenAIChatStrict", API: message.OpenAIChat, Dialect: export.OpenAIStrict},
	OpenAIResponses:       {Name: "OpenAIResponses", API: message.OpenAIResponses, Dialect: export.OpenAI},
	OpenAIResponsesStrict: {Name: "OpenAIResponsesStrict", API: message.OpenAIResponses, Dialect: export.OpenAIStrict},
	Anthropic:             {Name: "Anthropic", API: message.Anthropic, Dialect: export.Anthropic},
	AnthropicStrict:       {Name: "AnthropicStrict", API: message.Anthropic, Dialect: export.AnthropicStrict},
	Gemini:                {Name: "Gemini", API: message.Gemini, Dialect: export.Gemini},
	Bedrock:               {Name: "Bedrock", API: message.Bedrock, Dialect: export.Anthropic}, // which serves Claude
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

// A Binding joins a snapshot of a registry's tools to one provider's format. It
// offers them under names and schemas that the provider accepts, reads the calls
// in a reply, and writes the answers. It keeps nothing of a conversation, and is
// safe for concurrent use. [Registry.For] makes one.
type Binding struct {
	format   *provider.Format
	unknown  error // set in place of format
	registry *Registry
	tools    *snapshot
	options  provider.Options
	offers   *[provider.AllOptions + 1]atomic.Pointer[offer] // by options; copies share them
}

// For returns the binding of the tools as they are now. It is the same one until
// the registry changes. Each tool is written once for a format, so the binding of
// a [Registry.Subset] costs little.
//
// For an unknown Format, the binding has no tools, and its Warnings, Calls and
// Run say why.
func (r *Registry) For(f Format) *Binding {
	p, err := f.provider()
	if err != nil {
		return &Binding{unknown: err, registry: r, tools: new(snapshot)}
	}
	s := r.snapshot()
	cached := &s.bindings[f]
	cached.once.Do(func() {
		cached.Binding = &Binding{format: p, registry: r, tools: s, offers: new([provider.AllOptions + 1]atomic.Pointer[offer])}
		cached.offer()
	})
	return cached.Binding
}

// A BindingOption changes what a [Binding] sends. A format that has no use for
// one is left as it is.
type BindingOption interface{ applyBinding(*Binding) }

type bindingOption provider.Options

func (o bindingOption) applyBinding(b *Binding) { b.options |= provider.Options(o) }

// CacheTools marks the end of the tools as a point up to which the prompt is
// cached. Anthropic and Bedrock need such a mark; the others cache without one.
func CacheTools() BindingOption { return bindingOption(provider.Cache) }

// NativeSearch has Anthropic and OpenAI Responses keep back the tools that
// [WithSearch] hides. All are sent, and the model calls those that it has found
// as it calls any other, with no call_tool. The ranking is still the registry's.
//
// Give the option to the binding that reads and answers the replies too.
func NativeSearch() BindingOption { return bindingOption(provider.Defer) }

// With returns a copy of b that has the options, besides any that b has.
func (b *Binding) With(opts ...BindingOption) *Binding {
	c := *b
	for _, opt := range opts {
		if opt != nil {
			opt.applyBinding(&c)
		}
	}
	return &c
}

// defers reports whether the provider is given the hidden tools to keep back.
func (b *Binding) defers() bool { return b.tools.whole != nil && b.format.Defers(b.options) }

// Tools returns the elements of a request's "tools", sorted by the tools' own
// names, or nil if there are none. They are the same bytes from run to run.
// The result is shared and must not be changed, though it may be appended to.
//
// A rule that the provider cannot take is left out of the schema and told in a
// description. Dispatch enforces it all the same.
func (b *Binding) Tools() []json.RawMessage { return b.offer().Request }

// Definitions returns a deep copy of the definitions of [Binding.Tools], with
// the names, descriptions and input schemas that the provider is shown. They are
// for a framework that writes the request itself. [Binding.DispatchBatch] takes
// the calls that come back.
func (b *Binding) Definitions() []Definition {
	o, floor := b.offer(), b.registry.OutputFloor()
	defs := make([]Definition, 0, o.Listed)
	for i := range o.Tools {
		if t := &o.Tools[i]; t.Written != nil {
			def := *t.Handle.shown(floor)
			def.Name, def.Description, def.InputSchema = t.Shown, t.Written.Description, t.Written.Schema
			defs = append(defs, def.clone())
		}
	}
	return defs
}

// Name returns the name under which [Binding.Tools] has a tool, given its own.
// It reports false if the tool is not among them.
func (b *Binding) Name(tool string) (string, bool) {
	if t := b.offer().Named(tool); t != nil && t.Written != nil {
		return t.Shown, true
	}
	return "", false
}

// Choice returns the value of the request's tool-choice field that makes the
// model call one of the tools, given by their own names, or any tool if none is
// given. For [Gemini] the field is functionCallingConfig.
//
// An unknown tool is [ErrNotRegistered]. One that the model is not shown, or a
// choice that the provider has no form for, is an error too.
func (b *Binding) Choice(tools ...string) (json.RawMessage, error) {
	if b.unknown != nil {
		return nil, b.unknown
	}
	o := b.offer()
	for _, name := range tools {
		if o.Named(name) == nil {
			return nil, &Error{Kind: ErrNotRegistered, Tool: name, Message: "there is no tool of that name to choose; give the name that it was registered under"}
		}
	}
	choice, err := o.Choice(b.format, b.options, tools)
	if err != nil {
		return nil, fmt.Errorf("toolreg: cannot write the tool choice: %w", err)
	}
	return choice, nil
}

// Warnings returns an [*Error] for each tool that was loosened or is not strict
// ([ErrInvalidSchema], with a field for each place), for each that was left out
// ([ErrInvalidTool]), and for more tools than the provider takes (likewise).
// They are for the host's log. The result is shared and must not be changed.
func (b *Binding) Warnings() []error {
	if b.unknown != nil {
		return []error{b.unknown}
	}
	o := b.offer()
	o.warn.Do(func() { o.warnings = slices.Clip(o.warningsFor(b.format.API)) })
	return o.warnings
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

// An offer is all the tools of a binding, and how the model is shown them.
type offer struct {
	provider.Offer[*entry]
	raw []*entry // shown unsanitized, which a floor may yet forbid

	warn     sync.Once
	warnings []error
}

type offeredTool = provider.Tool[*entry]

// offer returns the tools under the current floor. Only a floor that has been
// raised from SanitizeNone, here or in a tool's origin, makes it build again.
func (b *Binding) offer() *offer {
	if b.unknown != nil {
		return new(offer)
	}
	floor, o := b.registry.OutputFloor(), b.offers[b.options].Load()
	if o == nil || slices.ContainsFunc(o.raw, func(e *entry) bool { return e.shown(floor) != &e.raw }) {
		o = b.build(floor)
		b.offers[b.options].Store(o)
	}
	return o
}

// nativeSearchDescription is that of search_tools where there is no call_tool.
const nativeSearchDescription = "Find tools for a task. More are available than are listed, so search before you conclude that something cannot be done. " +
	"The best matches become tools that you can call. If none fits, search again in other words."

func (b *Binding) build(floor Sanitization) *offer {
	o, shown, all := new(offer), b.tools.entries, cmp.Or(b.tools.whole, b.tools).entries
	tools := make([]offeredTool, 0, len(all)+2)
	for len(shown)+len(all) > 0 { // both are sorted, and only the two tools of WithSearch are not among all
		var e *entry
		role := provider.Visible
		switch {
		case len(all) > 0 && len(shown) > 0 && all[0] == shown[0]:
			e, shown, all = shown[0], shown[1:], all[1:]
		case len(shown) == 0 || len(all) > 0 && all[0].raw.Name < shown[0].raw.Name:
			e, role, all = all[0], provider.Hidden, all[1:]
		case shown[0].raw.Name == searchToolName:
			e, role, shown = shown[0], provider.Searcher, shown[1:]
		default:
			e, role, shown = shown[0], provider.Relay, shown[1:]
		}
		def := e.shown(floor)
		source := provider.Source{Name: def.Name, Description: def.Description, Schema: def.InputSchema, Rules: e.rules, Raw: def == &e.raw, Exports: e.exports}
		if source.Raw {
			o.raw = append(o.raw, e)
		}
		if role == provider.Searcher && b.defers() {
			source.Description = nativeSearchDescription
		}
		tools = append(tools, offeredTool{Source: source, Handle: e, Role: role})
	}
	o.Offer = provider.NewOffer(b.format, tools, b.options)
	return o
}

func (o *offer) warningsFor(api *message.API) (warnings []error) {
	for i := range o.Tools {
		switch t := &o.Tools[i]; {
		case t.Omitted != nil:
			warnings = append(warnings, invalid(ErrInvalidTool, t.Name, fmt.Errorf("it is left out of the %s tools: %w", api.Name, t.Omitted)))
		case t.Notes() != nil:
			warnings = append(warnings, loosened(t.Name, api, t.Notes()))
		}
	}
	if 0 < api.MaxTools && api.MaxTools < o.Listed {
		warnings = append(warnings, &Error{Kind: ErrInvalidTool,
			Message: fmt.Sprintf("there are %d tools, and %s takes %d in a request; offer fewer at once, with Subset or WithSearch", o.Listed, api.Name, api.MaxTools)})
	}
	return warnings
}

// maxNotesListed keeps a warning's message fit for a log. Its Fields hold them all.
const maxNotesListed = 16

func loosened(tool string, api *message.API, notes []export.Note) *Error {
	e := &Error{Kind: ErrInvalidSchema, Tool: tool}
	report := validate.Report{More: max(len(notes)-maxNotesListed, 0)}
	for i, note := range notes {
		if e.Fields = append(e.Fields, FieldError(note)); i < maxNotesListed {
			report.Fields = append(report.Fields, validate.Field(note))
		}
	}
	e.Message = "its schema is changed for " + api.Name + ", and dispatch still enforces the original:" + report.String()
	return e
}
