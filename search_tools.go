package toolreg

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/toolreg/toolreg/internal/search"
)

// WithSearch hides a registry's tools behind two others, whose definitions never change.
// The model finds a tool with search_tools, and calls it with call_tool. It is also shown
// the tools for which shown returns true, or none if shown is nil.
//
// Hiding is not permission, and a hidden tool can still be called by its name. A tool
// that a subset or [Permissions] leaves out cannot be found, suggested or called.
//
// The option changes what [Registry.Definitions], [Registry.For] and [Registry.ExposeMCP]
// show. The other methods cover every registered tool, and not those two. Registering one
// of their names is [ErrDuplicate], and a subset with WithSearch leaves such a tool out.
// The function is asked again after each change to the registry, and a tool on which it
// panics is hidden.
//
// # search_tools
//
// The tool search_tools {query, limit?} is [ReadOnly] and needs no approval. It answers
// {"tools":[{name, description, input_schema}]}, which is sanitized like any result.
//
// Without a limit, or with one below 1, it gives five tools, or as many as the query lists.
// A query may list exact names, as in "select:read_file,ping", and those tools come first.
// The answer has a "note" in these cases:
//
//   - The limit, the cap on output or a ranker leaves out a listed tool. The note names it.
//   - The limit is over 100, and more than 100 tools match. Only 100 are given.
//   - The tools do not fit the cap. Whole ones are dropped, and the note counts them and
//     names the best.
//   - The query is empty. No tools are given, and the note asks for words.
//
// # call_tool
//
// A call of call_tool {name, arguments} is the real tool's own call. Validation, batches,
// permissions, middleware, observers and results see the real tool, once, and a pending call
// resumes like any other. [Binding.Messages] answers under call_tool where the provider
// matches answers by name.
//
// Absent or null arguments mean {}. A string is read as the text of the arguments, with a
// note, unless [WithExactArgs] refuses it. An unknown name is [ErrNotRegistered]. The name
// call_tool itself, or any other key, is [ErrInvalidArgs].
//
// Its definition says [Destructive], since it may stand for any tool. Its arguments are an
// open object, so it is never strict.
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
