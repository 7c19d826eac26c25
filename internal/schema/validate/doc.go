// Package validate checks JSON against a schema, in bounded time, and says what
// is wrong in words that a model can act on.
//
// santhosh-tekuri/jsonschema compiles the schema: it knows the drafts, references
// and formats. Its validator cannot be stopped and allocates for every value, so
// the keywords are applied here, and the tests hold the verdicts to its own.
//
// # Undeclared keys
//
// An undeclared key that differs from a declared one only in letter case is refused, since
// encoding/json would take it for that one, unchecked.
//
// Where a schema declares properties and is silent about others, three more kinds of key are
// refused: a near miss of an absent property, a key that holds the arguments at any depth,
// and a top-level key that stands for an absent nested property.
//
// A near miss differs in letter case and separators, and at most in a plural or in one letter
// that is added, left out, changed or swapped with the next. That takes five letters, or four
// for a swap, so "date" is no near miss of "data". A digit or a word of one letter tells names
// apart, as in "line2" and "size_y".
//
// # Errors
//
// An error lists the wrong fields in the order of their paths, in under 2 KiB. Each has what
// was expected and what came. Where a pattern has examples, the first stands before the
// pattern, and a time.Duration gets examples alone. Where no value can satisfy a schema, such
// as a boolean with an enum of strings, the error says so.
//
// # Steps
//
// A step is about one subschema applied to one value. For a value that holds others, each
// alternative of a union counts, unless the value's type or a string tag such as "op": "and"
// rules it out. Alternatives that only list values, as in MCP's titled enum, count as one.
// These inputs reach the limit on steps:
//
//   - a union without such a tag whose alternatives recurse into the same value, at about 13
//     levels of two alternatives;
//   - thousands of values that each meet dozens of such alternatives;
//   - more than 2 million values.
//
// The fast path accepts plainly valid arguments in linear time, and they are not held to that
// limit. Each format is checked in linear time too. A value of the format "regex" is read but
// never compiled.
//
// # The cost of a refusal
//
// A check stops after about 1,000 faults, wherever they stand, and the error says so. While
// repairs mend them it reads on, eight times as far each time.
//
// Refusing 3.8 MB of wrong items allocates less than 50 times that size, directly or through
// a strict binding. Hundreds of thousands of repairs before them can take it to about 100
// times, and to 3 seconds. This measures it:
//
//	go test ./internal/test -run None -bench WrongItems
//
// An alternative of a union is given up once its faults are beyond repair, so a union costs
// about what one schema does. The exception is several alternatives that can each be repaired
// in every item. Each of those adds about 20 times the input.
package validate
