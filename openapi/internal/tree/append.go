package tree

import "github.com/go-json-experiment/json/jsontext"

// AppendString appends text as a JSON string.
func AppendString(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // The only fault is invalid UTF-8, which becomes U+FFFD.
	return b
}

// Quote returns text as a JSON string.
func Quote(text string) string { return string(AppendString(nil, text)) }

// AppendComma appends a comma, unless b has just opened an array or an object.
func AppendComma(b []byte) []byte {
	last := b[len(b)-1]
	if last == '[' || last == '{' {
		return b
	}
	return append(b, ',')
}

// AppendName begins the next member of the object that b has open.
func AppendName(b []byte, name string) []byte {
	b = AppendString(AppendComma(b), name)
	return append(b, ':')
}
