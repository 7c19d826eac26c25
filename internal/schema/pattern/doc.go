// Package pattern matches the ECMAScript regular expressions of JSON Schema.
//
// The package's own parser checks a pattern, in linear time. For the first
// match it translates the pattern, and regexp/syntax or regexp2 makes a tree of
// that. One of three matchers then runs it:
//
//   - small takes a short pattern that RE2's syntax can say. Package regexp would
//     need seconds for a few megabytes; see BenchmarkSmallAgainstRegexp.
//   - automaton takes a longer one, also in linear time.
//   - program backtracks the rest: lookarounds, backreferences, counts over 1000.
//
// The last two can be slow, so they count their steps, which no library's matcher
// does. They never read a clock, so a verdict is the same under any load.
//
// A step is one instruction tried at one place in the text. A large linear pattern such as
// [a-z]{1,1000}@ counts its steps. So do atomic groups, possessive quantifiers, and a few rare
// sets that package regexp lacks, such as \p{Emoji}.
package pattern
