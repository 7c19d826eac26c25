package toolreg

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/search"
)

// Search returns at most n definitions that match query, the best first. It reads
// names, descriptions, and the parameters' names, descriptions and enums, in any
// script. A tool's exact name ranks it first, ties go by name, and a query that
// matches nothing gives nothing.
//
// The first search reads every tool. Later ones, in subsets too, read only those
// that are new.
func (r *Registry) Search(ctx context.Context, query string, n int) []Definition {
	r.conns.Freshen(ctx)
	return r.search(ctx, r.lastState(), query, n)
}

// WithSearch shows a model, through [Registry.Definitions], [Registry.For] and
// [Registry.ExposeMCP], only the tools that shown accepts, or none if it is nil,
// and two more that never change: search_tools finds the others, and call_tool
// calls one. Those two names cannot be registered, and the other methods cover
// every registered tool, and not those two.
//
// A call through call_tool is the real tool's own call: that is all that
// batches, middleware, observers and results see. Hiding is not permission, and
// a hidden tool can still be called by its name.
//
// shown is asked again after each change to the registry. A tool on which it
// panics is hidden.
func WithSearch(shown func(Definition) bool) Option {
	if shown == nil {
		shown = func(Definition) bool { return false }
	}
	return option(func(s *settings) { s.shown = shown })
}

// WithRanker has rank, such as one with embeddings, decide what [Registry.Search]
// and search_tools find. It gets all the tools, those that match in their lexical
// rank and then the rest by name, and returns the best first. Only the names of
// what it returns are read, and unknown ones are dropped. If it fails, panics or
// outlasts the context, the lexical ranking stands. It is not asked about a blank query.
func WithRanker(rank func(ctx context.Context, query string, tools []Definition) ([]Definition, error)) Option {
	return option(func(s *settings) { s.ranker = rank })
}

// A catalog is what searching adds to a snapshot. Each part is built when it is
// first asked for.
type catalog struct {
	indexing sync.Once
	index    *search.Index
	shown    atomic.Pointer[snapshot]
}

func (r *Registry) search(ctx context.Context, s *snapshot, query string, n int) []Definition {
	if n <= 0 || isBlank(query) {
		return nil
	}
	s.indexing.Do(func() {
		memos := make([]*search.Memo, len(s.entries))
		for i, e := range s.entries {
			memos[i] = e.memo
		}
		s.index = search.NewIndex(memos, func(i int) search.Tool { return searchable(&s.entries[i].clean) })
	})
	var best []int
	if r.settings().ranker == nil {
		best = s.index.Rank(query, n)
	} else {
		best = r.rerank(ctx, s, query)
	}
	var defs []Definition
	for _, i := range best[:min(n, len(best))] {
		defs = append(defs, s.entries[i].shown(r.OutputFloor()).clone())
	}
	return defs
}

// rerank returns the positions of the ranker's tools, or else of the lexical matches.
func (r *Registry) rerank(ctx context.Context, s *snapshot, query string) []int {
	lexical := s.index.Rank(query, len(s.entries))
	tools, unpicked := make([]Definition, 0, len(s.entries)), make(map[string]int, len(s.entries))
	offer := func(i int) {
		e := s.entries[i]
		if _, offered := unpicked[e.raw.Name]; !offered {
			tools, unpicked[e.raw.Name] = append(tools, e.shown(r.OutputFloor()).clone()), i
		}
	}
	for _, i := range lexical {
		offer(i)
	}
	for i := range s.entries {
		offer(i)
	}
	ranked, err := guard.Run(ctx, func() ([]Definition, error) { return r.settings().ranker(ctx, query, tools) })
	if err != nil {
		return lexical
	}
	var best []int
	for _, def := range ranked {
		if i, ok := unpicked[def.Name]; ok {
			best = append(best, i)
			delete(unpicked, def.Name)
		}
	}
	return best
}

func searchable(def *Definition) search.Tool {
	return search.Tool{Name: def.Name, Description: def.Description, Schema: def.InputSchema}
}

// keepMemo lets an entry share what has been read of it, unless sanitizing has
// just made its text differ from what it was.
func (e *entry) keepMemo(was Definition) {
	if e.memo == nil || e.clean.Description != was.Description || !bytes.Equal(e.clean.InputSchema, was.InputSchema) {
		e.memo = new(search.Memo)
	}
}

// The two tools of WithSearch.
const (
	searchToolName = "search_tools"
	callToolName   = "call_tool"
)

var errReserved = errors.New("WithSearch has taken the name; rename the tool, or register it with Prefix")

// reserves reports whether a name is that of one of the two tools.
func (s *settings) reserves(name string) bool {
	return s.shown != nil && (name == searchToolName || name == callToolName)
}

// searchTools are the two tools, compiled. Prompt caches hold their bytes.
var searchTools = sync.OnceValue(func() map[string]*entry {
	const query = `{"type":"object","properties":{` +
		`"query":{"type":"string","description":"A few words for one action and its object, such as: create calendar event. Or a tool's name."},` +
		`"limit":{"type":"integer","description":"The most tools to return. The default is 5."}},"required":["query"],"additionalProperties":false}`
	const call = `{"type":"object","properties":{` +
		`"name":{"type":"string","description":"The tool's name, exactly as search_tools gave it."},` +
		`"arguments":%s},"required":["name"],"additionalProperties":false}`

	// The model is asked for an object of arguments, but it is for the real tool to check what comes.
	const arguments = `{"type":"object","description":"The arguments, as the tool's input_schema describes them.","additionalProperties":true}`
	return map[string]*entry{
		searchToolName: builtIn(Definition{
			Name: searchToolName, Effect: ReadOnly, Idempotent: true, InputSchema: []byte(query),
			Description: "Find tools for a task. More are available than are listed, so search before you conclude that something cannot be done. " +
				"Returns the best matches with their input schemas; run one with call_tool. If none fits, search again in other words.",
		}, query),
		callToolName: builtIn(Definition{
			Name: callToolName, Effect: Destructive, InputSchema: fmt.Appendf(nil, call, arguments), // the gravest that it may stand for
			Description: "Run a tool that search_tools has found, and get its result.",
		}, fmt.Sprintf(call, "{}")),
	}
})

