package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/toolreg/toolreg/internal/provider/alias"
	"github.com/toolreg/toolreg/internal/provider/export"
	"github.com/toolreg/toolreg/internal/provider/message"
	"github.com/toolreg/toolreg/internal/provider/restore"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A Format is an API, and the dialect in which it is given schemas.
type Format struct {
	Name    string
	API     *message.API
	Dialect *export.Dialect
}

// Options is a set of the ways in which an offer may differ from the plain one.
type Options uint8

// The options.
const (
	Cache      Options = 1 << iota // the end of the tools is a cache point
	Defer                          // hidden tools are sent for the provider to keep back, if it can
	AllOptions = Cache | Defer
)

// A Role says whether a tool is in a request. Tools take their share of a
// provider's quota in this order, so that the first never change.
type Role uint8

// The roles.
const (
	Searcher Role = iota // finds the hidden tools
	Relay                // calls them, where the model cannot
	Reader               // reads the results that were cut
	Visible
	Hidden
)

// A Tool is one of an offer's. H is whatever its owner knows it by.
type Tool[H any] struct {
	Source
	Handle H
	Role   Role

	// An offer fills these in.
	Shown    string   // the name that the model knows
	Written  *Written // nil unless it is in the request
	Deferred bool
	Omitted  error       // why it is left out, if it should have been there
	unfit    export.Note // why the quota kept it from being strict, if it did
}

// Plan returns what undoes the spelling of the tool's arguments, or nil.
func (t *Tool[H]) Plan() *restore.Plan {
	if t.Written == nil {
		return nil
	}
	return t.Written.Plan
}

// Notes returns how the tool in the request differs from its own schema. The
// built-in tools have none, since no host could act on them.
func (t *Tool[H]) Notes() []export.Note {
	switch {
	case t.Written == nil || t.Role < Visible:
		return nil
	case t.unfit != (export.Note{}):
		return append([]export.Note{t.unfit}, t.Written.Notes...)
	default:
		return t.Written.Notes
	}
}

// Declaration returns the definition of a tool that is in the request.
func (t *Tool[H]) Declaration() json.RawMessage {
	if t.Deferred {
		return t.Written.deferred()
	}
	return t.Written.declaration
}

// An Offer is a set of tools as a model is shown them. It does not change once it
// is made. The zero Offer has no tools.
type Offer[H any] struct {
	Tools   []Tool[H]         // by name
	Request []json.RawMessage // the elements of its "tools"
	Listed  int               // how many of Tools are in it

	aliases map[string]*Tool[H]
	matcher func() *alias.Matcher[*Tool[H]] // built for the first wrong name
}

// Defers reports whether an offer with these options leaves hidden tools to the provider.
func (f *Format) Defers(opts Options) bool { return opts&Defer != 0 && f.API.Defers() }

// NewOffer makes an offer of tools, which are sorted by name, and keeps the slice.
// Its cost is small for each tool that has been in an offer of that format before.
func NewOffer[H any](f *Format, tools []Tool[H], opts Options) Offer[H] {
	o := Offer[H]{Tools: tools}
	o.name()
	o.matcher = sync.OnceValue(func() *alias.Matcher[*Tool[H]] { return alias.NewMatcher(byEachName(tools)) })

	defers, quota := f.Defers(opts), f.Dialect.Quota()
	for role := Searcher; role <= Hidden; role++ {
		for i := range tools {
			switch t := &tools[i]; {
			case t.Role != role:
			case role == Hidden && !defers, role == Relay && defers:
				t.Shown, t.Omitted = t.Name, nil // as a search gives it
			case t.Omitted == nil:
				t.write(f, quota)
				t.Deferred = role == Hidden
			}
		}
	}

	declarations, cacheAt := make([]json.RawMessage, 0, len(tools)+1), -1
	for i := range tools {
		t := &tools[i]
		switch {
		case t.Written == nil:
			continue
		case t.Role == Searcher && defers:
			declarations = append(declarations, f.API.DeclareSearch(t.Written.tool()))
		default:
			declarations = append(declarations, t.Declaration())
		}
		if opts&Cache != 0 && !t.Deferred { // a mark on a deferred tool is refused
			cacheAt = len(declarations) - 1
		}
	}
	o.Listed, o.Request = len(declarations), f.API.Tools(declarations, cacheAt)
	return o
}

