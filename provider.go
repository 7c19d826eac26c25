package toolreg

import (
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/toolreg/toolreg/internal/provider"
)

// A Binding joins a snapshot of a registry's tools to one provider's format. It
// offers them under names and schemas that the provider accepts, reads the calls
// in a reply, and writes the answers. It keeps nothing of a conversation, and is
// safe for concurrent use. [Registry.For] makes one.
type Binding struct {
	format    *provider.Format
	unknown   error // set in place of format
	registry  *Registry
	tools     *snapshot
	options   provider.Options
	readsText bool                                            // TextCalls is set
	offers    *[provider.AllOptions + 1]atomic.Pointer[offer] // by options; copies share them
}

// For returns a binding of the tools as they are now. Call it each turn to follow
// changes: it returns the same binding until the registry changes. Each tool is written
// once for a format, so the binding of a [Registry.Subset] costs little.
//
// For an unknown Format, the binding has no tools, and its Warnings, Calls and
// Run say why.
func (r *Registry) For(f Format) *Binding {
	p, err := f.provider()
	if err != nil {
		return &Binding{unknown: err, registry: r, tools: new(snapshot)}
	}
	s := r.shownState()
	return s.bindings[f].get(func() *Binding {
		b := &Binding{format: p, registry: r, tools: s, offers: new([provider.AllOptions + 1]atomic.Pointer[offer])}
		b.offer()
		return b
	})
}

// A BindingOption changes what a [Binding] sends or reads. A format that has no use for
// one is left as it is.
type BindingOption interface{ applyBinding(*Binding) }

type bindingOption provider.Options

func (o bindingOption) applyBinding(b *Binding) { b.options |= provider.Options(o) }

// CacheTools marks the end of the tools as a point up to which the prompt is cached,
// for the provider's default lifetime. It writes cache_control for Anthropic, and a
// cachePoint for Bedrock, where only some models take one. The others cache without a mark.
func CacheTools() BindingOption { return bindingOption(provider.Cache) }

// NativeSearch has Anthropic and OpenAI Responses keep back the tools that
// [WithSearch] hides. Those are sent with defer_loading, and the model calls the ones
// that it has found directly, with no call_tool. The ranking is still the registry's,
// and a search loads only the tools whose definitions fit [WithMaxOutputBytes].
//
// Give the option to the binding that reads and answers the replies too.
//
// On Anthropic, search_tools answers with tool_reference blocks alone, so text that you
// add to its result is not sent. If it finds nothing or fails, it answers in text.
//
// On Responses, the search is a client-executed tool_search, which middleware and results
// see as search_tools. Its answer has no place for an error, so a failed search loads nothing.
func NativeSearch() BindingOption { return bindingOption(provider.Defer) }

type textCallsOption struct{}

func (textCallsOption) applyBinding(b *Binding) { b.readsText = true }

// TextCalls has a Chat or Ollama binding read the calls that a server has left at the
// end of the text, in a reply that has no others. It knows <tool_call> with JSON,
// <function=…> with <parameter=…>, and [TOOL_CALLS]. Markup in a code fence or in
// reasoning is no call, and a call whose markup is unfinished is CutOff.
//
// [Binding.WriteTurn] writes them back as real calls. Without the option, such a
// call to a tool on offer is an error. It is off by default because a model that
// ends its answer with a quotation of such markup would then run it.
func TextCalls() BindingOption { return textCallsOption{} }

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
func (b *Binding) defers() bool {
	return b.tools.whole != nil && b.registry.settings().shown != nil && b.format.Defers(b.options)
}

// Tools returns the elements of a request's "tools", or nil if there are none. For
// [Gemini], one element holds them all. The result is shared and must not be changed,
// though it may be appended to.
//
// The tools are sorted by their own names, and their properties keep the order given,
// so the bytes are the same from run to run. The SDKs of Gemini and Bedrock sort the
// properties when they send them.
//
// A rule that the provider cannot take is left out of the schema and told in a
// description. Dispatch enforces it all the same.
func (b *Binding) Tools() []json.RawMessage { return b.offer().tools.Request }

// Definitions returns a deep copy of the definitions of [Binding.Tools], with
// the names, descriptions and input schemas that the provider is shown. They are
// for a framework that writes the request itself, and have no cache mark or
// defer_loading. [Binding.DispatchBatch] takes the calls that come back.
func (b *Binding) Definitions() []Definition {
	offered := &b.offer().tools
	floor := b.registry.OutputFloor()
	defs := make([]Definition, 0, offered.Listed)
	for _, t := range offered.Tools {
		if t.Written == nil {
			continue
		}
		def := *t.Handle.shown(floor)
		def.Name = t.Shown
		def.Description = t.Written.Description
		def.InputSchema = t.Written.Schema
		defs = append(defs, def.clone())
	}
	return defs
}

// Name returns the name under which [Binding.Tools] has a tool, given its own.
// It reports false if the tool is not among them.
func (b *Binding) Name(tool string) (string, bool) {
	if t := b.offer().tools.Named(tool); t != nil && t.Written != nil {
		return t.Shown, true
	}
	return "", false
}

// Choice returns the value of the request's tool-choice field that makes the model
// call one of the tools, given by their own names. With no names, any tool will do.
// The value goes in this field:
//
//	OpenAI, Anthropic   tool_choice
//	Gemini              toolConfig.functionCallingConfig
//	GeminiInteractions  generation_config.tool_choice
//	Bedrock             toolConfig.toolChoice
//
// An unknown tool is [ErrNotRegistered], and one that the model is not shown is an
// error too. So is a choice that the provider has no form for: several names for
// Anthropic and Bedrock, and any choice for Ollama.
func (b *Binding) Choice(tools ...string) (json.RawMessage, error) {
	if b.unknown != nil {
		return nil, b.unknown
	}
	o := b.offer()
	for _, name := range tools {
		if o.tools.Named(name) == nil {
			return nil, &Error{Kind: ErrNotRegistered, Tool: name, Message: "there is no tool of that name to choose; give the name that it was registered under"}
		}
	}
	choice, err := o.tools.Choice(b.format, b.options, tools)
	if err != nil {
		return nil, fmt.Errorf("toolreg: cannot write the tool choice: %w", err)
	}
	return choice, nil
}

// Warnings says where the provider is not shown the tools as they are, for the host's
// log. Each warning is an [*Error] with the tool's own name:
//
//   - [ErrInvalidSchema] means that the tool is offered, but is loosened or not strict.
//     Its Fields have each place, such as /rows/*/cell.
//   - [ErrInvalidTool] means that the tool is left out, because an alias would stand for
//     two names. If it names no tool, there are more tools than the provider takes.
//
// The result is shared and must not be changed.
func (b *Binding) Warnings() []error {
	if b.unknown != nil {
		return []error{b.unknown}
	}
	o := b.offer()
	return o.warnings.get(o.listWarnings)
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
