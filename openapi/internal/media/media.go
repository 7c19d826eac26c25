// Package media sorts the media types of requests and responses.
package media

import (
	"slices"
	"strings"
)

// A Class is a family of media types that are written alike. Where an operation
// takes several, the lowest is chosen.
type Class uint8

// The classes.
const (
	JSON      Class = iota
	Form            // application/x-www-form-urlencoded
	Multipart       // multipart/form-data and its like
	Any             // */*
	Text
	Binary
	Unknown
	XML
)

// Essence returns a media type in lower case, without its parameters.
func Essence(mediaType string) string {
	essence, _, _ := strings.Cut(mediaType, ";")
	return strings.ToLower(strings.TrimSpace(essence))
}

// Classify returns the class of a media type or of a range such as image/*.
func Classify(mediaType string) Class {
	family, subtype, _ := strings.Cut(Essence(mediaType), "/")
	syntax := subtype[strings.LastIndex(subtype, "+")+1:]
	switch {
	case syntax == "json", strings.HasPrefix(subtype, "x-amz-json"), family == "json":
		return JSON
	case subtype == "x-www-form-urlencoded":
		return Form
	case family == "multipart", subtype == "form-data":
		return Multipart
	case family == "*", family == "application" && subtype == "*":
		return Any
	case slices.Contains([]string{"image", "audio", "video", "font"}, family):
		return Binary
	case syntax == "xml":
		return XML
	case family == "text", slices.Contains(textSubtypes, strings.TrimPrefix(syntax, "x-")):
		return Text
	case slices.Contains(binarySubtypes, strings.TrimPrefix(syntax, "x-")):
		return Binary
	default:
		return Unknown
	}
}

var (
	textSubtypes   = []string{"yaml", "ndjson", "jsonl", "json-seq", "javascript", "graphql", "sql", "jwt", "jose", "csv", "toml", "text"}
	binarySubtypes = []string{"octet-stream", "pdf", "zip", "gzip", "tar", "protobuf", "cbor", "msgpack"}
)
