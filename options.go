package toolreg

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// An Option configures a registry, in [New] or [Registry.Subset].
type Option interface{ applyRegistry(*settings) }

// settings do not change once their registry is made.
type settings struct {
	floor          *Sanitization // as an option gave it; the registry holds the current one
	timeout        time.Duration
	maxParallel    int
	maxArgsBytes   int
	maxOutputBytes int
	maxDataBytes   int
	exactArgs      bool
	rules          *scrub.Rules
	spill          func(context.Context, Call, string) (string, error)
	shown          func(Definition) bool // nil without WithSearch
	ranker         func(context.Context, string, []Definition) ([]Definition, error)

	// Pointers, so that what a subset shares with its origin can be told.
	middleware []*Middleware
	observers  []*Observer
	scopes     []*scopeFunc

	journal     Journal
	permissions permissions

	tokens, secrets []string // as options give them, until they are all added to rules at once
}

var defaults = &settings{maxParallel: 16, maxArgsBytes: 8 << 20, maxOutputBytes: 128 << 10, rules: scrub.Builtin}

func (s settings) with(opts []Option) *settings {
	s.floor, s.middleware, s.observers = nil, slices.Clip(s.middleware), slices.Clip(s.observers)
	for _, opt := range opts {
		if opt != nil {
			opt.applyRegistry(&s)
		}
	}
	s.rules, s.tokens, s.secrets = s.rules.With(s.tokens, s.secrets), nil, nil
	return &s
}

func (s *settings) filter() scrub.Filter { return scrub.Filter{Rules: s.rules} }

// tighter returns the lower of two limits, where zero or less is no limit.
func tighter[N ~int | ~int64](a, b N) N {
	if a <= 0 || b <= 0 {
		return max(a, b)
	}
	return min(a, b)
}

type option func(*settings)

func (o option) applyRegistry(s *settings) { o(s) }

// WithOutputFloor sets the weakest policy that any tool gets. The default is
// [SanitizeTokens]. In a subset it can only raise the floor.
func WithOutputFloor(floor Sanitization) Option {
	return option(func(s *settings) { s.floor = &floor })
}

// WithTimeout bounds each run of a handler whose tool has no timeout of its own.
// The default is none, except that an MCP tool gets five minutes. A negative d
// lifts that too.
func WithTimeout(d time.Duration) Option { return option(func(s *settings) { s.timeout = d }) }

// WithMaxParallel sets how many calls of a batch run together. The default is
// 16; zero or less means no limit.
func WithMaxParallel(n int) Option { return option(func(s *settings) { s.maxParallel = n }) }

// WithMaxArgsBytes sets the size above which a call's arguments are refused.
// The default is 8 MiB; zero or less means no limit. Nesting is limited to 128
// levels either way.
func WithMaxArgsBytes(n int) Option { return option(func(s *settings) { s.maxArgsBytes = n }) }

// WithMaxOutputBytes caps the text that a model reads of one result, by cutting
// out its middle. The default is 128 KiB; zero or less means no limit. A
// quarantine's envelope comes on top.
func WithMaxOutputBytes(n int) Option { return option(func(s *settings) { s.maxOutputBytes = n }) }

// WithMaxDataBytes limits a result's Structured and media together, as a workflow
// engine's payload may need. Past n they are dropped, with a note, and the text
// stays. The default is no limit, as is zero or less.
func WithMaxDataBytes(n int) Option { return option(func(s *settings) { s.maxDataBytes = n }) }

// WithExactArgs turns repairs off: arguments must be valid as they were sent,
// and a [Binding] takes only exact names.
func WithExactArgs() Option { return option(func(s *settings) { s.exactArgs = true }) }

// WithControlTokens adds tokens to those that [SanitizeTokens] neutralises.
// They are matched exactly.
func WithControlTokens(tokens ...string) Option {
	return option(func(s *settings) { s.tokens = append(s.tokens, tokens...) })
}

// WithSecrets replaces each secret with [REDACTED] in all that leaves the
// registry, under every policy. A secret is found as it is, JSON-escaped or
// URL-encoded, with any line ends, and when hidden characters or the end of a text
// part split it. It is not found in other encodings, such as base64. Empty ones
// are ignored.
func WithSecrets(secrets ...string) Option {
	return option(func(s *settings) { s.secrets = append(s.secrets, secrets...) })
}

// WithSpill hands the whole text of a result that is over the cap to spill,
// sanitized and redacted. The model reads ref, such as a path, in the notice of
// the cut. If spill fails, the result is capped as usual and a note says so.
func WithSpill(spill func(ctx context.Context, call Call, full string) (ref string, err error)) Option {
	return option(func(s *settings) { s.spill = spill })
}

// WithMiddleware adds middleware. The first one given is the outermost.
func WithMiddleware(middleware ...Middleware) Option {
	return option(func(s *settings) {
		for _, m := range middleware {
			if m != nil {
				s.middleware = append(s.middleware, &m)
			}
		}
	})
}

// WithObserver adds observers. The first one given starts first and finishes last.
func WithObserver(observers ...Observer) Option {
	return option(func(s *settings) {
		for _, o := range observers {
			if o != nil {
				s.observers = append(s.observers, &o)
			}
		}
	})
}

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
	return registerOption(func(r *registration) { r.skipInvalid, r.report = true, report })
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
			d.extras, d.unusable = before.extras, before.unusable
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
	// asksWithin is the tool from Get that it is of, if that one's calls need approval.
	asksWithin *entry
}

// extraOption returns an option that changes a copy of a tool's extras.
func extraOption(change func(*extras)) ToolOption {
	return toolOption(func(d *Definition) {
		d.extras = new(*cmp.Or(d.extras, &extras{}))
		change(d.extras)
	})
}
