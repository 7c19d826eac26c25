package toolreg

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/alias"
	"github.com/toolreg/toolreg/internal/provider/export"
	"github.com/toolreg/toolreg/internal/provider/message"
	"github.com/toolreg/toolreg/internal/provider/restore"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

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
