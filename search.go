package toolreg

import (
	"context"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/search"
)

// Search returns at most n definitions that match query, the best first. It reads
// names, descriptions, and the parameters' names, descriptions and enums, in any
// script. A tool's exact name ranks it first, as does a list of names. Ties go
// by name, and a query that matches nothing gives nothing.
//
// The first search reads every tool. Later ones, in subsets too, read only those
// that are new.
func (r *Registry) Search(ctx context.Context, query string, n int) []Definition {
	r.conns.Freshen(ctx)
	return r.search(ctx, r.lastState(), query, n)
}

// WithRanker lets a function of yours, such as one with embeddings, decide what
// [Registry.Search] and search_tools find. The function gets all the tools: first those
// that match the query's words, in their rank, and then the rest by name. It returns the
// best first, and must itself leave out poor matches. Only the names of what it returns
// are read, and unknown ones are dropped. It is not asked about a blank query.
//
// If it fails, panics or outlasts the context of Search, the ranking by words stands.
// A call of search_tools that times out fails like any other.
func WithRanker(rank func(ctx context.Context, query string, tools []Definition) ([]Definition, error)) Option {
	return option(func(s *settings) { s.ranker = rank })
}

// search is Search in one state of the registry.
func (r *Registry) search(ctx context.Context, s *snapshot, query string, n int) []Definition {
	if n <= 0 || isBlank(query) {
		return nil
	}
	var best []int
	if r.settings().ranker == nil {
		best = s.searchIndex().Rank(query, n)
	} else {
		best = r.rerank(ctx, s, query)
	}
	var defs []Definition
	for _, i := range best[:min(n, len(best))] {
		defs = append(defs, s.entries[i].shown(r.OutputFloor()).clone())
	}
	return defs
}

func (s *snapshot) searchIndex() *search.Index {
	return s.index.get(func() *search.Index {
		memos := make([]*search.Memo, len(s.entries))
		for i, e := range s.entries {
			memos[i] = e.memo
		}
		return search.NewIndex(memos, func(i int) search.Tool { return searchable(&s.entries[i].clean) })
	})
}

// rerank returns the positions of the ranker's tools, or else of the lexical matches.
func (r *Registry) rerank(ctx context.Context, s *snapshot, query string) []int {
	lexical := s.searchIndex().Rank(query, len(s.entries))
	tools := make([]Definition, 0, len(s.entries))
	unpicked := make(map[string]int, len(s.entries))
	offer := func(i int) {
		e := s.entries[i]
		if _, offered := unpicked[e.raw.Name]; !offered {
			tools = append(tools, e.shown(r.OutputFloor()).clone())
			unpicked[e.raw.Name] = i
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
