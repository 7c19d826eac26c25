// Package export writes a schema in the subset of JSON Schema that a provider
// takes. What the subset lacks is left out, told in a description, and noted.
//
// A rule of more than 2,000 bytes, such as a long enum, is noted but not told.
//
// # In every dialect
//
//   - Any draft is written as 2020-12. Objects get "properties", arrays get "items", true
//     becomes {}, and a property that is false is left out.
//   - "allOf" is merged. A union at the root becomes one object with the properties of all
//     its alternatives, and the tool's description gives the rule.
//   - References are inlined, up to 64 KiB of copies and 48 levels. The rest, and recursive
//     ones, point into "$defs". A schema that would still grow to many times its size keeps
//     only the names and descriptions of its arguments.
//   - A dynamic reference is left out. So is an "unevaluatedItems" or
//     "unevaluatedProperties" that depends on a union or a condition.
//
// # Responses
//
// [OpenAI] keeps everything but patterns with lookarounds or backreferences. One engine's
// own syntax, such as \0, \u{e9}, a named group or a bare [ in a class, is rewritten as an
// equal, portable pattern. If there is none, as for \p{L}, the pattern is left out.
//
// # Chat
//
// [Compatible] is the narrowest form that any server which imitates Chat is known to need.
// It keeps what Responses keeps, as far as llama.cpp can compile that to a grammar:
//
//   - A pattern stays if it is anchored at both ends, has counts that add up to at most
//     1,000, and cannot match a quote, a backslash or a control character, as ., \s and
//     [^x] can. \d, \w, needless escapes and lazy quantifiers are rewritten.
//   - Lengths and item counts over 1,000 are left out. So are the upper bound of an empty
//     range, and an integer's bounds at or beyond the ends of int64.
//   - A type beside a union moves into its alternatives, and {} gets a description.
//   - "additionalProperties" is true for a free-form object, and beside "patternProperties".
//     Unless it is false, it is left out beside a property whose name is not printable
//     ASCII, or has one of the characters "\]^.
//
// # Anthropic and Bedrock
//
// [Anthropic] keeps everything, but some property names get aliases. A rule that depends
// on how such a name is spelled is left out.
//
// # The narrow dialects
//
// These keep only the keywords that their Dialect lists. They write "oneOf" as "anyOf",
// and "const" as "enum". The two strict ones close every object.
//
// [OpenAIStrict] keeps types, enums, "anyOf", recursion, the bounds of numbers, "minItems",
// "maxItems", and patterns as Responses does. It keeps the formats date-time, time, date,
// duration, email, hostname, ipv4, ipv6 and uuid.
//
// [AnthropicStrict] keeps types, enums, "anyOf", "default", and a "minItems" of 0 or 1. It
// keeps those formats and uri, and those patterns unless they have \b or a count over 100.
//
// [Gemini] serves both of Gemini's APIs. It keeps types, an enum of numbers or of strings
// that are not empty, "anyOf", "format", "minimum", "maximum", "minItems", "maxItems",
// "prefixItems", maps, and recursion through optional properties. Gemini documents that
// list for response schemas only.
//
// [Ollama] keeps types, descriptions, enums, "anyOf", "properties", "required" and "items",
// which is all that its server keeps. It takes no reference, so a recursive one is written
// out once and then named. That the arguments take no other keys is noted but not told.
package export
