// Package search ranks tools for a query, by BM25 over stems, pairs of stems and
// fragments of words.
//
// A tool's text is read once, into a segment that it shares with the tools that
// were read beside it. An [Index] is a view of segments, so one of a subset or of
// a later state of a registry reads only the tools that are new. A ranking
// depends on the tools of its Index alone, however they came to be read.
//
// A subset reads a tool again only if its secrets change that tool's text.
//
// # Ranking
//
// The index holds the sanitized definitions. A term weighs 2 in a name, 1 in the description
// and in enums, and 3/8 in the names and descriptions of parameters at any depth. One set of
// weights serves all three benchmarks of docs/search.md.
//
// The terms are English stems, pairs of neighbouring stems, and fragments of four letters.
// The fragments find compounds, misspellings and other languages' endings. Words in camelCase
// and snake_case are split, and case and accents are ignored. Chinese, Japanese, Korean and
// Thai go by pairs of characters.
//
// A tool matches if it has a stem of the query, or most fragments of one of its words. Words
// such as "the" and "on" only break ties between names. Only the first 4,096 distinct terms
// of a query are used, which is some 400 different words.
//
// The exact name comes first, then that name in another case or with other separators, then
// the names that the query lists, and then the rest by score. Ties go by name.
//
// A query lists tools if it has two or more exact names between spaces or punctuation. A name
// of one plain word, such as "time", counts only if names are half of the query's words.
//
// # Suggestions
//
// [Names] suggests up to three tools for an unknown name, in this order:
//
//  1. A name differs in case or separators: ReadFile gets read_file.
//  2. It has the same words: issues_create gets create_issue.
//  3. It is one slip away, or two from ten letters on: edti gets edit.
//  4. It holds all the words, is held in them, or shares half: list_dir gets fs_list_directory.
//     A common start must be more than half, so get_time does not get get_weather.
//  5. It starts or ends the same, with five letters and half of the longer name: websearch
//     gets search.
//
// The names are read at the first unknown one after a change to the registry. Each unknown
// name then costs about as much as a search, so only the first 32 of a batch get suggestions:
//
//	go test ./internal/test -run '^$' -bench '^BenchmarkGrowth'
package search
