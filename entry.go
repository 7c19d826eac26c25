package toolreg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolreg/toolreg/internal/names"
	"github.com/toolreg/toolreg/internal/provider"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/fromtype"
	"github.com/toolreg/toolreg/internal/schema/validate"
	"github.com/toolreg/toolreg/internal/search"
)

// An entry is a tool as a registry holds it. It does not change once it is
// registered, so subsets and running calls share it freely.
type entry struct {
	tool      Tool          // as it was given
	givenName string        // the tool's own name, before a prefix or an edit
	aliases   []names.Alias // its names before each prefix, by which Ask and Deny know it too

	// The floor can change, so both forms of the definition are kept.
	raw, clean Definition
	rules      *scrub.Rules

	input   *validate.Schema
	output  *validate.Schema  // nil if there is nothing to check
	typed   *typedTool        // nil unless the schemas come from Go types
	decoder *fromtype.Decoder // nil unless this registry compiled such a schema
	onePass *fromtype.Decoder // that, or the origin's, if the fast path can check and decode at once
	decode  func(args string) (handler, error)

	middleware []*Middleware  // from Use
	injections []ownInjection // in the order that their values are put in
	injected   []string       // the properties that this entry or an origin injects
	once       [][]string     // the properties of each Once, which have to agree
	onceRoute  *route         // by which its business key, or that of the tool from Get inside it, was checked; nil without Once
	wrapped    *entry         // the tool from Func inside it, whose extras it has taken over
	fromGet    *route         // that of the tool from Get inside it, for which it asks approval and keeps pages

	origin          *registeredTool // that runs it, if it was taken from another registry
	fallbackTimeout time.Duration   // for when neither the tool nor a registry sets one
	builtIn         bool            // it is a tool of WithSearch or WithPaging

	lastRoute *atomic.Pointer[route]
	exports   *provider.Exports // for each provider that has been shown it
	memo      *search.Memo      // of its clean text
}

// shown returns the definition that may be shown under a floor.
func (e *entry) shown(floor Sanitization) *Definition {
	if e.policy(floor).level == levelNone {
		return &e.raw
	}
	return &e.clean
}

// policy returns the tool's own policy, raised to floor and to the floors that
// its origins have now.
func (e *entry) policy(floor Sanitization) Sanitization {
	policy := e.raw.Sanitization
	if e.origin != nil {
		policy = policy.AtLeast(e.origin.entry.policy(e.origin.registry.OutputFloor()))
	}
	return policy.AtLeast(floor)
}

// origins yields each registry that the tool has been taken from, the nearest first.
func (e *entry) origins(yield func(*registeredTool) bool) {
	for e.origin != nil && yield(e.origin) {
		e = e.origin.entry
	}
}

// withDefaults returns valid arguments with the defaults that their handler will get.
func (e *entry) withDefaults(args string) string {
	decoder := e.decoder
	for origin := range e.origins {
		decoder = cmp.Or(decoder, origin.entry.decoder)
	}
	if decoder == nil || !decoder.HasDefaults() {
		return args
	}
	// The defaults of an absent struct may lack a field that it requires when it is there.
	filled := decoder.Filled(args)
	if faults, err := e.input.Value(filled); faults != nil || err != nil {
		return args
	}
	return filled
}

// sanitize makes both forms of the definition fit to show under rules.
func (e *entry) sanitize(rules *scrub.Rules) (err *Error) {
	defer e.forgetIfChanged(e.raw, e.clean)
	e.rules = rules
	if err := checkName(e.raw.Name, rules); err != nil {
		return invalid(ErrInvalidTool, scrub.Clip(scrub.Filter{Rules: rules}.Clean(e.raw.Name), maxNameBytes), err)
	}
	e.clean, err = scrubbed(e.raw, scrub.Filter{Rules: rules})
	if err != nil || rules == scrub.Builtin {
		return err
	}
	if showsTheSame(&e.clean, &e.raw) && bytes.Equal(e.clean.OutputSchema, e.raw.OutputSchema) {
		e.raw = e.clean // It holds no secret, so a second scan would find none.
		return nil
	}
	e.raw, err = scrubbed(e.raw, scrub.Filter{Rules: rules, Raw: true})
	return err
}

// forgetIfChanged lets an entry share what has been read and exported of it, unless
// sanitizing has just made its text differ from what it was.
func (e *entry) forgetIfChanged(raw, clean Definition) {
	cleanIsSame := showsTheSame(&e.clean, &clean)
	if e.memo == nil || !cleanIsSame {
		e.memo = new(search.Memo)
	}
	if e.exports == nil || !cleanIsSame || !showsTheSame(&e.raw, &raw) {
		e.exports = new(provider.Exports)
	}
}

func showsTheSame(a, b *Definition) bool {
	return a.Description == b.Description && bytes.Equal(a.InputSchema, b.InputSchema)
}

// scrubbed returns def with its description and its schemas passed through f.
func scrubbed(def Definition, f scrub.Filter) (Definition, *Error) {
	def.Description = f.Clean(def.Description)
	def.Tags = slices.Clip(def.Tags)
	for _, schema := range []*json.RawMessage{&def.InputSchema, &def.OutputSchema} {
		clean, err := document.Scrub(*schema, f)
		if err != nil {
			return def, &Error{Kind: ErrInvalidSchema, Tool: def.Name, Message: "its schema: " + f.Clean(err.Error())}
		}
		*schema = slices.Clip(clean)
	}
	return def, nil
}

const maxNameBytes = 256

func isBlank(name string) bool { return strings.TrimSpace(name) == "" }

// checkName returns why a tool cannot have a name, if it cannot.
func checkName(name string, rules *scrub.Rules) error {
	switch {
	case isBlank(name):
		return errors.New("it has no name; give it one")
	case len(name) > maxNameBytes:
		return fmt.Errorf("its name has %d bytes; shorten it to %d", len(name), maxNameBytes)
	case strings.ContainsAny(name, "\n\r\u2028\u2029"):
		return errors.New("its name holds a line end; keep it to one line")
	case scrub.Filter{Rules: rules}.Clean(name) != name:
		return errors.New("its name holds a control token, a hidden character or a secret; take that out")
	default:
		return nil
	}
}
