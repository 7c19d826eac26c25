package provider

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/alias"
	"github.com/toolreg/toolreg/internal/provider/export"
	"github.com/toolreg/toolreg/internal/provider/message"
	"github.com/toolreg/toolreg/internal/provider/restore"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A Source is a tool's definition, fit to show.
type Source struct {
	Name, Description string
	Schema            json.RawMessage
	Rules             *scrub.Rules
	Raw               bool     // it is not sanitized
	Exports           *Exports // nil keeps nothing
}

// Exports keeps what has been written of one tool, for all the offers that it is
// in. Its sources may differ only in Raw and Rules, so subsets with secrets of their
// own share it. It keeps nothing that rules have changed. The zero value is ready,
// and safe for concurrent use.
type Exports struct {
	alias  atomic.Pointer[string]
	latest atomic.Pointer[Written]
}

// A Written is a tool in one format.
type Written struct {
	Description string
	Schema      json.RawMessage
	Strict      bool
	Uses        export.Quota
	Notes       []export.Note
	Plan        *restore.Plan

	name        string
	declaration json.RawMessage
	deferred    func() json.RawMessage
	err         error // why it cannot be offered

	// joined has the texts that the export has put together, as they were before
	// sanitizing. They are all of it that depends on the rules.
	joined []string

	variant
	earlier *Written
}

type variant struct {
	format       *Format
	raw, relaxed bool
}

func (w *Written) tool() message.Tool {
	return message.Tool{Name: w.name, Description: w.Description, Schema: w.Schema, Strict: w.Strict}
}

func (s *Source) alias() string {
	if s.Exports == nil {
		s.Exports = new(Exports)
	}
	if s.Exports.alias.Load() == nil {
		s.Exports.alias.Store(new(alias.Tool(s.Name)))
	}
	return *s.Exports.alias.Load()
}

// written returns the tool in a format. If relaxed, it is not strict though it could be.
func (s *Source) written(f *Format, relaxed bool) *Written {
	name, v := s.alias(), variant{f, s.Raw, relaxed}
	for w := s.Exports.latest.Load(); w != nil; w = w.earlier {
		if w.variant == v && (s.Rules == scrub.Builtin || s.spares(w.joined)) { // Any rules include the built-in ones.
			return w
		}
	}
	w := &Written{name: name, variant: v}
	w.err = w.write(s)
	if !s.spares(w.joined) {
		return w
	}
	// Of two that are added at once one may be lost, and is then written again.
	w.earlier = s.Exports.latest.Load()
	s.Exports.latest.Store(w)
	return w
}

func (s *Source) filter() scrub.Filter { return scrub.Filter{Rules: s.Rules, Raw: s.Raw} }

// spares reports whether the source's rules change none of the texts.
func (s *Source) spares(texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return s.filter().Clean(text) != text })
}

func (w *Written) write(s *Source) error {
	schema, err := jsontree.Parse(string(s.Schema))
	if err != nil {
		return fmt.Errorf("its input schema cannot be read: %w", err)
	}
	clean := func(text string) string {
		w.joined = append(w.joined, text)
		return s.filter().Clean(text)
	}
	e, err := w.format.Dialect.Export(export.Tool{Name: s.Name, Description: s.Description, Schema: schema, Clean: clean}, w.relaxed)
	if err != nil {
		return err
	}
	w.Description = e.Description
	w.Schema = e.Schema.Append(nil)
	w.Strict = e.Strict
	w.Uses = e.Uses
	w.Notes = e.Notes
	w.Plan = e.Plan
	w.declaration = w.format.API.Declare(w.tool())
	w.deferred = sync.OnceValue(func() json.RawMessage { return message.Deferred(w.declaration) })
	return nil
}
