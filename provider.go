package toolreg

import (
	"encoding/json"
	"fmt"
	"sync/atomic"

	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/alias"
	"github.com/toolreg/toolreg/internal/provider/export"
	"github.com/toolreg/toolreg/internal/provider/message"
	"github.com/toolreg/toolreg/internal/provider/restore"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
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
	l := r.snapshot()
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

// An offer is a binding's tools as the model is shown them. It does not change
// once it is built.
type offer struct {
	tools    []json.RawMessage
	warnings []error
	byName   map[string]*offeredTool // by their own names and their aliases
	shown    []string                // the names that the model knows
	raw      []*entry                // shown unsanitized, which a floor may yet forbid
}

type offeredTool struct {
	*entry
	alias string
	plan  *restore.Plan
}

// offer returns the tools under the current floor. Only a floor that has been
// raised from SanitizeNone, here or in a tool's origin, makes it build again.
func (b *Binding) offer() *offer {
	floor, o := b.registry.OutputFloor(), b.offered.Load()
	if o == nil || slices.ContainsFunc(o.raw, func(e *entry) bool { return e.shown(floor) != &e.raw }) {
		o = b.build(floor)
		b.offered.Store(o)
	}
	return o
}

func (b *Binding) build(floor Sanitization) *offer {
	if b.api == nil {
		return &offer{warnings: []error{b.unknownFormat()}}
	}
	o := &offer{byName: make(map[string]*offeredTool, len(b.entries))}
	claims := map[string][]string{}
	for _, e := range b.entries {
		t := &offeredTool{entry: e, alias: alias.Tool(e.raw.Name)}
		o.byName[e.raw.Name], claims[t.alias] = t, append(claims[t.alias], e.raw.Name)
	}
	var quota *export.Quota
	if b.quota != nil {
		quota = new(*b.quota)
	}

	var tools []message.Tool
	for _, e := range b.entries {
		t, def := o.byName[e.raw.Name], e.shown(floor)
		if def == &e.raw {
			o.raw = append(o.raw, e)
		}
		export, err := b.export(t, def, claims[t.alias], quota)
		if err != nil {
			t.alias = def.Name
			o.warnings = append(o.warnings, invalid(ErrInvalidTool, def.Name, fmt.Errorf("it is left out of the %s tools: %w", b.api.Name, err)))
			continue
		}
		if export.Notes != nil {
			o.warnings = append(o.warnings, b.loosened(def.Name, export.Notes))
		}
		t.plan, o.byName[t.alias], o.shown = export.Plan, t, append(o.shown, t.alias)
		tools = append(tools, message.Tool{Name: t.alias, Description: export.Description, Schema: export.Schema, Strict: export.Strict})
	}

	if most := b.api.MaxTools; most > 0 && len(tools) > most {
		o.warnings = append(o.warnings, &Error{Kind: ErrInvalidTool,
			Message: fmt.Sprintf("there are %d tools, and %s takes %d in a request; offer fewer at once, with Subset", len(tools), b.api.Name, most)})
	}
	if tools != nil {
		o.tools = b.api.Tools(tools)
	}
	o.warnings = slices.Clip(o.warnings)
	return o
}

// export writes a tool's schema, or says why the tool cannot be offered.
// claimants are the tools that would be shown under its alias.
func (b *Binding) export(t *offeredTool, def *Definition, claimants []string, quota *export.Quota) (export.Export, error) {
	// Were a contested alias given to either, a stored call could reach the other.
	if i := slices.IndexFunc(claimants, func(name string) bool { return name != def.Name }); i >= 0 && t.alias != def.Name {
		return export.Export{}, fmt.Errorf("its alias %q would also stand for the tool %q; rename one", t.alias, claimants[i])
	}
	schema, err := jsontree.Parse(string(def.InputSchema))
	if err != nil {
		return export.Export{}, fmt.Errorf("its input schema cannot be read: %w", err)
	}
	filter := scrub.Filter{Rules: t.rules, Raw: def == &t.raw}
	return b.dialect.Export(export.Tool{Name: def.Name, Description: def.Description, Schema: schema, Clean: filter.Clean}, quota)
}

// maxNotesListed keeps a warning's message fit for a log. Its Fields hold them all.
const maxNotesListed = 16

func (b *Binding) loosened(tool string, notes []export.Note) *Error {
	e := &Error{Kind: ErrInvalidSchema, Tool: tool}
	report := validate.Report{More: max(len(notes)-maxNotesListed, 0)}
	for i, note := range notes {
		if e.Fields = append(e.Fields, FieldError(note)); i < maxNotesListed {
			report.Fields = append(report.Fields, validate.Field(note))
		}
	}
	e.Message = "its schema is changed for " + b.api.Name + ", and dispatch still enforces the original:" + report.String()
	return e
}
