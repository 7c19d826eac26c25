package toolreg

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/toolreg/toolreg/internal/provider"
	"github.com/toolreg/toolreg/internal/provider/export"
	"github.com/toolreg/toolreg/internal/provider/message"
	"github.com/toolreg/toolreg/internal/schema/validate"
	"github.com/toolreg/toolreg/internal/search"
)

// An offer is all the tools of a binding, and how the model is shown them.
type offer struct {
	registry *Registry
	state    *snapshot    // with the tools that WithSearch hides
	api      *message.API // nil for an unknown format
	binding  *shownBy
	tools    provider.Offer[*entry]
	raw      []*entry // shown unsanitized, which a floor may yet forbid
	warnings lazy[[]error]
	names    lazy[*search.Names] // to suggest for an unknown one
}

type offeredTool = provider.Tool[*entry]

// offer returns the tools under the current floor. Only a floor that has been
// raised from SanitizeNone, here or in a tool's origin, makes it build again.
func (b *Binding) offer() *offer {
	if b.unknown != nil {
		return &offer{registry: b.registry, state: b.tools}
	}
	floor := b.registry.OutputFloor()
	o := b.offers[b.options].Load()
	if o == nil || slices.ContainsFunc(o.raw, func(e *entry) bool { return e.shown(floor) != &e.raw }) {
		o = b.buildOffer(floor)
		b.offers[b.options].Store(o)
	}
	return o
}

// nativeSearchDescription is that of search_tools where there is no call_tool.
const nativeSearchDescription = "Find tools for a task. More are available than are listed, so search before you conclude that something cannot be done. " +
	"The best matches become tools that you can call. If none fits, search again in other words."

func (b *Binding) buildOffer(floor Sanitization) *offer {
	o := &offer{registry: b.registry, state: cmp.Or(b.tools.whole, b.tools), api: b.format.API}
	o.binding = &shownBy{Format: b.format.Name, NativeSearch: b.defers()}
	tools := make([]offeredTool, 0, len(o.state.entries)+2)
	for e, role := range b.roles {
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
	o.tools = provider.NewOffer(b.format, tools, b.options)
	return o
}

var builtInRoles = map[string]provider.Role{searchToolName: provider.Searcher, callToolName: provider.Relay, readToolName: provider.Reader}

// roles yields each tool that the model can reach, by name, and its role. It merges
// two sorted lists: the tools that are shown, and those that are registered.
func (b *Binding) roles(yield func(*entry, provider.Role) bool) {
	shown := b.tools.entries
	registered := cmp.Or(b.tools.whole, b.tools).entries
	for len(shown)+len(registered) > 0 {
		var e *entry
		role := provider.Visible
		switch {
		case len(shown) > 0 && len(registered) > 0 && shown[0] == registered[0]:
			e = shown[0]
			shown = shown[1:]
			registered = registered[1:]
		case len(shown) == 0 || len(registered) > 0 && compareNames(registered[0], shown[0]) < 0:
			e = registered[0]
			role = provider.Hidden
			registered = registered[1:]
		default:
			e = shown[0]
			role = builtInRoles[e.raw.Name]
			shown = shown[1:]
		}
		if !yield(e, role) {
			return
		}
	}
}

func (o *offer) listWarnings() (warnings []error) {
	for i := range o.tools.Tools {
		switch t := &o.tools.Tools[i]; {
		case t.Omitted != nil:
			warnings = append(warnings, invalid(ErrInvalidTool, t.Name, fmt.Errorf("it is left out of the %s tools: %w", o.api.Name, t.Omitted)))
		case t.Notes() != nil:
			warnings = append(warnings, loosened(t.Name, o.api, t.Notes()))
		}
	}
	if limit := o.api.MaxTools; 0 < limit && limit < o.tools.Listed {
		warnings = append(warnings, &Error{Kind: ErrInvalidTool,
			Message: fmt.Sprintf("there are %d tools, and %s takes %d in a request; offer fewer at once, with Subset or WithSearch", o.tools.Listed, o.api.Name, limit)})
	}
	return slices.Clip(warnings)
}

// maxNotesListed keeps a warning's message fit for a log. Its Fields hold them all.
const maxNotesListed = 16

// loosened returns the warning of a tool whose schema a provider cannot take as it is.
func loosened(tool string, api *message.API, notes []export.Note) *Error {
	e := &Error{Kind: ErrInvalidSchema, Tool: tool}
	report := validate.Report{More: max(len(notes)-maxNotesListed, 0)}
	for i, note := range notes {
		e.Fields = append(e.Fields, FieldError(note))
		if i < maxNotesListed {
			report.Fields = append(report.Fields, validate.Field(note))
		}
	}
	e.Message = "its schema is changed for " + api.Name + ", and dispatch still enforces the original:" + report.String()
	return e
}