// builtIn returns an entry without a handler, which is shown as def and enforces schema.
func builtIn(def Definition, schema string) *entry {
	e, err := compile(nil, Definition{InputSchema: []byte(schema)})
	if err != nil {
		panic(err) // the schemas are constants
	}
	def.InputSchema = slices.Clip(def.InputSchema)
	e.raw, e.clean = def, def
	return e
}

// find returns the named tool of a state, which may be one of the two, or nil.
func (r *Registry) find(s *snapshot, name string) *entry {
	if r.settings().reserves(name) {
		e := *searchTools()[name]
		e.rules, e.within = r.settings().rules, s
		if name == searchToolName {
			answer := Raw(Definition{}, func(ctx context.Context, args json.RawMessage) (Output, error) { return r.answerSearch(ctx, s, args) })
			e.bind = func(args string) (handler, error) { return &toolHandler{tool: answer, args: []byte(args)}, nil }
		}
		return &e
	}
	if i, ok := slices.BinarySearchFunc(s.entries, name, func(e *entry, name string) int { return strings.Compare(e.raw.Name, name) }); ok {
		return s.entries[i]
	}
	return nil
}

// snapshot returns the current state as a model is shown it.
func (r *Registry) snapshot() *snapshot {
	s, show := r.state(), r.settings().shown
	if show == nil {
		return s
	}
	if s.shown.Load() == nil { // not a Once, since no lock is held around a callback
		entries := []*entry{r.find(s, searchToolName), r.find(s, callToolName)}
		for _, e := range s.entries {
			if accepts(show, *e.shown(s.floor)) {
				entries = append(entries, e)
			}
		}
		slices.SortFunc(entries, func(a, b *entry) int { return strings.Compare(a.raw.Name, b.raw.Name) })
		s.shown.CompareAndSwap(nil, &snapshot{entries: entries, floor: s.floor, whole: s})
	}
	return s.shown.Load()
}

// lookUpHidden is lookUp under WithSearch. It holds no lock, since the arguments
// of call_tool take time to read.
func (r *Registry) lookUpHidden(calls []Call, into []*dispatch) {
	s := r.lastState()
	for i, call := range calls {
		into[i] = r.dispatchWithin(s, call, s.floor)
	}
}

func (r *Registry) dispatchWithin(s *snapshot, call Call, floor Sanitization) *dispatch {
	d := r.newDispatch(call, r.find(s, call.Name), floor)
	if d.first.tool == nil {
		d.within = s
	}
	return d
}

// suggestions returns the names to offer for that of an unknown tool.
func (v *visit) suggestions() []string {
	known := v.known
	if v.within != nil {
		known = []string{searchToolName}
		if v.call.echo.get().Name != callToolName { // which cannot call itself
			known = append(known, callToolName)
		}
		for _, e := range v.within.entries {
			known = append(known, e.raw.Name)
		}
	}
	return search.Nearest(v.call.Name, known)
}

// resolve returns the dispatch of the call that one of call_tool stands for. If
// it stands for none, the dispatch is refused, and has no tool and so no effect.
func (r *Registry) resolve(outer Call, via *entry, floor Sanitization) *dispatch {
	refused := r.newDispatch(outer, nil, floor)
	checked, refusal := via.check(outer, refused.args)
	if refused.refusal = refusal; refusal != nil {
		return refused
	}
	var inner struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	}
	err := jsonv2.Unmarshal([]byte(checked.args), &inner)
	if err != nil || inner.Name == callToolName {
		refused.refusal = &Error{Kind: ErrInvalidArgs, Err: err,
			Message: `"name" must be the name of the tool to run, and not call_tool; find one with search_tools`}
		return refused
	}

	e := outer.echo.get()
	e.Name = cmp.Or(e.Name, callToolName)
	d := r.dispatchWithin(via.within, Call{ID: outer.ID, Name: inner.Name, Args: string(inner.Arguments), echo: newEcho(e)}, floor)
	if d.args.Exact { // which the tool's origin may ask for where r does not
		if checked.notes != nil {
			_, d.refusal = via.check(outer, d.args)
		}
		return d
	}
	call := &d.first.call
	if inner.Arguments.Kind() == '"' {
		text, _ := jsontext.AppendUnquote(nil, inner.Arguments) // it has just been parsed
		call.Args, checked.notes = string(text), append(checked.notes, "repaired the arguments: read the JSON inside a string at /arguments")
	}
	call.echo = call.echo.noting(checked.notes...)
	return d
}

// answerSearch is the handler of search_tools.
func (r *Registry) answerSearch(ctx context.Context, s *snapshot, args json.RawMessage) (Output, error) {
	query, n, err := search.ReadRequest(string(args))
	if err != nil {
		return Output{}, err
	}
	r.conns.Freshen(ctx) // for the next search, since a turn sees one state
	var found []search.Tool
	for _, def := range r.search(ctx, s, query, n) {
		found = append(found, searchable(&def))
	}
	v := visitFrom(ctx)
	return Output{Structured: search.Answer(query, found, v.maxOutput, v.args.Filter)}, nil
}
