package toolreg

import (
	"cmp"
	"slices"
	"time"

	"github.com/toolreg/toolreg/internal/names"
)

// A RegisterOption configures one registration.
type RegisterOption interface{ applyRegister(*registration) }

type registerOption func(*registration)

func (o registerOption) applyRegister(r *registration) { o(r) }

// Overwrite lets a tool replace another of the same name.
func Overwrite() RegisterOption { return registerOption(func(r *registration) { r.overwrite = true }) }

// Prefix puts prefix before each tool's name. The last one given holds.
func Prefix(prefix string) RegisterOption {
	return registerOption(func(r *registration) { r.prefix = prefix })
}

// Filter registers only the tools that keep accepts; the others need not be
// valid. It sees each definition as its tool gives it, before the prefix and
// any other option. A tool must pass every filter.
func Filter(keep func(Definition) bool) RegisterOption {
	return registerOption(func(r *registration) {
		if keep != nil {
			r.filters = append(r.filters, keep)
		}
	})
}

// SkipInvalid registers the tools that can be, and passes the error of each
// other one, duplicates included, to report, which may be nil.
func SkipInvalid(report func(error)) RegisterOption {
	return registerOption(func(r *registration) {
		r.skipInvalid = true
		r.report = report
	})
}

// A ToolOption changes a tool's definition, in [Func] or, for each tool, in
// [Registry.Register]. Every [Effect] and every [Sanitization] is one.
// In Register the policy can only be raised.
type ToolOption interface {
	RegisterOption
	applyTool(*Definition)
}

type toolOption func(*Definition)

func (o toolOption) applyTool(d *Definition)   { o(d) }
func (e Effect) applyTool(d *Definition)       { d.Effect = e }
func (s Sanitization) applyTool(d *Definition) { d.Sanitization = s }

func (o toolOption) applyRegister(r *registration)   { r.edits = append(r.edits, o) }
func (e Effect) applyRegister(r *registration)       { r.edits = append(r.edits, e) }
func (s Sanitization) applyRegister(r *registration) { r.edits = append(r.edits, s) }

// Idempotent says that running the same call twice does no more than running it
// once, which lets [Retry] rerun a write.
func Idempotent() ToolOption { return toolOption(func(d *Definition) { d.Idempotent = true }) }

// Timeout bounds each run of the handler. A negative one lifts the registry's.
func Timeout(d time.Duration) ToolOption {
	return toolOption(func(def *Definition) { def.Timeout = d })
}

// Tags adds the tags that the tool does not have yet.
func Tags(tags ...string) ToolOption {
	return toolOption(func(d *Definition) {
		for _, tag := range tags {
			if !slices.Contains(d.Tags, tag) {
				d.Tags = append(slices.Clip(d.Tags), tag)
			}
		}
	})
}

// Edit changes the definition in any other way, such as adding an enum that is
// known only at run time. The edited schemas are the ones enforced.
func Edit(edit func(*Definition)) ToolOption {
	return toolOption(func(d *Definition) {
		if edit != nil {
			before := *d
			edit(d)
			d.extras = before.extras
			d.unusable = before.unusable
		}
	})
}

// extras are the options that change how a tool runs. They travel in its
// definition, so that no wrapper can shed them.
type extras struct {
	middleware []*Middleware
	injections []*injection
	once       [][]string

	// wrapped is the tool from Func that the definition is of, with the injections
	// that it has taken out of its schema already.
	wrapped *entry
	// fromGet is the route of the tool from Get that it is of, if that one's calls have a scope or may need approval.
	fromGet *route
	// onceRoute is that of the tool from Get that it is of.
	onceRoute *route
	// aliases are those of the tool from Get that it is of.
	aliases []names.Alias
}

// extraOption returns an option that changes a copy of a tool's extras.
func extraOption(change func(*extras)) ToolOption {
	return toolOption(func(d *Definition) {
		d.extras = new(*cmp.Or(d.extras, &extras{}))
		change(d.extras)
	})
}
