package toolreg

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/toolreg/toolreg/internal/paging"
	"github.com/toolreg/toolreg/internal/sanitize/cut"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/sanitize/writeback"
)

// WithPaging lets a model read the rest of a result that was cut. The whole text, up to
// 64 MiB, is kept sanitized and redacted, and the notice of the cut gives a reference to
// it. The model is always shown one more tool, read_result, which reads that in pages or
// searches it.
//
// Results are kept in the journal, where any replica can read them under the same scope
// until they are pruned. A registry without a journal keeps the last ones used in 256 MiB of memory.
// Of nested registries, only the outermost one's option and journal count.
//
// The name read_result cannot be registered. Like the tools of [WithSearch], it is among
// the [Registry.Definitions] but not the [Registry.Tools], and permissions do not cover it.
func WithPaging() Option { return option(func(s *settings) { s.paging = true }) }

// The bounds of the results in memory, with all that makes them quick to read.
const (
	ownPagesBytes  = 256 << 20 // without a journal
	openPagesBytes = 128 << 20 // with one
)

// pageShelf returns the shelf of the results that a registry has cut.
func (s *settings) pageShelf() *paging.Shelf {
	if s.journal == nil {
		return s.ownPages
	}
	return s.openPages
}

// keepPages keeps the whole text of a result for read_result, if its registry has that
// tool. It returns what leads there, or else a note that says why nothing does.
func (k keeper) keepPages(content []Part, way exit, limit int) (whole cut.Whole, note string) {
	req := k.request
	s := req.route.stops[0].settings
	if !s.paging || req.isInsideItsWrapper() { // The wrapper's registry cuts the whole again.
		return cut.Whole{}, ""
	}
	whole, failure := contained(k.ctx, req.route, func() (cut.Whole, *Error) {
		scope, failure := req.scopeOfPages(k.ctx)
		if failure != nil {
			return cut.Whole{}, failure
		}
		policy, _ := way.policy.MarshalJSON() // Every policy can be written.
		label := paging.Label{Tool: req.route.redact(way.name), Scope: scope.digest, Policy: policy, Limit: limit}
		if req.route.tool() == nil {
			label.Tool = "" // The name is the model's text.
		}
		f := req.history.read()
		rules := way.filter.Rules
		if f.innerRules != nil {
			label.Tokens = f.innerRules.Tokens()
			rules = rules.Join(f.innerRules)
		}
		label.Call = writeback.CallOf(req.call.Name, req.outerCall(f).Args, rules)
		text := paging.NewText(parts.Text(content), way.filter)
		ref := paging.NewRef(f.verdict.Job, label, text)
		if err := s.pageShelf().Keep(k.ctx, s.journal, ref, label, text); err != nil {
			return cut.Whole{}, &Error{Kind: ErrUnavailable, Message: "the journal failed", Err: err}
		}
		return cut.Whole{Ref: ref, IsJSON: text.IsJSON, Partial: text.Partial}, nil
	})
	if failure != nil {
		return cut.Whole{}, "the whole output could not be kept for read_result: " + failure.Message
	}
	return whole, ""
}

// scopesOfPages returns the scopes of a route, and those of a tool from Get that a wrapper on it hides.
func (rt *route) scopesOfPages() scopeSources {
	scopes := rt.scopes
	for i := range rt.stops {
		if tool := rt.stops[i].tool; tool != nil && tool.fromGet != nil {
			for _, registry := range tool.fromGet.scopesOfPages() {
				scopes = scopes.with(registry)
			}
		}
	}
	return scopes
}

// scopeOfPages returns the scope under which the call's result is kept. The scope of a wrapped
// tool is left out where the caller's context lacks it, since the wrapper then supplies it.
func (req *request) scopeOfPages(ctx context.Context) (scopeID, *Error) {
	if all := req.route.scopesOfPages(); len(all) > len(req.route.scopes) {
		withWrapped := &scope{sources: all, caller: req.carry(ctx)}
		id, failure := withWrapped.id(ctx)
		if failure == nil || failure.cutShort {
			return id, failure
		}
	}
	return req.sent.scope.id(ctx)
}

// readTool is read_result, compiled. Prompt caches hold its bytes.
var readTool = sync.OnceValue(func() *entry {
	const schema = `{"type":"object","properties":{` +
		`"ref":{"type":"string","description":"The reference in the notice of the cut."},` +
		`"path":{"type":"string","description":"A JSON Pointer into a JSON result, such as /rows or /rows/7/body. The default is the whole result."},` +
		`"offset":{"type":"integer","description":"The item, member or byte to start from, or with find the match. The default is 0."},` +
		`"find":{"type":"string","description":"Keep only the items, members or lines that contain this text, in any letter case."},` +
		`"fields":{"type":"array","items":{"type":"string"},"description":"Keep only these keys of each item."}},` +
		`"required":["ref"],"additionalProperties":false}`
	return builtIn(Definition{
		Name: readToolName, Effect: ReadOnly, Idempotent: true, InputSchema: []byte(schema),
		Sanitization: SanitizeNone, // Each answer is raised to the policy of its source.
		Description: "Read more of a tool's result that was cut. Prefer find and fields to reading every page. " +
			"Returns the value at path, as much as fits, and next_offset if there is more. " +
			"A value that was too large is shortened, and its path is listed in omitted.",
	}, schema)
})