// name gives each tool its alias. One that is contested goes to no tool that
// needs it, or a stored call could reach another.
func (o *Offer[H]) name() {
	claims := map[string][]*Tool[H]{}
	for i := range o.Tools {
		t := &o.Tools[i]
		t.Shown = t.alias()
		if t.Shown != t.Name {
			claims[t.Shown] = append(claims[t.Shown], t)
		}
	}
	for shown, claimants := range claims {
		if owner := o.Named(shown); owner != nil {
			claimants = append(claimants, owner)
		}
		if len(claimants) == 1 {
			if o.aliases == nil {
				o.aliases = make(map[string]*Tool[H], len(claims))
			}
			o.aliases[shown] = claimants[0]
			continue
		}
		for i, t := range claimants {
			if rival := claimants[(i+1)%len(claimants)]; t.Name != shown {
				t.Shown, t.Omitted = t.Name, fmt.Errorf("its alias %q would also stand for the tool %q; rename one", shown, rival.Name)
			}
		}
	}
}

func (t *Tool[H]) write(f *Format, quota *export.Quota) {
	w := t.written(f, false)
	if w.err == nil && w.Strict {
		t.unfit = quota.Take(w.Uses)
		if t.unfit != (export.Note{}) {
			w = t.written(f, true)
		}
	}
	t.Omitted = w.err
	if w.err == nil {
		t.Written = w
	}
}

// Named returns the tool whose own name this is, or nil.
func (o *Offer[H]) Named(name string) *Tool[H] {
	i, ok := sort.Find(len(o.Tools), func(i int) int { return strings.Compare(name, o.Tools[i].Name) })
	if !ok {
		return nil
	}
	return &o.Tools[i]
}

// Find returns the tool that has this name or alias, or nil.
func (o *Offer[H]) Find(name string) *Tool[H] {
	if t := o.aliases[name]; t != nil {
		return t
	}
	return o.Named(name)
}

// Match returns the one tool that a wrongly written name can mean, or nil.
func (o *Offer[H]) Match(written string, tokens *scrub.Rules) *Tool[H] {
	if o.matcher == nil {
		return nil
	}
	t, ok := o.matcher().Match(written, tokens)
	if !ok {
		return nil
	}
	return t
}

// byEachName yields each tool under its own name, and under its alias.
func byEachName[H any](tools []Tool[H]) iter.Seq2[string, *Tool[H]] {
	return func(yield func(string, *Tool[H]) bool) {
		for i := range tools {
			t := &tools[i]
			if !yield(t.Name, t) || t.Shown != t.Name && !yield(t.Shown, t) {
				return
			}
		}
	}
}

// Choice returns the tool choice that makes the model call one of the tools, given
// by their own names, which the offer must have, or any if there are none.
func (o *Offer[H]) Choice(f *Format, opts Options, tools []string) (json.RawMessage, error) {
	if o.Listed == 0 && len(tools) == 0 {
		return nil, errors.New("there is no tool to call")
	}
	var names []string
	for _, name := range tools {
		switch t := o.Named(name); {
		case t.Omitted != nil:
			return nil, fmt.Errorf("the tool %q is left out: %w", name, t.Omitted)
		case t.Role == Hidden:
			return nil, fmt.Errorf("the tool %q is hidden until a search finds it; have WithSearch show it", name)
		case t.Written == nil, t.Role == Searcher && f.Defers(opts) && f.API.BuiltInSearch:
			return nil, fmt.Errorf("under NativeSearch, %s has no function %q", f.API.Name, name)
		case !slices.Contains(names, t.Shown):
			names = append(names, t.Shown)
		}
	}
	return f.API.Choice(names)
}

// Loads returns the tools in the request that an answer of the searcher lists.
func (o *Offer[H]) Loads(answer string) (loads []message.Loaded) {
	from := strings.Index(answer, `{"tools":`) // it may be in an envelope
	var found struct{ Tools []struct{ Name string } }
	if from < 0 || json.NewDecoder(strings.NewReader(answer[from:])).Decode(&found) != nil {
		return nil
	}
	for _, tool := range found.Tools {
		if t := o.Named(tool.Name); t != nil && t.Written != nil { // a reference to any other is refused
			loads = append(loads, message.Loaded{Name: t.Shown, Declaration: t.Declaration()})
		}
	}
	return loads
}
