// Package scrub makes text fit for a model: it removes hidden characters,
// redacts secrets and escapes control tokens, in that order.
//
// Removal comes first because it can join the halves of a token or a secret.
// The later steps cannot: what they write is chosen to be part of neither.
//
// # Secrets
//
// A secret is looked for without the white space and hidden characters around it. It is found:
//
//   - JSON-escaped or URL-encoded, wholly or in part, up to two layers deep;
//   - with LF, CRLF or CR between its lines;
//   - split by hidden or zero-width characters, or across the text parts of one result;
//   - as a number in JSON, which then becomes a string;
//   - as it is, right after an unfinished terminal escape.
//
// It is not found:
//
//   - in base64, hex, another letter case, HTML entities, shell quoting or a third layer;
//   - with its lines indented or joined;
//   - split by visible characters or across results, or cut short by the tool itself;
//   - inside media;
//   - encoded or split, where a terminal escape also takes one of its characters.
//
// Redaction comes before the cap, and before an error shortens the arguments that it echoes,
// so neither leaves half of a secret.
//
// A vertical tab or U+0085 inside a secret becomes a space once the text is sanitized, and a
// space is visible. Such a secret is missed if the text was first sanitized by something that
// does not know it: Sanitization.Apply, or another registry that a handler or a wrapper calls.
// The cure is to give that registry the secret too, or to register it in the one that has it.
// The strings of a structured result are sanitized one by one, so the same goes for a secret
// that reaches beyond one of them.
package scrub