// answerRead is the handler of read_result.
func (r *Registry) answerRead(ctx context.Context, state *snapshot, args json.RawMessage) (Output, error) {
	ref, query, err := readQuery(args)
	if err != nil {
		return Output{}, &Error{Kind: ErrInvalidArgs, Message: "the offset is out of range", Err: err}
	}
	kept, err := r.openResult(ctx, state, ref)
	if errors.Is(err, paging.ErrExpired) {
		return Output{}, &Error{Kind: ErrInvalidArgs, Message: err.Error()}
	}
	if err != nil {
		return Output{}, &Error{Kind: ErrUnavailable, Message: "the result cannot be read now", Err: err}
	}

	page, err := kept.document.Page(query, tighter(kept.label.Limit, OutputLimit(ctx)))
	r.settings().pageShelf().Weigh(ref)
	if errors.Is(err, paging.ErrNoRoom) {
		return Output{}, &Error{Kind: ErrToolFailed, Message: err.Error()}
	}
	if err != nil {
		return Output{}, &Error{Kind: ErrInvalidArgs, Message: err.Error()}
	}
	requestFrom(ctx).rememberPage(ctx, kept, page)
	return Output{Structured: json.RawMessage(page)}, nil
}

// readQuery reads the arguments of read_result, which its schema has accepted.
func readQuery(args json.RawMessage) (ref string, q paging.Query, err error) {
	var in struct {
		Ref, Path, Find string
		Offset          float64 // The schema takes 5.0 for an integer.
		Fields          []string
	}
	if err := json.Unmarshal(args, &in); err != nil {
		return "", q, err
	}
	q = paging.Query{Path: in.Path, Find: in.Find, Fields: map[string]bool{}}
	q.Offset = int(max(min(in.Offset, math.MaxInt32), -1))
	for _, field := range in.Fields {
		q.Fields[field] = true
	}
	return in.Ref, q, nil
}

// A keptResult is a result as one call of read_result may see it.
type keptResult struct {
	label    paging.Label
	source   *route       // of the tool that gave it
	rules    *scrub.Rules // under which its document is clean
	document *paging.Document
}

// openResult returns a kept result as the call that ctx is serving may see it.
// It raises that call's policy to the result's.
func (r *Registry) openResult(ctx context.Context, state *snapshot, ref string) (keptResult, error) {
	req := requestFrom(ctx)
	s := r.settings()
	label, err := s.pageShelf().Label(ctx, s.journal, ref)
	if err != nil {
		return keptResult{}, err
	}
	source := req.route // It stands in for the route of a tool that is gone.
	if tool := state.named(label.Tool); tool != nil {
		source = r.route(tool, state.floor)
	}
	var policy Sanitization
	if policy.UnmarshalJSON(label.Policy) != nil || !req.isInScopeOf(ctx, label, source) {
		return keptResult{}, paging.ErrExpired // Another scope does not learn that the result exists.
	}
	req.history.raisePolicy(policy)
	filter := req.exit(req.policy(req.history.read().policy)).filter
	filter.Rules = r.withRulesOfSource(filter.Rules, label)
	document, err := s.pageShelf().Open(ctx, s.journal, ref, label, filter)
	return keptResult{label: label, source: source, rules: filter.Rules, document: document}, err
}

// withRulesOfSource returns rules with those of the tool that gave a result, since the lines of a
// page could make up an inner registry's token. A subset may lack the tool, so its origins are asked too.
func (r *Registry) withRulesOfSource(rules *scrub.Rules, label paging.Label) *scrub.Rules {
	rules = rules.With(label.Tokens, nil)
	for ; r != nil; r = r.subsetOf {
		if tool := r.state().named(label.Tool); tool != nil {
			return rules.Join(tool.rules)
		}
	}
	return rules
}

// isInScopeOf reports whether the call has the scope of a kept result. source is the route
// of the tool that gave it, on which an inner registry may add to the scope.
func (req *request) isInScopeOf(ctx context.Context, label paging.Label, source *route) bool {
	scopes := []*scope{req.sent.scope, {sources: source.scopes, caller: ctx}, {sources: source.scopesOfPages(), caller: ctx}}
	return slices.ContainsFunc(scopes, func(s *scope) bool {
		id, failure := s.id(ctx)
		return failure == nil && id.digest == label.Scope
	})
}
