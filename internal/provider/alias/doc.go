// Package alias gives tools and properties names that providers accept.
//
// Aliases stand in stored conversations, so the scheme is frozen: each depends
// on its own name alone, and testdata/providers/aliases.json pins them.
//
// A tool's alias is the same in every format. An alias is made in four steps:
//
//  1. Replace each run of characters outside A-Za-z0-9_- with _, and trim _ from both ends.
//  2. If the result begins with a digit or -, put _ before it.
//  3. If it is longer than 55 characters, keep the first 8 and the last 46, joined by _.
//  4. Append _ and the first 8 hexadecimal digits, in lower case, of the SHA-256 of the name.
//
// So weather.get becomes weather_get_b8affdae, and where[shelf] becomes where_shelf_25a02bf0.
// If an alias would stand for two tools or two properties, each tool that needs it is left out.
package alias
