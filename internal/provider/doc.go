// Package provider puts together what one provider is shown of a set of tools,
// and finds the tool that a model means by a name.
//
// # Adding a format
//
// Write the format's messages in one file of the package message, and its turns in
// another. Its schema rules are one Dialect in export/dialect.go. A constant and a row
// in the root's provider_format.go join the two.
//
// # Tests
//
// The tests in internal/test check these things, besides those that docs/providers.md lists:
//
//   - An export for OpenAIChat accepts every test value that its schema does, and others
//     only under a warning. The schemas are those of the JSON Schema Test Suite, and
//     seeded random ones.
//   - No tool of the public corpus is left out of any format.
//   - A turn with faulty ids, names and arguments is read in each format and written in
//     each, and the checker accepts the history.
//
// The tests in examples/integrations check these:
//
//   - The corpus's MCP tools lose no keyword when they are decoded into Ollama's api.Tool.
//   - Each loopback server enforces the pairing of calls with answers.
//   - WriteTurn equals what the SDK's accumulator keeps, or the whole reply where there is none.
//
// The fuzz targets are FuzzStreams, FuzzReplies, FuzzTurns, FuzzPreviewArgs and FuzzImageHeaders:
//
//	go test -run '^$' -fuzz FuzzStreams ./internal/test
//	go test -run '^$' -bench Binding ./internal/test
package provider
