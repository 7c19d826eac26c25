package toolreg

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/toolreg/toolreg/internal/search"
)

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
			Name: callToolName, Effect: Destructive, InputSchema: fmt.Appendf(nil, call, arguments), // It may stand for any tool.
			Description: "Run a tool that search_tools has found, and get its result.",
		}, fmt.Sprintf(call, "{}")),
	}
})

// answerSearch is the handler of search_tools.
func (r *Registry) answerSearch(ctx context.Context, s *snapshot, args json.RawMessage) (Output, error) {
	request, err := search.ReadRequest(string(args))
	if err != nil {
		return Output{}, err
	}
	r.conns.Freshen(ctx) // This is for the next search, since a turn sees one state.
	answer := search.Answer{Query: request.Query}
	listing := s.searchIndex().Listed(request.Query)
	for _, i := range listing.Named {
		answer.Named = append(answer.Named, s.entries[i].raw.Name)
	}
	for _, def := range r.search(ctx, s, request.Query, request.ToFind(listing)) {
		answer.Found = append(answer.Found, searchable(&def))
	}
	filter := requestFrom(ctx).route.args.Filter
	return Output{Structured: answer.Write(OutputLimit(ctx), filter)}, nil
}
